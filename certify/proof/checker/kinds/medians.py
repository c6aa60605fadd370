"""k-median with centres anywhere, in any dimension: exact for one cluster, and for clusters far apart.

docs/evidence-medians.md has the argument, whose names this follows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.problem import (
    EPSILON,
    Floats,
    Ints,
    Problem,
    checked_array,
    checked_indices,
    require,
)

_NEGLIGIBLE = 1e-145


def lower_bound(problem: Problem, k: int, centres: NDArray[Any], labels: NDArray[Any]) -> float:
    points = euclidean_points(problem)
    centres = checked_array(centres, "centres", "f", k, points.shape[1])
    require(np.abs(centres).max() < 1e150, "a centre is too far out")
    labels = checked_indices(labels, "labels", k, len(points))
    require(len(np.unique(labels)) == k, "the labels don't form k clusters")
    return median_bound(points, problem.weights, centres, labels)


def median_bound(
    points: Floats,
    weights: Floats,
    centres: Floats,
    labels: Ints,
    caution: float = 1,
    pause: Callable[[], object] = tuple,
) -> float:
    """For labels that use every centre. `caution` multiplies the margins; `pause` may raise to give up."""
    if not 1e-150 < weights.min() <= weights.max() < 1e150:
        return 0.0
    k, error = len(centres), caution * 4 * (sum(points.shape) + 8) * EPSILON
    offsets = points - centres[labels]
    squares = _squares(offsets)
    radii, masses = np.sqrt(squares), np.bincount(labels, weights)
    is_apart = radii > _NEGLIGIBLE

    def summed_lengths(factors: Floats) -> Floats:
        """For each cluster, the length of Σ share·factor·offset, with shares of its weight."""
        scaled = weights / masses[labels] * factors
        return np.sqrt(_squares(np.column_stack([np.bincount(labels, scaled * axis) for axis in offsets.T])))

    pulls = summed_lengths(1 / np.where(is_apart, radii, np.inf))
    slope = max(float((pulls - np.bincount(labels, weights * ~is_apart) / masses).max()), 0.0)
    drifts = masses * (summed_lengths(np.ones(len(points))) + _NEGLIGIBLE)
    price = float((np.bincount(labels, weights * radii) + drifts).max()) * (1 + 4 * error)

    reach = radii + price / masses[labels]
    for other, centre in enumerate(centres if k > 1 else []):
        pause()
        apart = np.sqrt(_squares(centres - centre)) * (1 + error) + _NEGLIGIBLE
        lead = _squares(points - centre) * (1 - error) - squares * (1 + error) - _NEGLIGIBLE**2
        np.minimum(reach, np.maximum(lead, 0) / (2 * apart[labels]), out=reach, where=labels != other)
    total = float((weights * reach).sum()) * (1 - error) - 10 * _NEGLIGIBLE * caution * float(masses.sum())
    bound = total - k * price * (1 + slope + 2 * error)
    return max(bound, 0.0) if math.isfinite(bound) else 0.0


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
