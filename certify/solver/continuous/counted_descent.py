"""Descent under outliers and sizes: the best assignment and better centres in turn.

This is k-means-- (Chawla and Gionis) and constrained k-means (Bradley, Bennett and Demiriz) in one.
"""

import numpy as np

from certify.solver.continuous import lloyd_kernels as kernels
from certify_lp.geometry.counted_set import Assignment, CountedSet
from certify_lp.geometry.point_set import Fit
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_WEISZFELD_STEPS = 3  # They are cheap beside an assignment.
_TOLERANCE_PER_VALUE = 1e-11  # Steps on more data cost more, and the last few hundred gain next to nothing,
_ROUGHEST = 2e-5  # but a fifth of the default gap is worth having.


def descend_counted(
    cloud: CountedSet, start: Floats | Fit, deadline: Deadline, tolerance: float, steps: int
) -> Fit:
    """The result has an assignment, whatever the deadline."""
    if isinstance(start, Fit):
        best = start.assignment or cloud.assignment(start.centres)
    else:
        best = cloud.assignment(np.array(start, np.float64, order="C"))
    stride, tolerance = 1.0, max(tolerance, min(_TOLERANCE_PER_VALUE * cloud.points.size, _ROUGHEST))
    for _ in range(steps):
        if deadline.expired or not best.cost:
            break
        moved = cloud.assignment(_moved(cloud, best, stride), best)
        is_settled = not best.cost - moved.cost > tolerance * best.cost
        best = moved if moved.cost < best.cost else best
        if is_settled and stride == 1:
            break
        # Long steps cross flat stretches sooner, and a plain one lands on the means.
        stride = 1.0 if is_settled or best.labels.size < 32 * len(best.centres) else kernels.OVERSHOOT
    return cloud.fit_of(best)


def _moved(cloud: CountedSet, assignment: Assignment, stride: float) -> Floats:
    """A centre without a row goes to the dearest one."""
    centres, labels = assignment.centres.copy(), np.maximum(assignment.labels, 0)
    points, weights, drift = cloud.points, cloud.weights, np.empty(len(centres))
    if cloud.counts.outliers:
        weights = weights * (assignment.labels >= 0)
    if cloud.power == 2:
        sums = np.zeros((len(centres), points.shape[1] + 3))
        kernels.move_to_means(points, weights, labels, np.full(len(labels), -1), centres, sums, drift)
        centres += (stride - 1) * (centres - assignment.centres)
    else:
        rows = np.flatnonzero(weights)
        served = points[rows], weights[rows], labels[rows]
        for _ in range(_WEISZFELD_STEPS):
            kernels.move_to_medians(*served, centres, drift, np.empty(len(rows)))
    if len(empty := np.flatnonzero(np.bincount(labels, weights, len(centres)) == 0)[: len(points)]):
        paid = weights * cloud.distances(centres, labels) ** cloud.power
        centres[empty] = points[np.argsort(paid)[-len(empty) :]]
    return centres
