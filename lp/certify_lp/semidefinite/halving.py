"""Splits the points into groups that resemble the whole, cluster by cluster."""

import numpy as np

from certify_lp.geometry.point_set import cluster_means
from certify_lp.runtime.arrays import Floats, Ints, Rows
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map
from certify_lp.semidefinite import kernels


def moments_of(points: Floats, weights: Floats, labels: Ints) -> Floats:
    """Each point's weighted offset from its cluster's mean, scaled to about 1."""
    shares = weights / weights.max()
    moments = points - points[0]
    moments /= np.abs(moments).max() or 1.0
    moments -= cluster_means(moments, shares, labels)[labels]
    moments *= shares[:, None]
    return np.asarray(moments)


def matched_groups(moments: Rows, labels: Ints, depth: int, deadline: Deadline) -> list[Ints]:
    """2^depth groups of rows, by repeated halving: groups 2i and 2i + 1 are the halves of a larger one.

    A group's bound falls short by as much as its clusters' means stray from those of the whole, so the
    halves balance them. Neighbouring rows, which lie close in space, are parted. Raises OutOfTime.
    """

    def halves(rows: Ints) -> list[Ints]:
        deadline.check()
        left, totals = (
            np.zeros(len(rows), bool),
            np.zeros((labels.max() + 1, moments.shape[1]), moments.dtype),
        )
        kernels.balance_halves(moments, labels, rows, totals, left)
        return [rows[left], rows[~left]]

    groups = [np.argsort(labels, kind="stable")]
    for _ in range(depth):
        groups = [half for pair in parallel_map(halves, groups) for half in pair]
    return groups
