"""Dijkstra's searches, which go only where a pair within its client's radius can lie.

A path's length is added up from the source on, so each search gives the least such sum, whatever it skips.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.costs.heap_kernels import Heap, empty_heap, pop, push
from certify_lp.geometry.graph import Arcs
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel

RUN = 16
"""Nodes are marked as touched in runs of so many, whose scan lists the found ones in order without sorting."""


class Scratch(NamedTuple):
    """Each kernel leaves it as it was: no distance known, nothing touched, the heap empty."""

    distance: Floats
    is_touched: NDArray[np.uint8]
    heap: Heap


def new_scratch(n_nodes: int) -> Scratch:
    n_runs = -(-n_nodes // RUN)
    return Scratch(np.full(n_runs * RUN, np.inf), np.zeros(n_runs, np.uint8), empty_heap(n_nodes))


class Goals(NamedTuple):
    """What the searches look for, by node. A source's own allowance is added to both distances."""

    number: Indices
    """Under which the node is listed. The numbers ascend with the nodes."""
    radius: Floats
    """It is listed up to this distance, which is -inf for other nodes."""
    reach: Floats
    """No path that passes the node at more than this distance leads to a pair."""


@kernel
def spread_reach(arcs: Arcs, reach: Floats, floor: float, heap: Heap) -> None:
    """Raise each node's reach to the most that is left of another's on the way to it, if that is `floor` or more."""
    start, other, length = arcs
    size = 0
    for node in range(len(reach)):  # Most nodes raise no neighbour, and need not enter the heap.
        for arc in range(start[node], start[node + 1]):
            if reach[node] - length[arc] > reach[other[arc]]:
                size = push(heap, size, np.uint32(node), -reach[node])
    while size:
        top, size = pop(heap, size), size - 1
        for arc in range(start[top], start[top + 1]):
            left = reach[top] - length[arc]
            if left > reach[other[arc]] and left >= floor:
                reach[other[arc]] = left
                size = push(heap, size, other[arc], -left)


@kernel
def list_paths(
    arcs: Arcs,
    goals: Goals,
    sources: Indices,
    allowances: Floats,
    scratch: Scratch,
    most_work: int,
    start: Ints,
    end: Ints,
    found: Indices,
    distances: Floats,
) -> int:
    """List each source's goals until the buffers are full or the work is spent, and return the sources done."""
    first_arc, other, length = arcs
    distance, is_touched, heap = scratch
    at, n = 0, len(goals.reach)
    for column in range(len(sources)):
        if at + n >= len(distances) or most_work < 0:
            return column
        source, allowance = sources[column], allowances[column]
        distance[source], size, low, high = 0.0, push(heap, 0, source, 0.0), source, source
        while size:
            node, size = pop(heap, size), size - 1
            is_touched[node // RUN], low, high = 1, min(low, node), max(high, node)
            most_work -= 8 + first_arc[node + 1] - first_arc[node]
            for arc in range(first_arc[node], first_arc[node + 1]):
                to, far = other[arc], distance[node] + length[arc]
                if (far < distance[to]) & (far <= goals.reach[to] + allowance):
                    distance[to], size = far, push(heap, size, to, far)
        start[column] = at
        for run in range(low // RUN, high // RUN + 1):
            if is_touched[run]:
                is_touched[run] = 0
                for each in range(np.uint64(run * RUN), np.uint64(min(run * RUN + RUN, n))):
                    far, distance[each] = distance[each], np.inf
                    found[np.uint64(at)], distances[np.uint64(at)] = goals.number[each], far
                    at += (far <= goals.radius[each] + allowance) & (far < np.inf)
        end[column] = at
    return len(sources)


@kernel
def nearest_sources(
    arcs: Arcs, sources: Indices, limit: float, heap: Heap, distance: Floats, position: Ints
) -> None:
    """Fill each node's row with its nearest sources within `limit`. Ties go to the earlier one.

    The rows come in as inf and -1.
    """
    start, other, length = arcs
    size, last = 0, distance.shape[1] - 1
    for at in range(len(sources)):
        for rank in range(last + 1):
            if position[sources[at], rank] < 0:
                distance[sources[at], rank], position[sources[at], rank] = 0.0, at
                break
        size = push(heap, size, sources[at], 0.0)
    while size:
        since = heap.key[1]
        node, size = pop(heap, size), size - 1
        for rank in range(last + 1):
            near, source = distance[node, rank], position[node, rank]
            if near < since or source < 0:  # Nearer ones have been passed on before.
                continue
            for arc in range(start[node], start[node + 1]):
                to, far, at = other[arc], near + length[arc], last
                if far > distance[to, last] or far > limit:
                    continue
                for held in range(last):
                    at = held if position[to, held] == source else at
                if (far, source) >= (distance[to, at], position[to, at]):
                    continue
                while at and (far, source) < (distance[to, at - 1], position[to, at - 1]):
                    distance[to, at], position[to, at] = distance[to, at - 1], position[to, at - 1]
                    at -= 1
                distance[to, at], position[to, at], size = far, source, push(heap, size, to, far)
