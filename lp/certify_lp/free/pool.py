"""The LP over a pool of candidates, which grows by the peaks of ρ until it stands for all of space."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.arrays import Floats, Ints
from certify_lp.costs.points import PointCosts
from certify_lp.deadline import Deadline
from certify_lp.dual.rows import safe_rows
from certify_lp.dual.saddle import NO_LINES, Iterate, Model, Saddle
from certify_lp.free.savings import Terrain
from certify_lp.metrics import Metric

_MOST_PAIRS = 40_000_000
import os

P = eval(os.environ.get("P", "{}"))


class Anchor(NamedTuple):
    """A good clustering, which sets the scale of the multipliers and shows where to look for peaks."""

    centres: Floats
    labels: Ints
    costs: Floats


class Pool:
    def __init__(
        self,
        terrain: Terrain,
        anchor: Anchor,
        sites: Floats,
        start: Iterate,
        price: float,
        random: np.random.Generator,
    ) -> None:
        self.terrain, self.anchor, self.sites, self.price = terrain, anchor, sites, price
        """`price` is the height that the peaks of ρ are meant to share."""
        self.duals, self.openings, self._balance = start
        self.flat = self.duals
        """The multipliers, lowered until no known peak is above the price."""
        self.primal = math.inf
        """About the cost of `openings`, which no bound of this kind can exceed."""
        self.estimate = -math.inf
        """The bound that `flat` gives if there are no other peaks."""
        self._random, self._idle = random, np.zeros(len(sites), np.int64)
        self._savings = np.full(len(sites), price)
        weights, labels = terrain.weights, anchor.labels
        share = weights / np.bincount(labels, weights)[labels]
        floor = 1e-3 * anchor.costs.sum() * (weights / weights.sum()) + 1e-290
        self._scale = (self.duals + share * np.bincount(labels, self.duals)[labels]) / 2 + floor
        rise = np.bincount(labels, np.maximum(self.duals - anchor.costs, 0))
        self._room = P.get("r", 0.3) * share * rise[labels] + 0.02 * self._scale

    def fits(self) -> bool:
        """Whether the pairs that an ascent would store fit in memory."""
        if len(self.sites) * len(self.duals) <= _MOST_PAIRS:
            return True
        return self.costs().count(self.duals + self._room, np.arange(len(self.sites))) <= _MOST_PAIRS

    def costs(self) -> PointCosts:
        terrain = self.terrain
        return PointCosts(terrain.points, self.sites, terrain.weights, Metric.EUCLIDEAN, terrain.power, False)

    def ascend(self, deadline: Deadline) -> int:
        """Improve the multipliers and openings on the present pool, and return the work done. Raises OutOfTime."""
        costs, radii, size = self.costs(), self.duals + self._room, len(self.sites)
        rows = safe_rows(costs, costs.gather(radii, np.arange(size), deadline), radii)
        model = Model(rows, NO_LINES, self._scale, size, self.terrain.k, repeats=True)
        saddle = Saddle(
            model, np.zeros(size, np.int8), Iterate(self.duals, self.openings, self._balance), P.get("it0", 0)
        )
        for _ in range(P.get("R", 4)):
            deadline.check()
            saddle.restart()
            self.duals, self.openings, self._balance = saddle.iterate
            self.price = float(self.openings @ saddle.savings) / self.terrain.k
            value = float(self.duals.sum()) - self.terrain.k * self.price
            # Precision on the pool is wasted while the peaks outside it matter more.
            if abs(saddle.primal - saddle.dual) < P.get("prec", 0.2) * (value - self.estimate):
                break
        self.primal, self._savings = saddle.primal, saddle.savings
        self._room[self.duals > radii - 0.1 * self._room] *= 1.5
        self._idle = np.where(self.openings > P.get("tiny", 0), 0, self._idle + 1)
        return len(rows.cost) * (saddle.iterations + 20) // 4

    def survey(self, deadline: Deadline) -> None:
        """Drop idle candidates, and climb from the others and from random places to find new ones."""
        terrain, anchor = self.terrain, self.anchor
        rows = self._random.integers(len(terrain.points), size=P.get("seeds", 2) * terrain.k + 8)
        homes = anchor.centres[anchor.labels[rows]]
        scattered = homes + (terrain.points[rows] - homes) * self._random.random((len(rows), 1))
        promise = np.argsort(-self._savings) if self.primal < math.inf else np.argsort(-self.openings)
        places = np.concatenate([self.sites[promise[: P.get("top", 4) * terrain.k + 8]], scattered])
        kept = self._idle <= P.get("age", 3)
        self.sites, self.openings, self._idle = self.sites[kept], self.openings[kept], self._idle[kept]
        self.flat = self.duals
        self.absorb(places, deadline)

    def absorb(self, places: Floats, deadline: Deadline) -> None:
        """Flatten the peaks above these places, highest first. Those that needed it join the pool."""
        values = self.terrain.climb(self.flat, places, P.get("steps", 4), deadline)
        places = places[np.argsort(-values)[: np.count_nonzero(values > self.price)]]
        self.flat, values = self.terrain.flattened(self.flat, places, P.get("fs", 2), self.price, deadline)
        self.estimate = float(self.flat.sum()) - self.terrain.k * self.price
        new = places[values > self.price]
        self.sites = np.concatenate([self.sites, new])
        self.openings = np.concatenate([self.openings, np.zeros(len(new))])
        self._idle = np.concatenate([self._idle, np.zeros(len(new), np.int64)])

    def refined(self, own: Anchor, terrain: Terrain, anchor: Anchor, cell: Ints) -> "Pool":
        """The pool for points that `cell` maps to this pool's. Each keeps its cell's margin over its cost."""
        margins = (self.flat - own.costs) / self.terrain.weights
        duals = np.maximum(anchor.costs + terrain.weights * margins[cell], 0)
        return Pool(
            terrain,
            anchor,
            self.sites,
            Iterate(duals, self.openings, self._balance),
            self.price,
            self._random,
        )


def first_pool(terrain: Terrain, anchor: Anchor, second_costs: Floats, random: np.random.Generator) -> Pool:
    """The anchor's centres, and multipliers between each point's two least costs at which all save the same."""
    k, total = terrain.k, float(anchor.costs.sum())
    room = np.clip(second_costs - anchor.costs, 0, 2 * total)
    losses = np.bincount(anchor.labels, room, k)
    price = min(P.get("p0", 0.35) * float(np.sort(losses)[k // 2]), P.get("p1", 1.5) * total / k)
    duals = anchor.costs + room * (price / np.maximum(losses, price / 0.8 + 1e-300))[anchor.labels]
    return Pool(terrain, anchor, anchor.centres, Iterate(duals, np.ones(k)), price, random)
