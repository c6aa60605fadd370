"""k-median with centres anywhere, from a semidefinite bound for k-means with other weights.

docs/evidence-secants.md has the argument, whose names this follows.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.kinds import semidefinite
from certify.proof.checker.problem import EPSILON, Floats, Problem, checked_array, require

_UP, _DOWN = 1 + 32 * EPSILON, 1 - 32 * EPSILON
_NEGLIGIBLE = 1e-290


def lower_bound(
    problem: Problem, k: int, slopes: NDArray[Any], tolls: NDArray[Any], **fields: NDArray[Any]
) -> float:
    points = euclidean_points(problem)
    slopes = checked_array(slopes, "slopes", "f", len(points))
    require((slopes > 0).all(), "a slope is not positive")
    groups = semidefinite.group_bounds(points, slopes, k, True, **fields)
    tolls = checked_array(tolls, "tolls", "f", len(groups))
    require((tolls >= 0).all(), "a toll is negative")
    parts = []
    for (rows, unit, bound, levels), toll in zip(groups, tolls.tolist(), strict=True):
        if bound > 0:
            radii = clearances(points[rows], unit)
            parts.append(group_bound(problem.weights[rows], slopes[rows], radii, levels, bound, toll, k))
    return semidefinite.sum_without_outliers(parts, problem.conditions.get("outliers", 0))


def clearances(points: Floats, unit: float, caution: float = 1) -> Floats:
    """At most each point's distance to its nearest neighbour, over √2. `caution` multiplies the margins."""
    halves = np.where(np.tri(len(points), k=-1, dtype=bool), semidefinite.half_squares(points, unit), np.inf)
    least = np.minimum(halves.min(axis=0), halves.min(axis=1))
    radii = np.sqrt(np.maximum(least, 0)) * unit * (1 - caution * 2**12 * (points.shape[1] + 16) * EPSILON)
    return np.where((least > caution * 1e-200) & (radii > caution * 1e-200) & (radii < np.inf), radii, 0.0)


def surpluses(weights: Floats, slopes: Floats, radii: Floats, levels: Floats, toll: float) -> Floats:
    """The least of each φ_i, which is concave between 0, the clearance and the reach, and rises beyond."""
    roots = np.sqrt(slopes)
    reach = np.sqrt(levels) / roots
    inside = np.maximum(1 - np.square(reach / np.where(radii > 0, radii, reach)) * _UP, 0)
    at_reach = (weights * reach + toll * inside) * _DOWN - levels * _UP
    at_clearance = weights * radii * _DOWN - np.minimum(np.square(roots * radii), levels) * _UP
    return np.asarray(np.minimum(np.minimum(at_reach, at_clearance), toll) - _NEGLIGIBLE)


def group_bound(
    weights: Floats, slopes: Floats, radii: Floats, levels: Floats, bound: float, toll: float, k: int
) -> tuple[float, Floats]:
    """From the bound for k-means and its levels: that for k-median, and the most it loses if a point is left out."""
    levels = np.maximum(levels, 0) * _UP + _NEGLIGIBLE
    gained = surpluses(weights, slopes, radii, levels, toll)
    value = math.fsum([bound, *gained.tolist(), -k * toll * _UP])
    return (value * _DOWN, levels + gained) if 0 < value < math.inf else (0.0, levels[:0])
