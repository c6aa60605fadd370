"""How one clustering compares with a cheaper one, and with the optimum."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints

_COST_ERROR = 1e-10
"""A reported cost is rounded up, by less than this part of it."""


class Interval(NamedTuple):
    low: float
    high: float


def proved_saving(cost: float, rival: float) -> float:
    """At most the true difference between two reported costs, and at least 0."""
    is_exact = cost < 2.0**40 and float(cost).is_integer() and float(rival).is_integer()
    return max(0.0, cost * (1 if is_exact else 1 - _COST_ERROR) - rival)


def difference(larger: Interval, smaller: Interval) -> Interval:
    """Rounded outwards, for two non-negative numbers of which the first is known to be no less."""

    def rounded(a: float, b: float, towards: float) -> float:
        if a <= b:
            return 0.0
        return a - b if a - (a - b) == b else math.nextafter(a - b, towards)

    return Interval(rounded(larger.low, smaller.high, 0), rounded(larger.high, smaller.low, math.inf))


def quotient(numerator: Interval, denominator: Interval) -> Interval:
    """Rounded outwards, for intervals of non-negative numbers."""
    low = numerator.low / denominator.high if denominator.high else 0.0
    high = numerator.high / denominator.low if denominator.low else math.inf
    return Interval(math.nextafter(low, 0), math.nextafter(high, math.inf) if numerator.high else 0.0)


def matched_clusters(before: Ints, after: Ints, k: int, weights: Floats | None = None) -> Ints:
    """For each cluster of `after` a different one of `before`, such that most rows, or most weight, stay together."""
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    rows = np.flatnonzero((before >= 0) & (after >= 0))
    shares = np.ones(len(rows)) if weights is None else weights[rows] / weights.max() * 2.0**20
    shared = csr_array((shares, (after[rows], before[rows])), shape=(k, k))
    shared.data += 1
    # A spare column each lets a cluster stay unmatched, which counts as sharing no row.
    choices = csr_array(hstack([shared, eye_array(k)]))
    choices.indices, choices.indptr = choices.indices.astype(np.int32), choices.indptr.astype(np.int32)
    partners = min_weight_full_bipartite_matching(choices, maximize=True)[1].astype(np.int64)
    partners[partners >= k] = np.setdiff1d(np.arange(k), partners)
    return np.asarray(partners)
