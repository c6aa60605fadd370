"""The volume algorithm (Barahona and Anbil): steps along an average of subgradients, which also averages solutions."""

from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_bound.knapsack_kernels import FORBIDDEN, Knapsacks, Scratch, Shares, best_load
from certify_lp.problem import CLOSED, FREE, OPEN, States
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import ZERO, kernel

_GROWTH, _SHRINKAGE, _LONGEST = 1.1, 0.66, 2.0  # Of the step's length, as Barahona and Anbil have them.
_ROOM = 0.5  # A radius lies this share of its multiplier, and of the mean one, above it.
_NO_BAR = ZERO - FORBIDDEN


class Case(NamedTuple):
    """The problem at a node, in whole units."""

    costs: Ints
    """A row for each candidate, and a last one of prices, which is FORBIDDEN for a client that has to be served."""
    bonuses: Ints
    """What opening a candidate adds to its ρ, apart from the quotas' multipliers."""
    states: States
    k: int
    outliers: int
    signs: Ints
    quotas: Ints
    """A row of signs times the openings is at least its quota. Their multipliers follow those of the clients."""


class Choice(NamedTuple):
    """The subproblem's solution."""

    savings: Ints
    bonuses: Ints
    sizes: Ints
    clients: Indices
    shares: Shares
    """A row of `sizes` clients for each candidate. Only those of the `chosen` ones are up to date."""
    left_out: Shares
    chosen: Ints
    """Ends at the first -1."""


class Near(NamedTuple):
    """For each candidate, a row of the `sizes` clients that it serves for less than their radii."""

    radii: Ints
    sizes: Ints
    clients: Indices


class Walk(NamedTuple):
    duals: Ints
    """The best so far."""
    direction: Floats
    scale: Floats
    """Of each client's step; 0 for a multiplier that stays."""
    shares: Floats
    openings: Floats
    """These two are sums of solutions with growing weights."""


@kernel
def _constant(case: Case, duals: Ints, choice: Choice) -> int:
    """The part of the value that doesn't depend on the centres. It also sets the bonuses, and who is left out.

    Each client's multiplier is cut to its price, and the greatest are spared for outliers.
    """
    prices, shares, total = case.costs[-1], choice.left_out, 0
    for j in range(len(case.bonuses)):
        choice.bonuses[j] = case.bonuses[j]
    for at in range(len(case.quotas)):
        dual = duals[len(prices) + at]
        total += dual * case.quotas[at]
        for j in range(len(case.bonuses)):
            choice.bonuses[j] += dual * case.signs[at, j]
    spared = np.zeros(len(prices) if case.outliers else 0, np.int64)
    for i in range(len(prices)):
        total, shares[i] = total + min(duals[i], prices[i]), duals[i] > prices[i]
        if case.outliers and prices[i] < FORBIDDEN:
            spared[i] = -min(duals[i], prices[i])
    for i in np.argsort(spared)[: case.outliers]:
        if spared[i] < 0:
            total, shares[i] = total + spared[i], 1
    return total


@kernel
def _cover(case: Case, duals: Ints, scale: Floats, near: Near) -> None:
    """List the near pairs afresh if a multiplier has outgrown its radius."""
    radii, sizes, clients = near
    n, total, outgrown = len(radii), 0.0, False
    for i in range(n):
        total, outgrown = total + abs(duals[i]) * (scale[i] > 0), outgrown or duals[i] > radii[i]
    if not outgrown:
        return
    for i in range(n):
        radii[i] = duals[i] + np.int64(_ROOM * (abs(duals[i]) + total / n))
    for j in range(len(sizes)):
        size, costs, row = 0, case.costs[j], clients[j]
        for i in range(n * (case.states[j] != CLOSED)):
            if costs[i] < radii[i]:
                row[size], size = i, size + 1
        sizes[j] = size


@kernel
def _pack(
    case: Case, sacks: Knapsacks, near: Near, duals: Ints, j: int, bar: int, choice: Choice, scratch: Scratch
) -> None:
    listed, enough = near.clients[j, : near.sizes[j]], bar - choice.bonuses[j]
    saving, choice.sizes[j] = best_load(
        sacks, j, case.costs[j], listed, duals, enough, choice.clients[j], choice.shares[j], scratch
    )
    choice.savings[j] = saving + choice.bonuses[j]


@kernel
def all_savings(
    case: Case, sacks: Knapsacks, near: Near, walk: Walk, choice: Choice, scratch: Scratch
) -> int:
    """Pack every knapsack at the best multipliers, and return the rest of their value."""
    _cover(case, walk.duals, walk.scale, near)
    constant = _constant(case, walk.duals, choice)
    for j in range(len(case.states)):
        if case.states[j] != CLOSED:
            _pack(case, sacks, near, walk.duals, j, _NO_BAR, choice, scratch)
    return constant


@kernel
def _choose(case: Case, sacks: Knapsacks, near: Near, duals: Ints, choice: Choice, scratch: Scratch) -> int:
    """Solve the subproblem and return its value. A knapsack is packed only if its candidate may be chosen."""
    costs, states, k, value = case.costs, case.states, case.k, _constant(case, duals, choice)
    savings, bonuses, chosen = choice.savings, choice.bonuses, choice.chosen
    hopes, size = np.zeros(len(states), np.int64), 0
    for j in range(len(states)):
        if states[j] == OPEN and size < k:
            _pack(case, sacks, near, duals, j, _NO_BAR, choice, scratch)
            chosen[size], size = j, size + 1
        elif states[j] == FREE:
            hope, row = bonuses[j], costs[j]
            for i in near.clients[j, : near.sizes[j]]:
                hope += max(duals[i] - row[i], 0)
            hopes[j] = -hope
    n_open, weakest, bar = size, size, ZERO
    for j in np.argsort(hopes):
        if n_open == k or -hopes[j] <= bar:
            break
        _pack(case, sacks, near, duals, j, bar, choice, scratch)
        if savings[j] > bar:
            chosen[weakest], size = j, min(size + 1, k)
            weakest = size
            if size == k:
                weakest = n_open
                for at in range(n_open, k):
                    if savings[chosen[at]] < savings[chosen[weakest]]:
                        weakest = at
                bar = savings[chosen[weakest]]
    chosen[size] = -1
    for j in chosen[:size]:
        value -= savings[j]
    return value


@kernel
def walk_on(
    case: Case,
    sacks: Knapsacks,
    near: Near,
    walk: Walk,
    choice: Choice,
    scratch: Scratch,
    best: int,
    target: int,
    aim: int,
    greatest: int,
    length: float,
    weight: float,
    blend: float,
    patience: int,
    steps: int,
) -> tuple[int, float, float, bool]:
    """Returns the best value, the step's length, the sums' weight, and whether `choice` serves everyone once."""
    duals, direction, scale, shares, openings = walk
    n, width, failures = len(near.radii), len(duals), 0
    trial, lack = np.empty(width, np.int64), np.empty(width)
    for _ in range(steps):
        norm = 1e-300
        for i in range(width):
            norm += scale[i] * direction[i] * direction[i]
        stride = length * (aim - best) / max(norm, 1e-4) if weight else 0.0
        for i in range(width):  # Proofs hold multipliers as float32.
            moved = min(max(duals[i] + stride * scale[i] * direction[i], -greatest * (i < n)), greatest)
            trial[i] = np.int64(np.float32(moved))
        _cover(case, trial, scale, near)
        value = _choose(case, sacks, near, trial, choice, scratch)
        for i in range(n):
            lack[i] = 1 - choice.left_out[i]
        size = 0
        while choice.chosen[size] >= 0:
            j, size = choice.chosen[size], size + 1
            for at in range(choice.sizes[j]):
                lack[choice.clients[j, at]] -= choice.shares[j, at]
        for i in range(n, width):
            short = case.quotas[i - n]
            for j in choice.chosen[:size]:
                short -= case.signs[i - n, j]
            lack[i] = short if trial[i] else max(short, 0)
        fresh = agreement = 0.0
        for i in range(width):
            fresh += scale[i] * lack[i] * lack[i]
            agreement += scale[i] * lack[i] * direction[i]
        # The blend that makes the direction shortest, within limits.
        part = (norm - agreement) / max(norm - 2 * agreement + fresh, 1e-300)
        part = min(max(part, blend / 10), blend) if weight else 1.0
        weight = weight / (1 - part) if weight else 1.0
        for i in range(width):
            direction[i] += part * (lack[i] - direction[i])
        for i in range(n):
            shares[-1, i] += part * weight * choice.left_out[i]
        for j in choice.chosen[:size]:
            openings[j] += part * weight
            for at in range(choice.sizes[j]):
                shares[j, choice.clients[j, at]] += part * weight * choice.shares[j, at]
        if value > best:
            best, failures, length = value, 0, min(length * (_GROWTH if agreement >= 0 else 1), _LONGEST)
            for i in range(width):
                duals[i] = trial[i]
        elif (failures := failures + 1) >= patience:
            failures, length = 0, length * _SHRINKAGE
        if best >= target or not fresh:
            return best, length, weight, not fresh
    return best, length, weight, False
