"""Bounds ρ(y) = Σ max(0, λ_i − w_i‖x_i − y‖^p) over boxes, and climbs to its peaks.

A row of `terms` is a point, its weight and its multiplier. A parabola is kept as g, S and C of
C − S‖v‖² + 2⟨g, v⟩, with v measured from its box's middle.
"""

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import EPSILON, Floats, Indices
from certify_lp.runtime.compiled import inlined, kernel

DEEPEST = 400
RUN = 64
LEAF, POSTPONED = -1, -2


@inlined
def _sweep(
    terms: Floats, power: int, margin: float, listed: Indices, count: int, box: Floats, sums: Floats
) -> tuple[int, float]:
    """Add the listed terms to `sums`: row 0 takes true parabolas and row 1 the chords of all others.

    Moves those others to the front, and returns their number and their value at the box's middle.
    """
    dimensions, kept, value = box.shape[1], 0, 0.0
    for at in range(count):
        i, near, far, squared = listed[at], 0.0, 1e-300, 0.0
        for axis in range(dimensions):
            apart = abs(terms[i, axis] - box[0, axis])
            near += max(apart - box[1, axis], 0.0) ** 2
            far += (apart + box[1, axis]) ** 2
            squared += apart * apart
        weight, level = terms[i, dimensions], terms[i, dimensions + 1]
        reach = near if power == 2 else np.sqrt(near)
        top = level - weight * reach
        if top <= 0:
            continue
        row, slope = 0, weight
        if power == 1 or weight * far > level:
            steepest = weight if power == 2 else weight / (reach + np.sqrt(far))
            row, slope = 1, min(steepest, top / (far - near + 1e-300))
            value += max(level - weight * (squared if power == 2 else np.sqrt(squared)), 0.0)
            listed[at], listed[np.uint64(kept)] = listed[np.uint64(kept)], i
            kept += 1
        for axis in range(dimensions):
            sums[row, axis] += slope * (terms[i, axis] - box[0, axis])
        sums[row, dimensions] += slope
        sums[row, dimensions + 1] += top + slope * (near - squared) + margin * level
    return kept, value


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
) -> tuple[int, int, float, float]:
    """Split the box with these two corners until ρ is bounded by about `level` + `slack` in each part.

    Once ρ is seen to pass `level` by some `excess`, finding its peaks matters more than a tight bound. `peaks`
    gets places with their values, and `nodes` depth and axis in preorder. When the budget is spent, the
    corners of the boxes that are left go to `postponed`. Returns the number of nodes, the work done, the
    greatest bound of a leaf, and the greatest excess.
    """
    n, dimensions = len(terms), corners.shape[1]
    listed, box, sums = np.empty(n, np.uint32), np.empty((2, dimensions)), np.empty((2, dimensions + 2))
    # For each waiting box: its corners, its parent's middle and parabola; its depth and its parent's list.
    stack, counts = np.empty((DEEPEST + 2, 4, dimensions + 2)), np.empty((DEEPEST + 2, 2), np.int64)
    for i in range(n):
        listed[i] = i
    for axis in range(dimensions):
        stack[0, 0, axis], stack[0, 1, axis] = corners[0, axis], corners[1, axis]
        stack[0, 2, axis] = stack[0, 3, axis] = 0.0
    stack[0, 3, dimensions] = stack[0, 3, dimensions + 1] = 0.0
    counts[0, 0], counts[0, 1] = depth, n
    top = n_nodes = n_postponed = work = 0
    greatest = 0.0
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
        kept, value = _sweep(terms, power, margin, listed, counts[top, 1], box, sums)
        work, value = work + counts[top, 1] + 16, value + sums[0, dimensions + 1]
        curvature = sums[0, dimensions] + sums[1, dimensions]
        bound = sums[0, dimensions + 1] + sums[1, dimensions + 1]
        for axis in range(dimensions):
            pull = sums[0, axis] + sums[1, axis]
            best = min(max(pull / curvature, -box[1, axis]), box[1, axis]) if curvature > 0 else 0.0
            bound += best * (2 * pull - curvature * best)
            sums[1, axis] = box[0, axis] + (0.0 if kept else best)
        if not np.isfinite(bound + curvature):
            bound, cut = np.inf, LEAF
        excess = max(excess, value - level)
        if (
            bound <= level + slack + max(1.5 * (value - level), excess / 3)
            or not kept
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
            counts[child, 0], counts[child, 1] = counts[top, 0] + 1, kept
        stack[top, 0, cut] = stack[top + 1, 1, cut] = box[0, cut]
        top += 1
    return n_nodes, work, greatest, excess


@kernel
def local_maxima(
    terms: Floats, power: int, runs: Floats, places: Floats, steps: int, ceiling: float, values: Floats
) -> None:
    """Move each of `places` uphill by mean shift or Weiszfeld's steps, and find ρ where it ends.

    Where that is above `ceiling`, the multipliers are lowered until it isn't. `runs` holds the two corners of
    the box around each RUN points.
    """
    n, dimensions = len(terms), places.shape[1]
    pull, reach = np.empty(dimensions), np.empty(len(runs))
    gainers, gains = np.empty(n, np.uint32), np.empty(n)
    for cell in range(len(runs)):
        most = 0.0
        for i in range(cell * RUN, min(cell * RUN + RUN, n)):
            most = max(most, terms[i, dimensions + 1] / terms[i, dimensions])
        reach[cell] = most if power == 2 else most * most
    for j in range(len(places)):
        for step in range(steps + 1):
            value = mass = stuck = force = 0.0
            count = np.uint64(0)
            for axis in range(dimensions):
                pull[axis] = 0.0
            for cell in range(len(runs)):
                squared = 0.0
                for axis in range(dimensions):
                    place = places[j, axis]
                    squared += max(runs[cell, 0, axis] - place, place - runs[cell, 1, axis], 0.0) ** 2
                if squared >= reach[cell]:
                    continue
                for i in range(np.uint64(cell * RUN), np.uint64(min(cell * RUN + RUN, n))):
                    squared, share = 0.0, terms[i, dimensions]
                    for axis in range(dimensions):
                        squared += (terms[i, axis] - places[j, axis]) ** 2
                    gain = terms[i, dimensions + 1] - share * (squared if power == 2 else np.sqrt(squared))
                    gainers[count], gains[count] = i, gain
                    count += np.uint64(gain > 0)
            for at in range(count):
                i, value = gainers[at], value + gains[at]
                share = terms[i, dimensions]
                if power == 1:
                    cost = terms[i, dimensions + 1] - gains[at]
                    stuck += 0.0 if cost else share
                    share = share * (share / cost) if cost else 0.0
                mass += share
                for axis in range(dimensions):
                    pull[axis] += share * (terms[i, axis] - places[j, axis])
            if step == steps or not mass or (step and value <= values[j] * (1 + 1e-12)):
                values[j] = value
                for at in range(np.int64(count) if value > ceiling else 0):
                    terms[gainers[at], dimensions + 1] -= gains[at] * (1 - ceiling / value)
                break
            values[j], stride = value, 1.0 if step == steps - 1 else 1.8
            if stuck:
                for axis in range(dimensions):
                    force += (pull[axis] / stuck) ** 2
                stride *= 1 - 1 / np.sqrt(max(force, 1.0))
            for axis in range(dimensions):
                places[j, axis] += stride * pull[axis] / mass
