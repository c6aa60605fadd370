"""What a pass over many points does to each block of them, which may come in any order.

`axes` comes from `axes_of`. Its length is known when a kernel is compiled, so loops over few axes are unrolled.
"""

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import inlined, kernel, plus

_LANES = 512  # Points that go through each loop together, so that it is vectorised.
_MOST_UNROLLED = 3  # Each further number of axes would be compiled again, for less and less gain.
Axes = tuple[int, ...]


def axes_of(points: Floats) -> Axes:
    return (0,) * points.shape[1] if points.shape[1] <= _MOST_UNROLLED else ()


@inlined
def _square(values: Floats, row: int, dimensions: int, others: Floats, other: int) -> float:
    """The squared distance between rows of two flattened arrays."""
    square = 0.0
    for axis in range(dimensions):
        square += (
            values[np.uint64(row * dimensions + axis)] - others[np.uint64(other * dimensions + axis)]
        ) ** 2
    return square


@kernel
def scatter_about_mean(axes: Axes, points: Floats, weights: Floats, mean: Floats, scatters: Floats) -> None:
    """Fill in the weighted mean, and each point's weighted squared distance from it. Some weight is positive."""
    n, dimensions, values, first = len(points), len(axes) or points.shape[1], points.reshape(-1), 0
    while weights[first] == 0:
        first += 1
    total = 0.0
    for i in range(n):
        total = plus(total, weights[i])
    for head in range(0, n, _LANES):
        for axis in range(dimensions):
            moment, anchor = 0.0, points[first, axis]
            for i in range(head, min(head + _LANES, n)):
                moment = plus(
                    moment, weights[np.uint64(i)] * (values[np.uint64(i * dimensions + axis)] - anchor)
                )
            mean[axis] += moment
    for axis in range(dimensions):
        mean[axis] = points[first, axis] + mean[axis] / total
    for i in range(n):
        scatters[i] = weights[i] * _square(values, i, dimensions, mean, 0)


@kernel
def draw_at_marks(
    weights: Floats,
    scatters: Floats,
    per_weight: float,
    per_scatter: float,
    marks: Floats,
    rows: Ints,
    shares: Floats,
) -> int:
    """Lay the points' chances end to end, and take those that hold one of the ascending marks. Returns how many."""
    end, mark, count = 0.0, 0, 0
    for i in range(len(weights)):
        chance = weights[i] * per_weight + scatters[i] * per_scatter
        end += chance
        if marks[np.uint64(mark)] < end:
            first = mark
            while marks[mark] < end:  # the last is inf
                mark += 1
            rows[count], shares[count] = i, weights[i] / chance * (mark - first)
            count += 1
    return count


@kernel
def find_nearest(axes: Axes, points: Floats, centres: Floats, labels: Ints) -> None:
    """The first of the nearest centres, by trying all."""
    n, dimensions, values = len(points), len(axes) or points.shape[1], points.reshape(-1)
    columns, least, squares = np.zeros((dimensions, _LANES)), np.empty(_LANES), np.zeros(_LANES)
    best = np.empty(_LANES, np.int64)
    for head in range(0, n, _LANES):
        count = min(_LANES, n - head)
        for lane in range(count):
            least[lane] = np.inf
            for axis in range(dimensions):
                columns[axis, lane] = values[np.uint64((head + lane) * dimensions + axis)]
        for label in range(len(centres)):
            if not len(axes):
                squares[:] = 0.0
                for axis in range(dimensions):
                    for lane in range(count):
                        squares[lane] += (columns[axis, lane] - centres[label, axis]) ** 2
            for lane in range(count):
                square = 0.0 if len(axes) else squares[lane]
                for axis in range(len(axes)):
                    square += (columns[axis, lane] - centres[label, axis]) ** 2
                best[lane] = label if square < least[lane] else best[lane]
                least[lane] = square if square < least[lane] else least[lane]
        for lane in range(count):
            labels[np.uint64(head + lane)] = best[lane]


@kernel
def find_nearest_rows(
    axes: Axes, points: Floats, weights: Floats, centres: Floats, least: Floats, rows: Ints
) -> None:
    """For each centre, the first of the nearest points that have a weight, if it is nearer than `least`."""
    dimensions, values, places = len(axes) or points.shape[1], points.reshape(-1), centres.reshape(-1)
    for i in range(len(points)):
        for label in range(len(centres)):
            square = _square(values, i, dimensions, places, label)
            if square < least[label] and weights[i] > 0:
                least[label], rows[label] = square, i


@kernel
def pull_centres(
    axes: Axes,
    points: Floats,
    weights: Floats,
    centres: Floats,
    labels: Ints,
    power: int,
    squares: Floats,
    pulls: Floats,
) -> None:
    """Fill in the squared distances, and add to each centre's Σ u·(x − c) and Σ u.

    u is the weight for Lloyd's step, and the weight over the distance for Weiszfeld's.
    """
    dimensions, values, places = len(axes) or points.shape[1], points.reshape(-1), centres.reshape(-1)
    for i in range(len(points)):
        label = np.uint64(labels[i])
        squares[i] = square = _square(values, i, dimensions, places, labels[i])
        force = weights[i] if power == 2 else weights[i] / np.sqrt(square) if square > 0 else 0.0
        for axis in range(dimensions):
            pulls[label, axis] += force * (points[i, axis] - centres[label, axis])
        pulls[label, dimensions] += force


@kernel
def spread_over_corners(
    axes: Axes,
    points: Floats,
    weights: Floats,
    scale: float,
    tiles: Floats,
    tables: Ints,
    table_bits: Ints,
    mixer: np.uint64,
    depths: Ints,
    starts: Ints,
    sums: Floats,
    is_stray: NDArray[np.bool_],
) -> None:
    """Add each point to the sums of its cell, which are a row here, or mark it if its tile isn't listed.

    `tables` are the hash tables of the tiles, one after the other. The last row of `sums` is a spare.
    """
    n, dimensions, values = len(points), len(axes) or points.shape[1], points.reshape(-1)
    floors, places = np.zeros((dimensions, _LANES)), np.zeros((dimensions, _LANES))
    keys, cells, counts = np.zeros(_LANES, np.uint64), np.zeros(_LANES, np.int64), np.ones(_LANES)
    bits, half, totals, width = floors.view(np.uint64), np.uint64(32), sums.reshape(-1), (1 << dimensions) + 1
    for head in range(0, n, _LANES):
        count = min(_LANES, n - head)
        for lane in range(count):
            for axis in range(dimensions):
                place = values[np.uint64((head + lane) * dimensions + axis)] * scale
                floors[axis, lane], places[axis, lane] = np.floor(place) + 0.0, place - np.floor(place)
        for lane in range(count):
            key = np.uint64(0)
            for axis in range(dimensions):
                key ^= bits[axis, lane]
                key = (key ^ key >> half) * mixer
            keys[lane] = key
        for lane in range(count):
            key, offset, tile = keys[lane], np.uint64(0), np.uint64(len(depths))
            for level in range(len(table_bits)):
                holder = tables[offset + (key >> np.uint64(64 - table_bits[level]))]
                if holder < 0:
                    break
                is_equal = True
                for axis in range(dimensions):
                    is_equal &= tiles[axis, np.uint64(holder)] == floors[axis, lane]
                if is_equal:
                    tile = np.uint64(holder)
                    break
                key, offset = (key ^ key >> half) * mixer, offset + np.uint64(1 << table_bits[level])
            is_stray[np.uint64(head + lane)] = is_lost = tile == np.uint64(len(depths))
            cells[lane], counts[lane] = starts[tile], 1 if is_lost else 1 << depths[tile]
        for lane in range(count):
            number = 0.0
            for axis in range(dimensions):
                place = places[axis, lane] * counts[lane]
                step = np.floor(place) if place < counts[lane] else counts[lane] - 1
                number, places[axis, lane] = number * counts[lane] + step, place - step
            cells[lane] = (cells[lane] + np.int32(number)) * width
        for lane in range(count):
            weight, variance = weights[np.uint64(head + lane)], 0.0
            for corner in range(1 << dimensions):
                share = weight
                for axis in range(dimensions):
                    share *= places[axis, lane] if corner >> axis & 1 else 1 - places[axis, lane]
                totals[np.uint64(cells[lane] + corner)] += share
            for axis in range(dimensions):
                variance += places[axis, lane] * (1 - places[axis, lane])
            totals[np.uint64(cells[lane] + width - 1)] += weight * variance
