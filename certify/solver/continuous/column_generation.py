"""The box bound and the search feeding each other, on ever finer summaries of the points."""

import itertools
import math
from contextlib import suppress

from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.multilevel import Level
from certify.solver.continuous.principal_axes import View
from certify.solver.continuous.rounding import follow
from certify_lp.column_generation.boxes import Cover, cover
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.evidence import BoxEvidence
from certify_lp.runtime.deadline import Deadline, OutOfTime

_MOST_WORK = 6e9
_CHEAP_WORK = 1e6
_LEAST_TURNS = 40


class _TooManyBoxes(Exception):
    """A tighter bound would take longer to find and to check than it is worth."""


def offer_boxes(search: IteratedSearch, view: View, dimensions: int, deadline: Deadline) -> None:
    """Improve both bounds until the search's bracket is done, or this method can get no further.

    `dimensions` is the number of principal axes that matter.
    """
    with suppress(OutOfTime, _TooManyBoxes):
        _BoxBound(search, view, dimensions, deadline).run()


def follow_master(search: IteratedSearch, view: View) -> None:
    """Only let the LP guide the search, for points with too many dimensions to prove its bound."""
    with suppress(OutOfTime):
        _BoxBound(search, view, math.inf, search.deadline).run()


class _BoxBound:
    def __init__(self, search: IteratedSearch, view: View, dimensions: float, deadline: Deadline) -> None:
        self.search, self.bracket, self.deadline = search, search.bracket, deadline
        self.proves = dimensions < math.inf
        self.whole = Level(search, view)
        self.level = self.whole.coarsest()
        self.unavoidable = 0.0
        """The gap to settle for, once a coreset has shown that the LP leaves more than was asked for."""
        self.is_gradual = dimensions > 3
        """Whether the slack has to shrink by steps, because the number of boxes may explode as it does."""
        self.slack, self.is_held_back = search.best.cost, False
        self.work = self.cover_due = 0.0
        self.cover_work = 100.0 * len(search.cloud.points)
        self.whole_due = math.inf if self.is_gradual else 3.0 * search.cloud.points.size

    def run(self) -> None:
        master = self.level.first_master(self.search.best.centres)
        while True:
            self._converge(master)
            level = self.level
            if self.bracket.done or not level.finer:
                return
            cost, wanted = level.search.best.cost, self.bracket.upper - self.bracket.target
            if (
                cost - master.primal > max(wanted, 2 * level.quantization_error * cost)
                and not self.unavoidable
            ):
                self.unavoidable = 1.3 * (cost - master.primal) + level.quantization_error * cost
            self.level = self.whole if self.unavoidable else level.finer
            master = level.handed_down(master, self.level, self.search.best.centres)

    def _aim(self) -> tuple[float, float]:
        """This level's best cost, and how far below that its bound may stay."""
        cost = self.level.search.best.cost
        if self.level is self.whole:
            return cost, max(cost - self.bracket.target, self.unavoidable)
        return cost, max(
            0.7 * (self.bracket.upper - self.bracket.target), 0.3 * self.level.quantization_error * cost
        )

    def _converge(self, master: RestrictedMaster) -> None:
        """Ascend until this level's bound is close to its best cost, or to the value of its LP."""
        bound, history, follow_due, wait = -math.inf, [-math.inf], 2, 1
        for turn in itertools.count():
            master.price_out(self.is_gradual, self.deadline)
            is_last = not master.fits()
            if is_last or self.work >= self.cover_due:
                bound = max(bound, self._covered(master, is_last))
            cost, allowed = self._aim()
            # A coreset only has to give a good start, so its bound needs no proof.
            reached = bound if self.proves and self.level is self.whole else max(bound, master.estimate)
            history.append(max(history[-1], reached))
            is_closed = reached >= cost - allowed or self.bracket.closed
            is_stuck = turn > 40 and cost - history[-1] >= 0.97 * (cost - history[2 * turn // 3 - 10])
            is_spent = (is_stuck and not self.is_held_back) or self._is_settled(master, reached)
            # A few points' multipliers can linger for some turns before they rise, which looks like the end.
            is_spent &= turn >= 12 or len(master.duals) > 64
            if master.primal < cost * (1 - 1e-7) and (is_closed or is_spent or turn >= follow_due):
                if follow(self.level.search, master, 8 if is_spent and self.level is self.whole else 2):
                    self.level.pass_on_best()
                    wait, is_spent = 0, is_spent and self.level.search.best.cost > cost - 0.1 * allowed
                wait += 1
                follow_due = turn + wait
            # Without boxes, only many climbs make it likely that no peak is missed.
            is_over = (is_closed or is_spent) and (self.proves or turn >= _LEAST_TURNS)
            if is_over or self.bracket.done or is_last:
                return
            if self.level is not self.whole and self.work >= self.whole_due:
                self._cover_whole(master, cost - reached)
            self.work += master.ascend(self.deadline)

    def _is_settled(self, master: RestrictedMaster, reached: float) -> bool:
        """Whether the LP is solved well enough to show that it can't close the gap at this level."""
        cost, allowed = self._aim()
        error, duality_gap = abs(master.primal - reached), cost - master.primal
        if master.is_confined:
            return False
        if self.level is self.whole:
            return error < 0.15 * duality_gap and duality_gap - error > allowed
        spare = self.bracket.upper - self.bracket.target - duality_gap
        return error < max(
            0.3 * self.level.quantization_error * cost, 0.4 * spare if spare > 0 else 0.2 * duality_gap
        )

    def _covered(self, master: RestrictedMaster, is_last: bool) -> float:
        """Cover space with boxes, which gives a bound and shows the peaks that the climbs missed."""
        (cost, allowed), bound = self._aim(), -math.inf
        if not self.proves or (self.is_gradual and self.level is not self.whole):
            return bound
        for attempt in range(6):
            before = master.estimate
            spare, error = before - (cost - allowed), abs(min(cost, master.primal) - before)
            wanted = 0.99 * spare if spare > 0.1 * allowed else max(0.5 * error, 0.3 * allowed)
            if is_last and spare <= 0.1 * allowed:
                wanted = 0.15 * max(cost - before, allowed)
            least = self.slack / self._shrinking() if self.is_gradual else 0.0
            self.slack, self.is_held_back = max(wanted, least), wanted < least
            found = self._cover(self.level, master, self.slack)
            bound, self.cover_work = max(bound, found.bound), found.work
            if bound >= cost - allowed:
                break
            peaks = found.peaks[found.peaks[:, -1] > master.price, :-1]
            master.add_columns(self.level.view.outward(peaks), self.deadline)
            # Another go pays if the gap is within reach, or if new peaks were what spoilt this one.
            is_in_reach = master.estimate - (cost - allowed) > 0.1 * allowed
            if is_last:
                is_spoilt = self.is_held_back or master.estimate - bound > 1.5 * self.slack
            else:
                is_spoilt = not attempt and before - master.estimate > self.slack
            if not (is_in_reach or is_spoilt):
                break
        is_dear = self.is_gradual and self.cover_work > _CHEAP_WORK
        self.cover_due = self.work + (self.cover_work / 8 if is_dear else 0)
        return bound

    def _shrinking(self) -> float:
        return 10 if self.cover_work < _CHEAP_WORK / 10 else 3 if self.cover_work < 30 * _CHEAP_WORK else 2

    def _cover_whole(self, master: RestrictedMaster, slack: float) -> None:
        """A rough bound for the points themselves, in node time runs out among the summaries."""
        extended = self.level.handed_down(master, self.whole, self.search.best.centres)
        slack = min(max(2 * slack, self.slack), 0.3 * self.bracket.upper)
        self.whole_due = 2 * self.work + 3 * self._cover(self.whole, extended, slack).work

    def _cover(self, level: Level, master: RestrictedMaster, slack: float) -> Cover:
        n, dimensions = level.framed.points.shape
        most = (_MOST_WORK + 4000 * n) / (dimensions + 1)
        if self.is_gradual:
            most = min(most, 3e7 + 2e4 * n + 30 * self.cover_work)
        share = slack / self.search.k
        found = cover(level.framed, master.flat, master.price + 0.3 * share, 0.7 * share, most, self.deadline)
        if found.bound == -math.inf:
            raise _TooManyBoxes
        if level is self.whole:
            view = level.view
            self.bracket.offer_lower(
                level.frame.original_bound(found.bound) * (1 - 1e-14) if len(view.axes) else found.bound,
                lambda: BoxEvidence(found.multipliers, found.splits(), *view),
                "multipliers and boxes",
            )
        return found
