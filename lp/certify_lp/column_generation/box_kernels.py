"""Bounds ρ(y) = Σ max(0, λ_i − w_i‖x_i − y‖^p) over boxes. Under sizes, each box has a toll.

A row of `terms` is a point, its weight and its multiplier. A parabola is kept as g, S and C of
C − S‖v‖² + 2⟨g, v⟩, with v measured from its box's middle.
"""

import numpy as np
from numpy.typing import NDArray

from certify_lp.column_generation.peak_kernels import best_toll
from certify_lp.geometry.counts import Sizes
from certify_lp.runtime.arrays import EPSILON, Floats, Indices
from certify_lp.runtime.compiled import inlined, kernel

DEEPEST = 400
LEAF, POSTPONED = -1, -2
_INSIDE = 1 - 1e-6  # A peak on a face would count as lying in the next box, whose bonus may differ.


@inlined
def _distances(terms: Floats, i: int, box: Floats) -> tuple[float, float, float]:
    """Squared, from a point to the box's nearest place, its farthest place and its middle."""
    near, far, squared = 0.0, 1e-300, 0.0
    for axis in range(box.shape[1]):
        apart = abs(terms[i, axis] - box[0, axis])
        near += max(apart - box[1, axis], 0.0) ** 2
        far += (apart + box[1, axis]) ** 2
        squared += apart * apart
    return near, far, squared


@inlined
def _sweep(
    terms: Floats,
    power: int,
    margin: float,
    listed: Indices,
    count: int,
    box: Floats,
    tolls: tuple[float, float, float],
    sums: Floats,
) -> tuple[int, int, float]:
    """Add the listed terms to `sums`: row 0 takes true parabolas and row 1 the tolled chords of all others.

    `tolls` has the least in any part of the box, the one to use here, and the greatest. Moves those other terms to
    the front, and returns their number, that of the parabolas, and the others' value at the box's middle.
    """
    dimensions, kept, settled, value = box.shape[1], 0, 0, 0.0
    for at in range(count):
        i = listed[at]
        near, far, squared = _distances(terms, i, box)
        weight, level = terms[i, dimensions], terms[i, dimensions + 1]
        reach = near if power == 2 else np.sqrt(near)
        top = level - weight * reach
        if top <= tolls[0]:
            continue
        row, slope = 0, weight
        if power == 1 or weight * far > level - tolls[2]:
            top, steepest = (
                max(top - tolls[1], 0.0),
                weight if power == 2 else weight / (reach + np.sqrt(far)),
            )
            row, slope = 1, min(steepest, top / (far - near + 1e-300))
            value += max(level - tolls[1] - weight * (squared if power == 2 else np.sqrt(squared)), 0.0)
            listed[at], listed[np.uint64(kept)] = listed[np.uint64(kept)], i
        kept, settled = kept + row, settled + 1 - row
        for axis in range(dimensions):
            sums[row, axis] += slope * (terms[i, axis] - box[0, axis])
        sums[row, dimensions] += slope
        sums[row, dimensions + 1] += top + slope * (near - squared) + margin * abs(level)
    return kept, settled, value


@kernel
def _box_tolls(
    terms: Floats,
    power: int,
    listed: Indices,
    box: Floats,
    sizes: Sizes,
    settled: int,
    low: float,
    high: float,
    gains: Floats,
) -> tuple[float, float, float]:
    """The best toll rises with the gains, so their extremes in the box enclose it."""
    dimensions, count = box.shape[1], len(listed)
    for at in range(count):
        i = listed[at]
        for row, squared in enumerate(_distances(terms, i, box)):
            cost = terms[i, dimensions] * (squared if power == 2 else np.sqrt(squared))
            gains[row, at] = terms[i, dimensions + 1] - cost
    high = best_toll(gains[0, :count], sizes, settled, low, high)
    low = best_toll(gains[1, :count], sizes, settled, low, high)
    return low, best_toll(gains[2, :count], sizes, settled, low, high), high


@inlined
def _bonuses(regions: Floats, bonuses: Floats, corners: Floats, box: Floats) -> tuple[float, float, bool]:
    """The most that the regions add to ρ in the box, what they add at its middle, and whether a face cuts it."""
    most, middle, is_cut = 0.0, 0.0, False
    for region in range(len(bonuses)):
        meets = covers = has_middle = True
        for axis in range(box.shape[1]):
            low, high = regions[region, 0, axis], regions[region, 1, axis]
            meets &= corners[0, axis] < high and corners[1, axis] > low
            covers &= corners[0, axis] >= low and corners[1, axis] <= high
            has_middle &= low <= box[0, axis] < high
        most += bonuses[region] * (meets if bonuses[region] > 0 else covers)
        middle += bonuses[region] * has_middle
        is_cut |= meets and not covers and bonuses[region] != 0
    return most, middle, is_cut


@kernel
def explore(
    terms: Floats,
    power: int,
    margin: float,
    corners: Floats,
    depth: int,
    level: float,
    slack: float,
    excess: float,
    budget: int,
    nodes: NDArray[np.int16],
    postponed: Floats,
    peaks: Floats,
    sizes: Sizes | None,
    node_tolls: Floats,
    regions: Floats,
    bonuses: Floats,
) -> tuple[int, int, float, float]:
    """Split the box with these two corners until ρ is bounded by about `level` + `slack` in each part.

    Once ρ is seen to pass `level` by some `excess`, finding its peaks matters more than a tight bound. `peaks`
    gets places with their values, and `nodes` depth and axis in preorder. When the budget is spent, the
    corners of the boxes that are left go to `postponed`. Returns the number of nodes, the work done, the
    greatest bound of a leaf, and the greatest excess.
    """
    n, dimensions = len(terms), corners.shape[1]
    listed, box, sums = np.empty(n, np.uint32), np.empty((2, dimensions)), np.empty((2, dimensions + 2))
    # For each waiting box: its corners, its parent's middle and parabola; its depth, its parent's list and
    # number of parabolas; and the range of its tolls.
    stack, counts = np.empty((DEEPEST + 2, 4, dimensions + 2)), np.zeros((DEEPEST + 2, 3), np.int64)
    tolls = (0.0, 0.0, 0.0)
    if sizes is not None:
        ranges, gains = np.empty((DEEPEST + 2, 2)), np.empty((3, n))
        ranges[0, 0], ranges[0, 1] = -np.inf if sizes.least else 0.0, np.inf
    for i in range(n):
        listed[i] = i
    for axis in range(dimensions):
        stack[0, 0, axis], stack[0, 1, axis] = corners[0, axis], corners[1, axis]
        stack[0, 2, axis] = stack[0, 3, axis] = 0.0
    stack[0, 3, dimensions] = stack[0, 3, dimensions + 1] = 0.0
    counts[0, 0], counts[0, 1] = depth, n
    top = n_nodes = n_postponed = work = 0
    greatest = -np.inf
    while top >= 0:
        nodes[n_nodes, 0], n_nodes = counts[top, 0], n_nodes + 1
        if work > budget or n_nodes + DEEPEST + 2 > len(nodes):
            for axis in range(dimensions):
                postponed[n_postponed, 0, axis] = stack[top, 0, axis]
                postponed[n_postponed, 1, axis] = stack[top, 1, axis]
            nodes[n_nodes - 1, 1], n_postponed, top = POSTPONED, n_postponed + 1, top - 1
            continue
        curvature, constant, cut, widest = stack[top, 3, dimensions], stack[top, 3, dimensions + 1], LEAF, 0.0
        for axis in range(dimensions):
            low, high = stack[top, 0, axis], stack[top, 1, axis]
            middle = (low + high) / 2
            box[0, axis], box[1, axis] = middle, max(high - middle, middle - low) * (1 + 4 * EPSILON)
            shift, pull = middle - stack[top, 2, axis], stack[top, 3, axis]
            constant += shift * (2 * pull - curvature * shift)
            sums[0, axis], sums[1, axis] = pull - curvature * shift, 0.0
            if low < middle < high and high - low > widest:
                cut, widest = axis, high - low
        sums[0, dimensions], sums[0, dimensions + 1] = curvature, constant
        sums[1, dimensions] = sums[1, dimensions + 1] = 0.0
        count, rebate = counts[top, 1], 0.0
        if sizes is not None:
            low, high = ranges[top, 0], ranges[top, 1]
            if low < high:
                tolls = _box_tolls(terms, power, listed[:count], box, sizes, counts[top, 2], low, high, gains)
                work += 2 * count
            else:
                tolls = (low, low, low)
        kept, settled, value = _sweep(terms, power, margin, listed, count, box, tolls, sums)
        settled += counts[top, 2]
        if sizes is not None:
            node_tolls[n_nodes - 1] = toll = tolls[1]
            rebate = toll * ((sizes.most if toll > 0 else sizes.least) - settled) + 2 * margin * n * abs(toll)
        most_bonus, bonus, is_cut = _bonuses(regions, bonuses, stack[top], box)
        work, value = work + count + 16, value + sums[0, dimensions + 1] + rebate + bonus
        curvature = sums[0, dimensions] + sums[1, dimensions]
        bound = sums[0, dimensions + 1] + sums[1, dimensions + 1] + rebate + most_bonus
        for axis in range(dimensions):
            pull = sums[0, axis] + sums[1, axis]
            best = min(max(pull / curvature, -box[1, axis]), box[1, axis]) if curvature > 0 else 0.0
            bound += best * (2 * pull - curvature * best)
            sums[1, axis] = box[0, axis] + (0.0 if kept else best * (_INSIDE if len(bonuses) else 1.0))
        if not np.isfinite(bound + curvature):
            bound, cut = np.inf, LEAF
        excess = max(excess, value - level)
        if (
            bound <= level + slack + max(1.5 * (value - level), excess / 3)
            or not (kept or is_cut)
            or counts[top, 0] == DEEPEST
        ):
            cut = LEAF
        nodes[n_nodes - 1, 1] = cut
        if cut == LEAF:
            # Leaves that follow each other are neighbours, so they compete for one slot.
            slot, value = n_nodes // 32 % len(peaks), value if kept else bound
            if value > peaks[slot, dimensions]:
                for axis in range(dimensions):
                    peaks[slot, axis] = sums[1, axis]
                peaks[slot, dimensions] = value
            greatest, top = max(greatest, bound), top - 1
            continue
        for child in (top + 1, top):
            for axis in range(dimensions):
                stack[child, 0, axis], stack[child, 1, axis] = stack[top, 0, axis], stack[top, 1, axis]
                stack[child, 2, axis] = box[0, axis]
            for axis in range(dimensions + 2):
                stack[child, 3, axis] = sums[0, axis]
            counts[child, 0], counts[child, 1], counts[child, 2] = counts[top, 0] + 1, kept, settled
            if sizes is not None:
                ranges[child, 0], ranges[child, 1] = tolls[0], tolls[2]
        stack[top, 0, cut] = stack[top + 1, 1, cut] = box[0, cut]
        top += 1
    return n_nodes, work, greatest, excess
