"""Splits cells of points at their means. A cell is a run of rows, which are rearranged in place."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel


@kernel
def describe(rows: Floats, runs: Ints, cell: int, means: Floats, scatters: Floats) -> None:
    """Find a cell's mean and its scatter along each axis. A row is a point followed by its weight."""
    head, dimensions, mass = runs[cell, 0], means.shape[1], 0.0
    mean, scatter = means[cell], scatters[cell]
    for axis in range(dimensions):
        mean[axis] = scatter[axis] = 0.0
    for i in range(np.uint64(head), np.uint64(runs[cell, 1])):
        weight = rows[i, dimensions]
        mass += weight
        for axis in range(dimensions):
            offset = rows[i, axis] - rows[head, axis]
            mean[axis] += weight * offset
            scatter[axis] += weight * offset * offset
    for axis in range(dimensions):
        scatter[axis] = max(scatter[axis] - mean[axis] * (mean[axis] / mass), 0.0)
        mean[axis] = rows[head, axis] + mean[axis] / mass


@kernel
def split(
    rows: Floats, order: Ints, runs: Ints, cells: Ints, count: int, means: Floats, scatters: Floats
) -> int:
    """Split each of `cells` along its widest axis, and return the new number of cells."""
    for cell in cells:
        axis = 0
        for other in range(means.shape[1]):
            if scatters[cell, other] > scatters[cell, axis]:
                axis = other
        middle = runs[cell, 0]
        for i in range(runs[cell, 0], runs[cell, 1]):
            is_low = rows[i, axis] < means[cell, axis]
            order[i], order[middle] = order[middle], order[i]
            for column in range(rows.shape[1]):
                rows[i, column], rows[middle, column] = rows[middle, column], rows[i, column]
            middle += is_low
        if runs[cell, 0] < middle < runs[cell, 1]:
            runs[count, 0], runs[count, 1], runs[cell, 1] = middle, runs[cell, 1], middle
            describe(rows, runs, cell, means, scatters)
            describe(rows, runs, count, means, scatters)
            count += 1
        else:
            scatters[cell, axis] = 0.0
    return count
