"""Prices for the neighbour bound of one group, found on the pairs that are near enough to matter."""

from typing import NamedTuple

import numpy as np

from certify.proof.checker.kinds.neighbours import BLOCK, NeighbourGroup
from certify.solver.wide import kernels
from certify_lp.runtime.arrays import Floats, Ints, Singles
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_CAUTION = 4  # Wider margins than the checker's, so that it derives at least as much on any machine.


class NeighbourParams(NamedTuple):
    reach: float = 2.5  # Each point keeps as many neighbours as this many clusters of average size hold,
    sampled_reach: int = 24  # which a sample of the group with so many of them tells well enough.
    level_steps: int = 8  # Newton's steps for the levels,
    potential_steps: int = 10  # and those that also move the potentials.
    potential_rate: float = 0.03  # Of the typical level, for each e-fold that a point is sought too often.


PARAMS = NeighbourParams()


class NeighbourDual(NamedTuple):
    bound: float
    prices: Floats
    """Each point's level and potential."""
    next_potentials: Floats
    """Better ones, which need the pairs to be listed again."""


def neighbour_dual(
    points: Floats, weights: Floats, k: int, potentials: Floats, deadline: Deadline
) -> NeighbourDual:
    """The points are in random order. Raises OutOfTime."""
    group, n = NeighbourGroup(points, weights, _CAUTION), len(points)
    unit = group.length**2
    potentials = np.clip(potentials / unit, -1e3, 1e3)
    rank = min(int(PARAMS.reach * n / k) + 4, n - 1)
    stride = max(1, rank // PARAMS.sampled_reach)

    def near(head: int) -> tuple[Singles, Ints, Ints, Singles]:
        deadline.check()
        floors = group.floors(head, potentials)
        sample = floors[:, : max(n // stride, rank // stride + 1)]
        caps = np.partition(sample, rank // stride, axis=1)[:, rank // stride]
        own, other = np.divmod(cells := np.flatnonzero(floors < caps[:, None]), n)
        return caps, np.bincount(own, minlength=len(caps)), other.astype(np.int32), floors.ravel()[cells]

    caps, lengths, others, costs = map(
        np.concatenate, zip(*parallel_map(near, range(0, n, BLOCK)), strict=True)
    )
    pairs, shares = (np.append(0, np.cumsum(lengths)), others, costs), group.shares
    caps, shifts = caps.astype(np.float64), np.zeros(n)
    levels = caps.copy()
    savings, masses, _ = kernels.tally_neighbours(*pairs, shares, levels, shifts)
    price, bound, prices = float(np.median(savings)) / 3, 0.0, np.zeros((n, 2))
    for step in range(PARAMS.level_steps + PARAMS.potential_steps):
        # All points should save the same, at which their clusters' sizes come to k clusters.
        masses = np.maximum(masses, shares + 1e-100)
        levels = np.minimum(levels - (savings - price) / masses, caps)
        savings, masses, demand = kernels.tally_neighbours(*pairs, shares, levels, shifts)
        if step >= PARAMS.level_steps:
            typical = float(np.median(levels - potentials))
            shifts += PARAMS.potential_rate * typical * np.log(demand + 0.05)
            savings, masses, _ = kernels.tally_neighbours(*pairs, shares, levels, shifts)
        elif (found := group.bound(k, levels, potentials, savings)) > bound:
            bound, prices = found, np.column_stack([levels, potentials]) * unit
        if 0 < step != PARAMS.level_steps - 2:
            price *= float(np.clip((shares / np.maximum(masses, shares + 1e-100)).sum() / k, 0.5, 2))
    refined = potentials + shifts
    return NeighbourDual(bound, prices, (refined - refined.mean()) * unit)
