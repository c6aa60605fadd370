"""The loops around the matrix products of a WideSet. Products have a row for each centre."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints, Rows, Singles
from certify_lp.runtime.compiled import inlined, kernel, plus


@inlined
def squared_distance(points: Rows, i: int, centres: Floats, j: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        step = points[i, axis] - centres[j, axis]
        total = plus(total, step * step)
    return total


@kernel
def gather(points: Rows, rows: Ints, origin: Floats, scale: float, block: Singles, norms: Singles) -> None:
    """Write these rows, centred and scaled, in single precision, and their squared lengths."""
    for at in range(len(rows)):
        i, total = rows[at], np.float32(0)
        for axis in range(points.shape[1]):
            value = np.float32((points[i, axis] - origin[axis]) * scale)
            block[at, axis] = value
            total = plus(total, value * value)
        norms[at] = total


@kernel
def two_least(
    products: Singles, norms: Singles, offsets: Singles, factors: Singles
) -> tuple[Ints, Singles, Singles]:
    """For each point, the centre with the least factor × squared distance, that value, and the next."""
    n = len(norms)
    labels, first, second = (
        np.zeros(n, np.int32),
        np.full(n, np.inf, np.float32),
        np.full(n, np.inf, np.float32),
    )
    for j in range(len(offsets)):
        offset, factor, label = offsets[j], factors[j], np.int32(j)
        for at in range(n):
            value, least = factor * (norms[at] + offset - products[j, at]), first[at]
            second[at] = min(second[at], max(least, value))
            labels[at] = label if value < least else labels[at]
            first[at] = min(least, value)
    return labels.astype(np.int64), first, second


@kernel
def settle(
    points: Rows,
    rows: Ints,
    centres: Floats,
    products: Singles,
    norms: Singles,
    offsets: Singles,
    squared_scale: float,
    labels: Ints,
    runner_up: Floats,
) -> Floats:
    """Make the labels exact, and return the squared distances. The other terms give lower bounds on the scaled ones."""
    squares = np.empty(len(rows))
    for at in range(len(rows)):
        squares[at] = squared_distance(points, rows[at], centres, labels[at])
        limit = squares[at] * squared_scale + 1e-30
        if not limit < runner_up[at] * squared_scale < np.inf:
            for j in range(len(centres)):
                if not limit < norms[at] + offsets[j] - products[j, at] < np.inf:
                    value = squared_distance(points, rows[at], centres, j)
                    if value < squares[at] or (value == squares[at] and j < labels[at]):
                        squares[at], labels[at] = value, j
            runner_up[at] = squares[at] if len(centres) > 1 else np.inf
    return squares


@kernel
def measure(points: Rows, rows: Ints, centres: Floats, labels: Ints) -> Floats:
    squares = np.empty(len(rows))
    for at in range(len(rows)):
        squares[at] = squared_distance(points, rows[at], centres, labels[at])
    return squares


@kernel
def add_offsets(
    points: Rows, rows: Ints, weights: Floats, labels: Ints, centres: Floats, sums: Floats
) -> None:
    for at in range(len(rows)):
        i, j = rows[at], labels[at]
        for axis in range(points.shape[1]):
            sums[j, axis] += weights[i] * (points[i, axis] - centres[j, axis])
