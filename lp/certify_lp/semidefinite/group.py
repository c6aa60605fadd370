"""One group of points with its clustering, and the bound that a dual solution gives for it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.geometry.point_set import cluster_means
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, Mask

_NEIGHBOUR_CLUSTERS = 4  # The first bound hardly differs from two to eight.


class Dual(NamedTuple):
    """A group's part of the evidence, and what it proves."""

    bound: float
    unit: float
    caps: NDArray[Any]
    cuts: NDArray[Any]
    multipliers: NDArray[Any]
    levels: Floats = np.empty(0)
    """Where there are outliers, the most that the bound loses if each point is one."""
    doubt: float = 0.0
    """What the bound allows for rounding."""


def _pair_costs(points: Floats, offsets: Floats, length: float) -> Floats:
    """Half the squared distances, by a matrix product except where that would lose too many digits."""
    scaled = offsets / length
    gram = scaled @ scaled.T
    means = np.add.outer(np.diag(gram), np.diag(gram)) / 2
    costs: Floats = means - gram
    inexact = costs * 2**12 < means
    np.fill_diagonal(inexact, False)
    for row in np.flatnonzero(inexact.any(axis=1)):
        steps = (points[inexact[row]] - points[row]) / length
        costs[row, inexact[row]] = np.einsum("ij,ij->i", steps, steps) / 2
    return costs


class Group:
    """Holds lengths in units that make the clustering cost 1, and weights as shares of their total."""

    def __init__(
        self, points: Floats, weights: Floats, k: int, labels: Ints, is_trimmed: bool = False
    ) -> None:
        self._is_trimmed = is_trimmed
        self.k, self.size, self.weight = k, len(points), math.fsum(weights)
        self.labels = np.unique(labels, return_inverse=True)[1]
        shares = weights / self.weight
        self.u = np.sqrt(shares)
        offsets = points - points[np.argmax(weights)]
        extent = float(np.abs(offsets).max()) or 1.0
        centres = cluster_means(offsets / extent, shares, self.labels)
        residuals = offsets / extent - centres[self.labels]
        spread = math.sqrt(shares @ np.square(residuals).sum(axis=1))
        self.length = extent * spread
        self.cost = self.length * (self.length * self.weight)
        # Where rounding or underflow would swamp the cost, there is nothing to prove.
        is_tiny = spread < 1e-12 or shares.min() < 1e-99 or extent < 1e-140 or self.cost < 1e-280
        self.is_hopeless = self.size <= k or is_tiny
        if self.is_hopeless:
            return
        self.centres, self.residuals = centres / spread, residuals / spread
        self.pair_costs = _pair_costs(points, offsets, self.length) * np.outer(self.u, self.u)
        # Well above what the checker allows for rounding, and so above LAPACK's error too.
        self._rounding = 8 * (k + 1) * EPSILON * ((self.size + 32) ** 2 + 2**12 * (points.shape[1] + 16))

    def margin_prices(self) -> Floats:
        """The dual solution of the margin bound, which is optimal if the clusters lie well apart."""
        towards = self.residuals @ self.centres.T
        gram = self.centres @ self.centres.T
        apart = np.sqrt(np.maximum(np.diag(gram)[:, None] + np.diag(gram) - 2 * gram, 1e-30))[self.labels]
        own = np.take_along_axis(towards, self.labels[:, None], axis=1)
        margins = np.maximum(apart / 2 + (own - towards) / apart, 0)
        np.put_along_axis(margins, self.labels[:, None], 0, axis=1)
        facing = (margins * self.u[:, None])[:, self.labels]
        return np.asarray(np.maximum(self.pair_costs - 2 * facing * facing.T, 0))

    def neighbour_prices(self) -> Floats:
        """Costs cut off at a few clusters' worth of neighbours, which suits clusters that overlap."""
        outer, rank = np.outer(self.u, self.u), min(_NEIGHBOUR_CLUSTERS * self.size // self.k, self.size // 2)
        reach = np.partition(self.pair_costs / outer, rank, axis=1)[:, rank] / 2
        return np.asarray(np.minimum(self.pair_costs, np.add.outer(reach, reach) * outer))

    def prices_of(self, dual: Dual) -> Floats:
        """Those of an earlier dual solution without cuts, for the same points."""
        caps = np.zeros_like(self.pair_costs)
        caps[np.tri(self.size, k=-1, dtype=bool)] = dual.caps * (dual.unit / self.length) ** 2
        caps += caps.T
        return np.asarray(np.where(caps != 0, np.minimum(caps, self.pair_costs), self.pair_costs))

    def cut_terms(self, cuts: Ints, multipliers: Floats) -> Floats:
        """The symmetric matrix that adds up the cuts' left-hand sides."""
        i, j, h = cuts.T
        n = self.size
        cells = np.concatenate([i * n + j, i * n + h, i * n + i, j * n + h])
        terms = np.outer([1.0, 1.0, -1.0, -1.0], multipliers).ravel()
        half = np.bincount(cells, terms, n * n).reshape(n, n) / self.u / self.u[:, None]
        return np.asarray(half + half.T)

    def dual(self, prices: Floats, is_capped: Mask, cuts: Ints, multipliers: Floats, step: float) -> Dual:
        """Round the prices to multiples of `step`, and find the bound that they then prove."""
        rounded = (multipliers / step).astype(np.float32)
        matrix = self.cut_terms(cuts, rounded * np.float64(step))
        below = np.tri(self.size, k=-1, dtype=bool)
        caps = np.rint(np.clip((prices[below] - matrix[below]) / step, -(2.0**30), 2.0**30))
        caps[caps == 0] = 1
        caps[~is_capped[below]] = 0
        pair_costs = self.pair_costs[below]
        capped = np.where(caps != 0, np.minimum(caps * step, pair_costs), pair_costs)
        # Only the lower triangle is read from here on.
        matrix = np.tril(matrix)
        size = 2 * float(np.linalg.norm(matrix) + np.linalg.norm(capped))
        matrix[below] += capped
        y = matrix @ self.u + self.u @ matrix - np.diag(matrix) * self.u
        along = float(self.u @ y)
        levels = 2 * self.u * y
        y -= (size + along) / 2 * self.u  # sends u to the top of the spectrum
        matrix -= np.stack([self.u, y], axis=1) @ np.stack([y, self.u])
        least = np.linalg.eigvalsh(matrix)[: self.k]
        least = np.minimum(least, 0) if self._is_trimmed else least
        value = along + math.fsum(least[:-1])
        cut_sizes = float(rounded @ (self.u[cuts].min(axis=1) ** -2)) * step
        error = self._rounding * size + 32 * (self.k + 1) * (len(cuts) + 64) * EPSILON * cut_sizes
        value -= error * (1 + self._is_trimmed)
        levels = (levels - (along + least[-1]) * self.u**2) * self.cost if self._is_trimmed else levels[:0]
        bound = value * self.cost * (1 - 32 * EPSILON)
        narrow = np.int16 if np.abs(caps).max() < 2**15 else np.int32
        unit = self.length * math.sqrt(step)
        return Dual(
            bound if bound > 1e-290 else 0.0,
            unit,
            caps.astype(narrow),
            cuts.astype(np.int16),
            rounded,
            levels,
            error * self.cost,
        )
