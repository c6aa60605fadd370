"""The box bound and the search feeding each other, on ever finer summaries of the points."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from certify.proof.checker.frame import Frame
from certify.search.lloyd import Cloud, Fit
from certify.search.pool_rounding import follow
from certify.search.relocation import FreeSearch
from certify.workflows.free_views import View
from certify_lp.arrays import Floats, Ints
from certify_lp.deadline import OutOfTime
from certify_lp.evidence import BoxEvidence
from certify_lp.free.boxes import Cover, cover
from certify_lp.free.pool import P, Anchor, Pool, first_pool
from certify_lp.free.savings import Terrain

METHOD = "multipliers and boxes"
_MOST_WORK = 2e9
_CHEAP_WORK = 1e6


class _TooManyBoxes(Exception):
    """A tighter bound would take longer to find and to check than it is worth."""


@dataclass(eq=False)
class _Level:
    """The points themselves, or a summary of them."""

    search: FreeSearch
    view: View
    finer: "_Level | None" = None
    blur: float = 0.0
    """The share of the cost that the summary hides."""

    @cached_property
    def terrain(self) -> Terrain:
        cloud = self.search.cloud
        return Terrain(cloud.points, cloud.weights, cloud.power, self.search.k)

    @cached_property
    def frame(self) -> Frame:
        return self.view.frame(self.search.cloud)

    @cached_property
    def framed(self) -> Terrain:
        terrain = self.terrain
        if not len(self.view.axes):
            return terrain
        return Terrain(self.frame.points, terrain.weights, terrain.power, terrain.k)

    def anchor(self, centres: Floats) -> Anchor:
        cloud, best = self.search.cloud, self.search.best
        fit = best if centres is best.centres else cloud.fit(centres)
        return Anchor(centres, fit.labels, cloud.weights * fit.first**cloud.power)


def offer_boxes(search: FreeSearch, view: View, dimensions: int) -> None:
    """Improve both bounds until the search's bracket is done, or this method can get no further.

    `dimensions` is the number that matter.
    """
    with suppress(OutOfTime, _TooManyBoxes):
        _BoxBound(search, view, dimensions).run()


class _BoxBound:
    def __init__(self, search: FreeSearch, view: View, dimensions: int) -> None:
        self.search, self.bracket, self.deadline, self.k = search, search.bracket, search.deadline, search.k
        self.whole = self.level = _Level(search, view)
        while coarser := self.level.search.coarser:
            self.level = _Level(coarser, view, self.level, self.level.blur + self.level.search.blur)
        # In many dimensions the number of boxes explodes as the slack shrinks, so it shrinks by steps.
        self.is_gradual = dimensions > 3
        self.slack = 0.3 * search.best.cost
        self.work = self.cover_work = self.cover_due = 0.0
        self.whole_due = 100.0 * search.cloud.points.size

    def run(self) -> None:
        cloud, centres = self.level.search.cloud, self.search.best.centres
        second = self.search.best.second if self.level is self.whole else cloud.fit(centres).second
        anchor = self.level.anchor(centres)
        pool = first_pool(self.level.terrain, anchor, cloud.weights * second**cloud.power, self.search.random)
        while True:
            self._converge(pool)
            if self.bracket.done or not self.level.finer:
                return
            pool = self._refined(pool, self.level.finer)
            self.level = self.level.finer

    def _refined(self, pool: Pool, finer: _Level) -> Pool:
        centres, search = self.search.best.centres, finer.search
        cell = search.cell
        while (search := search.coarser) is not self.level.search:
            cell = search.cell[cell]
        return pool.refined(self.level.anchor(centres), finer.terrain, finer.anchor(centres), cell)

    def _aim(self) -> tuple[float, float]:
        """This level's best cost, and how far below that its bound may stay."""
        cost, allowed = self.level.search.best.cost, self.bracket.upper - self.bracket.target
        if self.level is self.whole:
            return cost, cost - self.bracket.target
        return cost, max(P.get("half", 0.6) * allowed, P.get("blur", 0.3) * self.level.blur * cost)

    def _converge(self, pool: Pool) -> None:
        """Ascend until this level's bound is close to its best cost, or to the value of its LP."""
        is_whole, bound, bounds = self.level is self.whole, -math.inf, []
        follow_due, wait = 2, 1
        for turn in itertools.count():
            pool.survey(self.deadline)
            if self.work >= self.cover_due:
                bound = max(bound, self._covered(pool))
            cost, allowed = self._aim()
            reached = bound if is_whole else max(bound, pool.estimate if turn else bound)
            if P.get("V") and turn % P["V"] == 0:
                print(
                    f"{self.deadline.elapsed:.3f}",
                    len(pool.duals),
                    turn,
                    len(pool.sites),
                    (pool.openings > 0).sum(),
                    *[f"{1 - x / cost:.2e}" for x in (pool.primal, pool.estimate, bound)],
                    self.cover_work,
                    f"{cost:.7g} {pool._balance:.2g}",
                )
            is_closed = reached >= cost - allowed or self.bracket.closed
            bounds.append(reached if not self.is_gradual else pool.estimate)
            error, duality_gap = abs(pool.primal - reached), cost - pool.primal
            if is_whole:
                is_settled = error < 0.1 * duality_gap and duality_gap - error > allowed
            else:
                is_settled = error < max(allowed, 0.3 * duality_gap)
            is_stuck = turn > 40 and cost - max(bounds) > 0.97 * (cost - max(bounds[: 2 * turn // 3 - 10]))
            is_over = (
                is_closed
                or (is_settled and turn >= 2)
                or (
                    is_stuck
                    and bound > pool.estimate - 2 * self.slack
                    and (not self.is_gradual or self.is_exact)
                )
                or not pool.fits()
            )
            if duality_gap > 1e-7 * cost and (is_over or turn >= follow_due):
                draws = 8 if is_over and not is_closed and is_whole else 2
                wait = 1 if self._followed(pool, draws) else wait + 1
                follow_due = turn + wait
                is_over = is_closed or (is_over and self._aim()[0] > cost - 0.1 * allowed)
            if is_over or self.bracket.done:
                return
            if not is_whole and self.work >= self.whole_due:
                self._cover_whole(pool, cost - reached)
            self.work += pool.ascend(self.deadline)

    def _followed(self, pool: Pool, draws: int) -> bool:
        level = self.level
        if not follow(level.search, pool, draws):
            return False
        while level.finer and level.finer.search.try_start(level.search.best.centres):
            level = level.finer
        return True

    def _covered(self, pool: Pool) -> float:
        """Cover space with boxes, which gives a bound and shows the peaks that the climbs missed."""
        (cost, allowed), bound = self._aim(), -math.inf
        for attempt in range(6):
            spare = pool.estimate - (cost - allowed)
            is_closing = spare > 0.1 * allowed
            error = abs(min(cost, pool.primal) - pool.estimate)
            wanted = 0.99 * spare if is_closing else max(P.get("sl", 0.5) * error, 0.3 * allowed)
            least = self.slack / (10 if self.cover_work < _CHEAP_WORK else 3) if self.is_gradual else 0.0
            self.slack, self.is_exact = max(wanted, least), wanted >= least
            found = self._cover(self.level, pool, self.slack)
            bound, before = max(bound, found.bound), pool.estimate
            if bound >= cost - allowed:
                break
            peaks = found.peaks[found.peaks[:, -1] > pool.price, :-1]
            pool.absorb(self.level.view.outward(peaks), self.deadline)
            # Another go pays if the gap is within reach, or if the peaks were all that spoilt this one.
            if pool.estimate - (cost - allowed) < 0.1 * allowed and (
                attempt or before - pool.estimate < self.slack
            ):
                break
        self.cover_due = self.work + (
            self.cover_work / 8 if self.is_gradual and self.cover_work > _CHEAP_WORK else 0
        )
        return bound

    def _cover_whole(self, pool: Pool, slack: float) -> None:
        """A rough bound for the points themselves, in case time runs out among the summaries."""
        work = self.cover_work
        self._cover(self.whole, self._refined(pool, self.whole), min(slack, 0.3 * self.bracket.upper))
        self.whole_due, self.cover_work = 2 * self.work + 2 * self.cover_work, work

    def _cover(self, level: _Level, pool: Pool, slack: float) -> Cover:
        n, dimensions = level.framed.points.shape
        most = (_MOST_WORK + 4000 * n) / (dimensions + 1)
        if self.is_gradual:
            most = min(most, 3e7 + 300 * n + 30 * self.cover_work)
        share = slack / self.k
        found = cover(level.framed, pool.flat, pool.price + 0.3 * share, 0.7 * share, most, self.deadline)
        if found.bound == -math.inf:
            raise _TooManyBoxes
        self.cover_work = found.work
        if level is self.whole:
            view, bound = level.view, level.frame.original_bound(found.bound) * (1 - 1e-14)
            self.bracket.offer_lower(
                bound, lambda: BoxEvidence(found.multipliers, found.splits(), *view), METHOD
            )
        return found
