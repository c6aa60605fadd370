"""Rows scaled to length 1, to the last digit as the checker scales them."""

import numpy as np

from certify.proof.checker.sphere import embedded
from certify_lp.runtime.arrays import Floats, Rows
from certify_lp.runtime.threads import parallel_map

_VALUES_AT_ONCE = 2**17  # They stay in the cache.


def unit_rows(rows: Rows) -> Floats:
    units, size = np.empty(rows.shape), 1 + _VALUES_AT_ONCE // rows.shape[1]

    def scale(head: int) -> None:
        units[head : head + size] = embedded(rows[head : head + size].astype(np.float64), "cosine")

    parallel_map(scale, range(0, len(rows), size))
    return units
