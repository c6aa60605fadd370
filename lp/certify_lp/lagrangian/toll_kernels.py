"""PDHG under sizes. Each candidate has a toll ν_j on its rows, and

    ρ_j = Σ_i max(0, λ_i − c_ij − ν_j) + ν_j·(the greatest size if ν_j > 0, and else the least)

The stored costs include the tolls, so rows have to be sorted again whenever those move.
"""

import numpy as np

from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.compiled import kernel

_DAMPING = 0.7  # Of Newton's step, as the curvature is only an estimate.


@kernel
def add_tolls(rows: Rows, changes: Floats) -> None:
    """Insertion sort, since the order changes little. Variables beyond `changes` have no toll."""
    start, site, cost, cap = rows
    for i in range(len(cap)):
        head = np.int64(start[i])
        for pair in range(head, np.int64(start[i + 1])):
            at, j = pair, site[pair]
            value = cost[at] + (changes[j] if j < len(changes) else 0.0)
            while at > head and cost[at - 1] > value:
                site[at], cost[at], at = site[at - 1], cost[at - 1], at - 1
            site[at], cost[at] = j, value


@kernel
def tolled_step(
    rows: Rows,
    sizes: Sizes,
    bonus: float,
    y: Floats,
    duals: Floats,
    step: Floats,
    moved: Floats,
    rho: Floats,
    applied: Floats,
) -> None:
    """The exact step in the multipliers, and then a gradient step in the tolls, which come last in `duals`.

    `applied` holds the tolls that the rows include.
    """
    start, site, cost, cap = rows
    n, loads, curvature = len(duals) - len(applied), np.zeros(len(rho)), np.zeros(len(rho))
    for j in range(len(applied)):
        applied[j] = duals[n + j] - applied[j]
    add_tolls(rows, applied)
    rho[:] = 0.0
    for i in range(len(cap)):
        level, at, end = duals[i] + step[i], np.int64(start[i]), np.int64(start[i + 1])
        while at < end and cost[at] < level:
            j, reach = site[at], step[i] * y[site[at]]
            if level - reach < cost[at]:  # The multiplier stops at this pair, and so follows its toll.
                loads[j] += (level - cost[at]) / reach
                curvature[j] += 1 / reach
                level = cost[at]
                break
            level, at = level - reach, at + 1
        moved[i] = level = min(level, cap[i])
        for below in range(np.int64(start[i]), at):
            rho[site[below]] += level - cost[below]
            loads[site[below]] += 1
    for j in range(len(applied)):
        applied[j] = toll = duals[n + j]
        rho[j] += bonus + toll * (sizes.most if toll > 0 else sizes.least)
        length = _DAMPING / (curvature[j] + 1 / step[n + j])
        raised, lowered = toll + length * (loads[j] - sizes.most), toll + length * (loads[j] - sizes.least)
        moved[n + j] = max(raised, min(lowered, 0.0))
