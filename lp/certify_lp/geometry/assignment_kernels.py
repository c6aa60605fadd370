"""Assigns points to their nearest centres.

Each point keeps an upper bound on the distance to its centre and a lower bound on that to all others
(Hamerly). Runs of points share a box, which rules out distant centres and the effect of their moves.
Everything is computed from differences, so data far from the origin lose nothing.
"""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import ZERO, inlined, kernel

LANES = 64


@inlined
def squared_distance(points: Floats, i: int, centres: Floats, j: int) -> float:
    even = odd = 0.0
    dimensions = points.shape[1]
    for half in range(dimensions // 2):
        axis = np.uint64(2 * half)
        a = points[i, axis] - centres[j, axis]
        b = points[i, axis + np.uint64(1)] - centres[j, axis + np.uint64(1)]
        even, odd = even + a * a, odd + b * b
    if dimensions % 2:
        even += (points[i, dimensions - 1] - centres[j, dimensions - 1]) ** 2
    return even + odd


@inlined
def _two_nearest(tile: Floats, centres: Floats, near: Ints, n_near: int, found: Floats) -> None:
    """For each column of `tile`, fill `found` with the two least squared distances and the nearest centre."""
    first, second, label, total = found[0], found[1], found[2], found[3]
    for lane in range(len(total)):
        first[lane], second[lane], label[lane], total[lane] = np.inf, np.inf, 0.0, 0.0
    for j in near[:n_near]:
        axis = 0
        while axis + 4 <= len(tile):
            p, q, r, s = centres[j, axis], centres[j, axis + 1], centres[j, axis + 2], centres[j, axis + 3]
            for lane in range(len(total)):
                a, b = tile[axis, lane] - p, tile[axis + 1, lane] - q
                c, d = tile[axis + 2, lane] - r, tile[axis + 3, lane] - s
                total[lane] += (a * a + b * b) + (c * c + d * d)
            axis += 4
        for rest in range(axis, len(tile)):
            p = centres[j, rest]
            for lane in range(len(total)):
                total[lane] += (tile[rest, lane] - p) ** 2
        for lane in range(len(total)):
            value, least = total[lane], first[lane]
            second[lane] = min(second[lane], max(least, value))
            label[lane] = j if value < least else label[lane]
            first[lane], total[lane] = min(least, value), 0.0


@kernel
def assign(
    points: Floats,
    low: Floats,
    high: Floats,
    run: int,
    centres: Floats,
    drift: Floats,
    labels: Ints,
    upper: Floats,
    lower: Floats,
) -> None:
    """Update labels and bounds after the centres moved by `drift`. A negative `lower` renews both bounds."""
    k, dimensions = centres.shape
    by_axis, apart, near = np.empty((dimensions, k)), np.empty(k), np.empty(k, np.int64)
    tile, found = np.empty((dimensions, LANES)), np.empty((4, LANES))
    doubtful = np.empty(run + 1, np.uint64)
    for axis in range(dimensions):
        for j in range(k):
            by_axis[axis, j] = centres[j, axis]
        for lane in range(LANES):
            tile[axis, lane] = 0.0
    for box in range(len(low)):
        head, tail, reach = np.uint64(box * run), np.uint64(min(box * run + run, len(points))), 0.0
        for i in range(head, tail):
            upper[i] += drift[np.uint64(labels[i])]
            reach = max(reach, upper[i])
        for j in range(k):
            apart[j] = 0.0
        for axis in range(dimensions):
            below, above = low[box, axis], high[box, axis]
            for j in range(k):
                apart[j] += max(below - by_axis[axis, j], by_axis[axis, j] - above, 0.0) ** 2
        n_near, outside, fastest, most, next_most = ZERO, np.inf, -1, 0.0, 0.0
        for j in range(k):
            if apart[j] > 3 * reach * reach:
                outside = min(outside, apart[j])
            else:
                near[n_near], n_near = j, n_near + 1
                next_most = max(next_most, min(most, drift[j]))
                if drift[j] > most:
                    fastest, most = j, drift[j]
        outside, count = np.sqrt(outside), 0
        for i in range(head, tail):
            lower[i] = min(lower[i] - (next_most if labels[i] == fastest else most), outside)
            doubtful[np.uint64(count)] = i
            count += lower[i] < upper[i]
        for at in range(0, count, LANES):
            for lane in range(min(LANES, count - at)):
                i = doubtful[at + lane]
                for axis in range(dimensions):
                    tile[axis, lane] = points[i, axis]
            _two_nearest(tile, centres, near, n_near, found)
            for lane in range(min(LANES, count - at)):
                i = doubtful[at + lane]
                upper[i], lower[i] = np.sqrt(found[0, lane]), min(np.sqrt(found[1, lane]), outside)
                labels[i] = int(found[2, lane])


@kernel
def measure(points: Floats, centres: Floats, labels: Ints, distance: Floats) -> None:
    for i in range(len(points)):
        distance[i] = np.sqrt(squared_distance(points, i, centres, labels[i]))


@kernel
def sums_by_label(points: Floats, weights: Floats, labels: Ints, k: int) -> Floats:
    sums = np.zeros((k, points.shape[1]))
    for i in range(len(points)):
        for axis in range(points.shape[1]):
            sums[labels[i], axis] += weights[i] * points[i, axis]
    return sums
