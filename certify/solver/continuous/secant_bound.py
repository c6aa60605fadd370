"""k-median in many dimensions, bounded as k-means with a weight for each point. See docs/evidence-secants.md.

A distance lies above its secant in the squared distance, from the point's clearance to its reach. The slopes are the
weights, and the semidefinite bound's levels show the reaches, so the two are fitted to each other in turn.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from certify.proof.checker.kinds import secants
from certify.proof.checker.kinds.semidefinite import sum_without_outliers
from certify.solver.continuous.iterated_search import IteratedSearch
from certify_lp.evidence import SecantEvidence
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite.admm import PLAIN, improving_duals
from certify_lp.semidefinite.bound import (
    CHEAP_GROUP,
    CHEAP_PAIRS,
    LARGEST_GROUP,
    MOST_PAIRS,
    SMALLEST_GROUP,
)
from certify_lp.semidefinite.cover import Cover, Part, evidence_of
from certify_lp.semidefinite.group import Dual, Group
from certify_lp.semidefinite.halving import matched_groups, moments_of
from certify_lp.semidefinite.tasks import solved
from certify_lp.stages import logged

METHOD = "semidefinite relaxation of the distances' secants"
_MARGIN = 1e-12  # For the rounding of the groups' sums.
_RANGE = 1e100  # With distances or weights beyond this or its inverse, slopes may overflow.


class SecantParams(NamedTuple):
    first_reach: float = (
        0.3  # Of the mean distance; about so far do reaches end up beyond a point's own centre.
    )
    least_reach: float = 0.01  # Of the same, which keeps the slopes within a range that ADMM can bear.
    first_fits: int = 3  # Of slopes and levels to each other; a fourth gains under a hundredth of the cost.
    cut_rounds: int = (
        2  # In the last fit of the largest groups; the secants lose more than further cuts gain.
    )
    points_per_centre: int = (
        10  # A group loses about one point's cost for each centre, so smaller ones are no use,
    )
    ample_per_centre: int = 100  # and larger ones than these gain too little.
    caution: float = 4.0  # Times the checker's margins, so that it derives at least as much on any machine.


PARAMS = SecantParams()


class _Proof(NamedTuple):
    """For one group."""

    bound: float
    losses: Floats
    """The most that the bound loses if each point is an outlier."""
    squares: Dual
    slopes: Floats
    toll: float
    reach: Floats
    """For the next fit."""


class _Task(NamedTuple):
    points: Floats
    weights: Floats
    labels: Ints
    k: int
    reach: Floats
    cut_rounds: list[int]
    """For each fit."""

    def with_own_rows(self) -> "_Task":
        return self

    def duals(self, deadline: Deadline) -> Iterator[_Proof]:
        if deadline.expired:
            return
        weights, reach, typical = self.weights, self.reach, float(self.reach.mean())
        radii, toll, best = secants.clearances(self.points, typical, PARAMS.caution), np.inf, 0.0
        for rounds in self.cut_rounds:
            reach = np.maximum(reach, PARAMS.least_reach * typical)
            # No secant may start higher than the toll.
            slopes = np.maximum(weights / (radii + reach), (weights - toll / reach) / reach)
            group = Group(self.points, slopes, self.k, self.labels, True)
            if not (last := deque(improving_duals(group, PLAIN._replace(cut_rounds=rounds), 0, deadline), 1)):
                return
            # No lower than the checker's levels, which then give at least this bound.
            dual, levels = last[0], np.maximum(last[0].levels, 0) + PARAMS.caution * last[0].doubt * group.u
            # A toll is paid k times, and lets each point keep its surplus up to that.
            surpluses = secants.surpluses(weights, slopes, radii, levels, float(levels.sum()))
            toll = max(float(np.sort(surpluses)[-self.k]), 0.0)
            bound, losses = secants.group_bound(weights, slopes, radii, levels, dual.bound, toll, self.k)
            on_secant = reach + (levels - slopes * reach * reach) / weights
            # Halfway between the two reaches that the levels suggest, as either alone overshoots.
            reach = (np.maximum(on_secant, radii) + np.sqrt(levels) / np.sqrt(slopes)) / 2
            if bound > best:
                best = bound
                yield _Proof(bound * (1 - _MARGIN), losses * (1 + _MARGIN), dual, slopes, toll, reach)
            if deadline.expired:
                return


class _SecantCover(Cover):
    def __init__(self, leaves: list[Ints], search: IteratedSearch) -> None:
        super().__init__(leaves, search.bracket)
        self._cloud = search.cloud

    def _report(self, parts: list[Part], method: str) -> None:
        outliers = self._cloud.counts.outliers
        found = [(proof.bound, proof.losses if outliers else proof.losses[:0]) for _, proof in parts]
        self._bracket.offer_lower(
            sum_without_outliers(found, outliers), partial(self._evidence, parts), method
        )

    def _evidence(self, parts: list[Part]) -> SecantEvidence:
        slopes = np.ones(len(self._cloud.points))
        for rows, proof in parts:
            slopes[rows] = proof.slopes
        squares = evidence_of([Part(rows, proof.squares) for rows, proof in parts])
        return SecantEvidence(
            **vars(squares), slopes=slopes, tolls=np.array([proof.toll for _, proof in parts])
        )


class SecantBound:
    """Passes over ever larger groups of the points that the best clustering serves."""

    def __init__(self, search: IteratedSearch, executor: Executor | None) -> None:
        self._search, self._executor, best = search, executor, search.best
        self._labels = (best.assignment or best).labels
        self._served = np.flatnonzero(self._labels >= 0)
        typical, weights = float(best.first[self._served].mean()), search.cloud.weights
        self._reach = best.first + PARAMS.first_reach * typical
        is_in_range = all(1 / _RANGE < size < _RANGE for size in (typical, weights.min(), weights.max()))
        self._counts = _group_counts(len(self._served), search.k) if is_in_range else []
        self._cover: _SecantCover | None = None

    @property
    def has_small_groups(self) -> bool:
        """Whether the first pass is as quick as it can be."""
        return PARAMS.points_per_centre * self._search.k <= SMALLEST_GROUP

    def offer(self, passes: int | None = None) -> None:
        """So many more passes, or all. The time of each grows only as the number of points does."""
        for count in self._counts[:passes]:
            del self._counts[0]
            self._offer(count, is_last=not self._counts)

    def _offer(self, count: int, is_last: bool) -> None:
        search, bracket, cloud = self._search, self._search.bracket, self._search.cloud
        if bracket.done:
            return
        fits = 1 + is_last if self._cover else PARAMS.first_fits  # Later passes inherit the reaches.
        cut_rounds = [0] * (fits - 1) + [PARAMS.cut_rounds * is_last]
        with single_threaded_blas(), logged(METHOD, bracket) as stage:
            cover = self._cover = self._cover or _SecantCover(self._leaves(count), search)
            members = cover.members(count)
            tasks = [
                _Task(
                    cloud.points[i], cloud.weights[i], self._labels[i], search.k, self._reach[i], cut_rounds
                )
                for i in members
            ]
            with closing(solved(tasks, self._executor, bracket.deadline)) as results:
                for position, proof in results:
                    cover.offer(position, count, Part(members[position], proof), METHOD)
                    self._reach[members[position]] = proof.reach
                    stage.work["groups solved"] += 1
                    if bracket.closed:
                        return

    def _leaves(self, count: int) -> list[Ints]:
        """A median is the mean under weights that fall with the distance, so the groups balance those."""
        cloud, served = self._search.cloud, self._served
        own = np.unique(self._labels[served], return_inverse=True)[1]
        moments = moments_of(cloud.points[served], cloud.weights[served] / self._reach[served], own)
        return [
            served[leaf]
            for leaf in matched_groups(moments, own, count.bit_length() - 1, self._search.deadline)
        ]


def _group_counts(n: int, k: int) -> list[int]:
    """The number of groups in each pass."""
    if 2 * n < PARAMS.points_per_centre * k:
        return []
    least = max(SMALLEST_GROUP, PARAMS.points_per_centre * k)
    counts = [2**level for level in range(max(1, n // least).bit_length() - 1, -1, -1)]
    is_cheap = n * CHEAP_GROUP <= 2 * CHEAP_PAIRS
    wanted = max(CHEAP_GROUP * is_cheap, PARAMS.ample_per_centre * k, 2 * least)
    largest = min(wanted, LARGEST_GROUP, max(2 * MOST_PAIRS // n, 2 * SMALLEST_GROUP))
    return [count for count in counts if n <= count * largest]
