"""The two halves of Lloyd's and Weiszfeld's iterations, and Hartigan's transfers.

Each point keeps an upper bound on the distance to its centre and a lower bound on that to all others
(Hamerly). Runs of points share a box, which rules out distant centres and the effect of their moves.
Everything is computed from differences, so data far from the origin lose nothing.
"""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import inlined, kernel

LANES = 64
OVERSHOOT = 1.7
"""Any step below twice the plain one lowers the cost, and long steps cross flat stretches sooner."""


@inlined
def _squared(points: Floats, i: int, centres: Floats, j: int) -> float:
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
        n_near, outside, fastest, most, next_most = 0, np.inf, -1, 0.0, 0.0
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
def move_to_means(
    points: Floats,
    weights: Floats,
    labels: Ints,
    counted: Ints,
    centres: Floats,
    sums: Floats,
    drift: Floats,
) -> float:
    """Move the centres, and return the least that this saves.

    `sums` holds each cluster's Σ w·(x − centre), its weight, its size and whether it changed, under the
    labels `counted` (-1 for none).
    """
    k, dimensions = centres.shape
    for i in range(len(points)):
        if labels[i] != counted[i]:
            for j, sign in ((labels[i], 1.0), (counted[i], -1.0)):
                if j >= 0:
                    weight = sign * weights[i]
                    for axis in range(dimensions):
                        sums[j, axis] += weight * (points[i, axis] - centres[j, axis])
                    sums[j, dimensions] += weight
                    sums[j, dimensions + 1] += sign
                    sums[j, dimensions + 2] = counted[i] >= 0
            counted[i] = labels[i]
    saved = 0.0
    for j in range(k):
        mass, size, squared = sums[j, dimensions], sums[j, dimensions + 1], 0.0
        stride = OVERSHOOT if sums[j, dimensions + 2] and size > 8 else 1.0
        for axis in range(dimensions):
            step = stride * sums[j, axis] / mass if size > 0 and mass > 0 else 0.0
            centres[j, axis] += step
            sums[j, axis] *= 1 - stride
            squared += step * step
        drift[j], sums[j, dimensions + 2] = np.sqrt(squared), 0.0
        saved += mass * squared
    return saved


@kernel
def move_to_medians(
    points: Floats, weights: Floats, labels: Ints, centres: Floats, drift: Floats, upper: Floats
) -> float:
    """Take one of Weiszfeld's steps, and return about what it saves.

    Each cluster's nearest point enters with its exact distance instead of a parabola above it. So a centre
    lands exactly on a point that is the median, and leaves one that isn't.
    """
    k, dimensions = centres.shape
    pull, mass, anchor = np.empty((k, dimensions)), np.empty(k), np.empty(k, np.int64)
    for j in range(k):
        mass[j], anchor[j], drift[j] = 0.0, -1, 0.0
        for axis in range(dimensions):
            pull[j, axis] = 0.0
    for i in range(len(points)):
        j, other = labels[i], i
        upper[i] = np.sqrt(_squared(points, i, centres, j))
        if anchor[j] < 0 or upper[i] < upper[anchor[j]]:
            other, anchor[j] = anchor[j], i
        if other >= 0 and upper[other] > 0:
            share = weights[other] / upper[other]
            mass[j] += share
            for axis in range(dimensions):
                pull[j, axis] += share * (points[other, axis] - centres[j, axis])
    saved = 0.0
    for j in range(k):
        i, force, squared = anchor[j], 0.0, 0.0
        if i < 0:
            continue
        stiffness = mass[j] / min(OVERSHOOT, 1 + 1.5 / dimensions)
        for axis in range(dimensions):
            pull[j, axis] += stiffness * (centres[j, axis] - points[i, axis])
            force += (pull[j, axis] / weights[i]) ** 2
        leave = 1 - 1 / np.sqrt(force) if force > 1 and stiffness > 0 else 0.0
        for axis in range(dimensions):
            moved = points[i, axis] + (leave * (pull[j, axis] / stiffness) if leave else 0.0)
            squared += (moved - centres[j, axis]) ** 2
            centres[j, axis] = moved
        drift[j] = np.sqrt(squared)
        saved += mass[j] * squared
    return saved


@kernel
def transfer(
    points: Floats, weights: Floats, labels: Ints, upper: Floats, lower: Floats, centres: Floats, mass: Floats
) -> bool:
    """Move single points wherever that pays once both means follow (Hartigan). Says whether any moved."""
    k, dimensions = centres.shape
    rival, lightest, total, moves = np.empty(len(points), np.int64), np.inf, 0.0, 0
    for j in range(k):
        lightest, total = min(lightest, mass[j]), total + mass[j]
    lightest = max(lightest, 0.1 * total / k)
    for i in range(len(points)):
        home, weight = labels[i], weights[i]
        rival[i], least = -1, np.inf
        if lower[i] <= upper[i] * (1 + weight / abs(mass[home] - weight) + weight / lightest):
            for j in range(k):
                value = _squared(points, i, centres, j) * mass[j] / (mass[j] + weight)
                if j != home and value < least:
                    rival[i], least = j, value
    for _ in range(8):
        before = moves
        for i in range(len(points)):
            home, other, weight = labels[i], rival[i], weights[i]
            if other < 0 or mass[home] - weight < 1e-6 * weight:
                continue
            rest, grown = mass[home] - weight, mass[other] + weight
            saving = _squared(points, i, centres, home) * (mass[home] / rest)
            if _squared(points, i, centres, other) * (mass[other] / grown) < saving * (1 - 1e-9):
                labels[i], rival[i], mass[home], mass[other], moves = other, home, rest, grown, moves + 1
                for axis in range(dimensions):
                    centres[home, axis] -= (points[i, axis] - centres[home, axis]) * (weight / rest)
                    centres[other, axis] += (points[i, axis] - centres[other, axis]) * (weight / grown)
        if moves == before:
            break
    return moves > 0


@kernel
def draw_far_points(
    points: Floats, weights: Floats, power: int, draws: Floats, labels: Ints, distance: Floats, label: int
) -> Ints:
    """For each row of `draws`, pick points in proportion to their costs and keep the one that saves most.

    This is greedy k-means++. The new centres take the labels from `label` on.
    """
    n = len(points)
    chosen, running, trial, kept = np.empty(len(draws), np.int64), np.empty(n), np.empty(n), np.empty(n)
    for row in range(len(draws)):
        total, least = 0.0, np.inf
        for i in range(n):
            total += weights[i] * distance[i] * (distance[i] if power == 2 else 1.0)
            running[i] = total
        for column in range(draws.shape[1]):
            pick, last = 0, n - 1
            while pick < last:
                middle = (pick + last) // 2
                if running[middle] > draws[row, column] * total:
                    last = middle
                else:
                    pick = middle + 1
            cost = 0.0
            for i in range(n):
                trial[i] = min(distance[i] * distance[i], _squared(points, i, points, pick))
                cost += weights[i] * (trial[i] if power == 2 else np.sqrt(trial[i]))
            if column == 0 or cost < least:
                chosen[row], least, trial, kept = pick, cost, kept, trial
        for i in range(n):
            if kept[i] < distance[i] * distance[i]:
                distance[i], labels[i] = np.sqrt(kept[i]), label + row
    return chosen


@kernel
def measure(points: Floats, centres: Floats, labels: Ints, distance: Floats) -> None:
    for i in range(len(points)):
        distance[i] = np.sqrt(_squared(points, i, centres, labels[i]))


@kernel
def iterate(
    points: Floats,
    weights: Floats,
    power: int,
    low: Floats,
    high: Floats,
    run: int,
    steps: int,
    enough: float,
    centres: Floats,
    drift: Floats,
    labels: Ints,
    upper: Floats,
    lower: Floats,
    counted: Ints,
    sums: Floats,
) -> bool:
    """Assign and move up to `steps` times, and say whether a step saved no more than `enough`."""
    for _ in range(steps):
        assign(points, low, high, run, centres, drift, labels, upper, lower)
        if power == 2:
            saved = move_to_means(points, weights, labels, counted, centres, sums, drift)
        else:
            saved = move_to_medians(points, weights, labels, centres, drift, upper)
        if not saved > enough:
            return True
    return False
