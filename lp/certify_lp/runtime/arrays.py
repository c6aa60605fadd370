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
