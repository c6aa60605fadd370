"""A restarted primal-dual method (reflected Halpern PDHG) for the saddle point of

    Σ_i λ_i − Σ_j y_j·Σ_i max(0, λ_i − c_ij) + Σ_r μ_r·(b_r − a_r·y),    0 ≤ y ≤ 1, Σ y ≤ k, λ ≤ cap, μ ≥ 0

Opening costs add Σ f_j·y_j. Outliers are *exits*: one more variable for each client, which serves it for free,
and of which z may be open.

The x of the LP never appear: the step in λ_i is solved exactly by walking the client's sorted row.
Nothing here is trusted; what comes out is valued separately.
"""

from typing import NamedTuple

import numpy as np

from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.lagrangian.selection import kth_greatest, select
from certify_lp.lagrangian.toll_kernels import tolled_step
from certify_lp.problem import FREE, OPEN, States
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import inlined, kernel


class SideConstraints(NamedTuple):
    """Constraints a_r·y ≥ b_r, as compressed rows."""

    start: Indices
    site: Indices
    factor: Floats
    need: Floats


@kernel
def evaluate(
    rows: Rows,
    constraints: SideConstraints,
    states: States,
    n_counted: int,
    k: int,
    opening: Floats,
    outliers: int,
    duals: Floats,
    y: Floats,
    rho: Floats,
) -> tuple[float, float, float, float]:
    """Fill `rho`, and return the dual value, the primal value, and the prices of a centre and of an exit.

    Variables from `n_counted` on don't count toward k, and those beyond `states` are the exits.
    """
    start, site, cost, cap = rows
    dual = primal = 0.0
    for j in range(len(rho)):
        rho[j] = 0.0
    for j in range(len(opening)):
        rho[j] = -opening[j]
        primal += opening[j] * y[j]
    for i in range(len(cap)):
        unserved, level = 1.0, duals[i]
        for at in range(start[i], start[i + 1]):
            if cost[at] >= level and unserved <= 1e-12:
                break
            rho[site[at]] += max(level - cost[at], 0.0)
            share = min(unserved, y[site[at]])
            primal += share * cost[at]
            unserved -= share
        dual += level
        primal += unserved * cap[i]
    for r in range(len(constraints.need)):
        missing, level = constraints.need[r], duals[len(cap) + r]
        for at in range(constraints.start[r], constraints.start[r + 1]):
            rho[constraints.site[at]] += level * constraints.factor[at]
            missing -= constraints.factor[at] * y[constraints.site[at]]
        dual += level * constraints.need[r]
        primal += 1.5 * level * max(missing, 0.0)
    counted, n_open, others = select(rho, states[:n_counted], k)
    for saving in counted:
        dual -= saving
    for j in range(n_counted, len(states)):
        dual -= max(rho[j], 0.0)
    exit_price = 0.0
    if outliers:
        exits = rho[len(states) :].copy()
        exit_price = kth_greatest(exits, outliers)
        for j in range(outliers):
            dual -= exits[j]
    price = (counted[-1] if n_open < k else others[0]) if len(others) else 0.0
    return dual, primal, price, exit_price


@kernel
def choose_core(states: States, n_counted: int, y: Floats, rho: Floats) -> Ints:
    """The variables in use, and some more: those with the greatest ρ overall, and in each run of neighbours."""
    idle, n_idle, n_used = np.empty(n_counted), 0, 0
    for j in range(n_counted):
        if states[j] == FREE and y[j] <= 0:
            idle[n_idle] = rho[j]
            n_idle += 1
        else:
            n_used += states[j] == FREE
    extra = 10 + n_used // 2
    threshold = kth_greatest(idle[:n_idle], extra) if extra < n_idle else -np.inf
    core, size, run, seen, best = np.empty(len(y), np.int64), 0, 1 + n_idle // extra, 0, 0
    for j in range(len(y)):
        if j >= n_counted or (states[j] == FREE and (y[j] > 0 or rho[j] > threshold)):
            core[size] = j
            size += 1
        elif states[j] == FREE:
            if not seen or rho[j] > rho[best]:
                best = j
            seen += 1
            if seen == run or (rho[j] == threshold and extra > 0):
                core[size] = best
                size, seen, extra = size + 1, 0, extra - 1
    return core[:size]


@kernel
def restrict(
    rows: Rows, constraints: SideConstraints, states: States, core: Ints, duals: Floats, scale: Floats
) -> tuple[Rows, SideConstraints, Ints, Floats, Floats]:
    """The problem on the core alone, with no λ_i allowed to rise by more than a fifth of its scale.

    Also returns the duals that it keeps, their step sizes, and the inverse step sizes of the core.
    Clients that are left with nothing to choose are settled in `duals`.
    """
    n, n_constraints = len(rows.cap), len(constraints.need)
    local, load = np.empty(len(states), np.int64), np.empty(len(core))
    for j in range(len(states)):
        local[j] = -2 if states[j] == OPEN else -1
    for j in range(len(core)):
        local[core[j]], load[j] = j, 0.0
    start, site, cost = (
        np.empty(n + 1, np.uint32),
        np.empty(len(rows.site), np.uint32),
        np.empty(len(rows.site)),
    )
    cap, kept, step = np.empty(n), np.empty(n + n_constraints, np.int64), np.empty(n + n_constraints)
    size = n_kept = start[0] = 0
    for i in range(n):
        extent = max(scale[i], duals[i] / 2)
        limit, near, before = min(rows.cap[i], duals[i] + 0.2 * extent), 0, size
        for at in range(rows.start[i], rows.start[i + 1]):
            j = local[rows.site[at]]
            if rows.cost[at] >= limit or j == -2:
                limit = min(limit, rows.cost[at])
                break
            site[size], cost[size] = j, rows.cost[at]
            size += j >= 0
        duals[i] = limit if size == before else min(duals[i], limit)
        for at in range(before, size):
            if near and cost[at] > duals[i] + 0.02 * extent:
                break
            load[site[at]] += extent
            near += 1
        if near:
            start[n_kept + 1], cap[n_kept], kept[n_kept], step[n_kept] = size, limit, i, extent / near
            n_kept += 1
    small = Rows(start[: n_kept + 1], site[:size], cost[:size], cap[:n_kept])
    few = SideConstraints(
        np.empty(n_constraints + 1, np.uint32),
        np.empty(len(constraints.site), np.uint32),
        np.empty(len(constraints.site)),
        np.empty(n_constraints),
    )
    size = few.start[0] = 0
    for r in range(n_constraints):
        few.need[r], weight = constraints.need[r], 0.0
        for at in range(constraints.start[r], constraints.start[r + 1]):
            j, factor = local[constraints.site[at]], constraints.factor[at]
            if j >= 0:
                few.site[size], few.factor[size] = j, factor
                load[j] += abs(factor) * scale[n + r]
                size, weight = size + 1, weight + abs(factor)
            elif j == -2:
                few.need[r] -= factor
        few.start[r + 1], kept[n_kept], step[n_kept] = size, n + r, scale[n + r] / max(weight, 1.0)
        n_kept += 1
    return small, few, kept[:n_kept], step[:n_kept], load


@kernel
def _dual_step(
    rows: Rows,
    opening: Floats,
    y: Floats,
    duals: Floats,
    step: Floats,
    moved: Floats,
    rho: Floats,
) -> None:
    start, site, cost, cap = rows
    for j in range(len(rho)):
        rho[j] = 0.0
    for j in range(len(opening)):
        rho[j] = -opening[j]
    one = np.uint64(1)
    for i in range(len(cap)):
        level, at, end = duals[i] + step[i], np.uint64(start[i]), np.uint64(start[i + 1])
        while at < end and cost[at] < level:
            level = max(level - step[i] * y[site[at]], cost[at])
            at += one
        moved[i] = level = min(level, cap[i])
        for below in range(np.uint64(start[i]), at):
            rho[site[below]] += level - cost[below]


@inlined
def _constraint_step(
    constraints: SideConstraints,
    first: int,
    y: Floats,
    duals: Floats,
    step: Floats,
    moved: Floats,
    rho: Floats,
) -> None:
    for r in range(len(constraints.need)):
        missing, i = constraints.need[r], first + r
        for pair in range(constraints.start[r], constraints.start[r + 1]):
            missing -= constraints.factor[pair] * y[constraints.site[pair]]
        moved[i] = level = max(duals[i] + step[i] * missing, 0.0)
        if level:
            for pair in range(constraints.start[r], constraints.start[r + 1]):
                rho[constraints.site[pair]] += level * constraints.factor[pair]


@kernel
def _price(wish: Floats, step: Floats, slots: int, most: float, price: float) -> float:
    """The price at which the openings clip(wish − step·price) add up to `slots`, by guarded Newton steps."""
    low, high = -1.0, np.inf
    for _ in range(60):
        excess, slope = -float(slots), 0.0
        for j in range(len(wish)):
            opening = wish[j] - step[j] * price
            excess += min(max(opening, 0.0), most)
            slope += step[j] if 0 < opening < most else 0.0
        if abs(excess) < 1e-10 or (price == 0 and excess < 0):
            break
        low, high = (price, high) if excess > 0 else (low, price)
        if slope:
            price = max(price + excess / slope, 0.0)
        else:  # on a plateau: go just past the nearest kink
            ahead = np.inf
            for j in range(len(wish)):
                distance = (wish[j] - most) / step[j] - price if excess > 0 else price - wish[j] / step[j]
                if distance >= 0:
                    ahead = min(ahead, distance + 1e-3 / step[j])
            price = max(price + (ahead if excess > 0 else -ahead), 0.0)
        if not low < price < high:
            price = (max(low, 0.0) + high) / 2
    return price


@kernel
def iterate(
    rows: Rows,
    constraints: SideConstraints,
    duals: Floats,
    dual_step: Floats,
    y: Floats,
    y_step: Floats,
    rho: Floats,
    n_counted: int,
    slots: int,
    most: float,
    price: float,
    opening: Floats,
    first_exit: int,
    outliers: int,
    exit_price: float,
    iterations: int,
    sizes: Sizes | None,
    bonus: float,
) -> float:
    """Run one restart from (duals, y), in place, and return how far the duals moved compared with y."""
    m = len(y)
    now, now_y, now_rho, usable = np.empty(len(duals)), np.empty(m), np.empty(m), np.empty(m)
    moved, moved_y, moved_rho = np.empty(len(duals)), np.empty(m), np.empty(m)
    for i in range(len(duals)):
        now[i] = duals[i]
    for j in range(m):
        now_y[j], now_rho[j], usable[j] = y[j], rho[j], y[j]
    if sizes is not None:
        applied = duals[len(rows.cap) + len(constraints.need) :].copy()
    for done in range(iterations):
        if sizes is not None:
            tolled_step(rows, sizes, bonus, usable, now, dual_step, moved, moved_rho, applied)
        else:
            _dual_step(rows, opening, usable, now, dual_step, moved, moved_rho)
        _constraint_step(constraints, len(rows.cap), usable, now, dual_step, moved, moved_rho)
        for j in range(m):
            moved_y[j] = now_y[j] + y_step[j] * (2 * moved_rho[j] - now_rho[j])
        price = _price(moved_y[:n_counted], y_step, slots, most, price)
        if outliers:
            exit_price = _price(moved_y[first_exit:], y_step[first_exit:], outliers, most, exit_price)
            for j in range(first_exit, m):
                moved_y[j] -= y_step[j] * exit_price
        pull = 1 / (done + 2)  # toward the restart's first point
        for j in range(m):
            moved_y[j] = min(max(moved_y[j] - (y_step[j] * price if j < n_counted else 0.0), 0.0), most)
            now_y[j] = (1 - pull) * (2 * moved_y[j] - now_y[j]) + pull * y[j]
            now_rho[j] = (1 - pull) * (2 * moved_rho[j] - now_rho[j]) + pull * rho[j]
            usable[j] = max(now_y[j], 0.0)
        for i in range(len(duals)):
            now[i] = (1 - pull) * (2 * moved[i] - now[i]) + pull * duals[i]
    dual_way = y_way = 1e-300
    for i in range(len(duals)):
        dual_way += (moved[i] - duals[i]) / dual_step[i] * (moved[i] - duals[i])
        duals[i] = moved[i]
    for j in range(m):
        y_way += (moved_y[j] - y[j]) ** 2 / y_step[j]
        y[j] = moved_y[j]
    return float(np.sqrt(dual_way) / np.sqrt(y_way))
