"""Chords on the unit sphere. Placing a point there moves it by a few roundings, which would swamp a short
chord. So each point keeps some `details`, from which short chords are worked out again."""

import numpy as np

from certify_lp.costs.rounding_kernels import two_product, two_sum
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import inlined, kernel


@inlined
def _half_sine(degrees: float) -> float:
    x = degrees * (np.pi / 360)
    return x * (1 - x * x / 6 * (1 - x * x / 20)) if abs(x) < 0.005 else float(np.sin(x))


@kernel
def direction_residues(rows: Floats, units: Floats) -> Floats:
    """What the rounded `units` lack to be the exact directions of `rows`, whose entries are at most 1."""
    residues = np.empty(rows.shape)
    for i in range(len(rows)):
        longest = np.abs(rows[i]).max()
        length, excess, lost = 1 / np.abs(units[i]).max(), -1.0, 0.0
        for axis in range(rows.shape[1]):
            # Dividing by the longest entry first gives parallel rows the very same residues.
            scaled, unit = rows[i, axis] / longest, units[i, axis]
            high, low = two_product(scaled, longest)
            rest = ((rows[i, axis] - high) - low) / longest
            high, low = two_product(unit, length)
            residues[i, axis] = residue = (((scaled - high) - low) + rest) / length
            high, low = two_product(unit, unit)
            excess, error = two_sum(excess, high)
            lost += error + low + 2 * unit * residue
        for axis in range(rows.shape[1]):
            residues[i, axis] -= units[i, axis] * (excess + lost) / 2
    return residues


@kernel
def refine_directions(
    start: Ints, end: Ints, client: Indices, cost: Floats, points: Floats, sites: Floats, near: float
) -> None:
    """Redo the squared chords below `near`. A row holds a unit vector, and then its residues."""
    dimensions = points.shape[1] // 2
    for column in range(len(start)):
        for at in range(start[column], end[column]):
            if cost[at] < near:
                i, square = client[at], 0.0
                for axis in range(dimensions):
                    fine = points[i, dimensions + axis] - sites[column, dimensions + axis]
                    square += ((points[i, axis] - sites[column, axis]) + fine) ** 2
                cost[at] = square


@kernel
def chords_to_arcs(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    points: Floats,
    sites: Floats,
    near: float,
    radius: float,
) -> None:
    """A row holds a unit vector, and then the latitude, the longitude and the latitude's cosine."""
    for column in range(len(start)):
        for at in range(start[column], end[column]):
            i, square, is_far = client[at], cost[at], cost[at] > 2
            if square < near:
                east, lost = two_sum(points[i, 4], -sites[column, 4])
                across = _half_sine((east - 360 * np.rint(east / 360)) + lost)
                along = _half_sine(points[i, 3] - sites[column, 3])
                square = along * along + points[i, 5] * sites[column, 5] * across * across
                cost[at] = 2 * radius * np.sqrt(square) * (1 + square / 6 * (1 + 0.45 * square))
                continue
            if is_far:  # The arcsine is steep there, so measure to the opposite point.
                square = 0.0
                for axis in range(3):
                    square += (points[i, axis] + sites[column, axis]) ** 2
            angle = 2 * np.arcsin(np.sqrt(square) / 2)
            cost[at] = radius * (np.pi - angle if is_far else angle)
