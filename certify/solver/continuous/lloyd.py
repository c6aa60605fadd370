"""Descent from free centres to a local optimum: Lloyd's method for k-means, Weiszfeld's for k-median."""

from typing import NamedTuple

import numpy as np

from certify.solver.continuous import lloyd_kernels as kernels
from certify_lp.runtime.arrays import EPSILON, Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_WORK_PER_CALL = 200_000_000
_WORK_PER_TASK = 4_000_000


class Fit(NamedTuple):
    centres: Floats
    labels: Ints
    first: Floats
    """Each point's distance to its centre."""
    second: Floats
    """At most the distance to any other centre, and close to the least."""
    cost: float


class PointSet:
    """Points with positive weights. Right in any order, and fast in `spatial_order`."""

    def __init__(self, points: Floats, weights: Floats, power: int) -> None:
        self.points, self.weights, self.power = points, weights, power
        # In many dimensions boxes rule out little, and long runs fill the kernel's lanes better.
        self.run = kernels.LANES * (1 if points.shape[1] <= 4 else 8)
        heads = np.arange(0, len(points), self.run)
        self.low, self.high = np.minimum.reduceat(points, heads), np.maximum.reduceat(points, heads)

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
        underflow = 1e-145**self.power * max(float(self.weights.sum()), len(self.weights))
        return float(fit.cost * (1 + (self.points.shape[1] + 80) * EPSILON) + underflow)

    def assign(self, centres: Floats, drift: Floats, labels: Ints, upper: Floats, lower: Floats) -> None:
        tasks = min(self.work(len(centres)) // _WORK_PER_TASK, 16)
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


def descend(
    cloud: PointSet, start: Floats | Fit, deadline: Deadline, tolerance: float = 1e-13, steps: int = 2000
) -> Fit:
    """Step until one saves less than `tolerance` of the cost, and give any empty cluster a point."""
    fit = start if isinstance(start, Fit) else cloud.fit(np.array(start, np.float64, order="C"))
    for _ in range(8):
        if deadline.expired:
            break
        fit = _iterate(cloud, fit, deadline, tolerance * fit.cost, steps)
        sizes = np.bincount(fit.labels, minlength=len(fit.centres))
        if sizes.all() or fit.cost == 0:
            break
        empty = np.flatnonzero(sizes == 0)[: len(fit.labels)]
        dearest = np.argsort(cloud.weights * fit.first**cloud.power)[-len(empty) :]
        fit.centres[empty] = cloud.points[dearest]
        fit = cloud.fit(fit.centres, fit.labels)
    return fit


def _iterate(cloud: PointSet, fit: Fit, deadline: Deadline, enough: float, steps: int) -> Fit:
    points, weights, k = cloud.points, cloud.weights, len(fit.centres)
    centres, labels, upper, lower = fit.centres.copy(), fit.labels.copy(), fit.first.copy(), fit.second.copy()
    drift, counted, sums = np.zeros(k), np.full(len(points), -1), np.zeros((k, points.shape[1] + 3))
    work = cloud.work(k)
    batch = 1 if work >= 2 * _WORK_PER_TASK else min(steps, _WORK_PER_CALL // work)
    for _ in range(0, steps, batch):
        if batch > 1:
            fixed = (points, weights, cloud.power, cloud.low, cloud.high, cloud.run, batch, enough)
            settled = kernels.iterate(*fixed, centres, drift, labels, upper, lower, counted, sums)
        else:
            cloud.assign(centres, drift, labels, upper, lower)
            if cloud.power == 2:
                saved = kernels.move_to_means(points, weights, labels, counted, centres, sums, drift)
            else:
                saved = kernels.move_to_medians(points, weights, labels, centres, drift, upper)
            settled = not saved > enough
        if settled or deadline.expired:
            break
    return cloud.fit(centres, labels)


def polish(cloud: PointSet, fit: Fit, deadline: Deadline, tolerance: float = 1e-13) -> Fit:
    """Descend all the way, and for k-means go on while moving single points pays."""
    fit = descend(cloud, fit, deadline, tolerance)
    while cloud.power == 2 and not deadline.expired:
        start = _transferred(cloud, fit, deadline)
        moved, before = descend(cloud, start, deadline, tolerance) if start else fit, fit.cost
        fit = moved if moved.cost < before else fit
        if not moved.cost < before * (1 - 1e4 * tolerance):
            break
    return fit


def _transferred(cloud: PointSet, fit: Fit, deadline: Deadline) -> Fit | None:
    centres, labels, any_moved = fit.centres.copy(), fit.labels.copy(), False
    mass = np.bincount(labels, cloud.weights, len(centres)).astype(np.float64)
    size = 1 + _WORK_PER_CALL // centres.size
    for head in range(0, len(labels), size):
        if deadline.expired:
            break
        rows = slice(head, head + size)
        points, weights, first, second = (
            cloud.points[rows],
            cloud.weights[rows],
            fit.first[rows],
            fit.second[rows],
        )
        any_moved |= kernels.transfer(points, weights, labels[rows], first, second, centres, mass)
    return cloud.fit(centres, labels) if any_moved else None


def centres_of(cloud: PointSet, labels: Ints, deadline: Deadline, start: Floats | None = None) -> Floats:
    """The mean or geometric median of each group. The labels are 0, 1, 2, … and all occur."""
    points, weights = cloud.points, cloud.weights
    centres = points[np.unique(labels, return_index=True)[1]] if start is None else start.copy()
    drift, distances = np.zeros(len(centres)), np.empty(len(points))
    for _ in range(
        2 if start is None or cloud.power == 2 else 0
    ):  # the second pass removes the rounding of the first
        sums = np.zeros((len(centres), points.shape[1] + 3))
        kernels.move_to_means(points, weights, labels, np.full(len(points), -1), centres, sums, drift)
    for _ in range(5000 if cloud.power == 1 else 0):
        saved = kernels.move_to_medians(points, weights, labels, centres, drift, distances)
        if saved <= 1e-24 * cloud.cost(distances) or deadline.expired:
            break
    return centres
