"""The sets that cuts and branches are made of: a client's nearest candidates, up to some cost."""

from typing import NamedTuple

import numpy as np

from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel


class Prefixes(NamedTuple):
    client: Ints
    end: Ints
    """Where the prefix ends in the rows: after its last candidate in use, and those that tie with that."""
    following: Ints
    """Where the next candidate in use stands."""
    pattern: Ints
    """A hash of the candidates in use that it holds."""
    mass: Floats
    detour: Floats
    """What the client pays more at the next candidate in use."""


@kernel
def list_prefixes(rows: Rows, y: Floats, marks: Ints, least: float, most: float, size: int) -> Prefixes:
    """Up to `size` prefixes whose openings add up to between `least` and `most`. In use means marked."""
    start, site, cost, cap = rows
    client, end, following = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    pattern, mass, detour = np.empty(size, np.int64), np.empty(size), np.empty(size)
    count = 0
    for i in range(len(cap)):
        total, hashed, level, level_end, last = 0.0, 0, -1.0, 0, np.int64(start[i + 1])
        for at in range(np.int64(start[i]), last + 1):
            if at == last or marks[site[at]]:
                value = cap[i] if at == last else cost[at]
                if value > level and total >= least and count < size:
                    client[count], end[count], following[count] = i, level_end, at
                    pattern[count], mass[count], detour[count] = hashed, total, value - level
                    count += 1
                if at == last:
                    break
                total, hashed, level = total + y[site[at]], hashed ^ marks[site[at]], value
                if total > most:
                    break
            if cost[at] == level:
                level_end = at + 1
    return Prefixes(
        client[:count], end[:count], following[:count], pattern[:count], mass[:count], detour[:count]
    )
