"""The exact search for candidates that replace a given set of centres.

With some centres closed, let b be what the clients pay, and μ ≤ b any multipliers. Opening a set then costs
at least Σμ minus the sum of its savings ρ_j = Σ_i max(0, μ_i − c_ij), which rules out nearly all sets.
"""

from typing import NamedTuple

import numpy as np

from certify_lp.costs.base import Columns
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


class Standing(NamedTuple):
    """The solution to improve. Centres are known by their slots."""

    slots: Ints
    ranked: Floats
    """For each client, its cheapest centres and their costs: one more than a swap can close."""
    member_start: Ints
    members: Ints
    """The clients of each slot."""
    multipliers: Floats
    """At least what each client pays."""


@kernel
def _close(leaving: Ints, standing: Standing, rows: Rows, paid: Floats, rho: Floats) -> tuple[float, float]:
    """Update `paid`, and add to `rho` what that changes. Returns what closing adds to the cost, and to Σμ."""
    start, site, cost, _ = rows
    slots, ranked, member_start, members, multipliers = standing
    loss = rise = 0.0
    for slot in leaving:
        for member in range(member_start[slot], member_start[slot + 1]):
            i, rank, is_closed = members[member], 0, True
            while is_closed:
                rank, is_closed = rank + 1, False
                for other in leaving:
                    is_closed |= slots[i, rank] == other
            paid[i], before = ranked[i, rank], ranked[i, 0]
            level = min(multipliers[i], paid[i])
            loss, rise = loss + (paid[i] - before), rise + (level - before)
            for at in range(start[i], start[i + 1]):
                if cost[at] >= level:
                    break
                rho[site[at]] += level - max(cost[at], before)
    return loss, rise


@kernel
def _shortlist(rho: Floats, needed: float, size: int, order: Ints) -> int:
    """List, by falling ρ, the candidates that can be among `size` whose savings exceed `needed`."""
    greatest, count = 0.0, 0
    for j in range(len(rho)):
        greatest = max(greatest, rho[j])
    for j in range(len(rho)):
        order[count] = j
        count += rho[j] + (size - 1) * greatest > needed
    for stride in (1093, 121, 13, 1):
        for at in range(stride, count):
            moving, to = order[at], at
            while to >= stride and rho[order[to - stride]] < rho[moving]:
                order[to] = order[to - stride]
                to -= stride
            order[to] = moving
    return count


@kernel
def _savings(client: Indices, cost: Floats, paid: Floats, multipliers: Floats) -> tuple[float, float]:
    """What opening this column takes off the cost, and off Σμ."""
    gain = saving = 0.0
    for at in range(len(client)):
        now = paid[client[at]]
        gain += max(now - cost[at], 0.0)
        saving += max(min(now, multipliers[client[at]]) - cost[at], 0.0)
    return gain, saving


@kernel
def _open(client: Indices, cost: Floats, paid: Floats, replaced: Floats) -> None:
    for at in range(len(client)):
        replaced[at] = paid[client[at]]
        paid[client[at]] = min(replaced[at], cost[at])


@kernel
def _all_gains(columns: Columns, paid: Floats, gains: Floats) -> None:
    start, end, client, cost = columns
    for j in range(len(gains)):
        gains[j] = _savings(client[start[j] : end[j]], cost[start[j] : end[j]], paid, paid)[0]


@kernel
def _next_gain(client: Indices, cost: Floats, rows: Rows, paid: Floats, gains: Floats, left: Floats) -> float:
    """The most that any column gains once this one is open, from what they gain now."""
    for j in range(len(gains)):
        left[j] = gains[j]
    for pair in range(len(client)):
        i, after = client[pair], cost[pair]
        before = paid[i]
        if after < before:
            for at in range(rows.start[i], rows.start[i + 1]):
                if rows.cost[at] >= before:
                    break
                left[rows.site[at]] -= before - max(rows.cost[at], after)
    most = 0.0
    for j in range(len(left)):
        most = max(most, left[j])
    return most


@kernel
def first_improvement(
    options: Ints,
    standing: Standing,
    columns: Columns,
    rows: Rows,
    target: float,
    stop: Ints,
    entering: Ints,
) -> int:
    """The first row of slots in `options` for which columns, left in `entering`, cost less than `target`.

    Returns -1 if there is none, or soon after another thread sets stop[0].
    """
    start, end, client, cost = columns
    n, m, size = len(standing.multipliers), len(start), len(entering)
    paid, rho, order, total = np.empty(n), np.empty(m), np.empty(m, np.int64), 0.0
    for i in range(n):
        paid[i] = standing.ranked[i, 0]
        total += paid[i]
    # By depth: the place in the shortlist, and how far the cost and Σμ are above the target.
    place, excess, needed = np.empty(size, np.int64), np.empty(size), np.empty(size)
    replaced, at_first, gains, left = np.empty((size, n)), np.empty(m), np.empty(m), np.empty(m)
    _all_gains(columns, paid, at_first)
    many = 4 + m // len(standing.member_start)
    for option in range(len(options)):
        for j in range(m):
            rho[j] = at_first[j]
        loss, rise = _close(options[option], standing, rows, paid, rho)
        excess[0] = total - target + loss * (1 - 1e-13)
        needed[0] = total - target + rise * (1 - 1e-13)
        count, depth, place[0] = _shortlist(rho, needed[0], size, order), 0, 0
        has_gains = False
        while not stop[0]:
            most, last = 0.0, place[depth] + size - depth
            for at in range(place[depth], min(last, count)):
                most += rho[order[at]]
            if last <= count and most > needed[depth]:
                entering[depth] = column = order[place[depth]]
                owners, values = client[start[column] : end[column]], cost[start[column] : end[column]]
                gain, saving = _savings(owners, values, paid, standing.multipliers)
                place[depth] += 1
                # Where the bound leaves many last columns, rating them all by rows is cheaper.
                far = place[depth] + many
                if depth + 2 == size and far < count and rho[order[far]] > needed[depth] - saving:
                    if not has_gains:
                        _all_gains(columns, paid, gains)
                    has_gains = True
                    if gain + _next_gain(owners, values, rows, paid, gains, left) <= excess[depth]:
                        continue
                if depth + 1 < size:
                    has_gains &= depth + 2 == size
                    _open(owners, values, paid, replaced[depth])
                    depth += 1
                    place[depth], excess[depth] = place[depth - 1], excess[depth - 1] - gain
                    needed[depth] = needed[depth - 1] - saving
                    continue
                if gain <= excess[depth]:
                    continue
                # The estimate subtracts large sums, so the cost is added up afresh.
                _open(owners, values, paid, replaced[depth])
                fresh = 0.0
                for i in range(n):
                    fresh += paid[i]
                if fresh < target:
                    return option
            elif depth:
                depth -= 1
            else:
                break
            for at in range(start[entering[depth]], end[entering[depth]]):
                paid[client[at]] = replaced[depth, at - start[entering[depth]]]
        for slot in options[option]:
            for member in range(standing.member_start[slot], standing.member_start[slot + 1]):
                paid[standing.members[member]] = standing.ranked[standing.members[member], 0]
        if stop[0]:
            break
    return -1
