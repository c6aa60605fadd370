"""The semidefinite bound under outliers. Each point has a level, and the bound loses the greatest of those.

The points that the clustering serves are solved as if there were no outliers. Its outliers form groups of their
own, whose levels are about those of the dearest others, so that they make up for most of the loss.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from certify_lp.bracket import Bracket
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, dearest
from certify_lp.semidefinite.cover import Cover, Part, evidence_of
from certify_lp.semidefinite.group import Group

_GROUP = 1024  # Each group of outliers loses k levels, and takes a tenth of a second.
_DRIFT = 0.1  # Their groups are valued again once the right level has moved by this share.
_DIGITS = 4096  # Steps of the evidence in the least cap.


class TrimmedCover(Cover):
    def __init__(
        self,
        leaves: list[Ints],
        bracket: Bracket[Any],
        points: Floats,
        weights: Floats,
        k: int,
        outliers: int,
    ) -> None:
        super().__init__(leaves, bracket)
        self._points, self._weights, self._k, self._outliers = points, weights, k, outliers
        self._left_out = np.setdiff1d(np.arange(len(points)), np.concatenate(leaves))
        self._level, self._own = 0.0, list[Part]()

    def _report(self, parts: list[Part], method: str) -> None:
        levels = np.concatenate([part.dual.levels for part in parts])
        # Raising the outliers' level costs k for each of their groups, and saves one for each level above it.
        count = -(-len(self._left_out) // _GROUP)
        above = 1 + self._k * count * len(levels) // len(self._points)
        level = float(levels[dearest(levels, above)].min())
        if abs(level - self._level) > _DRIFT * level > 0 and self._bracket.deadline.allows(0.2 * count):
            groups = (self._left_out[at::count] for at in range(count))
            self._level, self._own = level, [part for rows in groups if (part := self._levelled(rows, level))]
        for chosen in (parts + self._own, parts):
            levels = np.concatenate([part.dual.levels for part in chosen])
            spared = math.fsum(np.maximum(levels[dearest(levels, self._outliers)], 0)) * (1 + 64 * EPSILON)
            bound = math.fsum(part.dual.bound for part in chosen) - spared - 4e-300 * self._outliers
            self._bracket.offer_lower(bound, partial(evidence_of, chosen), method)

    def _levelled(self, rows: Ints, level: float) -> Part | None:
        """Pair costs that are cut off at the level prove about that much for each point, if the points lie apart."""
        group = Group(self._points[rows], self._weights[rows], self._k, np.zeros(len(rows), np.int64), True)
        if group.is_hopeless:
            return None
        ratios = group.u / group.u[:, None]
        caps = (ratios + ratios.T) * (level / group.cost / 2)
        dual = group.dual(
            caps, caps < group.pair_costs, np.empty((0, 3), np.int64), np.empty(0), caps.min() / _DIGITS
        )
        return Part(rows, dual) if dual.bound > 0 else None
