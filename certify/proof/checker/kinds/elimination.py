"""The least cost of a part with any number of centres, by variable elimination (Bertelè and Brioschi).

The cost is a sum of tables, each over whether a few candidates are open. Adding up the tables that hold a
candidate, and taking the cheaper of its two states, gives one table without it. Where clients can use only a few
candidates, a good order keeps all tables small.
"""

from typing import NamedTuple

import numpy as np

from certify.proof.checker.kinds.tree_savings import Table
from certify.proof.checker.problem import EPSILON, Floats, Ints, Mask, require

WIDEST = 26
"""The most candidates in a table, which then takes 0.5 GB."""
MOST_ENTRIES = 2**31
"""In all tables together."""


class Factor(NamedTuple):
    ranks: tuple[int, ...]
    """Places in the order, ascending. Each has an axis, on which 0 is closed and 1 is open."""
    costs: Floats


def useful_pairs(pairs: Table, caps: Floats, opening: Floats) -> tuple[Table, Floats]:
    """No client pays more than it would with a centre opened for it alone. Returns the pairs below those caps."""
    caps = caps.copy()
    np.minimum.at(caps, pairs.client, pairs.cost + opening[pairs.site])
    return pairs.only(pairs.cost < caps[pairs.client]), caps


def relative_error(caps: Floats, opening: Floats) -> float:
    """Of a sum in which each client and each candidate has a term."""
    return (len(caps) + 2 * len(opening) + 4) * EPSILON


def least_by_elimination(
    pairs: Table, caps: Floats, opening: Floats, fixed: Ints, order: Ints
) -> tuple[float, Ints]:
    """The least cost, rounded down, and the candidates to open. A client that pays its cap may need one more."""
    m, (pairs, caps) = len(opening), useful_pairs(pairs, caps, opening)
    require(np.array_equal(np.sort(order), np.arange(m)), "an order doesn't list each candidate once")
    closed = np.where(np.isin(order, fixed), np.inf, 0)
    buckets = [[Factor((rank,), np.array([closed[rank], opening[order[rank]]]))] for rank in range(m)]
    buckets.append([])
    for factor in _of_clients(pairs, caps, np.argsort(order)):
        buckets[factor.ranks[0] if factor.ranks else m].append(factor)

    choices: list[tuple[tuple[int, ...], Mask]] = []
    n_entries = 0
    for rank in range(m):
        ranks = tuple(sorted({each for factor in buckets[rank] for each in factor.ranks}))
        n_entries += 2 ** len(ranks)
        require(len(ranks) <= WIDEST and n_entries <= MOST_ENTRIES, "an order makes the tables too large")
        total = np.zeros([1] * len(ranks))
        for own, costs in sorted(buckets[rank], key=lambda factor: len(factor.ranks)):
            total = total + costs.reshape([2 if each in own else 1 for each in ranks])
        buckets[rank] = []
        buckets[ranks[1] if len(ranks) > 1 else m].append(Factor(ranks[1:], np.minimum(total[0], total[1])))
        choices.append((ranks[1:], total[1] < total[0]))

    is_open = [0] * m
    for rank, (later, opens) in reversed(list(enumerate(choices))):
        is_open[rank] = int(opens[tuple(is_open[each] for each in later)])
    least = sum(float(factor.costs) for factor in buckets[m])
    return least * (1 - relative_error(caps, opening)), np.sort(order[np.flatnonzero(is_open)])


def _of_clients(pairs: Table, caps: Floats, rank_of: Ints) -> list[Factor]:
    order = np.lexsort((rank_of[pairs.site], pairs.client))
    ranks, costs = rank_of[pairs.site[order]].tolist(), pairs.cost[order].tolist()
    starts, factors = np.searchsorted(pairs.client[order], np.arange(len(caps) + 1)), []
    is_small = np.diff(starts).max() <= WIDEST and np.exp2(np.diff(starts)).sum() <= 2**WIDEST
    require(is_small, "the clients can use too many candidates for an elimination")
    for cap, start, end in zip(caps, starts[:-1], starts[1:], strict=True):
        paid = np.array(cap)
        for cost in reversed(costs[start:end]):
            paid = np.stack([paid, np.minimum(paid, cost)])
        factors.append(Factor(tuple(ranks[start:end]), paid))
    return factors
