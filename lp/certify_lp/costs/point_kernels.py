"""Finds the pairs of points within reach of each other, through a tree of boxes over blocks of clients.

The tree is a heap: node 1 is the root, and the second half of the nodes are the blocks. Distances here are
"gauges": squared Euclidean or Manhattan, which every metric on points is an increasing function of.
"""

import numpy as np

from certify_lp.geometry.spatial_order import BLOCK
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import inlined, kernel

GROUP = 8


@inlined
def _block_gauges(block: Floats, group: Floats, members: int, manhattan: bool, gauges: Floats) -> None:
    """For the members whose bits are set. Each takes four axes in turn, while those are in the fastest cache."""
    n_joined = 0 if manhattan else len(group) // 4 * 4
    for member in range(GROUP):
        for i in range(BLOCK):
            gauges[member * BLOCK + i] = 0.0
    for axis in range(0, n_joined, 4):
        rows = block[axis], block[axis + 1], block[axis + 2], block[axis + 3]
        for member in range(GROUP):
            if members >> member & 1:
                gauge, site = gauges[member * BLOCK :], group[axis:, member]
                a, b, c, d = site[0], site[1], site[2], site[3]
                for i in range(np.uint64(BLOCK)):
                    s, t, u, v = rows[0][i] - a, rows[1][i] - b, rows[2][i] - c, rows[3][i] - d
                    gauge[i] = gauge[i] + s * s + t * t + u * u + v * v
    for axis in range(n_joined, len(group)):
        row = block[axis]
        for member in range(GROUP):
            if members >> member & 1:
                gauge, coordinate = gauges[member * BLOCK :], group[axis, member]
                if manhattan:
                    for i in range(np.uint64(BLOCK)):
                        gauge[i] += abs(row[i] - coordinate)
                else:
                    for i in range(np.uint64(BLOCK)):
                        gauge[i] += (row[i] - coordinate) * (row[i] - coordinate)


@kernel
def find_pairs(
    blocks: Floats,
    low: Floats,
    high: Floats,
    reach: Floats,
    node_reach: Floats,
    sites: Floats,
    manhattan: bool,
    candidates: Ints,
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
) -> int:
    """List the pairs whose gauge is below the client's reach, and return the candidates that fitted."""
    dimensions, first_leaf = sites.shape[1], len(low) // 2
    group, apart, gauges = np.empty((dimensions, GROUP)), np.empty(GROUP), np.empty(GROUP * BLOCK + 8)
    gauges = gauges[-np.int64(gauges.ctypes.data) % 64 // 8 :]  # on a cache line, like the blocks
    stack = np.empty(64, np.int64)
    leaves, members = np.empty(first_leaf, np.int64), np.empty(first_leaf, np.int64)
    used = 0
    for head in range(0, len(candidates), GROUP):
        size = min(GROUP, len(candidates) - head)
        for member in range(GROUP):
            for axis in range(dimensions):
                group[axis, member] = sites[candidates[head + min(member, size - 1)], axis]
        stack[0], depth, n_leaves = 1, 1, 0
        while depth:
            depth -= 1
            node = stack[depth]
            for member in range(GROUP):
                apart[member] = 0.0
            for axis in range(dimensions):
                below, above = low[node, axis], high[node, axis]
                for member in range(GROUP):
                    step = max(below - group[axis, member], group[axis, member] - above, 0.0)
                    apart[member] += step if manhattan else step * step
            near = 0
            for member in range(size):
                near |= (apart[member] < node_reach[node]) << member
            if near and node >= first_leaf:
                leaves[n_leaves], members[n_leaves] = node - first_leaf, near
                n_leaves += 1
            elif near:
                stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node
                depth += 2
        if used + size * n_leaves * BLOCK > len(cost):
            return head
        for member in range(size):
            start[head + member] = end[head + member] = used
            for leaf in range(n_leaves):
                used += BLOCK * (members[leaf] >> member & 1)
        # A whole group meets each block while that is in the fastest cache.
        for leaf in range(n_leaves):
            base = leaves[leaf] * BLOCK
            limit = reach[base : base + BLOCK]
            _block_gauges(blocks[leaves[leaf]], group, members[leaf], manhattan, gauges)
            for member in range(size):
                if members[leaf] >> member & 1:
                    gauge, hits = gauges[member * BLOCK :], 0
                    for i in range(BLOCK):
                        hits += gauge[i] < limit[i]
                    at = np.uint64(end[head + member])
                    end[head + member] += hits
                    if hits == BLOCK:
                        for i in range(BLOCK):
                            client[at + np.uint64(i)], cost[at + np.uint64(i)] = base + i, gauge[i]
                    elif hits:
                        for i in range(BLOCK):
                            client[at], cost[at] = base + i, gauge[i]
                            at += np.uint64(gauge[i] < limit[i])
    return len(candidates)


@kernel
def spread_reach(reach: Floats, n_nodes: int) -> Floats:
    """The greatest reach below each node of the tree."""
    node_reach = np.empty(n_nodes)
    for node in range(n_nodes - 1, 0, -1):
        greatest = 0.0
        if node < n_nodes // 2:
            greatest = max(node_reach[2 * node], node_reach[2 * node + 1])
        else:
            base = (node - n_nodes // 2) * BLOCK
            for i in range(base, min(base + BLOCK, len(reach))):
                greatest = max(greatest, reach[i])
        node_reach[node] = greatest
    return node_reach


@kernel
def keep_up_to(start: Ints, end: Ints, client: Indices, cost: Floats, greatest: float) -> None:
    """Shorten each column to its values that are at most `greatest`."""
    for column in range(len(start)):
        kept = np.uint64(start[column])
        for at in range(np.uint64(start[column]), np.uint64(end[column])):
            value = cost[at]
            client[kept], cost[kept] = client[at], value
            kept += np.uint64(value <= greatest)
        end[column] = kept


@kernel
def weigh(
    start: Ints, end: Ints, client: Indices, cost: Floats, weights: Floats, exponent: float, weighted: bool
) -> None:
    """Raise the values to the power ½, 1 or 2, and multiply them by their clients' weights."""
    for column in range(len(start)):
        values, owners = cost[start[column] : end[column]], client[start[column] : end[column]]
        if exponent == 0.5:
            for at in range(len(values)):
                values[at] = np.sqrt(values[at])
        elif exponent == 2:
            for at in range(len(values)):
                values[at] *= values[at]
        if weighted:
            for at in range(len(values)):
                values[at] *= weights[owners[at]]
