"""The array types that cross module boundaries. Each extra dtype would compile the kernels again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.uint32]  # unsigned, so that compiled code skips the test for negative indices
Mask = NDArray[np.bool_]

EPSILON = 2.0**-52
Singles = NDArray[np.float32]
Rows = NDArray[np.floating[Any]]
"""Coordinates in double or single precision."""
WIDE = 32
"""From this many columns on, matrix products beat loops over the coordinates."""


def dearest(values: NDArray[Any], count: int) -> Ints:
    """The positions of the `count` greatest values."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    return np.argpartition(-values, count - 1)[:count]


def first_occurrences(values: Ints) -> Ints:
    """The position at which each value first stands, ascending."""
    return np.sort(np.unique(values, return_index=True)[1])


def sum_without_greatest(values: Floats, count: int) -> float:
    """Up to `count` values are left out, as far as that lowers the sum."""
    if not count:
        return float(values.sum())
    kept, greatest = values.copy(), dearest(values, count)
    kept[greatest] = np.minimum(kept[greatest], 0)
    return float(kept.sum())
