"""The cheapest assignment to given centres under sizes: successive shortest paths on the graph of the clusters.

Each row sits where its cost plus that cluster's toll is least. A path moves one row across each of its arcs, and
the tolls rise by as much as keeps that so. The outliers are one more cluster, which costs nothing.
"""

import numpy as np

from certify_lp.geometry.counts import Counts
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel

_THINNING = 4  # Tolls from one row in so many misplace few of the others,
_FEWEST_ROWS = 24  # if that leaves so many for each cluster.
_MISPLACED = 400  # With more rows to move, it pays to get tolls from such a sample first.


def transport(table: Floats, counts: Counts, tolls: Floats | None = None) -> tuple[Ints, Floats]:
    """Each column's row in the table, and the tolls. Where there are outliers, the last row holds zeros for them."""
    assert counts.sizes is not None
    (nodes, n), limits = table.shape, np.empty((2, len(table)), np.int64)
    limits[0], limits[1] = counts.sizes
    if counts.outliers:
        limits[:, -1] = 0, counts.outliers
    is_warm, tolls = tolls is not None, np.zeros(nodes) if tolls is None else tolls.copy()
    if counts.outliers and not is_warm:
        tolls[-1] = np.partition(table[:-1].min(axis=0), n - counts.outliers)[n - counts.outliers]
    labels = _cheapest(table, tolls)
    sizes = np.bincount(labels, minlength=nodes)
    misplaced = np.abs(sizes - _flows(sizes, tolls, limits)).sum()
    if misplaced > _MISPLACED + is_warm * n // 100 and n > _THINNING * _FEWEST_ROWS * nodes:
        tolls = transport(np.ascontiguousarray(table[:, ::_THINNING]), counts.thinned(_THINNING), tolls)[1]
        labels = _cheapest(table, tolls)
        sizes = np.bincount(labels, minlength=nodes)
    flows = _flows(sizes, tolls, limits)
    tolls = np.append(tolls, 0.0)
    _balance(table, limits, flows, np.append(sizes - flows, flows.sum() - n), labels, tolls)
    return labels, tolls[:-1] - tolls[-1]


def _flows(sizes: Ints, tolls: Floats, limits: Ints) -> Ints:
    """The sizes that the tolls call for."""
    return np.where(tolls > 0, limits[1], np.where(tolls < 0, limits[0], np.clip(sizes, *limits)))


@kernel
def _cheapest(table: Floats, tolls: Floats) -> Ints:
    labels, least = np.zeros(table.shape[1], np.int64), np.full(table.shape[1], np.inf)
    for j in range(len(table)):
        for i in range(len(labels)):
            value = table[j, i] + tolls[j]
            labels[i], least[i] = (j, value) if value < least[i] else (labels[i], least[i])
    return labels


@kernel
def _balance(table: Floats, limits: Ints, flows: Ints, excess: Ints, labels: Ints, tolls: Floats) -> None:
    """Send all excess to where there is a deficit. The last node is the sink, to which clusters pass their `flows`."""
    sink, n = table.shape
    # Each cluster's rows are a linked list, whose head comes after the rows.
    after, before = np.arange(n + sink), np.arange(n + sink)
    for i in range(n - 1, -1, -1):
        _link(after, before, n + labels[i], i)
    # The row that moves most cheaply along each arc: -1 until it is needed.
    movers, detours = np.full((sink, sink), -1), np.empty((sink, sink))
    distances, parents = np.empty(sink + 1), np.empty(sink + 1, np.int64)
    is_reached, members = np.empty(sink + 1, np.bool_), np.empty(n, np.int64)
    for source in range(sink + 1):
        while excess[source] > 0:
            distances[:], is_reached[:], distances[source], node = np.inf, False, 0.0, source
            while excess[node] >= 0:
                is_reached[node], nearest = True, -1
                if node < sink:
                    _find_movers(table, node, after, members, movers[node], detours[node])
                for other in range(sink + 1):
                    if is_reached[other]:
                        continue
                    if node == sink:
                        length = 0.0 if flows[other] > limits[0, other] else np.inf
                    elif other == sink:
                        length = 0.0 if flows[node] < limits[1, node] else np.inf
                    else:
                        length = detours[node, other]
                    length = distances[node] + max(length + (tolls[other] - tolls[node]), 0.0)
                    if length < distances[other]:
                        distances[other], parents[other] = length, node
                    if nearest < 0 or (distances[other], excess[other]) < (
                        distances[nearest],
                        excess[nearest],
                    ):
                        nearest = other
                node = nearest
            for other in range(sink + 1):
                tolls[other] += max(distances[node] - distances[other], 0.0)
            excess[source], excess[node] = excess[source] - 1, excess[node] + 1
            while node != source:
                parent = parents[node]
                if sink in (parent, node):
                    flows[min(parent, node)] += 1 if node == sink else -1
                else:
                    i = movers[parent, node]
                    labels[i], after[before[i]], before[after[i]] = node, after[i], before[i]
                    _link(after, before, n + node, i)
                    for other in range(sink):
                        movers[parent, other] = -1 if movers[parent, other] == i else movers[parent, other]
                        if (
                            movers[node, other] >= 0
                            and table[other, i] - table[node, i] < detours[node, other]
                        ):
                            movers[node, other], detours[node, other] = i, table[other, i] - table[node, i]
                node = parent


@kernel
def _link(after: Ints, before: Ints, head: int, i: int) -> None:
    after[i], before[i] = after[head], head
    before[after[head]] = after[head] = i


@kernel
def _find_movers(table: Floats, node: int, after: Ints, members: Ints, movers: Ints, detours: Floats) -> None:
    count, n = -1, table.shape[1]
    for other in range(len(movers)):
        if movers[other] >= 0 or other == node:
            continue
        if count < 0:
            count, i = 0, after[n + node]
            while i < n:
                members[count], count, i = i, count + 1, after[i]
        mover, least = -1, np.inf
        for i in members[:count]:
            if table[other, i] - table[node, i] < least:
                mover, least = i, table[other, i] - table[node, i]
        movers[other], detours[other] = mover, least
