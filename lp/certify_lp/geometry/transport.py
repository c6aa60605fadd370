"""The cheapest assignment to given centres under sizes: successive shortest paths on the graph of the clusters.

Each row sits where its cost plus that cluster's toll is least. A path moves one row across each of its arcs, and
the tolls rise by as much as keeps that so. The outliers are one more cluster, which costs nothing.
"""

import numpy as np

from certify_lp.geometry import transport_kernels as kernels
from certify_lp.geometry.counts import Counts
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_THINNING = 4  # Tolls from one row in so many misplace few of the others,
_FEWEST_ROWS = 24  # if that leaves so many for each cluster.
_MISPLACED = 400  # With more rows to move, it pays to get tolls from such a sample first.
_QUEUED = 2**22  # Rows in the queues of all arcs,
_LONGEST_QUEUE = 128  # and of one; a longer one is slow to fill.


def transport(
    table: Floats, counts: Counts, deadline: Deadline, tolls: Floats | None = None
) -> tuple[Ints, Floats]:
    """Each column's row in the table, and the tolls. Where there are outliers, the last row holds zeros for them.

    Past the deadline the sizes are still met, but no longer at the least cost.
    """
    assert counts.sizes is not None
    (nodes, n), limits = table.shape, np.empty((2, len(table)), np.int64)
    limits[0], limits[1] = counts.sizes
    if counts.outliers:
        limits[:, -1] = 0, counts.outliers
    is_warm, tolls = tolls is not None, np.zeros(nodes) if tolls is None else tolls
    if counts.outliers and not is_warm:
        tolls[-1] = np.partition(table[:-1].min(axis=0), n - counts.outliers)[n - counts.outliers]
    state = _at_tolls(table, limits, tolls)
    if np.abs(state.excess).sum() > _MISPLACED + is_warm * n // 100 and n > _THINNING * _FEWEST_ROWS * nodes:
        sample = np.ascontiguousarray(table[:, ::_THINNING])
        state = _at_tolls(table, limits, transport(sample, counts.thinned(_THINNING), deadline, tolls)[1])
    arcs, is_hurried = _arcs(state.labels, nodes), False
    while kernels.balance(table, limits, state, arcs, is_hurried):
        is_hurried = deadline.expired
    return state.labels, state.tolls[:-1] - state.tolls[-1]


def _at_tolls(table: Floats, limits: Ints, tolls: Floats) -> kernels.State:
    labels = kernels.cheapest(table, tolls)
    sizes = np.bincount(labels, minlength=len(table))
    flows = np.where(tolls > 0, limits[1], np.where(tolls < 0, limits[0], np.clip(sizes, *limits)))
    return kernels.State(
        labels, np.append(tolls, 0.0), flows, np.append(sizes - flows, flows.sum() - len(labels))
    )


def _arcs(labels: Ints, nodes: int) -> kernels.Arcs:
    length = min(1 + _QUEUED // nodes**2, _LONGEST_QUEUE)
    queues, lengths = np.empty((nodes, nodes, length), np.int32), np.zeros((nodes, nodes, 2), np.int64)
    detours = np.full((nodes + 1, nodes + 1), np.nan)
    return kernels.Arcs(
        detours, queues, lengths, kernels.linked(labels, nodes), np.empty(len(labels), np.int64)
    )
