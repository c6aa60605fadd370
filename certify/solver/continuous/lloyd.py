"""Descent from free centres to a local optimum: Lloyd's method for k-means, Weiszfeld's for k-median."""

import numpy as np

from certify.solver.continuous import lloyd_kernels as kernels
from certify.solver.continuous.counted_descent import descend_counted
from certify_lp.geometry.counted_set import CountedSet
from certify_lp.geometry.point_set import WORK_PER_TASK, Fit, PointSet
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_WORK_PER_CALL = 200_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.


def descend(
    cloud: PointSet, start: Floats | Fit, deadline: Deadline, tolerance: float = 1e-13, steps: int = 2000
) -> Fit:
    """Step until one saves less than `tolerance` of the cost, and give any empty cluster a point."""
    if isinstance(cloud, CountedSet):
        return descend_counted(cloud, start, deadline, tolerance, steps)
    fit = start if isinstance(start, Fit) else cloud.fit(np.array(start, np.float64, order="C"))
    for _ in range(8):
        if deadline.expired:
            break
        if isinstance(cloud, WideSet):
            fit = _iterate_wide(cloud, fit, deadline, tolerance * fit.cost, steps)
        else:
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
    batch = 1 if work >= 2 * WORK_PER_TASK else min(steps, _WORK_PER_CALL // work)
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


def _iterate_wide(cloud: WideSet, fit: Fit, deadline: Deadline, enough: float, steps: int) -> Fit:
    for _ in range(steps):
        before, fit = fit.cost, cloud.fit(cloud.means(fit.centres, fit.labels))
        if not before - fit.cost > enough or deadline.expired:
            break
    return fit


def polish(cloud: PointSet, fit: Fit, deadline: Deadline, tolerance: float = 1e-13) -> Fit:
    """Descend all the way, and for k-means go on while moving single points pays."""
    fit = descend(cloud, fit, deadline, tolerance)
    while cloud.power == 2 and not fit.assignment and not deadline.expired:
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
        part = cloud.points[rows], cloud.weights[rows], labels[rows], fit.first[rows], fit.second[rows]
        any_moved |= kernels.transfer(*part, centres, mass)
    return cloud.fit(centres, labels) if any_moved else None


def centres_of(cloud: PointSet, labels: Ints, deadline: Deadline, start: Floats | None = None) -> Floats:
    """The mean or geometric median of each group. The labels are 0, 1, 2, … and all occur."""
    points, weights = cloud.points, cloud.weights
    centres = points[np.unique(labels, return_index=True)[1]] if start is None else start.copy()
    drift, distances = np.zeros(len(centres)), np.empty(len(points))
    # The second pass removes the rounding of the first.
    for _ in range(2 if start is None or cloud.power == 2 else 0):
        sums = np.zeros((len(centres), points.shape[1] + 3))
        kernels.move_to_means(points, weights, labels, np.full(len(points), -1), centres, sums, drift)
    for _ in range(5000 if cloud.power == 1 else 0):
        saved = kernels.move_to_medians(points, weights, labels, centres, drift, distances)
        if saved <= 1e-24 * cloud.cost(distances) or deadline.expired:
            break
    return centres
