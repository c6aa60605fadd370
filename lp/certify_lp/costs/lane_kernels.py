"""Lists the nodes near each source, by searches that go only where such a node can still be found.

Neighbouring sources share most of their paths, so they share one search, in which each has a lane of a vector
(Yanagisawa). A node is visited again whenever one of its lanes has been lowered. So each lane ends with the
least sum of a path's lengths, added up from its source on, whichever sources it travelled with.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.costs.heap_kernels import Heap, empty_heap, pop, push
from certify_lp.geometry.graph import Arcs
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import inlined, kernel

LANES = 16  # More share the heap's work better, but lie farther apart and so cause more visits.
_RUN = 16  # Nodes are marked in runs of so many, whose scan lists them in order without sorting.
_PAIRS_PER_PIECE = 1 << 17  # These stay in the cache for whoever reads them.
_WORK_PER_PIECE = 5_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.
_WIDEST_SPAN = 128  # Sources from a wider piece of the graph share too few of their paths.
_MOST_VISITS = 6  # To a node on average. Sources that need more start again, each by itself.


class Goals(NamedTuple):
    """What the searches look for, by node. A source's own allowance is added to both distances."""

    number: Indices
    """Under which the node is listed. The numbers ascend with the nodes."""
    radius: Floats
    """It is listed up to this distance, which is -inf for other nodes."""
    reach: Floats
    """No path that passes the node at more than this distance leads to a goal."""


class Lanes(NamedTuple):
    """Scratch space. Between searches no node has a row or a mark, and the heap is empty."""

    row: Indices
    """By node, counting from 1."""
    is_marked: NDArray[np.uint8]
    closest: Floats
    """By row, the least of its distances."""
    table: Floats
    heap: Heap
    found: Indices
    distances: Floats


def new_lanes(n_nodes: int) -> Lanes:
    """Most of its pages are never touched."""
    n_runs, cells = -(-n_nodes // _RUN), (n_nodes + 2) * LANES
    marks = np.zeros(n_runs * _RUN, np.uint32), np.zeros(n_runs, np.uint8)
    pairs = np.empty(cells + _PAIRS_PER_PIECE, np.uint32), np.empty(cells + _PAIRS_PER_PIECE)
    return Lanes(*marks, np.empty(n_nodes + 1), np.empty(cells), empty_heap(n_nodes), *pairs)


@inlined
def _add_row(lanes: Lanes, node: np.uint32, row: np.uint64, width: np.uint64) -> None:
    lanes.row[node], lanes.closest[row], lanes.is_marked[node // _RUN] = row, np.inf, 1
    for lane in range(width):
        lanes.table[row * width + lane] = np.inf


@kernel
def _search(arcs: Arcs, reach: Floats, sources: Indices, allowances: Floats, lanes: Lanes) -> tuple[int, int]:
    """Returns the number of rows, and the work done; or -1 if that grew out of proportion."""
    start, other, length = arcs
    row_of, _, closest, table, heap, _, _ = lanes
    width, n_rows, one, size, visits, work = np.uint64(len(sources)), np.uint64(0), np.uint64(1), 0, 0, 0
    here, widest = np.empty(len(sources)), allowances.max()
    for lane, source in enumerate(sources):
        if not row_of[source]:
            n_rows += one
            _add_row(lanes, source, n_rows, width)
        table[row_of[source] * width + np.uint64(lane)] = closest[row_of[source]] = 0.0
        size = push(heap, size, source, 0.0)
    while size:
        node, size, visits = pop(heap, size), size - 1, visits + 1
        if visits > _MOST_VISITS * np.int64(n_rows) + LANES * LANES:
            work = -1
            continue
        row, work = np.uint64(row_of[node]), work + 2 + start[node + 1] - start[node]
        for lane in range(width):
            here[lane] = table[row * width + lane]
        for arc in range(start[node], start[node + 1]):
            to, step = other[arc], length[arc]
            near, left, lowered = closest[row] + step, reach[to], 0
            if near > left + widest:
                continue
            if not row_of[to]:
                n_rows += one
                _add_row(lanes, to, n_rows, width)
            first = row_of[to] * width
            for lane in range(width):
                far, known = here[lane] + step, table[first + lane]
                is_lower = (far < known) & (far <= left + allowances[lane])
                table[first + lane] = far if is_lower else known
                lowered += is_lower
            if lowered:
                closest[row_of[to]] = near = min(near, closest[row_of[to]])
                size = push(heap, size, to, near)
    return int(np.int64(n_rows)), work


@kernel
def _collect(goals: Goals, allowances: Floats, lanes: Lanes, end: Ints) -> None:
    """Append each lane's goals at its `end`, and clear the rows."""
    row_of, is_marked, _, table, _, found, distances = lanes
    width = np.uint64(len(end))
    for run in range(len(is_marked)):
        if is_marked[run]:
            is_marked[run] = 0
            for node in range(np.uint64(run * _RUN), np.uint64(run * _RUN + _RUN)):
                first, row_of[node] = row_of[node] * width, 0
                if first and goals.radius[node] > -np.inf:
                    number, radius = goals.number[node], goals.radius[node]
                    for lane in range(width):
                        at, far = np.uint64(end[lane]), table[first + lane]
                        found[at], distances[at] = number, far
                        end[lane] += far <= radius + allowances[lane]


@kernel
def list_paths(
    arcs: Arcs, goals: Goals, sources: Indices, allowances: Floats, lanes: Lanes, span: int
) -> tuple[Ints, Ints, int]:
    """The starts and ends of the first sources' columns in `lanes`, as many as make a piece, and the next `span`.

    Sources share a search if they lie in one aligned run of `span` nodes, which follows the size of the searches.
    """
    start, end = np.empty(len(sources), np.int64), np.empty(len(sources), np.int64)
    done = at = spent = alone_until = 0
    while done < alone_until or (done < len(sources) and at < _PAIRS_PER_PIECE and spent < _WORK_PER_PIECE):
        last, room = done + 1, 1 if done < alone_until else LANES
        while last < min(done + room, len(sources)) and sources[last] ^ sources[done] < span:
            last += 1
        n_rows, work = _search(arcs, goals.reach, sources[done:last], allowances[done:last], lanes)
        for column in range(done, last):
            start[column] = end[column] = at + (column - done) * (n_rows + 1)
        _collect(goals, allowances[done:last], lanes, end[done:last])
        if work < 0:
            alone_until = last
            continue
        done, at, spent, span = last, at + (last - done) * (n_rows + 1), spent + work, 1
        while 4 * span <= n_rows and span < _WIDEST_SPAN:
            span *= 2
    return start[:done], end[:done], span
