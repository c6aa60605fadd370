"""Loops over pairs that are stored by candidate."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


@kernel
def spread(start: Ints, end: Ints, client: Indices, cost: Floats, n_clients: int, missing: float) -> Floats:
    block = np.empty((len(start), n_clients))
    for column in range(len(start)):
        for i in range(n_clients):
            block[column, i] = missing
        for at in range(start[column], end[column]):
            block[column, client[at]] = cost[at]
    return block


@kernel
def pack(
    start: Ints, end: Ints, client: Indices, cost: Floats, radii: Floats
) -> tuple[Ints, Indices, Floats]:
    """Copy the pairs below `radii` without gaps, and count them by column."""
    total = 0
    for column in range(len(start)):
        total += end[column] - start[column]
    sizes, kept_client, kept_cost = (
        np.empty(len(start), np.int64),
        np.empty(total, np.uint32),
        np.empty(total),
    )
    kept = np.uint64(0)
    for column in range(len(start)):
        before = kept
        for at in range(np.uint64(start[column]), np.uint64(end[column])):
            kept_client[kept], kept_cost[kept] = client[at], cost[at]
            kept += np.uint64(cost[at] < radii[client[at]])
        sizes[column] = kept - before
    return sizes, kept_client[:kept], kept_cost[:kept]


@kernel
def keep_nearest(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    offset: int,
    position: Ints,
    first: Floats,
    second: Floats,
    third: Floats,
) -> None:
    for column in range(len(start)):
        for at in range(start[column], end[column]):
            i, value = client[at], cost[at]
            third[i] = min(third[i], max(second[i], value))
            second[i] = min(second[i], max(first[i], value))
            if value < first[i]:
                first[i], position[i] = value, offset + column


@kernel
def filter_dense(
    by_candidate: Floats,
    candidates: Ints,
    radii: Floats,
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
) -> int:
    """List the entries below `radii` until the buffers are full, and return the candidates done."""
    at = 0
    for column in range(len(candidates)):
        if at + len(radii) > len(cost):
            return column
        start[column] = at
        row = by_candidate[candidates[column]]
        for i in range(len(radii)):
            client[np.uint64(at)], cost[np.uint64(at)] = i, row[i]
            at += row[i] < radii[i]
        end[column] = at
    return len(candidates)
