"""A binary heap of nodes whose keys can be lowered, for Dijkstra's method."""

from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices
from certify_lp.runtime.compiled import inlined


class Heap(NamedTuple):
    """Places count from 1. The caller keeps the size."""

    key: Floats
    node: Indices
    place: Indices
    """By node; 0 for one that isn't in the heap."""


def empty_heap(n_nodes: int) -> Heap:
    return Heap(np.full(n_nodes + 2, -np.inf), np.zeros(n_nodes + 2, np.uint32), np.zeros(n_nodes, np.uint32))


@inlined
def _rise(heap: Heap, at: np.uint64, node: np.uint32, key: float) -> None:
    one = np.uint64(1)
    while heap.key[at >> one] > key:  # Place 0 holds -inf, which stops this.
        above = heap.node[at >> one]
        heap.key[at], heap.node[at], heap.place[above] = heap.key[at >> one], above, at
        at >>= one
    heap.key[at], heap.node[at], heap.place[node] = key, node, at


@inlined
def push(heap: Heap, size: int, node: np.uint32, key: float) -> int:
    """Add the node, or lower its key. Returns the new size."""
    at = np.uint64(heap.place[node])
    if not at:
        size += 1
        at = np.uint64(size)
    elif heap.key[at] <= key:
        return size
    _rise(heap, at, node, key)
    return size


@inlined
def pop(heap: Heap, size: int) -> np.uint32:
    """Take out the node with the least key. The size is then one less."""
    one, last = np.uint64(1), np.uint64(size)
    top, at, child = heap.node[1], one, np.uint64(2)
    # The hole sinks to the bottom without a branch to mispredict, and the last node rises from there.
    while child < last:
        child += np.uint64(heap.key[child + one] < heap.key[child])
        below = heap.node[child]
        heap.key[at], heap.node[at], heap.place[below] = heap.key[child], below, at
        at, child = child, child + child
    if at != last:
        _rise(heap, at, heap.node[last], heap.key[last])
    heap.place[top] = 0
    return np.uint32(top)
