"""Spherical k-means, bounded through k-means on the rows scaled to length 1.

A cluster of weight Wⱼ and weighted sum Sⱼ costs Wⱼ − ‖Sⱼ‖ in the one and Wⱼ − ‖Sⱼ‖²/Wⱼ in the other.
"""

import math
from dataclasses import replace
from typing import Any

from certify.proof.checker.problem import EPSILON, Floats, Problem
from certify.proof.checker.sphere import embedded


def on_the_sphere(problem: Problem) -> Problem:
    assert problem.points is not None
    units = embedded(problem.points, "cosine")
    return replace(problem, metric="euclidean", power=2, points=units, sites=units)


def spherical_bound(euclidean: float, weights: Floats, points: Any, caution: float = 1) -> float:
    """W − √(W·(W − L)), by Cauchy and Schwarz. `caution` multiplies the margins for rounding."""
    total = float(weights.sum()) * (1 + caution * (len(weights) + 4) * EPSILON)
    # The root of the optimum changes by no more than scaling has moved the rows.
    root = math.sqrt(euclidean / total) - caution * (points.shape[1] + 8) * EPSILON
    share = min(max(root, 0.0) ** 2 * (1 - caution * 8 * EPSILON), 1.0)
    bound = total * share / (1 + math.sqrt(1 - share)) * (1 - caution * 8 * EPSILON)
    return bound if bound > 1e-290 else 0.0
