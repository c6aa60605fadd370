"""The prefixes of a fractional solution, grouped by the candidates in use that they hold."""

from functools import lru_cache

import numpy as np

from certify_lp.lagrangian.prefix_kernels import Prefixes, list_prefixes
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, Ints

IN_USE = 0.01
"""Smaller openings are noise of the first-order method."""


@lru_cache(maxsize=2)
def _marks(size: int) -> Ints:
    return np.random.default_rng(0).integers(1, 2**63, size)


def prefixes_between(rows: Rows, y: Floats, least: float, most: float) -> Prefixes:
    return list_prefixes(rows, y, _marks(len(y)) * (y > IN_USE), least, most, 24 * len(rows.cap))


def ranges(start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """All positions of the ranges start:end in one array, and the range that each belongs to."""
    sizes = end - start
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (end - sizes.cumsum())[owner], owner


def fractionality(y: Floats) -> float:
    return float(np.minimum(y, 1 - y).sum())
