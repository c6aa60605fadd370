"""Two bounds for k-means with free centres that need no search, so the checker's own formulas give them."""

from contextlib import suppress
from typing import Any

import numpy as np

from certify.proof.checker.kinds.margins import margin_bound
from certify.proof.checker.kinds.spectral import spectral_bound
from certify_lp.bracket import Bracket
from certify_lp.evidence import MarginEvidence, SpectralEvidence
from certify_lp.runtime.arrays import Floats, Ints, Rows
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline, OutOfTime

_CAUTION = 3
"""Wider margins than the checker's, so that it derives at least as much on any machine."""
_LARGEST_SIDE = 1000
_WORK = 4e9
_VALUES_PER_SECOND = 2e7  # About how fast the closed forms go, which can't be cut short.


def has_time_for_closed_forms(points: Rows, deadline: Deadline) -> bool:
    return deadline.allows(points.size / _VALUES_PER_SECOND - 0.1)


def offer_closed_forms(points: Floats, weights: Floats, k: int, labels: Ints, bracket: Bracket[Any]) -> None:
    """Offer the margin bound of this clustering, and the spectral bound."""
    if len(points) <= k:
        return
    # Small inputs are quick enough to bound even when time is up.
    pause = bracket.deadline.check if points.size * (k + min(points.shape)) > _WORK / 100 else tuple
    with single_threaded_blas(), suppress(OutOfTime):
        _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) == k > 1 and min(sizes.max(), points.shape[1]) <= _LARGEST_SIDE and not bracket.closed:
            pause()
            bound = margin_bound(points, weights, clusters, _CAUTION, pause)
            bracket.offer_lower(bound, lambda: MarginEvidence(clusters), "margins between the clusters")
        width = _block_width(*points.shape)
        if k <= width and not bracket.closed:
            pause()
            bound = spectral_bound(points, weights, k, width, _CAUTION)
            bracket.offer_lower(bound, lambda: SpectralEvidence(np.array([width])), "spectral bound")


def _block_width(n: int, d: int) -> int:
    """All columns if that is quick, and else as many at a time as keeps it so."""
    if min(n, d) <= _LARGEST_SIDE and n * d * min(n, d) <= _WORK:
        return d
    return min(d, int(np.clip(_WORK / (n * d), 64, _LARGEST_SIDE // 2)))
