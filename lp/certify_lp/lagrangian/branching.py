"""Chooses the set of candidates to branch on, whose openings don't add up to a whole number.

Closing one candidate only moves its opening to a neighbour, so the sets are whole neighbourhoods.
"""

import numpy as np

from certify_lp.lagrangian.prefixes import prefixes_between, ranges
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import FREE, States
from certify_lp.runtime.arrays import Floats, Ints

_UNDECIDED = (
    0.03  # A set whose openings are nearer than this to a whole number would leave one half as it is.
)
_CONSENSUS = 0.65  # A candidate joins a set if this share of the clients with that pattern has it near.
_OVERLAP = 0.7  # A set with this much of its opening in better sets is the same branch again.


def branching_sets(rows: Rows, y: Floats, states: States, count: int, most: int = 1) -> list[Ints]:
    """Up to `count` sets of free candidates with fewer than `most` centres, the most promising first.

    There is a free candidate.
    """
    y = np.where(states == FREE, y, states > 0)
    prefixes = prefixes_between(rows, y, _UNDECIDED, most - _UNDECIDED)
    if not len(prefixes.mass):
        return [np.array([np.argmax(np.where(states == FREE, np.minimum(y, 1.01 - y), -1))])]
    _, first, pattern = np.unique(prefixes.pattern, return_index=True, return_inverse=True)
    # The LP pays this weight for each unit of opening that a pattern lacks.
    weight, mass = np.bincount(pattern, prefixes.detour), prefixes.mass[first]
    # A large set gains less than its weight promises, since its centres can shift to make up for one.
    score = weight * (mass % 1 * (1 - mass % 1)) ** 2 / np.ceil(mass)
    sets: list[Ints] = []
    taken = np.zeros(len(y))
    for best in np.argsort(-score)[: 4 * count]:
        alike = np.flatnonzero(pattern == best)
        at, owner = ranges(rows.start[prefixes.client[alike]].astype(np.int64), prefixes.following[alike])
        share = np.bincount(rows.site[at], prefixes.detour[alike][owner], len(y)) / weight[best]
        sites = np.flatnonzero((share >= _CONSENSUS) & (states == FREE))
        if taken[sites].sum() < _OVERLAP * mass[best]:
            taken[sites] = y[sites]
            sets.append(sites)
        if len(sets) == count:
            break
    return sets
