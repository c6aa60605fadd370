"""An order in which a part's candidates can be eliminated with small tables, by the minimum-fill rule."""

import heapq
from typing import NamedTuple

import numpy as np

from certify.proof.checker.kinds.elimination import MOST_ENTRIES, WIDEST
from certify.proof.checker.kinds.tree_savings import Table
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline

_MOST_CHOICES = 14  # Of one client. With more, the tables of neighbouring clients together are too wide.
_MOST_SITES = 4000  # Ordering more takes seconds, and parts that large are not narrow.


class Ordering(NamedTuple):
    order: Ints
    n_entries: int
    """In all tables, which is the work of the elimination."""


def narrow_order(pairs: Table, n_sites: int, deadline: Deadline) -> Ordering | None:
    """None if the tables would be too large. Raises OutOfTime."""
    if n_sites > _MOST_SITES or np.bincount(pairs.client).max(initial=0) > _MOST_CHOICES:
        return None
    linked: list[set[int]] = [set() for _ in range(n_sites)]
    by_client = np.argsort(pairs.client, kind="stable")
    for sites in np.split(pairs.site[by_client], np.flatnonzero(np.diff(pairs.client[by_client])) + 1):
        _link(linked, set(sites.tolist()))

    def fill(site: int) -> int:
        """Twice the links that eliminating it would add."""
        return sum(len(linked[site] - linked[other]) - 1 for other in linked[site])

    fills = {site: fill(site) for site in range(n_sites)}
    waiting, order, n_entries = sorted((each, site) for site, each in fills.items()), [], 0
    while fills:
        least, site = heapq.heappop(waiting)
        if fills.get(site) != least:
            continue
        deadline.check()
        del fills[site]
        order.append(site)
        others = linked[site]
        n_entries += 2 ** (len(others) + 1)
        if len(others) >= WIDEST or n_entries > MOST_ENTRIES:
            return None
        _link(linked, others)
        for other in others:
            linked[other].remove(site)
        for other in others.union(*(linked[other] for other in others if least)):
            fills[other] = fill(other)
            heapq.heappush(waiting, (fills[other], other))
    return Ordering(np.array(order), n_entries)


def _link(linked: list[set[int]], sites: set[int]) -> None:
    for site in sites:
        linked[site] |= sites - {site}
