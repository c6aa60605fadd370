"""The restricted master: the LP over some places, which grows by the peaks of ρ until it stands for all space."""

import copy
import math
from typing import NamedTuple

import numpy as np

from certify_lp.column_generation.pricing import PricingFunction
from certify_lp.column_generation.regions import NO_REGIONS, slid_across
from certify_lp.costs.points import PointCosts
from certify_lp.geometry.metrics import Metric
from certify_lp.lagrangian.ascent import first_multipliers
from certify_lp.lagrangian.pdhg import Iterate, Model, Pdhg
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.tolled_pdhg import TolledPdhg
from certify_lp.lagrangian.working_set import MOST_PAIRS
from certify_lp.problem import Terms
from certify_lp.runtime.arrays import Floats, Ints, dearest
from certify_lp.runtime.deadline import Deadline


class MasterParams(NamedTuple):
    few_pairs: int = 15_000  # So few are sorted sooner than a tree of boxes is built.
    steps: int = (
        60  # Between pricings, as new columns gain more than further steps; twice that if steps are cheap.
    )
    wasted_precision: float = 0.2  # The master is solved to this share of what pricing last took away.
    rise_stored: float = 0.3  # Pairs are stored this far above a multiplier, in its cluster's mean rises,
    scale_stored: float = 0.02  # and in its own scale, for clusters without a rise.
    region_scale: float = 0.1  # A region's multiplier is about this share of those of a cluster's clients.
    idle_turns: int = 3  # A column that stays closed for longer is dropped.
    climbing_steps: int = 3  # Enough to tell a peak from a slope.


PARAMS = MasterParams()


class Anchor(NamedTuple):
    """A good clustering, which sets the scale of the multipliers and shows where to look for peaks."""

    centres: Floats
    labels: Ints
    costs: Floats
    second_costs: Floats

    def exits(self, outliers: int) -> Floats:
        exits = np.zeros(len(self.costs) if outliers else 0)
        exits[dearest(self.costs, outliers)] = 1
        return exits


class RestrictedMaster:
    def __init__(
        self,
        pricing: PricingFunction,
        anchor: Anchor,
        sites: Floats,
        start: Iterate,
        price: float,
        random: np.random.Generator,
    ) -> None:
        self.pricing, self.anchor, self.sites = pricing, anchor, sites
        self.price = price
        """The height that the peaks of ρ are meant to share."""
        self.duals, self.openings, self._primal_weight, _ = start
        self._exits = anchor.exits(pricing.counts.outliers)
        self.regions = NO_REGIONS
        self.flat = self.duals
        """The multipliers, lowered until no known peak is above the price."""
        self.primal = math.inf
        """About the cost of `openings`, which no bound of this kind can exceed."""
        self.value = 0.0
        """About the LP's value over the present columns."""
        self.is_confined = True
        """Whether multipliers lean on the radii of their stored pairs, so that `primal` may be too low."""
        self.estimate = -math.inf
        """The bound that `flat` gives if there are no other peaks."""
        self._random, self._idle = random, np.zeros(len(sites), np.int64)
        self._n_pairs = 0
        """Under sizes, those that the last ascent stored."""
        self._promise = self.openings
        """For each site, how likely a peak is to be near."""
        weights, labels = pricing.weights, anchor.labels
        share = weights / np.bincount(labels, weights)[labels]
        floor = 1e-3 * anchor.costs.sum() * (weights / weights.sum()) + 1e-290
        heights = np.maximum(self.duals, anchor.costs) if pricing.counts.sizes else self.duals
        self._scale = (heights + share * np.bincount(labels, heights)[labels]) / 2 + floor
        rise = np.bincount(labels, np.maximum(self.duals - anchor.costs, 0))
        self._room = PARAMS.rise_stored * share * rise[labels] + PARAMS.scale_stored * self._scale

    def fits(self) -> bool:
        """Whether the pairs that an ascent would store fit in memory."""
        if len(self.sites) * len(self.duals) <= MOST_PAIRS:
            return True
        if self.pricing.counts.sizes:
            return self._n_pairs <= MOST_PAIRS
        return self.costs().count(self.duals + self._room, np.arange(len(self.sites))) <= MOST_PAIRS

    def costs(self) -> PointCosts:
        pricing = self.pricing
        return PointCosts(pricing.points, self.sites, pricing.weights, Metric.EUCLIDEAN, pricing.power, False)

    def ascend(self, deadline: Deadline) -> int:
        """Improve multipliers and openings on the present columns, and return the work. Raises OutOfTime."""
        radii, k, n = self.duals + self._room, self.pricing.k, len(self.duals)
        pdhg = self._pdhg(radii, deadline)
        self._n_pairs = len(pdhg.model.rows.cost)

        def is_solved() -> bool:
            self.price = float((pdhg.openings * pdhg.savings).sum()) / k - pdhg.bonus
            regions = self.regions._replace(multipliers=pdhg.duals[n:])
            self.value = self.pricing.total(pdhg.duals[:n]) + regions.constant - k * self.price
            return abs(pdhg.primal - pdhg.dual) < PARAMS.wasted_precision * (self.value - self.estimate)

        pdhg.run(PARAMS.steps * (2 if self._n_pairs < PARAMS.few_pairs // 10 else 1), deadline, is_solved)
        duals, self.openings, self._primal_weight, self._exits = pdhg.iterate
        self.duals, self.regions = duals[:n], self.regions._replace(multipliers=duals[n:])
        deadline.check()
        self.primal, self._promise = pdhg.primal + k * pdhg.bonus, pdhg.savings
        pressed = self.duals > radii - 0.1 * self._room
        self.is_confined = int(np.count_nonzero(pressed)) > len(pressed) // 500
        self._room[pressed] *= 2
        np.maximum(self._scale, self.duals / 2, out=self._scale)
        self._idle = np.where(self.openings > 0.01, 0, self._idle + 1)
        return self._n_pairs * (pdhg.iterations + 20) // 4

    def _pdhg(self, radii: Floats, deadline: Deadline) -> Pdhg:
        pricing, size, (outliers, sizes) = self.pricing, len(self.sites), self.pricing.counts
        regions = self.regions
        scale = np.append(
            self._scale, np.full(len(regions.signs), PARAMS.region_scale * self._scale.sum() / pricing.k)
        )
        start, states = (
            Iterate(
                np.append(self.duals, regions.multipliers), self.openings, self._primal_weight, self._exits
            ),
            np.zeros(size, np.int8),
        )

        def model(rows: Rows) -> Model:
            plain = Model(rows, regions.constraints(self.sites), scale, size, pricing.k, repeats=True)
            return plain.with_terms(Terms(outliers=outliers))

        if not sizes:
            return Pdhg(model(self._rows(radii, deadline)), states, start)
        tolls = pricing.local_maxima(self.duals, NO_REGIONS, self.sites, 0, deadline)[1]
        rows = pricing.tolled_rows(
            radii, self.sites, tolls, pricing.tolled_rows(radii, self.sites, tolls, 0)[1]
        )[0]
        bonus = (abs(self.price) + float(self._scale.sum())) * pricing.counts.has_least
        return TolledPdhg(model(rows), states, start, sizes, tolls, bonus)

    def _rows(self, radii: Floats, deadline: Deadline) -> Rows:
        pricing, size = self.pricing, len(self.sites)
        if size * pricing.points.size > PARAMS.few_pairs:
            costs = self.costs()
            return safe_rows(costs, costs.gather(radii, np.arange(size), deadline), radii, deadline)
        offsets = pricing.points.T[:, :, None] - self.sites.T[:, None]
        block = np.square(offsets).sum(axis=0) ** (pricing.power / 2) * pricing.weights[:, None]
        order = block.argsort(axis=1)
        block.sort(axis=1)
        is_near = block < radii[:, None]
        start = np.zeros(len(radii) + 1, np.uint32)
        start[1:] = is_near.sum(axis=1).cumsum()
        return Rows(start, order[is_near].astype(np.uint32), block[is_near], radii)

    def price_out(self, is_thorough: bool, deadline: Deadline) -> None:
        """Drop idle candidates, and climb from the others and from random places to find new ones."""
        promising = self.sites[np.argsort(-self._promise)[: 2 * self.pricing.k + 8]]
        places = np.concatenate([promising, self._scattered(is_thorough)])
        kept = (self._idle <= PARAMS.idle_turns) | (self.openings > 0.002)
        self.sites, self.openings, self._idle = self.sites[kept], self.openings[kept], self._idle[kept]
        self.flat, self._promise = self.duals, self._promise[kept[: len(self._promise)]]
        self.add_columns(places, deadline)

    def _scattered(self, is_thorough: bool) -> Floats:
        """Places between points and their centres and, if thorough, between points and their neighbours."""
        points, random = self.pricing.points, self._random
        rows = random.integers(len(points), size=(8 if is_thorough else 2) * self.pricing.k + 8)
        starts, ends = points[rows], self.anchor.centres[self.anchor.labels[rows]]
        if is_thorough:
            others = points[random.integers(len(points), size=48)]
            apart = np.array([np.square(starts[::2] - other).sum(axis=1) for other in others])
            ends[::2] = others[apart.argmin(axis=0)]
        return starts + (ends - starts) * random.random((len(rows), 1))

    def add_columns(self, places: Floats, deadline: Deadline) -> None:
        """Flatten the peaks above these places, highest first. Those that needed it become columns."""
        if not len(places):
            return
        values = self.pricing.local_maxima(self.flat, self.regions, places, PARAMS.climbing_steps, deadline)[
            0
        ]
        places = places[np.argsort(-values)[: np.count_nonzero(values > self.price)]]
        self.flat, values = self.pricing.flattened(self.flat, self.regions, places, self.price, deadline)
        self.estimate = self.pricing.total(self.flat) + self.regions.constant - self.pricing.k * self.price
        new = places[values > self.price]
        self.sites = np.concatenate([self.sites, new])
        self.openings = np.concatenate([self.openings, np.zeros(len(new))])
        self._idle = np.concatenate([self._idle, np.zeros(len(new), np.int64)])

    def branched(self, corners: Floats, sign: int, count: int) -> "RestrictedMaster":
        """The master of a child, which has at least (sign 1) or at most (-1) so many centres in this region."""
        child, is_empty = copy.copy(self), sign < 0 and not count
        # No gain outweighs all multipliers, so no place in an empty region is ever a peak.
        child.regions = self.regions.with_one(
            corners, sign, count, is_empty * 2 * float(np.abs(self.duals).sum())
        )
        # Columns tend to slide just across the region's faces, so those places are offered at once.
        is_open, is_inside = self.openings > 0.01, child.regions.contain(self.sites)[-1]
        slid = slid_across(
            corners, self.sites[is_open & (is_inside == (sign < 0))], self.pricing.corners, self.pricing.k
        )
        kept = ~(is_inside & is_empty)
        child.sites, child._promise = np.concatenate([self.sites[kept], slid]), np.empty(0)
        child.openings = np.append(self.openings[kept], np.zeros(len(slid)))
        child._idle, child._room, child._scale = (
            np.zeros(len(child.sites), np.int64),
            self._room.copy(),
            self._scale.copy(),
        )
        child.estimate, child.primal = math.inf, math.inf
        return child

    def refined(
        self, own: Anchor, pricing: PricingFunction, anchor: Anchor, cell: Ints
    ) -> "RestrictedMaster":
        """The master for points that `cell` maps to this master's. Each keeps its cell's margin over its cost."""
        margins = (self.flat - own.costs) / self.pricing.weights
        duals = pricing.allowed(anchor.costs + pricing.weights * margins[cell])
        start = Iterate(duals, self.openings, self._primal_weight)
        return RestrictedMaster(pricing, anchor, self.sites, start, self.price, self._random)


def first_master(pricing: PricingFunction, anchor: Anchor, random: np.random.Generator) -> RestrictedMaster:
    """Sizes play no part yet, as the tolls of a whole solution can be far from those of the LP."""
    duals, price = first_multipliers(anchor.labels, anchor.costs, anchor.second_costs, pricing.k)
    return RestrictedMaster(
        pricing, anchor, anchor.centres, Iterate(duals, np.ones(pricing.k)), price, random
    )
