"""The loops of `transport`. The nodes are the table's rows, and last the sink, to which they pass their flows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import inlined, kernel

_WORK_PER_CALL = 50_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.
_GROWTH = 6  # A queue that has run empty is filled this many times as far as before.


class State(NamedTuple):
    labels: Ints
    tolls: Floats
    flows: Ints
    """The sizes that the tolls call for."""
    excess: Ints


class Arcs(NamedTuple):
    detours: Floats
    """The least that it costs to move a row along each arc. NaN until its tail has been visited."""
    queues: NDArray[np.int32]
    """The rows that move most cheaply, the cheapest last. Some may have left since."""
    lengths: Ints
    """Of each queue now, and when it was filled."""
    links: Ints
    """The next and the previous in each cluster's ring of rows, whose head is numbered after the rows."""
    members: Ints
    """Scratch."""


@kernel
def cheapest(table: Floats, tolls: Floats) -> Ints:
    labels, least = np.zeros(table.shape[1], np.int64), np.full(table.shape[1], np.inf)
    for j in range(len(table)):
        for i in range(len(labels)):
            value = table[j, i] + tolls[j]
            labels[i], least[i] = (j, value) if value < least[i] else (labels[i], least[i])
    return labels


@kernel
def linked(labels: Ints, nodes: int) -> Ints:
    links = np.empty((2, len(labels) + nodes), np.int64)
    for head in range(len(labels), len(labels) + nodes):
        links[0, head] = links[1, head] = head
    for i in range(len(labels) - 1, -1, -1):
        _link(links, len(labels) + labels[i], i)
    return links


@inlined
def _link(links: Ints, head: int, i: int) -> None:
    links[0, i], links[1, i] = links[0, head], head
    links[1, links[0, i]] = links[0, head] = i


@inlined
def _enqueue(
    table: Floats, tail: int, head: int, queues: NDArray[np.int32], length: int, room: int, i: int
) -> int:
    """Put a row in its place, and return the new length. In a full queue the dearest makes way."""
    detour, at, step = table[head, i] - table[tail, i], length, -1
    if length == room:
        at, step = 0, 1
    while 0 <= at + step < length:
        other = queues[tail, head, at + step]
        if step * (table[head, other] - table[tail, other] - detour) <= 0:
            break
        queues[tail, head, at], at = other, at + step
    queues[tail, head, at] = i
    return min(length + 1, room)


@kernel
def _update(table: Floats, labels: Ints, arcs: Arcs, tail: int) -> None:
    """Bring the queues and the detours of a cluster's arcs up to date."""
    detours, queues, lengths, links, members = arcs
    count = -1
    for head in range(len(table)):
        length = lengths[tail, head, 0]
        if head == tail or (length and labels[queues[tail, head, length - 1]] == tail):
            continue
        while length and labels[queues[tail, head, length - 1]] != tail:
            length -= 1
        if not length:
            if count < 0:
                count, i = 0, links[0, len(labels) + tail]
                while i < len(labels):
                    members[count], count, i = i, count + 1, links[0, i]
            room, bar = min(max(_GROWTH * lengths[tail, head, 1], 1), queues.shape[2]), np.inf
            for i in members[:count]:
                if table[head, i] - table[tail, i] < bar:
                    length, dearest = (
                        _enqueue(table, tail, head, queues, length, room, i),
                        queues[tail, head, 0],
                    )
                    bar = table[head, dearest] - table[tail, dearest] if length == room else np.inf
            lengths[tail, head, 1] = room
        lengths[tail, head, 0], i = length, queues[tail, head, length - 1]
        detours[tail, head] = table[head, i] - table[tail, i] if length else np.inf
    detours[tail, tail] = np.inf


@kernel
def _move(table: Floats, labels: Ints, arcs: Arcs, i: int, node: int) -> None:
    (detours, queues, lengths, links, _), tail = arcs, labels[i]
    labels[i], links[0, links[1, i]], links[1, links[0, i]] = node, links[0, i], links[1, i]
    _link(links, len(labels) + node, i)
    for head in range(len(table)):
        length, dearest = lengths[node, head, 0], queues[node, head, 0]
        detour = table[head, i] - table[node, i]
        if length and detour < table[head, dearest] - table[node, dearest]:
            lengths[node, head, 0] = _enqueue(table, node, head, queues, length, queues.shape[2], i)
            detours[node, head] = min(detours[node, head], detour)
    detours[tail, tail] = detours[node, node] = np.nan


@kernel
def _shortest_paths(
    table: Floats, limits: Ints, state: State, arcs: Arcs, is_hurried: bool, tree: Ints
) -> int:
    """Dijkstra's method from all excess, until it has found as much deficit. Then the tolls make its paths free.

    `tree` gets each node's parent, or -1, the row that moves on that arc, and the nodes in the order reached.
    Returns their number. In a hurry, any path will do.
    """
    (labels, tolls, flows, excess), (detours, queues, lengths, _, _), sink = state, arcs, len(table)
    distances, waiting, wanted, count, reached = np.empty(sink + 1), np.empty(sink + 1), 0, 0, 0.0
    for node in range(sink + 1):
        distances[node] = waiting[node] = 0.0 if excess[node] > 0 else np.inf
        tree[0, node], wanted = -1, wanted + max(excess[node], 0)
    while wanted > 0:
        node, least = -1, np.inf
        for other in range(sink + 1):
            key = waiting[other] * (
                1e-100 if is_hurried and excess[other] < 0 and tree[0, other] >= 0 else 1.0
            )
            if key < least:
                node, least = other, key
        if node < 0:
            break
        parent, reached, waiting[node] = tree[0, node], distances[node], np.inf
        if 0 <= parent < sink and node < sink:
            tree[1, node] = queues[parent, node, lengths[parent, node, 0] - 1]
        tree[2, count], count, wanted = node, count + 1, wanted + min(excess[node], 0)
        if node == sink:
            for other in range(sink):
                detours[sink, other] = 0.0 if flows[other] > limits[0, other] else np.inf
        elif np.isnan(detours[node, node]):
            _update(table, labels, arcs, node)
        detours[node, sink] = 0.0 if node < sink and flows[node] < limits[1, node] else np.inf
        toll, row = tolls[node], detours[node]
        for other in range(sink + 1):
            length = reached + max(row[other] + (tolls[other] - toll), 0.0)
            if length < distances[other] and (waiting[other] < np.inf or distances[other] == np.inf):
                distances[other], waiting[other], tree[0, other] = length, length, node
    for node in range(0 if is_hurried else sink + 1):
        tolls[node] += max(reached - distances[node], 0.0)
    return count


@inlined
def _is_open(limits: Ints, labels: Ints, flows: Ints, tree: Ints, node: int) -> bool:
    """Whether the arc to this node is still there, after the moves along other paths."""
    parent, sink = tree[0, node], len(flows)
    if parent < 0:
        return False
    if node == sink:
        return bool(flows[parent] < limits[1, parent])
    return bool(flows[node] > limits[0, node] if parent == sink else labels[tree[1, node]] == parent)


@kernel
def balance(table: Floats, limits: Ints, state: State, arcs: Arcs, is_hurried: bool) -> bool:
    """Send excess to where there is a deficit, and say whether some is left."""
    (labels, _, flows, excess), sink, work = state, len(table), 0
    tree = np.empty((3, sink + 1), np.int64)
    while work < _WORK_PER_CALL:
        count = _shortest_paths(table, limits, state, arcs, is_hurried, tree)
        if not count:
            return False
        for node in tree[2, :count]:
            source = node
            while excess[node] < 0 and _is_open(limits, labels, flows, tree, source):
                source = tree[0, source]
            if excess[node] >= 0 or excess[source] <= 0:
                continue
            excess[source], excess[node] = excess[source] - 1, excess[node] + 1
            while node != source:
                parent = tree[0, node]
                if sink in (parent, node):
                    flows[min(parent, node)] += 1 if node == sink else -1
                else:
                    _move(table, labels, arcs, tree[1, node], node)
                node = parent
        work += count * (2 * sink + 100)
    return True
