"""ρ_j under a load limit: the most that Σ (λ_i − c_ij) reaches over the sets of clients that fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian.selection import kth_greatest
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import ZERO, inlined, kernel

Shares = NDArray[np.float32]
FORBIDDEN = 1 << 62
"""The cost of a pair that can't serve, and the price of a client that can't be left out."""


class Knapsacks(NamedTuple):
    demands: Floats
    capacities: Floats
    coarse_demands: Ints
    """Rounded down to a grid on which dynamic programming is quick. Empty if there is no such grid."""
    coarse_capacities: Ints
    has_capacities: bool
    has_sizes: bool
    sizes: Sizes
    unfilled: int
    """The ρ of a candidate that can't reach the least size, which is below that of any other."""


class Scratch(NamedTuple):
    gains: Ints
    ranked: Ints
    table: Ints


@kernel
def best_load(
    sacks: Knapsacks,
    site: int,
    costs: Ints,
    near: Indices,
    duals: Ints,
    enough: int,
    items: Indices,
    shares: Shares,
    scratch: Scratch,
) -> tuple[int, int]:
    """At least ρ, and how many `items` have got their `shares` in it. Only `near` clients can gain.

    A value up to `enough` is returned as soon as it is known. Sizes and capacities each bound ρ by themselves.
    """
    if not sacks.has_sizes:
        return _by_capacity(sacks, site, costs, near, duals, enough, items, shares, scratch)
    counted, size = _by_count(sacks, costs, near, duals, items, shares, scratch)
    if sacks.has_capacities and counted > enough:
        packed, size = _by_capacity(sacks, site, costs, near, duals, enough, items, shares, scratch)
        return (
            (packed, size)
            if packed < counted
            else _by_count(sacks, costs, near, duals, items, shares, scratch)
        )
    return counted, size


@inlined
def _gainers(costs: Ints, near: Indices, duals: Ints, items: Indices, gains: Ints) -> int:
    size = 0
    for i in near:
        items[size], gains[size] = i, duals[i] - costs[i]
        size += duals[i] > costs[i]
    return size


@kernel
def _by_count(
    sacks: Knapsacks,
    costs: Ints,
    near: Indices,
    duals: Ints,
    items: Indices,
    shares: Shares,
    scratch: Scratch,
) -> tuple[int, int]:
    size = _gainers(costs, near, duals, items, scratch.gains)
    count = max(min(size, sacks.sizes.most), sacks.sizes.least)
    if size < count:
        size = 0
        for i in range(len(costs)):
            items[size], scratch.gains[size] = i, duals[i] - costs[i]
            size += costs[i] < FORBIDDEN
    return (_greatest(count, size, shares, scratch), size) if size >= count else (sacks.unfilled, 0)


@kernel
def _by_capacity(
    sacks: Knapsacks,
    site: int,
    costs: Ints,
    near: Indices,
    duals: Ints,
    enough: int,
    items: Indices,
    shares: Shares,
    scratch: Scratch,
) -> tuple[int, int]:
    gains = scratch.gains
    size = _gainers(costs, near, duals, items, gains)
    total, load = ZERO, 0.0
    for at in range(size):
        total, load, shares[at] = total + gains[at], load + sacks.demands[items[at]], 1
    if load <= sacks.capacities[site]:
        return total, size
    value = _fractional(sacks, site, items[:size], total, shares, gains)
    if value <= enough or (size + 1) * (_room(sacks, site) + 1) > len(scratch.table):
        return value, size
    return _programmed(sacks, site, items[:size], value, shares, scratch), size


@kernel
def _room(sacks: Knapsacks, site: int) -> int:
    return int(sacks.coarse_capacities[site]) if len(sacks.coarse_capacities) else 1 << 31


@kernel
def _greatest(count: int, size: int, shares: Shares, scratch: Scratch) -> int:
    gains, ranked, _ = scratch
    if not count:
        return 0
    for at in range(size):
        ranked[at] = gains[at]
    least, total, ties = kth_greatest(ranked[:size], count), 0, 0
    for at in range(count):
        total, ties = total + ranked[at], ties + (ranked[at] == least)
    for at in range(size):
        shares[at] = gains[at] > least or (gains[at] == least and ties > 0)
        ties -= gains[at] == least
    return total


@kernel
def _fractional(sacks: Knapsacks, site: int, items: Indices, total: int, shares: Shares, gains: Ints) -> int:
    """Dantzig's bound, with a wider margin for rounding than the checker's."""
    size = len(items)
    burdens = np.empty(size)
    for at in range(size):
        burdens[at] = sacks.demands[items[at]] / gains[at]
    room, value = sacks.capacities[site], 0.0
    for at in np.argsort(burdens):
        demand = sacks.demands[items[at]]
        share = 1.0 if demand <= room else room / demand
        shares[at], value, room = share, value + share * gains[at], max(room - demand, 0.0)
    return min(total, int(value + total * (size + 8) * 2.0**-47) + 4)


@kernel
def _programmed(
    sacks: Knapsacks, site: int, items: Indices, value: int, shares: Shares, scratch: Scratch
) -> int:
    """Bellman's recursion on the coarse demands, if that comes out below `value`."""
    gains, table, size = scratch.gains, scratch.table, len(items)
    width = sacks.coarse_capacities[site] + 1
    for room in range(width):
        table[room] = 0
    for at in range(size):
        before, after = table[at * width : (at + 1) * width], table[(at + 1) * width : (at + 2) * width]
        demand, gain = min(sacks.coarse_demands[items[at]], width), gains[at]
        for room in range(demand):
            after[room] = before[room]
        without, filled = before[demand:], after[demand:]
        for room in range(len(filled)):
            filled[room] = max(without[room], before[room] + gain)
    best, room = table[(size + 1) * width - 1], width - 1
    if best > value:
        return value
    for at in range(size - 1, -1, -1):
        is_taken = table[(at + 1) * width + room] > table[at * width + room]
        shares[at] = is_taken
        room -= sacks.coarse_demands[items[at]] * is_taken
    return int(best)
