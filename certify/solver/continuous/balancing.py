"""For few points, whose best clustering is known and whose LP is mostly tight: multipliers without a master."""

from functools import partial
from typing import NamedTuple

import numpy as np

from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.principal_axes import plain_view
from certify_lp.column_generation.balance_kernels import balance
from certify_lp.column_generation.boxes import cover
from certify_lp.column_generation.pricing import PricingFunction
from certify_lp.column_generation.regions import NO_REGIONS
from certify_lp.lagrangian.ascent import first_multipliers
from certify_lp.stages import logged


class BalancingParams(NamedTuple):
    rounds: int = 8  # Where there are such multipliers, more rounds rarely find them.
    covers: int = 4  # Each shows peaks that the climbs missed.
    peaks_per_point: int = 2  # Where more are too high, the LP leaves a gap.
    balanced: float = 0.2  # Of the allowed gap; so much is left to the peaks,
    covered: float = 0.75  # and so much to the boxes.
    most_work: float = 2e6  # Of a cover, which is a few milliseconds.


PARAMS = BalancingParams()


def offer_balanced(search: IteratedSearch) -> None:
    """Either reaches the gap, or gives up in less time than column generation needs."""
    cloud, k, bracket, best = search.cloud, search.k, search.bracket, search.best
    labels, masses = best.labels, np.bincount(best.labels, cloud.weights, k).astype(np.float64)
    allowed = (best.cost - bracket.target) / k
    if not (allowed > 0 and masses.all()):
        return
    with logged("balanced multipliers", bracket) as stage, np.errstate(all="ignore"):
        stage.reason = "the clustering isn't the best, or the LP leaves a gap"
        first, second = (cloud.weights * distances**cloud.power for distances in (best.first, best.second))
        multipliers, price = first_multipliers(labels, first, second, k)
        multipliers += cloud.weights * ((price - np.bincount(labels, multipliers - first)) / masses)[labels]
        pricing, slack = PricingFunction(cloud, k), PARAMS.balanced * allowed
        terms, starts, count = pricing.terms(multipliers), cloud.points, 0
        peaks = np.empty((PARAMS.peaks_per_point * len(starts), starts.shape[1]))
        for _ in range(PARAMS.covers):
            price, count, is_balanced = balance(
                terms,
                cloud.power,
                pricing.runs,
                labels,
                masses,
                starts,
                peaks,
                count,
                price,
                slack,
                PARAMS.rounds,
            )
            multipliers = pricing.allowed(terms[:, -1])
            if not (is_balanced and np.isfinite(multipliers.sum() + price)):
                return
            found = cover(
                pricing,
                multipliers,
                NO_REGIONS,
                price + slack,
                PARAMS.covered * allowed,
                PARAMS.most_work,
                search.deadline,
            )
            stage.work["covers"] += 1
            evidence = partial(found.evidence, *plain_view(peaks.shape[1]))
            bracket.offer_lower(found.bound, evidence, "multipliers and boxes")
            if bracket.closed or found.bound == -np.inf:
                return
            starts = np.concatenate([found.peaks[found.peaks[:, -1] > price, :-1], cloud.points])
