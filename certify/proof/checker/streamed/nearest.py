"""Each point's nearest centre, and the cost of a block of points, for data that comes in blocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, Ints

ROWS_PER_SUM = 2**13
"""Costs are added in floats only so many at a time."""
_FEW_COLUMNS = 8  # numpy is slow along so short an axis.
_PAIRS_AT_ONCE = 2**16
_LEAST_ROWS = 2**8


class Cost(NamedTuple):
    """A sum of costs as it was computed, with what it takes to enclose the true one."""

    total: float
    underflow: float
    """What tiny distances and weights may have lost. It is 0 if every point lies at its centre."""
    sizes: Ints
    """The rows of each cluster."""

    def rounded(self, dimensions: int, side: int, caution: float = 1) -> float:
        """Down (side -1) or up (+1). `caution` multiplies the margins."""
        margin = (ROWS_PER_SUM + 4 * dimensions + 256) * EPSILON * self.total + self.underflow
        return max(self.total + side * caution * margin, 0.0)


def merged_costs(costs: Sequence[Cost]) -> Cost:
    total, underflow = math.fsum(cost.total for cost in costs), math.fsum(cost.underflow for cost in costs)
    return Cost(total, underflow, np.sum([cost.sizes for cost in costs], axis=0))


def cost_of(points: Floats, weights: Floats, centres: Floats, labels: Ints, power: int) -> Cost:
    offsets = points - centres.take(labels, axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    return summed_cost(points, weights, centres, labels, power, squares)


def summed_cost(
    points: Floats, weights: Floats, centres: Floats, labels: Ints, power: int, squares: Floats
) -> Cost:
    """From each point's squared distance to its centre."""
    costs = weights * (squares if power == 2 else np.sqrt(squares))
    total = math.fsum(np.add.reduceat(costs, np.arange(0, len(costs), ROWS_PER_SUM)).tolist())
    # Row by row, so that the allowance doesn't depend on the blocks.
    tiny = np.flatnonzero((squares < 1e-260) | (costs < 1e-280))
    tiny = tiny[(points[tiny] != centres[labels[tiny]]).any(axis=1) & (weights[tiny] > 0)]
    underflow = 1e-150**power * float(weights[tiny].sum()) + 1e-310 * len(tiny)
    return Cost(total, underflow, np.bincount(labels, minlength=len(centres)))


def nearest(points: Floats, centres: Floats) -> Ints:
    """The first of the centres that are nearest, up to the rounding of a sum of squared differences.

    A matrix product rules centres out. Where it leaves more than one, differences decide.
    """
    origin, (k, dimensions) = np.median(centres, axis=0), centres.shape
    sites, error = centres - origin, 4 * (dimensions + 8) * EPSILON
    heights, counters = np.einsum("ij,ij->i", sites, sites), np.array([np.arange(k), np.ones(k)])
    labels, size = np.empty(len(points), np.int64), max(_PAIRS_AT_ONCE // k, _LEAST_ROWS)
    for head in range(0, len(points), size):
        part = points[head : head + size]
        offsets = np.subtract(part.T, origin[:, None], order="C" if dimensions <= _FEW_COLUMNS else "F")
        scores = (-2 * sites) @ offsets
        scores += (heights * (1 - error))[:, None]
        # Rounding grows with the squares of the point and of the best centre, which these two numbers bound.
        least = scores.min(axis=0)
        least += 16 * error * (np.abs(least) + np.einsum("ij,ij->j", offsets, offsets)) + 1e-300
        labels[head : head + size], counts = counters @ np.less_equal(scores, least, out=scores)
        if len(doubtful := np.flatnonzero(counts != 1)):
            labels[head + doubtful] = _by_differences(part[doubtful], centres)
    return labels


def _by_differences(points: Floats, centres: Floats) -> Ints:
    squares = [np.square(points - centre).sum(axis=1) for centre in centres]
    return np.asarray(np.argmin(squares, axis=0))
