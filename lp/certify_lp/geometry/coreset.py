"""Summaries of many points by the means of small cells, on which search and ascent get their starts."""

from typing import NamedTuple

import numpy as np

from certify_lp.geometry import coreset_kernels as coreset_kernels
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline


class Coreset(NamedTuple):
    points: Floats
    weights: Floats
    cell: Ints
    """For each of the original points, the one here that stands for it."""
    scatter: float
    """The weighted squared distances from the original points to their cells' means."""


def coreset_of(points: Floats, weights: Floats, size: int, deadline: Deadline) -> Coreset:
    """Up to `size` cells in spatial order, made by splitting the most scattered ones. Raises OutOfTime."""
    n, dimensions = points.shape
    rows, order, runs = np.column_stack([points, weights]), np.arange(n), np.zeros((size, 2), np.int64)
    means, scatters = np.zeros((2, size, dimensions))
    runs[0, 1], count = n, 1
    coreset_kernels.describe(rows, runs, 0, means, scatters)
    while count < size and (scatter := scatters[:count].sum(axis=1)).any():
        deadline.check()
        cells = np.flatnonzero(scatter >= scatter.max() / 3)[: size - count]
        count = coreset_kernels.split(rows, order, runs, cells, count, means, scatters)
    arranged, by_start = spatial_order(means[:count]), np.argsort(runs[:count, 0])
    cell = np.empty(n, np.int64)
    cell[order] = np.repeat(np.argsort(arranged)[by_start], np.diff(runs[by_start]).ravel())
    return Coreset(
        means[arranged], np.bincount(cell, weights).astype(np.float64), cell, float(scatters.sum())
    )
