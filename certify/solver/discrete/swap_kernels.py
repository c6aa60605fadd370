"""Single swaps over pairs that are stored by candidate. No client pays more than its cap."""

from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


class Service(NamedTuple):
    """Who serves each client, and what closing a centre would cost. Centres are known by their slots."""

    slot: Ints
    """The spare last slot stands for clients that pay their cap."""
    first: Floats
    second: Floats
    loss: Floats
    """By slot; inf for one that must stay."""


class Chains(NamedTuple):
    """For each client, a linked list through the stored pairs of the open centres."""

    head: Ints
    following: Ints
    slot: Ints


@kernel
def _best_swap(
    client: Indices, cost: Floats, service: Service, idlest: int, relief: Floats, touched: Ints
) -> tuple[float, int]:
    """The least change in cost from opening this column's candidate, and the slot to close for it."""
    slot, first, second, loss = service
    gain, n_touched = 0.0, 0
    current, pending = len(loss) - 1, 0.0
    for at in range(len(client)):
        i = client[at]
        gain += max(first[i] - cost[at], 0.0)
        # Neighbouring clients mostly share a centre, so their sum is kept in a register.
        if slot[i] != current:
            touched[n_touched] = current
            n_touched += (relief[current] == 0) & (pending > 0)
            relief[current] += pending
            current, pending = slot[i], 0.0
        pending += max(second[i] - max(first[i], cost[at]), 0.0)
    relief[current] += pending
    touched[n_touched] = current
    least, out = loss[idlest], idlest
    for each in range(n_touched + 1):
        other = touched[each]
        if loss[other] - relief[other] < least:
            least, out = loss[other] - relief[other], other
        relief[other] = 0.0
    return least - gain, out


@kernel
def _idlest(loss: Floats) -> int:
    idlest = 0
    for slot in range(len(loss)):
        if loss[slot] < loss[idlest]:
            idlest = slot
    return idlest


@kernel
def rate_swaps(
    start: Ints, end: Ints, client: Indices, cost: Floats, service: Service
) -> tuple[Floats, Ints]:
    """For each column, the change in cost under its best swap, and the slot that this closes."""
    changes, outs = np.empty(len(start)), np.empty(len(start), np.int64)
    relief, touched = np.zeros(len(service.loss)), np.empty(len(service.loss) + 1, np.int64)
    idlest = _idlest(service.loss)
    for column in range(len(start)):
        a, b = start[column], end[column]
        changes[column], outs[column] = _best_swap(client[a:b], cost[a:b], service, idlest, relief, touched)
    return changes, outs


@kernel
def _toggle(
    a: int,
    b: int,
    client: Indices,
    cost: Floats,
    caps: Floats,
    opening: int,
    service: Service,
    chains: Chains,
) -> float:
    """Open the pairs a:b in slot `opening`, or close them if that is -1. Returns the change in cost."""
    slot, first, second, loss = service
    head, following, slot_of_pair = chains
    change = 0.0
    for pair in range(a, b):
        i = client[pair]
        best, runner_up, holder = first[i], second[i], slot[i]
        if opening >= 0:
            following[pair], slot_of_pair[pair], head[i] = head[i], opening, pair
            runner_up = min(runner_up, max(best, cost[pair]))
            if cost[pair] < best:
                best, holder = cost[pair], opening
        else:
            best, runner_up, holder = caps[i], caps[i], len(loss) - 1
            if head[i] == pair:
                head[i] = following[pair]
            link = head[i]
            while link >= 0:
                if following[link] == pair:
                    following[link] = following[pair]
                runner_up = min(runner_up, max(best, cost[link]))
                if cost[link] < best:
                    best, holder = cost[link], slot_of_pair[link]
                link = following[link]
        loss[slot[i]] -= second[i] - first[i]
        loss[holder] += runner_up - best
        change += best - first[i]
        first[i], second[i], slot[i] = best, runner_up, holder
    return change


@kernel
def open_all(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    caps: Floats,
    opening: Floats,
    centres: Ints,
    service: Service,
    chains: Chains,
) -> float:
    """Enter the centres where nothing is open yet, and return the capped cost."""
    total = 0.0
    for slot in range(len(centres)):
        _toggle(start[centres[slot]], end[centres[slot]], client, cost, caps, slot, service, chains)
        service.loss[slot] -= opening[centres[slot]]
        total += opening[centres[slot]]
    for i in range(len(caps)):
        total += service.first[i]
    return total


@kernel
def wander(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    caps: Floats,
    opening: Floats,
    centres: Ints,
    service: Service,
    chains: Chains,
    turns: Ints,
    allowances: Floats,
) -> None:
    """Make the best swap for each column in turn, if it adds less to the cost than the turn's allowance."""
    relief, touched = np.zeros(len(service.loss)), np.empty(len(service.loss) + 1, np.int64)
    is_open, idlest, closing = np.zeros(len(start)), _idlest(service.loss), -len(caps[:1])
    for centre in centres:
        is_open[centre] = 1
    for turn, column in enumerate(turns):
        if is_open[column]:
            continue
        a, b = start[column], end[column]
        change, slot = _best_swap(client[a:b], cost[a:b], service, idlest, relief, touched)
        if change + opening[column] < allowances[turn]:
            old = centres[slot]
            _toggle(start[old], end[old], client, cost, caps, closing, service, chains)
            _toggle(a, b, client, cost, caps, slot, service, chains)
            service.loss[slot] -= opening[column] - opening[old]
            centres[slot], is_open[old], is_open[column], idlest = column, 0, 1, _idlest(service.loss)


@kernel
def descend(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    caps: Floats,
    opening: Floats,
    centres: Ints,
    service: Service,
    chains: Chains,
    order: Ints,
    most_swaps: int,
    most_work: int,
) -> float:
    """Swap columns of `order` into `centres` while that helps, and return the capped cost.

    `service` and `chains` come in with nothing open.
    """
    total = open_all(start, end, client, cost, caps, opening, centres, service, chains)
    is_open = np.zeros(len(start))
    for centre in centres:
        is_open[centre] = 1
    relief, touched = np.zeros(len(service.loss)), np.empty(len(service.loss) + 1, np.int64)
    idlest, turn, since_swap, closing = _idlest(service.loss), 0, 0, -len(caps[:1])
    while since_swap < len(order) and most_swaps and most_work > 0:
        column = order[turn]
        turn, since_swap = (turn + 1) % len(order), since_swap + 1
        if is_open[column]:
            continue
        a, b = start[column], end[column]
        most_work -= b - a + 8
        change, slot = _best_swap(client[a:b], cost[a:b], service, idlest, relief, touched)
        # The estimate subtracts large sums, so the swap is undone unless it really helps.
        for undoing in range(2 * (change + opening[column] < -1e-13 * total)):
            old = centres[slot]
            change = _toggle(start[old], end[old], client, cost, caps, closing, service, chains)
            change += _toggle(start[column], end[column], client, cost, caps, slot, service, chains)
            change += opening[column] - opening[old]
            service.loss[slot] -= opening[column] - opening[old]
            centres[slot], is_open[old], is_open[column], column = column, 0, 1, old
            most_work -= 8 * (b - a) + len(centres)
            idlest = _idlest(service.loss)
            if not undoing and change < -1e-13 * total:
                total, since_swap, most_swaps = total + change, 0, most_swaps - 1
                break
    return total
