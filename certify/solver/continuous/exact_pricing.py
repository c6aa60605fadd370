"""Exact pricing: boxes bound ρ over all of space, which proves the bound and shows the peaks that climbs missed.

The boxes stop within some slack of the price. Less slack gives a better bound, and many more boxes.
"""

import math
from typing import NamedTuple

from certify.solver.continuous.multilevel import Level
from certify_lp.column_generation.boxes import Cover, cover
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.runtime.deadline import Deadline


class PricingParams(NamedTuple):
    most_work: float = 6e9  # With more, the proof would take longer to check than it is worth,
    work_per_point: float = 4000  # though large inputs are allowed more.
    cheap_work: float = 1e6  # A cover of a few milliseconds, which can be run at every turn.
    growth: float = 30  # Where boxes may explode, a cover that takes so many times the last is given up.
    dear_share: float = 8  # Dear covers wait until the master has done this fraction of their work.
    attempts: int = 6  # Covers in a row, each with the peaks that the last one found.
    in_reach: float = 0.1  # Of the allowed gap; with less to spare, a cover can't be expected to close it.
    above_price: float = 0.3  # Of the slack; peaks below this level aren't worth seeking.


PARAMS = PricingParams()


class TooManyBoxes(Exception):
    """A tighter bound would take longer to find and to check than it is worth."""


class Aim(NamedTuple):
    cost: float
    """The best at this level."""
    allowed: float
    """How far below that its bound may stay."""

    @property
    def target(self) -> float:
        return self.cost - self.allowed


class ExactPricing:
    def __init__(self, whole: Level, is_gradual: bool) -> None:
        """If `is_gradual`, the slack shrinks by steps, because the number of boxes may explode as it does."""
        self._whole, self._is_gradual = whole, is_gradual
        self.slack, self._last_work = whole.search.best.cost, 100.0 * len(whole.search.cloud.points)
        self.is_held_back = False
        """Whether the last cover had more slack than was wanted."""
        self.n_covers = 0

    @property
    def pause(self) -> float:
        """The master's work before the next cover."""
        return (
            self._last_work / PARAMS.dear_share
            if self._is_gradual and self._last_work > PARAMS.cheap_work
            else 0
        )

    def bound(
        self, level: Level, master: RestrictedMaster, aim: Aim, is_last: bool, deadline: Deadline
    ) -> float:
        """The bound at this level. The peaks that are found become columns."""
        bound = -math.inf
        for attempt in range(PARAMS.attempts):
            before, wanted = master.estimate, _wanted_slack(master, aim, is_last)
            self.slack = max(wanted, self._least_slack())
            self.is_held_back = wanted < self.slack
            found = self.cover(level, master, self.slack, deadline)
            bound, self._last_work = max(bound, found.bound), found.work
            if bound >= aim.target:
                break
            master.add_columns(
                level.view.outward(found.peaks[found.peaks[:, -1] > master.price, :-1]), deadline
            )
            if is_last:
                is_spoilt = self.is_held_back or master.estimate - bound > 1.5 * self.slack
            else:
                is_spoilt = not attempt and before - master.estimate > self.slack
            # Another go pays if the gap is within reach, or if new peaks were what spoilt this one.
            if not (is_spoilt or master.estimate - aim.target > PARAMS.in_reach * aim.allowed):
                break
        return bound

    def cover(self, level: Level, master: RestrictedMaster, slack: float, deadline: Deadline) -> Cover:
        """One cover. For the points themselves, its bound is offered to the search's bracket."""
        (n, dimensions), share, view = level.framed.points.shape, slack / level.search.k, level.view
        most = (PARAMS.most_work + PARAMS.work_per_point * n) / (dimensions + 1)
        if self._is_gradual:
            most = min(
                most, PARAMS.growth * (PARAMS.cheap_work + self._last_work) + 5 * PARAMS.work_per_point * n
            )
        above = PARAMS.above_price * share
        found = cover(
            level.framed, master.flat, master.regions, master.price + above, share - above, most, deadline
        )
        self.n_covers += 1
        if found.bound == -math.inf:
            raise TooManyBoxes
        if level is self._whole:
            level.search.bracket.offer_lower(
                level.frame.original_bound(found.bound) * (1 - 1e-14) if len(view.axes) else found.bound,
                lambda: found.evidence(*view),
                "multipliers and boxes",
            )
        return found

    def _least_slack(self) -> float:
        """The dearer the last cover, the smaller the next step."""
        dearness = self._last_work / PARAMS.cheap_work
        return (
            self.slack / (10 if dearness < 0.1 else 3 if dearness < PARAMS.growth else 2)
            if self._is_gradual
            else 0.0
        )


def _wanted_slack(master: RestrictedMaster, aim: Aim, is_last: bool) -> float:
    """All that the target can spare or, if it is out of reach, a part of what the bound lacks anyway."""
    if (spare := master.estimate - aim.target) > PARAMS.in_reach * aim.allowed:
        return 0.99 * spare
    if is_last:
        return 0.15 * max(aim.cost - master.estimate, aim.allowed)
    return max(0.5 * abs(min(aim.cost, master.primal) - master.estimate), 0.3 * aim.allowed)
