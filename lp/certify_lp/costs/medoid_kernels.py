"""The best candidates for one group of nodes, by the triangle inequality, as in trimed (Newling and Fleuret).

If the group's mean distance to j is D, then that to another node is at least D less the way from there to j.
"""

from typing import NamedTuple

import numpy as np

from certify_lp.costs.heap_kernels import Heap, empty_heap, pop, push
from certify_lp.geometry.graph import Arcs
from certify_lp.runtime.arrays import Floats, Indices
from certify_lp.runtime.compiled import inlined, kernel

_SLACK = 1 - 1e-9  # Rounding must not rule out the best candidate.


class Scratch(NamedTuple):
    distance: Floats
    heap: Heap


def new_scratch(n_nodes: int) -> Scratch:
    return Scratch(np.full(n_nodes, np.inf), empty_heap(n_nodes))


@inlined
def _settle_next(arcs: Arcs, scratch: Scratch, size: int) -> tuple[np.uint32, int]:
    """One step of Dijkstra's method. Returns the node and the heap's new size."""
    distance, heap = scratch
    node, size = pop(heap, size), size - 1
    for arc in range(arcs.start[node], arcs.start[node + 1]):
        to, far = arcs.other[arc], distance[node] + arcs.length[arc]
        if far < distance[to]:
            distance[to], size = far, push(heap, size, to, far)
    return node, size


@inlined
def _clear(scratch: Scratch, settled: Indices, size: int) -> None:
    for node in settled:
        scratch.distance[node] = np.inf
    for node in scratch.heap.node[1 : size + 1]:
        scratch.distance[node], scratch.heap.place[node] = np.inf, 0


@kernel
def least_totals(
    forward: Arcs,
    backward: Arcs,
    members: Indices,
    weights: Floats,
    power: int,
    limit: float,
    extras: Floats,
    count: int,
    outer: Scratch,
    inner: Scratch,
) -> Floats:
    """By node, what the members cost there; inf where that, with its extra, is not among the `count` least.

    `extras` is inf for a node that is no candidate.
    """
    n, mass, size, least_extra = len(extras), 0.0, 0, extras.min()
    weight_at, floors, totals = np.full(n, -1.0), np.zeros(n), np.full(n, np.inf)
    kept, bar = np.full(count, np.inf), np.inf
    settled = np.empty(n, np.uint32)
    for at, member in enumerate(members):
        weight_at[member], outer.distance[member], mass = weights[at], 0.0, mass + weights[at]
        size = push(outer.heap, size, member, 0.0)
    # Nodes take their turns by their distance from the group, which bounds that of every member.
    while size and outer.heap.key[1] * _SLACK <= limit:
        if mass * outer.heap.key[1] ** power * _SLACK + least_extra >= bar:
            break
        site, size = _settle_next(forward, outer, size)
        if floors[site] == np.inf or mass * floors[site] ** power * _SLACK + extras[site] >= bar:
            continue
        inner.distance[site], waiting = 0.0, push(inner.heap, 0, site, 0.0)
        total, farthest, missing, n_settled = 0.0, 0.0, len(members), 0
        while waiting and missing:
            node, waiting = _settle_next(backward, inner, waiting)
            settled[n_settled], n_settled, farthest = node, n_settled + 1, inner.distance[node]
            if weight_at[node] >= 0:
                total, missing = total + weight_at[node] * farthest**power, missing - 1
        mean = (total / mass) ** (1 / power) * _SLACK if mass else 0.0
        for node in settled[:n_settled]:
            is_out = missing > 0 or farthest * _SLACK - inner.distance[node] > limit
            floors[node] = np.inf if is_out else max(floors[node], mean - inner.distance[node])
        _clear(inner, settled[:n_settled], waiting)
        if not missing and farthest <= limit and total + extras[site] < bar:
            totals[site], kept[kept.argmax()] = total, total + extras[site]
            bar = kept.max()
    return totals
