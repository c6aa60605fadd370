"""The neighbour bound: a point pays at least for the nearest points that could fill its cluster.

docs/evidence-neighbours.md has the argument, whose names this follows.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.eigenvalues import normalised, scaled_back
from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.kinds import semidefinite
from certify.proof.checker.parallel import in_parallel
from certify.proof.checker.problem import (
    EPSILON,
    Floats,
    Ints,
    Problem,
    checked_array,
    checked_indices,
    require,
)

LARGEST_GROUP = 2**16
BLOCK = 256
_GREATEST = 2.0**20  # In a group's units, where no coordinate exceeds 1.


def lower_bound(
    problem: Problem,
    k: int,
    rows: NDArray[Any],
    counts: NDArray[Any],
    prices: NDArray[Any],
    **others: NDArray[Any],
) -> float:
    """`others` is semidefinite evidence for further groups."""
    points = euclidean_points(problem)
    counts = checked_indices(counts, "counts", LARGEST_GROUP + 1)
    rows = checked_indices(rows, "rows", len(points), int(counts.sum()))
    prices = checked_array(prices, "prices", "f", len(rows), 2)
    everyone = np.append(rows, checked_indices(others["members"], "members", len(points)))
    require(len(np.unique(everyone)) == len(everyone), "a point is in two groups")

    def group_bound(part: Ints) -> float:
        group = NeighbourGroup(points[rows[part]], problem.weights[rows[part]])
        levels, potentials = group.in_units(prices[part]).T
        savings = [group.savings(head, levels, potentials) for head in range(0, len(part), BLOCK)]
        return group.bound(k, levels, potentials, np.concatenate(savings))

    bounds = in_parallel(group_bound, np.split(np.arange(len(rows)), np.cumsum(counts))[:-1])
    return math.fsum([*bounds, semidefinite.lower_bound(problem, k, **others)]) * (1 - 2 * EPSILON)


class NeighbourGroup:
    """Half squared distances by single-precision products. `caution` multiplies the margins for rounding."""

    def __init__(self, points: Floats, weights: Floats, caution: float = 1) -> None:
        offsets, self.shares, self.length, self._weight = normalised(points, weights)
        self._singles, self._caution = offsets.astype(np.float32), caution
        self._error = caution * (points.shape[1] + 16) * 2.0**-22
        self._halves = np.einsum("ij,ij->i", offsets, offsets) / 2 * (1 - self._error)

    def in_units(self, prices: Floats) -> Floats:
        scaled = prices / self.length / self.length
        require(np.abs(scaled).max() < _GREATEST, "a price is out of range")
        return scaled

    def floors(self, head: int, potentials: Floats) -> NDArray[np.float32]:
        """For a block of points j, and all i, at most half their squared distance plus the potential of i."""
        columns = self._halves + potentials - self._caution * (2.0**-20 * np.abs(potentials) + 1e-30)
        block = self._singles[head : head + BLOCK] @ self._singles.T
        np.subtract(columns.astype(np.float32), block, out=block)
        block += self._halves[head : head + BLOCK, None].astype(np.float32)
        return np.asarray(block)

    def savings(self, head: int, levels: Floats, potentials: Floats) -> Floats:
        floors, levels = self.floors(head, potentials), levels[head : head + BLOCK]
        ceilings = np.nextafter(levels.astype(np.float32), np.float32(np.inf))
        own, other = np.divmod(cells := np.flatnonzero(floors < ceilings[:, None]), floors.shape[1])
        terms = self.shares[other] * np.maximum(levels[own] - floors.ravel()[cells], 0)
        return np.bincount(own, terms, len(levels)).astype(np.float64)

    def bound(self, k: int, levels: Floats, potentials: Floats, savings: Floats) -> float:
        gains, losses = self.shares * (levels - potentials), np.sort(savings)[-k:]
        doubt = (
            self._caution * (len(levels) + 8) * EPSILON * float(np.abs(gains).sum() + losses.sum()) + 1e-140
        )
        return scaled_back(math.fsum([*gains, *-losses, -doubt]), self.length, self._weight)
