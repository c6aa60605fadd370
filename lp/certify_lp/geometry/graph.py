"""A directed graph as the kernels take it, and an order of its nodes that keeps neighbours together."""

from typing import Any, NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel

_SMALLEST_PART = 4  # The order within so few nodes makes no difference.


class Arcs(NamedTuple):
    """The arcs of node v are the range start[v]:start[v + 1]."""

    start: Indices
    other: Indices
    length: Floats


class Graph(NamedTuple):
    forward: Arcs
    backward: Arcs
    """The same arcs reversed, along which a search from a candidate finds its clients."""

    @property
    def n_nodes(self) -> int:
        return len(self.forward.start) - 1


def graph_of(backward: Any) -> Graph:
    """From a scipy CSR array whose row v lists the arcs that end at v."""
    both = backward.T.tocsr(), backward
    return Graph(*(Arcs(m.indptr.astype(np.uint32), m.indices.astype(np.uint32), m.data) for m in both))


def neighbourly_order(backward: Any) -> Ints:
    """All nodes, so that each run of them is a compact piece of the graph. It does what k-d order does for points.

    This is recursive bisection by graph growing (Karypis and Kumar).
    """
    links = backward.astype(bool)
    links.data[:] = True  # also for arcs of length 0
    links, order = (links + links.T).tocsr(), np.arange(backward.shape[0])
    _bisect(links.indptr.astype(np.uint32), links.indices.astype(np.uint32), order)
    return order


@kernel
def _bisect(start: Indices, other: Indices, order: Ints) -> None:
    n = len(order)
    is_waiting, queue, size = np.zeros(n, np.uint8), np.empty(n, np.int64), _SMALLEST_PART
    while size < n:
        size *= 2
    while (
        size > _SMALLEST_PART
    ):  # Parts are powers of two, so that aligned runs of any such length are compact.
        for head in range(0, n, size):
            part = order[head : head + size]
            for _ in range(2):  # The first search ends at the rim, from where the second cuts across.
                _reverse_breadth_first(start, other, part, is_waiting, queue)
        size //= 2


@kernel
def _reverse_breadth_first(start: Indices, other: Indices, part: Ints, is_waiting: Any, queue: Ints) -> None:
    for node in part:
        is_waiting[node] = 1
    done = found = 0
    for root in part:
        if is_waiting[root]:
            queue[found], is_waiting[root], found = root, 0, found + 1
        while done < found:
            for arc in range(start[queue[done]], start[queue[done] + 1]):
                if is_waiting[other[arc]]:
                    queue[found], is_waiting[other[arc]], found = other[arc], 0, found + 1
            done += 1
    for at in range(found):
        part[at] = queue[found - 1 - at]
