"""The semidefinite bound of k-means with a dual of low rank, which needs only second moments of the rows.

docs/evidence-moments.md has the argument, whose names this follows.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.eigenvalues import NEGLIGIBLE, enclosed_eigenvalues, norm, scaled_back
from certify.proof.checker.problem import EPSILON, Floats, checked_array, require
from certify.proof.checker.streamed.nearest import nearest

LARGEST_SIDE = 4096
_ROWS_AT_ONCE = 2**11
_PIECES_AT_ONCE = 2**6


class Moments(NamedTuple):
    sums: Floats
    """Σ w·z·zᵀ, where z is 1, a point's scaled coordinates and its features."""
    additions: int
    """No term of a sum has been through more."""


class Features:
    """Functions that are never negative. Each is 0 outside one cluster, and there depends on one margin."""

    def __init__(
        self,
        dimensions: int,
        origin: NDArray[Any],
        units: NDArray[Any],
        radius: NDArray[Any],
        centres: NDArray[Any],
        knots: NDArray[Any],
    ) -> None:
        self.origin = checked_array(origin, "origin", "f", dimensions)
        exponents = checked_array(units, "units", "i", 2).tolist()
        require(max(map(abs, exponents)) <= 900, "a unit is out of range")
        self.length, self.weight = (math.ldexp(1, exponent) for exponent in exponents)
        self.radius = float(checked_array(radius, "radius", "f", 1)[0])
        require(1e-50 < self.radius < 1e50, "the radius is out of range")
        self.centres = checked_array(centres, "centres", "f", None, dimensions)
        count = len(self.centres)
        self.knots = checked_array(knots, "knots", "f", count, max(count - 1, 0), None)
        require(
            count != 1 and self.knots.shape[2] and (np.diff(self.knots) > 0).all(), "the knots don't ascend"
        )
        self.per_cluster = max(count - 1, 0) * (self.knots.shape[2] + 1)
        self.side = 1 + dimensions + count * self.per_cluster
        require(self.side <= LARGEST_SIDE, "there are too many columns and features")

    def scaled(self, points: Floats) -> Floats:
        """Far points move to the nearest place in a ball, which makes no distance longer."""
        offsets: Floats = (points - self.origin) / self.length
        far = np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) > self.radius**2)
        directions = offsets[far] / np.abs(offsets[far]).max(axis=1, keepdims=True)
        offsets[far] = directions * (self.radius / np.linalg.norm(directions, axis=1, keepdims=True))
        return offsets

    def margins(self, offsets: Floats, cluster: int) -> Floats:
        """‖y − b‖² − ‖y − a‖², with a row for each other centre b."""
        axes = self.centres[cluster] - np.delete(self.centres, cluster, axis=0)
        return np.asarray(
            2 * axes @ (offsets - self.centres[cluster]).T + np.square(axes).sum(axis=1)[:, None]
        )

    def moments(self, blocks: Iterable[tuple[Floats, Floats]]) -> Moments:
        """Adds in three tiers, so that rounding hardly grows with the rows."""
        pieces = (
            (points[head : head + _ROWS_AT_ONCE], weights[head : head + _ROWS_AT_ONCE])
            for points, weights in blocks
            for head in range(0, len(points), _ROWS_AT_ONCE)
        )
        sums, additions = np.zeros((self.side, self.side)), _ROWS_AT_ONCE + _PIECES_AT_ONCE
        for first in pieces:
            sums += self._sums(chain([first], islice(pieces, _PIECES_AT_ONCE - 1)))
            additions += 1
        return Moments(sums, additions)

    def _sums(self, pieces: Iterable[tuple[Floats, Floats]]) -> Floats:
        plain, sums = 1 + len(self.origin), np.zeros((self.side, self.side))
        for points, weights in pieces:
            offsets, roots = self.scaled(points), np.sqrt(weights / self.weight)
            vectors = np.column_stack([roots, offsets * roots[:, None]])
            sums[:plain, :plain] += vectors.T @ vectors
            labels = nearest(offsets, self.centres) if self.per_cluster else np.empty(0, np.int64)
            for cluster in np.unique(labels).tolist():
                own, first = np.flatnonzero(labels == cluster), plain + cluster * self.per_cluster
                features = self._features(offsets[own], cluster) * roots[own]
                span = slice(first, first + self.per_cluster)
                sums[span, :plain] += features @ vectors[own]
                sums[span, span] += features @ features.T
        sums[:plain, plain:] = sums[plain:, :plain].T
        return sums

    def _features(self, offsets: Floats, cluster: int) -> Floats:
        """For each margin, a hat at each knot, flat beyond the outer knots, and a ramp from the last knot on."""
        margins, knots = self.margins(offsets, cluster)[:, None], self.knots[cluster][:, :, None]
        rises = np.clip((margins - knots[:, :-1]) / np.diff(knots, axis=1), 0, 1)
        hats = -np.diff(rises, axis=1, prepend=1, append=0)
        features = np.concatenate([hats, margins - knots[:, -1:]], axis=1)
        return np.asarray(np.maximum(features, 0).reshape(self.per_cluster, -1))


def merged_moments(parts: Sequence[Moments]) -> Moments:
    return Moments(
        np.sum([part.sums for part in parts], axis=0), max(p.additions for p in parts) + len(parts)
    )


def standardized(moments: Moments) -> tuple[Floats, Floats, Floats]:
    """The root mean square of each entry of z but the first and, in those units, their means and covariances."""
    sums = moments.sums / moments.sums[0, 0]
    scales = np.sqrt(np.diag(sums)[1:] + 1e-100)
    means = sums[0, 1:] / scales
    return scales, means, sums[1:, 1:] / scales / scales[:, None] - np.outer(means, means)


def moment_bound(
    features: Features, moments: Moments, k: int, prices: NDArray[Any], caution: float = 1
) -> float:
    """`prices` is the lower triangle of M, row by row. `caution` multiplies the margins for rounding."""
    dimensions, side, weight = len(features.origin), features.side - 1, float(moments.sums[0, 0])
    count = side - dimensions
    prices = checked_array(prices, "prices", "f", count * (count + 1) // 2)
    require((prices >= 0).all(), "a price is negative")
    require(weight > 1e-50 and np.abs(moments.sums).max() < 1e100, "the moments are out of range")
    scales, means, covariances = standardized(moments)
    a = np.diag(np.append(np.ones(dimensions), np.zeros(count)))
    a[dimensions:, dimensions:][np.tri(count, dtype=bool)] = prices
    a = (a + np.tril(a, -1).T) * scales * scales[:, None]
    # Each mean and covariance is within this of the true one.
    error = caution * 2 * (moments.additions + 64) * EPSILON
    # A row has so many entries that aren't 0, which bounds the norm of those errors. The slack is for the factor.
    entries, slack = dimensions + features.per_cluster, caution * side * (side + 8) * EPSILON
    raised = covariances + (error * entries + slack) * np.eye(side)
    root = np.linalg.cholesky(raised)
    require(norm(root @ root.T - raised) < 0.4 * slack, "the covariances have no accurate factor")
    product = np.tril(root.T @ a @ root)
    values, doubt = enclosed_eigenvalues(product + np.tril(product, -1).T)
    doubt += caution * 4 * (side + 8) * EPSILON * norm(np.abs(root).T @ np.abs(a) @ np.abs(root))
    explained = math.fsum(np.maximum(values[::-1][: k - 1] + caution * doubt, 0))
    highs, squares = means[dimensions:] + error, np.square(scales[:dimensions])
    explained += float(highs @ a[dimensions:, dimensions:] @ highs)
    rest = float(squares @ (np.diag(covariances)[:dimensions] - error - slack)) - explained * (
        1 + error + slack
    )
    # The root of the optimum changes by no more than rounding has moved the rows.
    least = (
        math.sqrt(max(rest, 0))
        - caution * (dimensions + 16) * EPSILON * math.sqrt(squares.sum())
        - NEGLIGIBLE
    )
    return scaled_back(max(least, 0) ** 2 * weight * (1 - 2 * error), features.length, features.weight)
