"""The steps of Lloyd's and Weiszfeld's methods, Hartigan's transfers, and greedy k-means++."""

import numpy as np

from certify_lp.geometry.assignment_kernels import assign, measure, squared_distance
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel

OVERSHOOT = 1.7
"""Any step below twice the plain one lowers the cost, and long steps cross flat stretches sooner."""
_STEPS, _ROUGH = 100, 1e-7  # A restart's descent ends after so many steps, or at one that saves this share,
_SAME = 1e-5  # so that two with costs this close have found the same clustering.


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
        upper[i] = np.sqrt(squared_distance(points, i, centres, j))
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
                value = squared_distance(points, i, centres, j) * mass[j] / (mass[j] + weight)
                if j != home and value < least:
                    rival[i], least = j, value
    for _ in range(8):
        before = moves
        for i in range(len(points)):
            home, other, weight = labels[i], rival[i], weights[i]
            if other < 0 or mass[home] - weight < 1e-6 * weight:
                continue
            rest, grown = mass[home] - weight, mass[other] + weight
            saving = squared_distance(points, i, centres, home) * (mass[home] / rest)
            if squared_distance(points, i, centres, other) * (mass[other] / grown) < saving * (1 - 1e-9):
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
                trial[i] = min(distance[i] * distance[i], squared_distance(points, i, points, pick))
                cost += weights[i] * (trial[i] if power == 2 else np.sqrt(trial[i]))
            if column == 0 or cost < least:
                chosen[row], least, trial, kept = pick, cost, kept, trial
        for i in range(n):
            if kept[i] < distance[i] * distance[i]:
                distance[i], labels[i] = np.sqrt(kept[i]), label + row
    return chosen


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


@kernel
def best_of_restarts(
    points: Floats,
    weights: Floats,
    power: int,
    low: Floats,
    high: Floats,
    run: int,
    draws: Floats,
    repeats: int,
) -> Floats:
    """Descend from k-means++ for each of `draws`, or until the best cost has come up `repeats` times."""
    (n, dimensions), k = points.shape, draws.shape[1]
    best, least, seen = np.empty((k, dimensions)), np.inf, 0
    labels, upper, lower, drift = np.zeros(n, np.int64), np.empty(n), np.empty(n), np.zeros(k)
    for attempt in range(len(draws)):
        centres, first, cost = np.empty((k, dimensions)), int(draws[attempt, 0, 0] * n), 0.0
        for i in range(n):
            labels[i], upper[i] = 0, np.sqrt(squared_distance(points, i, points, first))
        chosen = draw_far_points(points, weights, power, draws[attempt, 1:], labels, upper, 1)
        for j in range(k):
            for axis in range(dimensions):
                centres[j, axis] = points[chosen[j - 1] if j else first, axis]
        for i in range(n):
            lower[i], cost = -1.0, cost + weights[i] * upper[i] ** power
        counted, sums = np.full(n, -1), np.zeros((k, dimensions + 3))
        iterate(
            points,
            weights,
            power,
            low,
            high,
            run,
            _STEPS,
            _ROUGH * cost,
            centres,
            drift,
            labels,
            upper,
            lower,
            counted,
            sums,
        )
        for is_transferred in (False, True):
            measure(points, centres, labels, upper)
            lower[:] = -1.0
            drift[:] = 0.0
            assign(points, low, high, run, centres, drift, labels, upper, lower)
            if is_transferred or power == 1:
                break
            mass = np.zeros(k)
            for i in range(n):
                mass[labels[i]] += weights[i]
            if not transfer(points, weights, labels, upper, lower, centres, mass):
                break
        cost = 0.0
        for i in range(n):
            cost += weights[i] * upper[i] ** power
        seen = 1 if cost < least * (1 - _SAME) else seen + (cost < least * (1 + _SAME))
        if not attempt or cost < least:
            best, least = centres, cost
        if seen >= repeats:
            break
    return best
