"""The moment bound for k-means in any dimension: one pass adds up second moments, and the rest is small."""

import math
from collections.abc import Iterable
from contextlib import suppress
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
from certify.solver.streamed.moment_prices import improving_prices
from certify.solver.streamed.state import Streamed
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged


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
    jitter: float = 1e-7  # Moves the centres off any exact tie, which machines might break differently.
    stalled: float = 0.98  # ADMM has stalled if so much of the gap is left
    stalled_rounds: int = 4  # after so many rounds.


PARAMS = MomentParams()


def offer_moments(state: Streamed, centres: Floats, share: float) -> None:
    """The pass also costs the centres. ADMM gets this share of the time that is then left."""
    bracket, fields = state.bracket, _feature_fields(state, centres)
    with logged("moment bound", bracket) as stage, suppress(Rejected, np.linalg.LinAlgError):
        features = Features(centres.shape[1], **fields)
        costing, moments = state.costed_with(centres, partial(_moments, features), merged_moments)
        # The checker's sums may have been through other additions, as its partitions may differ.
        cautious = moments._replace(additions=moments.additions + state.n_rows // 2**18)
        count = stage.work["features"] = features.side - 1 - centres.shape[1]

        def offer(prices: Floats, method: str) -> float:
            triangle = prices[np.tri(count, dtype=bool)]
            bound = moment_bound(features, cautious, state.k, triangle, CAUTION)
            bracket.offer_lower(
                bound, lambda: SummedEvidence("moments", fields | {"prices": triangle}), method
            )
            return bound

        with single_threaded_blas(), np.errstate(all="ignore"):
            offer(np.zeros((count, count)), "spectral bound")
            cost = (
                costing.upper
                / features.length
                / features.length
                / features.weight
                / float(moments.sums[0, 0])
            )
            if not count or bracket.done or not cost > 1e-100:
                return
            deadline: Deadline = state.before_last_pass().share(share)
            first = _margin_prices(features)
            gaps = [costing.upper - offer(first, "moments of the margins")]
            for prices in improving_prices(*standardized(moments), cost, state.k, first, deadline):
                gaps.append(min(gaps[-1], costing.upper - offer(prices, "moments of the margins")))
                stage.work["rounds"] += 1
                is_stalled = (
                    len(gaps) > PARAMS.stalled_rounds
                    and gaps[-1] > PARAMS.stalled * gaps[-1 - PARAMS.stalled_rounds]
                )
                if is_stalled or bracket.closed or deadline.expired:
                    stage.reason = "the bound had stopped rising"
                    return


def _moments(features: Features, blocks: Iterable[Block]) -> Moments:
    return features.moments(weighted(blocks))


def _feature_fields(state: Streamed, centres: Floats) -> dict[str, Any]:
    sample, (k, dimensions) = state.sample, centres.shape
    spread = math.sqrt(sample.scatter / sample.weight)
    units = np.clip([math.frexp(spread)[1], math.frexp(sample.weight / state.n_rows)[1]], -900, 900)
    fields = {"origin": sample.mean, "units": units, "centres": centres[:0], "knots": np.empty((0, 0, 1))}
    room = min(PARAMS.most_features, LARGEST_SIDE - 1 - dimensions)
    fitting = [each for each in PARAMS.quantiles if 0 < k * (k - 1) * (len(each) + 1) <= room]
    if not fitting or not spread > 1e-200:
        return fields
    quantiles = next(
        (each for each in fitting if k * (k - 1) * (len(each) + 1) <= PARAMS.usual_features), fitting[-2:][0]
    )
    offsets, sites = map(Features(dimensions, **fields).scaled, (sample.points, centres))
    labels, knots = nearest_centres(offsets, sites), np.zeros((k, k - 1, len(quantiles)))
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


def _margin_prices(features: Features) -> Floats:
    """The dual of the margin bound: twice the product of two points' distances from the boundary between them."""
    k, per_margin = len(features.centres), features.knots.shape[2] + 1
    prices = np.zeros((k, k - 1, per_margin, k, k - 1, per_margin))
    margins = np.concatenate([features.knots, np.ones((k, k - 1, 1))], axis=2)  # as a sum of the features
    for a, b in zip(*np.triu_indices(k, 1), strict=True):
        apart = float(np.square(features.centres[a] - features.centres[b]).sum()) + 1e-50
        prices[a, b - 1, :, b, a] = np.outer(margins[a, b - 1], margins[b, a]) / (2 * apart)
    half = prices.reshape(k * features.per_cluster, -1)
    return np.asarray(half + half.T)
