"""Splits the points into groups that resemble the whole, cluster by cluster."""

import numpy as np

from certify_lp.geometry.point_set import cluster_means
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite import kernels


def matched_groups(
    points: Floats, weights: Floats, labels: Ints, depth: int, deadline: Deadline
) -> list[Ints]:
    """2^depth groups of rows, by repeated halving: groups 2i and 2i + 1 are the halves of a larger one.

    A group's bound falls short by as much as its clusters' means stray from those of the whole, so the
    halves balance them. Neighbouring rows, which lie close in space, are parted. Raises OutOfTime.
    """
    groups = [np.argsort(labels, kind="stable")]
    if depth == 0:
        return groups
    shares = weights / weights.max()
    moments = points - points[0]
    moments /= np.abs(moments).max() or 1.0
    centres = cluster_means(moments, shares, labels)
    moments -= centres[labels]
    moments *= shares[:, None]
    for _ in range(depth):
        halves = []
        for rows in groups:
            deadline.check()
            left = np.zeros(len(rows), bool)
            kernels.balance_halves(moments, labels, rows, np.zeros_like(centres), left)
            halves += [rows[left], rows[~left]]
        groups = halves
    return groups
