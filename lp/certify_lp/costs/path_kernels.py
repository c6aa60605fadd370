"""Searches from many sources at once, each of which visits a node only a few times in all."""

import numpy as np

from certify_lp.costs.heap_kernels import Heap, pop, push
from certify_lp.geometry.graph import Arcs
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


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
