"""Chooses the set of candidates to branch on, whose openings don't add up to a whole number.

Closing one candidate only moves its opening to a neighbour, so the sets are whole neighbourhoods.
"""

import numpy as np

from certify_lp.lagrangian.prefix_kernels import Prefixes
from certify_lp.lagrangian.prefixes import prefixes_between
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import FREE, States
from certify_lp.runtime.arrays import Floats, Ints, Mask
from certify_lp.runtime.compiled import kernel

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
    weight, mass = np.bincount(pattern, prefixes.detour).astype(np.float64), prefixes.mass[first]
    # A large set gains less than its weight promises, since its centres can shift to make up for one.
    score = weight * (mass % 1 * (1 - mass % 1)) ** 2 / np.ceil(mass)
    members = np.zeros((count, len(y)), np.bool_)
    order, is_free = np.argsort(-score)[: 4 * count], states == FREE
    found = _distinct_sets(rows, prefixes, pattern, order, weight, mass, y, is_free, members)
    return [np.flatnonzero(row) for row in members[:found]]


@kernel
def _distinct_sets(
    rows: Rows,
    prefixes: Prefixes,
    pattern: Ints,
    order: Ints,
    weight: Floats,
    mass: Floats,
    y: Floats,
    is_free: Mask,
    members: Mask,
) -> int:
    """Give the patterns in turn a row of `members`, unless they overlap earlier ones. Returns how many got one."""
    found, taken, votes = 0, np.zeros(len(y)), np.zeros(len(y))
    for best in order:
        for each in range(len(pattern)):
            if pattern[each] == best:
                for at in range(np.int64(rows.start[prefixes.client[each]]), prefixes.following[each]):
                    votes[rows.site[at]] += prefixes.detour[each]
        row, overlap = members[found], 0.0
        for j in range(len(y)):
            row[j], votes[j] = is_free[j] and votes[j] / weight[best] >= _CONSENSUS, 0.0
            overlap += taken[j] * row[j]
        if overlap < _OVERLAP * mass[best]:
            for j in range(len(y)):
                taken[j] = y[j] if row[j] else taken[j]
            if (found := found + 1) == len(members):
                break
    return found
