"""Turns stored columns into the sorted rows that the ascent walks."""

import numpy as np

from certify_lp.costs.base import Columns, Costs
from certify_lp.lagrangian import row_kernels
from certify_lp.lagrangian.bound import shrinking
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_PAIRS_PER_PART = 250_000


def safe_rows(costs: Costs, columns: Columns, radii: Floats, deadline: Deadline | None = None) -> Rows:
    """The pairs that `costs.gather` found below `radii`, by client and safely rounded down. Raises OutOfTime."""
    deadline = deadline or Deadline()
    n, m, size = costs.n_clients, len(columns.start), len(columns.cost)
    start = np.zeros(n + 1, np.uint32)
    row_kernels.count_by_client(columns.client, start)
    rows = Rows(start, np.empty(size, np.uint32), np.empty(size), np.minimum(radii, costs.ceiling))
    filled, n_parts = start[:-1].copy(), 1 + size // _PAIRS_PER_PART
    for head in range(0, m, step := -(-m // n_parts)):
        deadline.check()
        part = slice(head, head + step)
        row_kernels.deal(
            columns.start[part], columns.end[part], columns.client, columns.cost, head, filled, rows
        )
    factor, slack = shrinking(costs)

    def finish(part: int) -> None:
        deadline.check()
        first, last = n * part // n_parts, n * (part + 1) // n_parts
        row_kernels.sort_rows(rows, first, last, m)
        for values in () if costs.integral else (rows.cost[start[first] : start[last]], rows.cap[first:last]):
            np.maximum(values * factor - slack, 0, out=values)

    parallel_map(finish, range(n_parts))
    return rows
