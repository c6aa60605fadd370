"""Weighted points in space, and their assignment to free centres."""

from typing import Any, NamedTuple

import numpy as np

from certify_lp.geometry import assignment_kernels as kernels
from certify_lp.geometry.counts import NO_COUNTS
from certify_lp.runtime.arrays import EPSILON, Floats, Ints
from certify_lp.runtime.threads import parallel_map

WORK_PER_TASK = 4_000_000  # About a millisecond, which outweighs handing it to a thread.


class Fit(NamedTuple):
    centres: Floats
    labels: Ints
    first: Floats
    """Each point's distance to its centre."""
    second: Floats
    """At most the distance to any other centre, and close to the least."""
    cost: float
    assignment: Any = None
    """For a `CountedSet`, the solution that `cost` belongs to."""

    @property
    def solution(self) -> Any:
        return self.assignment or self.centres


class PointSet:
    """Points with positive weights. Right in any order, and fast in `spatial_order`."""

    is_spherical = False
    counts = NO_COUNTS

    def __init__(self, points: Floats, weights: Floats, power: int) -> None:
        self.points, self.weights, self.power = points, weights, power
        # In many dimensions boxes rule out little, and long runs fill the kernel's lanes better.
        self.run = kernels.LANES * (1 if points.shape[1] <= 4 else 8)
        self.low, self.high = self.boxes(self.run)

    def boxes(self, run: int) -> tuple[Floats, Floats]:
        """The corners of the box around each run of so many points."""
        heads = np.arange(0, len(self.points), run)
        return np.minimum.reduceat(self.points, heads), np.maximum.reduceat(self.points, heads)

    def allowed(self, centres: Floats) -> Floats:
        """The nearest places at which centres may be."""
        return centres

    def with_points(self, points: Floats) -> "PointSet":
        return PointSet(points, self.weights, self.power)

    def subset(self, rows: slice) -> "PointSet":
        return PointSet(self.points[rows].copy(), self.weights[rows].copy(), self.power)

    def work(self, k: int) -> int:
        """About the arithmetic that assigning all points to k centres takes."""
        n, dimensions = self.points.shape
        return int(n * (dimensions + 4) * (4 + (k if dimensions > 4 else min(k, 4 + k // 16))))

    def cost(self, distances: Floats) -> float:
        return float((self.weights * distances**self.power).sum())

    def rounded_up(self, fit: Fit) -> float:
        """At least the true cost."""
        if fit.cost == 0 and np.array_equal(self.points, fit.centres[fit.labels]):
            return 0.0
        underflow = 1e-145**self.power * float(self.weights.sum()) + 1e-290 * len(self.weights)
        return float(fit.cost * (1 + (self.points.shape[1] + 80) * EPSILON) + underflow)

    def assign(self, centres: Floats, drift: Floats, labels: Ints, upper: Floats, lower: Floats) -> None:
        tasks = min(self.work(len(centres)) // WORK_PER_TASK, 16)
        if tasks < 2:
            kernels.assign(self.points, self.low, self.high, self.run, centres, drift, labels, upper, lower)
            return
        size = -(-len(self.low) // tasks)

        def part(head: int) -> None:
            boxes, rows = slice(head, head + size), slice(head * self.run, (head + size) * self.run)
            points, low, high = self.points[rows], self.low[boxes], self.high[boxes]
            kernels.assign(
                points, low, high, self.run, centres, drift, labels[rows], upper[rows], lower[rows]
            )

        parallel_map(part, range(0, len(self.low), size))

    def distances(self, centres: Floats, labels: Ints) -> Floats:
        distances = np.empty(len(labels))
        kernels.measure(self.points, centres, labels, distances)
        return distances

    def fit(self, centres: Floats, hint: Ints | None = None) -> Fit:
        """Assign each point to its nearest centre. Labels that are mostly right speed that up."""
        n = len(self.points)
        labels = np.zeros(n, np.int64) if hint is None else hint.copy()
        first, second = self.distances(centres, labels), np.full(n, -1.0)
        self.assign(centres, np.zeros(len(centres)), labels, first, second)
        return Fit(centres, labels, first, second, self.cost(first))


def cluster_means(points: Floats, weights: Floats, labels: Ints) -> Floats:
    """For labels that use each of 0, 1, 2 and so on."""
    sums = kernels.sums_by_label(np.ascontiguousarray(points), weights, labels, labels.max() + 1)
    return np.asarray(sums / np.bincount(labels, weights)[:, None])
