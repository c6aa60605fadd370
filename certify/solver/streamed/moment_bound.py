"""The moment bound for k-means in any dimension: one pass adds up second moments, and the rest is small."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.problem.partitioned import Block, weighted
from certify.proof.checker.problem import Rejected
from certify.proof.checker.streamed.moments import (
    LARGEST_SIDE,
    Features,
    Moments,
    merged_moments,
    moment_bound,
    standardized,
)
from certify.results.partitioned import SummedEvidence
from certify.solver.streamed.costing import CAUTION, nearest_centres
from certify.solver.streamed.moment_prices import PriceAdmm
from certify.solver.streamed.state import Streamed
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage, logged

METHOD = "moments of the margins"


class MomentParams(NamedTuple):
    # Where the knots lie among a cluster's margins. Small margins are where overlapping clusters lose.
    quantiles: tuple[tuple[float, ...], ...] = (
        (0, 0.02, 0.1, 0.3, 0.6),
        (0, 0.03, 0.15, 0.5),
        (0, 0.05, 0.3),
        (0, 0.2),
        (0,),
    )
    usual_features: int = 600  # With more, a step of ADMM takes over a tenth of a second,
    most_features: int = 2000  # and with more than these, it takes too long to pay.
    negligible: float = 1e-5  # A cluster with less of the cost may be moved,
    isolation: float = 4.0  # to where sharing a centre would still cost so many times the whole.
    jitter: float = 1e-7  # Moves the centres off any exact tie, which machines might break differently.
    noise_levels: tuple[float, ...] = (
        1,
        1.5,
        3,
        6,
        12,
        24,
        48,
        96,
    )  # The widest variance in a cluster, over the mean one.
    stalled: float = 0.03  # ADMM has stalled if it covers less of the way to the wanted gap
    stalled_rounds: int = 3  # in so many rounds.


PARAMS = MomentParams()


class MomentBound:
    """Its pass also costs the centres. A search for prices that ran out of time can be resumed."""

    def __init__(self, state: Streamed) -> None:
        self._state, self._gaps = state, [math.inf]
        self._admm: PriceAdmm | None = None

    def begin(self, centres: Floats, share: float) -> None:
        state, bracket, dimensions = self._state, self._state.bracket, centres.shape[1]
        with self._stage("moments") as stage:
            self._fields = _feature_fields(state, centres)
            self._features = features = Features(dimensions, **self._fields)
            costing, moments = state.costed_with(centres, partial(_moments, features), merged_moments)
            # The checker's sums may have been through other additions, as its partitions may differ.
            self._moments = moments._replace(additions=moments.additions + state.n_rows // 2**18)
            count = stage.work["features"] = features.side - 1 - dimensions
            self._offer(np.zeros((count, count)), "spectral bound")
            cost = (
                costing.upper
                / features.length
                / features.length
                / features.weight
                / float(moments.sums[0, 0])
            )
            if not count or bracket.done or not cost > 1e-100:
                return
            masses, first = costing.pulls[:, -1], np.empty(0)
            for noise in PARAMS.noise_levels:
                prices = margin_prices(features, masses / masses.sum(), noise * cost / dimensions)
                if (gap := self._offer(prices)) < self._gaps[0]:
                    self._gaps, first = [gap], prices
                if gap > self._gaps[0] or bracket.done:
                    break
            if not bracket.done:
                self._admm = PriceAdmm(*standardized(moments), cost, state.k, first)
        self.resume(share)

    def resume(self, share: float = 1) -> None:
        """For this share of the time that is left."""
        state, gaps = self._state, self._gaps
        if self._admm is None or _has_stalled(gaps, state.wanted):
            return
        deadline = state.bracket.deadline.share(share)
        with self._stage("prices of the moments", deadline) as stage:
            stage.reason = "the bound had stopped rising"
            while not (state.bracket.closed or _has_stalled(gaps, state.wanted) or deadline.expired):
                gaps.append(min(gaps[-1], self._offer(self._admm.improved(deadline))))
                stage.work["rounds"] += 1

    @contextmanager
    def _stage(self, name: str, deadline: Deadline | None = None) -> Iterator[Stage]:
        """Moments that the checker's formulas can't take give no bound."""
        with (
            logged(name, self._state.bracket, deadline) as stage,
            suppress(Rejected, np.linalg.LinAlgError),
            single_threaded_blas(),
            np.errstate(all="ignore"),
        ):
            yield stage

    def _offer(self, prices: Floats, method: str = METHOD) -> float:
        """Returns the gap that these prices leave."""
        bracket, fields = (
            self._state.bracket,
            self._fields | {"prices": prices[np.tri(len(prices), dtype=bool)]},
        )
        bound = moment_bound(self._features, self._moments, self._state.k, fields["prices"], CAUTION)
        bracket.offer_lower(bound, partial(SummedEvidence, "moments", fields), method)
        return bracket.upper - bound


def _has_stalled(gaps: list[float], wanted: float) -> bool:
    """Whether the last rounds covered little of the way that is left to go."""
    rounds = PARAMS.stalled_rounds
    return len(gaps) > rounds and gaps[-1 - rounds] - gaps[-1] < PARAMS.stalled * (gaps[-1] - wanted)


def _moments(features: Features, blocks: Iterable[Block]) -> Moments:
    return features.moments(weighted(blocks))


def _feature_fields(state: Streamed, centres: Floats) -> dict[str, Any]:
    sample, (k, dimensions) = state.sample, centres.shape
    labels = nearest_centres(sample.points, centres)
    masses = np.bincount(labels, sample.weights, k) / sample.weights.sum()
    costs = np.bincount(labels, sample.weights * np.square(sample.points - centres[labels]).sum(axis=1), k)
    cost, is_core = costs.sum() / sample.weights.sum(), costs >= PARAMS.negligible * costs.sum()
    origin = np.average(centres, axis=0, weights=masses * is_core)
    reaches = np.linalg.norm(sample.points - origin, axis=1)
    # Rounding grows with the scatter. So far outliers come nearer, though not so near as to lose their own centres.
    radius = 2 * reaches[is_core[labels]].max() + math.sqrt(
        PARAMS.isolation * cost / masses[masses > 0].min()
    )
    spread = math.sqrt(np.average(np.minimum(reaches, radius) ** 2, weights=sample.weights))
    units = np.clip([math.frexp(spread)[1], math.frexp(sample.weight / state.n_rows)[1]], -900, 900)
    fields = {"origin": origin, "units": units, "centres": centres[:0], "knots": np.empty((0, 0, 1))}
    fields["radius"] = np.array([radius / math.ldexp(1, int(units[0])) if k > 1 and radius else 1e40])
    room = min(PARAMS.most_features, LARGEST_SIDE - 1 - dimensions)
    fitting = [each for each in PARAMS.quantiles if 0 < k * (k - 1) * (len(each) + 1) <= room]
    if not fitting or not spread > 1e-200:
        return fields
    quantiles = next(
        (each for each in fitting if k * (k - 1) * (len(each) + 1) <= PARAMS.usual_features), fitting[-2:][0]
    )
    offsets, sites = map(Features(dimensions, **fields).scaled, (sample.points, centres))
    knots = np.zeros((k, k - 1, len(quantiles)))
    typical = np.median(np.linalg.norm(offsets - sites[labels], axis=1))
    sites += np.random.default_rng(state.seed).normal(size=sites.shape) * (PARAMS.jitter * typical)
    plain = Features(dimensions, **fields | {"centres": sites, "knots": knots[..., :1]})
    for cluster in np.unique(labels).tolist():
        margins = plain.margins(offsets[labels == cluster], cluster)
        knots[cluster] = np.quantile(margins, quantiles, axis=1).T
        # Rows that aren't in the sample have smaller margins still.
        knots[cluster, :, 0] = np.maximum(knots[cluster, :, 0] - 1.5 * margins.std(axis=1), 0)
    steps = np.maximum(np.diff(knots, axis=2, prepend=0), 1e-9 * knots[..., -1:] + 1e-100)
    return fields | {"centres": sites, "knots": np.cumsum(steps, axis=2)}


def margin_prices(features: Features, shares: Floats, variance: float) -> Floats:
    """About twice the product of two points' distances from the boundary between them, as in the margin bound.

    The whole product would hide the clusters. What is held back lifts them above noise of this variance.
    """
    k, per_margin = len(features.centres), features.knots.shape[2] + 1
    prices = np.zeros((k, k - 1, per_margin, k, k - 1, per_margin))
    margins = np.concatenate([features.knots, np.ones((k, k - 1, 1))], axis=2)  # as a sum of the features
    for a, b in zip(*np.triu_indices(k, 1), strict=True):
        apart = float(np.square(features.centres[a] - features.centres[b]).sum()) + 1e-50
        kept = 1 - variance / apart * (1 / (shares[a] + 1e-50) + 1 / (shares[b] + 1e-50))
        prices[a, b - 1, :, b, a] = np.outer(margins[a, b - 1], margins[b, a]) * (max(kept, 0) / (2 * apart))
    half = prices.reshape(k * features.per_cluster, -1)
    return np.asarray(half + half.T)
