"""Pairs stored by client, cheapest first, and the exact sums of savings over pairs."""

from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


class Rows(NamedTuple):
    """Client i has the range start[i]:start[i + 1]. Pairs that are left out cost at least its cap."""

    start: Indices
    site: Indices
    cost: Floats
    cap: Floats


@kernel
def count_by_client(client: Indices, start: Indices) -> None:
    for at in range(len(client)):
        start[client[at] + 1] += 1
    for i in range(1, len(start)):
        start[i] += start[i - 1]


@kernel
def deal(
    start: Ints, end: Ints, client: Indices, cost: Floats, offset: int, filled: Indices, rows: Rows
) -> None:
    """Append the pairs of some columns, the first of which has the number `offset`, to their clients' rows."""
    for column in range(len(start)):
        for at in range(np.uint64(start[column]), np.uint64(end[column])):
            i = client[at]
            rows.site[filled[i]], rows.cost[filled[i]] = offset + column, cost[at]
            filled[i] += 1


@kernel
def sort_rows(rows: Rows, first: int, last: int, longest: int) -> None:
    sites, costs, offsets = np.empty(longest, np.uint32), np.empty(longest), np.empty(longest + 2, np.uint32)
    for i in range(first, last):
        site, value = (
            rows.site[rows.start[i] : rows.start[i + 1]],
            rows.cost[rows.start[i] : rows.start[i + 1]],
        )
        # Dealing the row into as many buckets as it has pairs leaves little for the insertion sort.
        least, most = np.inf, 0.0
        for at in range(len(site)):
            sites[at], costs[at], offsets[at + 1] = site[at], value[at], 0
            least, most = min(least, value[at]), max(most, value[at])
        width, offsets[0] = (most - least) / max(len(site) - 1.5, 0.5) + 1e-300, 0
        for at in range(len(site)):
            offsets[np.uint32((costs[at] - least) / width) + 1] += 1
        for at in range(len(site)):
            offsets[at + 1] += offsets[at]
        for at in range(len(site)):
            bucket = np.uint32((costs[at] - least) / width)
            site[offsets[bucket]], value[offsets[bucket]] = sites[at], costs[at]
            offsets[bucket] += 1
        for stride in (364, 40, 1):
            for at in range(stride, len(site)):
                moving_site, moving, to = site[at], value[at], at
                while to >= stride and value[to - stride] > moving:
                    site[to], value[to] = site[to - stride], value[to - stride]
                    to -= stride
                site[to], value[to] = moving_site, moving


@kernel
def column_savings(
    start: Ints, end: Ints, client: Indices, cost: Floats, whole: Ints, factor: float, slack: float
) -> Ints:
    """ρ of each column in fixed point, for multipliers `whole` and costs of cost·factor − slack."""
    savings = np.empty(len(start), np.int64)
    for column in range(len(start)):
        owners, values = client[start[column] : end[column]], cost[start[column] : end[column]]
        total = 0
        for at in range(len(owners)):
            total += max(whole[owners[at]] - np.int64(min(max(values[at] * factor - slack, 0.0), 2.0**62)), 0)
        savings[column] = total
    return savings


@kernel
def row_savings(rows: Rows, whole: Ints, factor: float, savings: Ints) -> None:
    """Add ρ in fixed point to `savings`, for multipliers `whole` and costs of cost·factor."""
    start, site, cost, cap = rows
    for i in range(len(cap)):
        for at in range(start[i], start[i + 1]):
            saving = whole[i] - np.int64(min(cost[at] * factor, 2.0**62))
            if saving <= 0:
                break
            savings[site[at]] += saving
