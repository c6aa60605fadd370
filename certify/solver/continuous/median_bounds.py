"""Bounds for k-median with centres anywhere, where there are too many dimensions for boxes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from certify.proof.checker.kinds.medians import median_bound
from certify.proof.checker.kinds.medoids import ROOT_OF_TWO
from certify.solver.continuous.column_generation import ColumnGeneration
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.lloyd import centres_of
from certify.solver.continuous.principal_axes import View, plain_view
from certify.solver.discrete.driver import bound_discrete, search_discrete
from certify_lp.bracket import Bracket, Offer
from certify_lp.costs.points import PointCosts
from certify_lp.evidence import BoxEvidence, Evidence, MedianEvidence, MedoidEvidence
from certify_lp.geometry.metrics import Metric
from certify_lp.problem import LocationProblem, Terms
from certify_lp.runtime.deadline import OutOfTime

_PROJECTED_AXES = 6  # The most in which boxes stay affordable.
_PROJECTION_SHARE = 0.6  # Of the time; the bound among the points comes after it.
_FAITHFUL = 0.7  # Shadows that keep less of the cost can't beat the other bound, which keeps 1/√2.
_WORTHWHILE = 1.02  # A bound is sought only if it may be so many times the one at hand.
_ROUGH_GAP = 0.01
"""A relaxation that loses far more than this need not be solved any closer."""


def offer_medians(search: IteratedSearch) -> None:
    """The bound that the best clustering gives by itself."""
    cloud, bracket, deadline = search.cloud, search.bracket, search.deadline
    labels = search.best.labels
    if bracket.closed or not np.bincount(labels, minlength=search.k).all():
        return
    is_quick = cloud.points.size * search.k < 1e7
    if not is_quick and deadline.expired:
        return
    centres = centres_of(cloud, labels, deadline, search.best.centres)
    with suppress(OutOfTime), np.errstate(all="ignore"):
        bound = median_bound(
            cloud.points, cloud.weights, centres, labels, 3, tuple if is_quick else deadline.check
        )
        method = "the slope at the median" if search.k == 1 else "margins between the clusters"
        bracket.offer_lower(bound, lambda: MedianEvidence(centres, labels), method)


def offer_projection(search: IteratedSearch, principal: View) -> None:
    """Boxes for the points' shadows on the leading axes, which are no farther apart than the points."""
    cloud, k, view = search.cloud, search.k, principal.leading(_PROJECTED_AXES)
    if search.bracket.done or not 0 < len(view.axes) < cloud.points.shape[1]:
        return
    frame = view.frame(cloud)
    shadows = cloud.with_points(frame.points)
    start = np.einsum("ij,kj->ik", search.best.centres - view.origin, view.axes)
    if shadows.fit(start, search.best.labels).cost < max(
        search.bracket.lower * _WORTHWHILE, search.best.cost * _FAITHFUL
    ):
        return

    def lifted(evidence: BoxEvidence) -> Evidence:
        return replace(evidence, origin=view.origin, axes=view.axes)

    method = f"multipliers and boxes on {len(view.axes)} principal axes"
    bracket = _feeding(
        search.bracket, lambda bound: frame.original_bound(bound) * (1 - 1e-14), lifted, method
    )
    shadow_search = IteratedSearch(shadows, k, bracket, search.seed)
    shadow_search.begin(start)
    shadow_search.improve(10)
    if not bracket.done:
        count = len(view.axes)
        ColumnGeneration(shadow_search, plain_view(count), count).run(
            bracket.deadline.share(_PROJECTION_SHARE)
        )


class AmongPoints:
    """The best centres among the points cost at most √2 times as much as free ones."""

    def __init__(self, search: IteratedSearch) -> None:
        cloud, self._search = search.cloud, search
        costs = PointCosts(cloud.points, cloud.points, cloud.weights, Metric.EUCLIDEAN, cloud.power, False)
        self._problem = LocationProblem(costs, search.k, terms=Terms(outliers=cloud.counts.outliers))
        self._bracket = _feeding(
            search.bracket,
            lambda bound: bound / ROOT_OF_TWO,
            lambda tree: MedoidEvidence(**vars(tree)),
            "the bound for centres among the points, divided by √2",
        )

    @cached_property
    def promise(self) -> float:
        """The most that this bound can reach. It takes a search, but no pass over all pairs."""
        return search_discrete(self._problem, self._bracket, self._search.random).cost / ROOT_OF_TWO

    def offer(self) -> None:
        outer = self._search.bracket
        if not outer.done and self.promise > outer.lower * _WORTHWHILE:
            bound_discrete(self._problem, self._bracket, self._search.random)


def _feeding(
    outer: Bracket[Any], value: Callable[[float], float], wrap: Callable[[Any], Evidence], method: str
) -> Bracket[Any]:
    """A bracket for a relaxed problem, each of whose lower bounds gives one for `outer`."""

    def lift(bound: float, evidence: Callable[[], Evidence], _: str) -> Offer:
        return value(bound) if bound > 1e-290 else 0.0, lambda: wrap(evidence()), method

    return outer.relaxation(_ROUGH_GAP, outer.deadline, lift)
