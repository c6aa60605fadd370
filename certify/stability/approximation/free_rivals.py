"""Rivals with free centres: other local optima, and boundaries pushed until the cost reaches its limit."""

import math
from typing import NamedTuple

import numpy as np

from certify.solver.continuous.lloyd import descend
from certify.solver.continuous.moves import breathed, kmeans_plusplus, shaken, swapped
from certify.stability.approximation.rivals import RivalPool
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline


class FreeRivalParams(NamedTuple):
    sample: int = 30_000  # Points that show which way to push; all points only confirm the last steps.
    steps: int = 20  # Pushes in a row; the share that moves has levelled off by then,
    last_steps: int = 3  # and on all points, which have nearly the same means.
    near_share: float = 0.1  # The points with the least margins pull at a boundary.
    momentum: float = 0.6  # Of the last direction, without which boundaries swing back and forth.
    rough: float = 1e-5  # A descent to this tolerance shows whether it ends within the limit.
    cells: int = 4_000_000  # Of a block of distances.


PARAMS = FreeRivalParams()


class _Standing(NamedTuple):
    """Each point's own centre and the nearest other one, with the distances to them."""

    own: Ints
    other: Ints
    to_own: Floats
    to_other: Floats


class FreeRivals:
    def __init__(self, pool: RivalPool, cloud: PointSet, best: Floats, rng: np.random.Generator) -> None:
        self._pool, self._cloud, self._rng = pool, cloud, rng
        self._best = self._current = cloud.fit(best)
        self._moved = pool.offer(best, self._best.labels, self._best.cost, is_known=True)
        self._is_trivial = not 1 < len(best) < len(cloud.points) or not self._best.cost > 0
        rows = slice(None, None, 1 + len(cloud.points) // PARAMS.sample)
        self._sample = cloud.subset(rows)
        self._sampled_labels = pool.labels[rows]

    def jump(self, deadline: Deadline) -> None:
        """Restart or relocate centres, and go on from there if that is within the limit and moves more."""
        cloud, k, rng = self._cloud, self._pool.k, self._rng
        if self._is_trivial:
            return
        if rng.random() < 3 / (k + 4):  # With many centres, a fresh start is rarely good enough.
            start = kmeans_plusplus(cloud, k, rng, deadline)
        else:
            move = (breathed, swapped, shaken)[rng.integers(3)]
            start = move(
                cloud, self._current, int(rng.integers(1, max(2, min(k, 4 + k // 8)))), rng, deadline
            )
        fit = descend(cloud, start, deadline, PARAMS.rough, 100)
        if (moved := self._pool.offer(fit.centres, fit.labels, fit.cost)) > self._moved:
            self._current, self._moved = fit, moved

    def climb(self, deadline: Deadline) -> None:
        """Spend what the limit leaves on the displacement of the centres that regroups most."""
        if self._is_trivial:
            return
        start, sample = self._current if self._rng.random() < 0.7 else self._best, self._sample
        # Centres are put in the order of the clusters that they stand for.
        centres = start.centres[np.argsort(self._pool.partners(start.labels))]
        limit = self._pool.limit * sample.fit(centres).cost / start.cost
        direction = self._rng.normal(size=centres.shape)
        for step in range(PARAMS.steps):
            deadline.check()
            fit = sample.fit(centres)
            if step:
                pull = _pull(sample, centres, self._sampled_labels) / _stiffness(sample, fit)[1][:, None]
                direction = PARAMS.momentum * _unit(direction) + _unit(pull)
            centres = _displaced(sample, fit, direction, limit)
        for _ in range(1 + PARAMS.last_steps):
            deadline.check()
            fit = self._cloud.fit(centres)
            self._pool.offer(fit.centres, fit.labels, fit.cost)
            centres = _displaced(self._cloud, fit, direction, self._pool.limit)

    def mark_movable(self) -> None:
        """A point moves if its centre and the next can close its lead at no more than the cost that is left."""
        for fit in () if self._is_trivial or self._cloud.is_spherical else (self._best, self._current):
            masses = _stiffness(self._cloud, fit)[1]
            left = self._pool.limit - _majorised(self._cloud, fit)[1]
            own, other, to_own, to_other = _standing(self._cloud, _majorised(self._cloud, fit)[0], fit.labels)
            self._pool.note_movable(
                np.maximum(to_other - to_own, 0) ** 2 < 0.999 * left * (1 / masses[own] + 1 / masses[other])
            )


def _stiffness(cloud: PointSet, fit: Fit) -> tuple[Floats, Floats]:
    """By point and by cluster, the curvature of a parabola that lies above the cost and touches it here."""
    each = cloud.weights
    if cloud.power == 1:
        each = each / (2 * np.maximum(fit.first, 1e-3 * fit.cost / each.sum()))
    return each, np.maximum(np.bincount(fit.labels, each, len(fit.centres)), each.min())


def _majorised(cloud: PointSet, fit: Fit) -> tuple[Floats, float]:
    """Where those parabolas are least, and their sum there."""
    each, masses = _stiffness(cloud, fit)
    shift = _sums(fit.labels, each, cloud.points - fit.centres[fit.labels], len(masses)) / masses[:, None]
    here = (
        fit.cost
        if cloud.power == 2
        else float(each @ fit.first**2 + cloud.weights @ (cloud.weights / each) / 4)
    )
    return fit.centres + shift, here - float(masses @ np.square(shift).sum(axis=1))


def _displaced(cloud: PointSet, fit: Fit, direction: Floats, limit: float) -> Floats:
    """Centres along the direction at which these groups cost `limit`. The nearest centres then cost no more."""
    (centres, cost), direction = _majorised(cloud, fit), _unit(direction)
    curvature = float(_stiffness(cloud, fit)[1] @ np.square(direction).sum(axis=1))
    return (
        centres + direction * math.sqrt(0.9999 * max(limit - cost, 0) / curvature) if curvature else centres
    )


def _pull(cloud: PointSet, centres: Floats, labels: Ints) -> Floats:
    """The gradient of a smoothed count of the points that are nearer to another centre than to their own."""
    own, other, to_own, to_other = _standing(cloud, centres, labels)
    margins = np.abs(to_other**2 - to_own**2)
    sway = cloud.weights * np.exp(-margins / (np.quantile(margins, PARAMS.near_share) + 1e-300))
    towards, away = (_sums(side, sway, cloud.points - centres[side], len(centres)) for side in (other, own))
    return towards - away


def _standing(cloud: PointSet, centres: Floats, own: Ints) -> _Standing:
    other, origin = np.empty(len(own), np.int64), centres.mean(axis=0)
    for head in range(0, len(own), step := 1 + PARAMS.cells // max(centres.shape)):
        rows = slice(head, head + step)
        scores = (
            np.square(centres - origin).sum(axis=1) / 2 - (cloud.points[rows] - origin) @ (centres - origin).T
        )
        scores[np.arange(len(scores)), own[rows]] = np.inf
        other[rows] = scores.argmin(axis=1)
    return _Standing(own, other, cloud.distances(centres, own), cloud.distances(centres, other))


def _sums(labels: Ints, weights: Floats, rows: Floats, k: int) -> Floats:
    from scipy.sparse import csc_array

    return np.asarray(csc_array((weights, labels, np.arange(len(labels) + 1)), (k, len(labels))) @ rows)


def _unit(vector: Floats) -> Floats:
    vector = vector / (np.abs(vector).max() or 1.0)
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))
