"""The margin bound: a clustering's cost, less a charge for each point that lies close to a boundary.

docs/evidence-margins.md has the argument, whose names this follows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.eigenvalues import (
    NEGLIGIBLE,
    norm,
    normalised,
    scaled_back,
    squared_singular_ceilings,
)
from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.problem import EPSILON, Floats, Ints, Problem, checked_indices, require


def lower_bound(problem: Problem, k: int, labels: NDArray[Any]) -> float:
    points = euclidean_points(problem)
    labels = checked_indices(labels, "labels", min(k, len(points)), len(points))
    require(len(np.unique(labels)) == k, "the labels don't form k clusters")
    return margin_bound(points, problem.weights, labels)


def margin_bound(
    points: Floats, weights: Floats, labels: Ints, caution: float = 1, pause: Callable[[], object] = tuple
) -> float:
    """For labels that use each of 0 to k − 1. `caution` multiplies the margins for rounding.

    `pause` is called between clusters, and may raise to abandon the work.
    """
    offsets, shares, length, weight = normalised(points, weights)
    if not shares.all():
        return 0.0
    clusters = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    rounding = caution * (max(map(len, clusters)) + points.shape[1] + len(clusters) + 16) * EPSILON
    centres = np.empty((len(clusters), points.shape[1]))
    masses, costs, drifts, radii, spreads = np.empty((5, len(clusters)))
    for a, members in enumerate(clusters):
        pause()
        own = shares[members]
        masses[a] = own.sum()
        centres[a] = own @ offsets[members] / masses[a]
        residuals = offsets[members] - centres[a]
        squares = np.einsum("ij,ij->i", residuals, residuals)
        costs[a], radii[a] = own @ squares, math.sqrt(squares.max()) + NEGLIGIBLE
        # How far the residuals' true mean may be from 0.
        drifts[a] = norm(own @ residuals / masses[a]) + rounding * math.sqrt(costs[a] / masses[a])
        drifts[a] += NEGLIGIBLE / masses[a]
        spreads[a] = squared_singular_ceilings(residuals * np.sqrt(own)[:, None])[0]
    z = float(spreads.sum() + 64 * rounding * costs.sum()) * (1 + rounding)

    charge = 0.0
    for a, members in enumerate(clusters if len(clusters) > 1 else []):
        pause()
        others = np.arange(len(clusters)) != a
        axes = centres[a] - centres[others]
        apart = np.sqrt(np.einsum("ij,ij->i", axes, axes))
        if apart.min() < 1e-100:
            return 0.0
        needed = np.sqrt(z / 4 * (1 / masses[a] + 1 / masses[others])) * (1 + rounding)
        widest = (apart / 2 + radii[others] + drifts[others]) * (1 + rounding)
        base = apart / 2 - 2 * (rounding * (apart + radii[a]) + drifts[a])
        for part in np.array_split(members, 1 + len(members) * len(axes) // 2**22):
            margins = base + (offsets[part] - centres[a]) @ (axes / apart[:, None]).T
            tolls = needed * np.maximum(needed - margins, 0) + widest * np.maximum(-margins, 0)
            charge += 4 * float(shares[part] @ tolls.max(axis=1))

    cost, shift = float(costs.sum()), float(masses @ drifts**2) * (1 + 4 * rounding)
    rest = cost * (1 - rounding) - shift - charge * (1 + 2 * rounding)
    # The root of the optimum changes by no more than rounding and the drifts have moved the points.
    reach = math.sqrt(cost) + math.sqrt(shares @ np.einsum("ij,ij->i", offsets, offsets))
    root = math.sqrt(max(rest, 0)) - math.sqrt(shift) - caution * 2 * EPSILON * reach - NEGLIGIBLE
    return scaled_back(max(root, 0) ** 2 * (1 - caution * 8 * EPSILON), length, weight)
