"""Local search for an assignment under load limits: shifts, exchanges and new centres, with a toll on excess."""

from typing import NamedTuple

import numpy as np

from certify_lp.geometry.counts import Sizes
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import inlined, kernel

_PARTNERS = 128  # Of a cluster, for an exchange; to try all would take time that is square in its size.


class Setting(NamedTuple):
    costs: Floats
    """A row for each client: its candidates, its penalty, and 0 for being an outlier. All are finite."""
    demands: Floats
    capacities: Floats
    """For the same options."""
    opening: Floats
    sizes: Sizes
    row_demand: float
    """What a row too many or too few counts as, beside an excess of demand."""
    outliers: int
    n_fixed: int


class Plan(NamedTuple):
    options: Ints
    """By slot: the centres, the fixed ones first, and then the penalty and the outliers."""
    slots: Ints
    """By client."""


@inlined
def _excess(rooms: Floats, slot: int, demand: float, rows: float) -> float:
    """If so much more comes. `rooms` has what is left of the capacity, and to the greatest and the least size."""
    return float(max(demand - rooms[slot, 0], 0.0) + max(rows - rooms[slot, 1], rooms[slot, 2] - rows, 0.0))


@kernel
def _members(plan: Plan) -> tuple[Ints, Ints]:
    """The clients by slot, and where each slot starts among them."""
    options, slots = plan
    starts, members = np.zeros(len(options) + 2, np.int64), np.empty(len(slots), np.int64)
    for slot in slots:
        starts[slot + 2] += 1
    for slot in range(len(options)):
        starts[slot + 2] += starts[slot + 1]
    for i in range(len(slots)):
        members[starts[slots[i] + 1]] = i
        starts[slots[i] + 1] += 1
    return members, starts


@kernel
def near_slots(setting: Setting, options: Ints, width: int) -> Ints:
    """For each client its cheapest centres, and then the two ways to be left out."""
    k = len(options) - 2
    near = np.empty((len(setting.demands), width + 2), np.int64)
    values = np.empty(width + 1)
    for i in range(len(near)):
        row, size = setting.costs[i], 0
        for slot in range(k):
            at = size
            while at > 0 and values[at - 1] > row[options[slot]]:
                values[at], near[i, at] = values[at - 1], near[i, at - 1]
                at -= 1
            values[at], near[i, at], size = row[options[slot]], slot, min(size + 1, width)
        near[i, width], near[i, width + 1] = k, k + 1
    return near


@kernel
def _loosest_first(
    costs: Floats, options: Ints, near: Ints, slot: int, members: Ints, losses: Floats
) -> None:
    """Put first the members that lose least by moving, and note those losses."""
    size = 0
    for at in range(len(members)):
        i, loss, place = members[at], np.inf, size
        for other in near[i]:
            if other != slot and other < len(options) - 1:
                loss = min(loss, costs[i, options[other]] - costs[i, options[slot]])
        members[at] = members[size]
        while place > 0 and losses[place - 1] > loss:
            losses[place], members[place] = losses[place - 1], members[place - 1]
            place -= 1
        losses[place], members[place], size = loss, i, min(size + 1, _PARTNERS)


@kernel
def reassign(setting: Setting, plan: Plan, near: Ints, toll: float, passes: int) -> tuple[float, bool]:
    """Shift and exchange clients. Returns the excess that is left, and whether more passes may help."""
    costs, demands, capacities, _, sizes, row, outliers, _ = setting
    options, slots = plan
    k = len(options) - 2
    rooms, changed = np.empty((k + 2, 3)), np.zeros(k + 2, np.int64)  # the last pass in which a slot did
    losses, least, most = np.empty((k + 2, _PARTNERS + 1)), demands.min(), demands.max()
    moves = 0
    for number in range(passes):
        members, starts = _members(plan)
        for slot in range(k + 2):
            load, size = 0.0, starts[slot + 1] - starts[slot]
            for i in members[starts[slot] : starts[slot + 1]]:
                load += demands[i]
            if size > _PARTNERS:
                _loosest_first(
                    costs, options, near, slot, members[starts[slot] : starts[slot + 1]], losses[slot]
                )
            rooms[slot, 0] = capacities[options[slot]] - load
            rooms[slot, 1] = (sizes.most - size) * row if slot < k else np.inf
            rooms[slot, 2] = (sizes.least - size) * row if slot < k else -np.inf
        spared, moves = starts[k + 2] - starts[k + 1], 0
        for i in range(len(slots)):
            own = slots[i]
            paid, over = costs[i, options[own]], _excess(rooms, own, 0.0, 0.0)
            best, target, partner = -1e-12 * paid - 1e-300, -1, -1
            for slot in near[i]:
                if slot == own or max(changed[own], changed[slot]) < number:
                    continue
                rise, before = (
                    costs[i, options[slot]] - paid,
                    over + _excess(rooms, slot, 0.0, 0.0),
                )
                if rise >= toll * before:
                    continue
                end = min(starts[slot + 1], starts[slot] + _PARTNERS)
                is_sorted = end < starts[slot + 1] and own <= k
                # The most that an exchange can gain, apart from what the partner loses.
                hope = toll * min(before, max(demands[i] - least, most - demands[i])) - rise
                for at in range(starts[slot] - (slot <= k or spared < outliers), end):
                    other, change, moved, rows = -1, rise, demands[i], row
                    if at >= starts[slot]:
                        if is_sorted and losses[slot, at - starts[slot]] - hope >= best:
                            break
                        other = members[at]
                        if slots[other] != slot:
                            continue
                        change += costs[other, options[own]] - costs[other, options[slot]]
                        moved, rows = moved - demands[other], 0.0
                    after = _excess(rooms, own, -moved, -rows) + _excess(rooms, slot, moved, rows)
                    if change + toll * (after - before) < best:
                        best, target, partner = change + toll * (after - before), slot, other
            if target >= 0:
                moved, rows = (demands[i] - demands[partner], 0.0) if partner >= 0 else (demands[i], row)
                for column, amount in enumerate((moved, rows, rows)):
                    rooms[own, column], rooms[target, column] = (
                        rooms[own, column] + amount,
                        rooms[target, column] - amount,
                    )
                slots[i] = target
                changed[own] = changed[target] = number + 1
                moves += 1
                if partner >= 0:
                    slots[partner] = own
                else:
                    spared += int(target == k + 1) - int(own == k + 1)
        if not moves:
            break
    excess = 0.0
    for slot in range(k):
        excess += _excess(rooms, slot, 0.0, 0.0)
    return excess, moves > 0


@kernel
def recentre(setting: Setting, plan: Plan, toll: float) -> bool:
    """Move each cluster to the unused candidate where it costs least. Says whether any moved."""
    options, m, has_moved = plan.options, len(setting.opening), False
    members, starts = _members(plan)
    is_used, totals = np.zeros(m + 2, np.bool_), np.empty(m)
    for option in options:
        is_used[option] = True
    for slot in range(setting.n_fixed, len(options) - 2):
        load = 0.0
        for j in range(m):
            totals[j] = setting.opening[j]
        for i in members[starts[slot] : starts[slot + 1]]:
            load, row = load + setting.demands[i], setting.costs[i]
            for j in range(m):
                totals[j] += row[j]
        for j in range(m):
            totals[j] += toll * max(load - setting.capacities[j], 0.0)
        for j in range(m):
            if totals[j] < totals[options[slot]] * (1 - 1e-12) and not is_used[j]:
                is_used[options[slot]], is_used[j], options[slot], has_moved = False, True, j, True
    return has_moved
