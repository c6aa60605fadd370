"""The spectral bound: k means explain no more than k − 1 principal directions do.

docs/evidence-spectral.md has the argument.
"""

import math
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
from certify.proof.checker.problem import EPSILON, Floats, Problem, checked_array, require

LARGEST_SIDE = 4096


def lower_bound(problem: Problem, k: int, width: NDArray[Any]) -> float:
    points = euclidean_points(problem)
    columns = int(checked_array(width, "width", "i", 1)[0])
    require(columns > 0 and min(columns, *points.shape) <= LARGEST_SIDE, "width is out of range")
    return spectral_bound(points, problem.weights, k, columns)


def spectral_bound(points: Floats, weights: Floats, k: int, width: int, caution: float = 1) -> float:
    """Adds up the bounds of blocks of `width` columns. `caution` multiplies the margins for rounding."""
    offsets, shares, length, weight = normalised(points, weights)
    roots = np.sqrt(shares)
    rows = (offsets - shares @ offsets / shares.sum()) * roots[:, None]
    rounding = caution * (sum(points.shape) + 16) * EPSILON
    total = float(np.einsum("ij,ij->i", rows, rows).sum())
    # The computed mean is not the true one, and the difference explains a little too.
    explained = (norm(roots @ rows) / norm(roots) + rounding * math.sqrt(total)) ** 2
    if k > 1:
        blocks = (rows[:, at : at + width] for at in range(0, rows.shape[1], width))
        ceilings = np.concatenate([squared_singular_ceilings(block)[: k - 1] for block in blocks])
        explained += math.fsum(ceilings) + (caution - 1) * len(ceilings) * 64 * rounding * total
    rest = total * (1 - rounding) - explained * (1 + rounding)
    # The root of the optimum changes by no more than rounding has moved the rows.
    reach = math.sqrt(total) + math.sqrt(shares @ np.einsum("ij,ij->i", offsets, offsets))
    root = math.sqrt(max(rest, 0)) - caution * 4 * EPSILON * reach - NEGLIGIBLE
    return scaled_back(max(root, 0) ** 2 * (1 - caution * 8 * EPSILON), length, weight)
