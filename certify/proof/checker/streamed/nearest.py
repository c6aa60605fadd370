"""Each point's nearest centre, and the cost of a block of points, for data that comes in blocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, Ints

ROWS_PER_SUM = 2**13
"""Costs are added in floats only so many at a time."""
_FEW_COLUMNS = 4  # Up to here, differences are as quick as a matrix product.
_PAIRS_AT_ONCE = 2**18


class Cost(NamedTuple):
    """A sum of costs as it was computed, with what it takes to enclose the true one."""

    total: float
    underflow: float
    """0 if every point lies at its centre."""
    sizes: Ints
    """The rows of each cluster."""

    def rounded(self, dimensions: int, side: int, caution: float = 1) -> float:
        """Down (side -1) or up (+1). `caution` multiplies the margins."""
        margin = (ROWS_PER_SUM + 4 * dimensions + 256) * EPSILON * self.total + self.underflow
        return max(self.total + side * caution * margin, 0.0)


def merged_costs(costs: Sequence[Cost]) -> Cost:
    total, underflow = math.fsum(cost.total for cost in costs), math.fsum(cost.underflow for cost in costs)
    return Cost(total, underflow, np.sum([cost.sizes for cost in costs], axis=0))


def cost_of(points: Floats, weights: Floats, centres: Floats, labels: Ints, power: int) -> Cost:
    offsets = points - centres.take(labels, axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    return summed_cost(points, weights, centres, labels, power, squares)


def summed_cost(
    points: Floats, weights: Floats, centres: Floats, labels: Ints, power: int, squares: Floats
) -> Cost:
    """From each point's squared distance to its centre."""
    costs = weights * (squares if power == 2 else np.sqrt(squares))
    total = math.fsum(np.add.reduceat(costs, np.arange(0, len(costs), ROWS_PER_SUM)).tolist())
    is_exact = total == 0 and not ((points != centres[labels]).any(axis=1) & (weights > 0)).any()
    underflow = 0.0 if is_exact else 1e-150**power * float(weights.sum()) + 1e-310 * len(weights)
    return Cost(total, underflow, np.bincount(labels, minlength=len(centres)))


def nearest(points: Floats, centres: Floats) -> Ints:
    """The first of the centres that are nearest, up to the rounding of a sum of squared differences."""
    method = _by_differences if points.shape[1] <= _FEW_COLUMNS else _by_products
    size = ROWS_PER_SUM * 2 if method is _by_differences else 1 + _PAIRS_AT_ONCE // len(centres)
    labels = np.empty(len(points), np.int64)
    for head in range(0, len(points), size):
        labels[head : head + size] = method(points[head : head + size], centres)
    return labels


def _by_differences(points: Floats, centres: Floats) -> Ints:
    columns = np.ascontiguousarray(points.T)
    labels, least = np.zeros(len(points), np.int32), np.full(len(points), np.inf)
    offsets, squares = np.empty_like(columns), np.empty(len(points))
    for label, centre in enumerate(centres):
        np.subtract(columns, centre[:, None], out=offsets)
        np.einsum("ij,ij->j", offsets, offsets, out=squares)
        np.maximum(labels, (squares < least) * np.int32(label), out=labels)
        np.minimum(least, squares, out=least)
    return labels.astype(np.int64)


def _by_products(points: Floats, centres: Floats) -> Ints:
    """A matrix product rules centres out. Where it leaves more than one, differences decide."""
    origin = np.median(centres, axis=0)
    offsets, sites = points - origin, centres - origin
    error, heights = 4 * (points.shape[1] + 8) * EPSILON, np.einsum("ij,ij->i", sites, sites)
    scores = (-2 * sites) @ offsets.T + (heights * (1 - error))[:, None]
    labels: Ints = scores.argmin(axis=0)
    slack = 2 * error * (heights[labels] + np.einsum("ij,ij->i", offsets, offsets)) + 1e-300
    doubtful = np.flatnonzero((scores <= scores.min(axis=0) + slack).sum(axis=0) > 1)
    if len(doubtful):
        labels[doubtful] = _by_differences(points[doubtful], centres)
    return labels
