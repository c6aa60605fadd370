"""Column generation for free centres (du Merle, Hansen, Jaumard and Mladenović), on ever finer coresets.

Each turn prices by local ascent, prices exactly if that is due, rounds the master's solution for the search,
and then improves the master's multipliers.
"""

import itertools
import math
from enum import StrEnum
from typing import NamedTuple

from certify.solver.continuous.exact_pricing import Aim, ExactPricing, TooManyBoxes
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.multilevel import Level
from certify.solver.continuous.principal_axes import View
from certify.solver.continuous.rounding import follow
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.column_generation.tree import branch_and_price
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage, logged


class ColumnGenerationParams(NamedTuple):
    few_dimensions: int = 3  # Up to here, exact pricing is cheap at any slack.
    coarse_gap: float = (
        0.7  # A coreset is solved to this share of the wanted gap, to leave the points some room,
    )
    coarse_error: float = (
        0.3  # or to this share of its own quantization error, which more precision can't beat.
    )
    beyond_lp: float = (
        0.3  # The gap to settle for exceeds that which the LP has left on a coreset by this share,
    )
    settled: float = 0.15  # and an LP that leaves a gap is solved to this share of it,
    most_beyond: float = 0.005  # but neither is more than this share of the cost.
    patient_turns: int = 40  # Before these, a pause is no stall, and climbs alone may have missed a peak.
    stalled: float = (
        0.97  # The bound has stalled if so much of the gap is left after the last third of the turns.
    )
    lingering_turns: int = 12  # The multipliers of few points can linger so long before they rise,
    few_points: int = 64  # with no more points than this.
    draws: int = 2  # Roundings of the master's solution at a time,
    last_draws: int = 8  # and before giving up on the points themselves.
    haste: int = (
        2  # Divides the draws and the lingering turns; with fewer turns, the tree starts too far off.
    )
    node_trials: int = 4  # Of the iterated search at each branch, as the tree may use up the time.


PARAMS = ColumnGenerationParams()


class Stop(StrEnum):
    CLOSED = "the gap was reached"
    STALLED = "the bound had stopped rising"
    LP_GAP = "the LP leaves a gap"
    TOO_MANY_PAIRS = "the master outgrew its memory"
    TOO_MANY_BOXES = "a tighter bound needs too many boxes"


class ColumnGeneration:
    """Improves both bounds of the search's bracket. A run that ran out of time can be resumed."""

    def __init__(
        self, search: IteratedSearch, view: View, dimensions: int | None, is_hasty: bool = False
    ) -> None:
        """`dimensions` counts the principal axes that matter. With None, the LP only guides the search.

        It `is_hasty` where the clustering is likely the best and the LP to leave a gap, so that branching should start.
        """
        self._haste = PARAMS.haste if is_hasty else 1
        self._search, self._bracket, self._whole = search, search.bracket, Level(search, view)
        self._is_gradual = dimensions is None or dimensions > PARAMS.few_dimensions
        self._pricing = None if dimensions is None else ExactPricing(self._whole, self._is_gradual)
        self._level = self._whole.coarsest()
        self._master = self._level.first_master(search.best.centres)
        self._unavoidable = 0.0
        """The gap to settle for, once a coreset has shown that the LP leaves more than was asked for."""
        self._work = self._pricing_due = 0.0
        self._whole_due = math.inf if self._is_gradual else 3.0 * search.cloud.points.size
        self.stop: Stop | None = None

    def run(self, deadline: Deadline) -> None:
        with logged("column generation", self._bracket, deadline) as stage:
            try:
                while (
                    (stop := self._solve_level(deadline, stage))
                    and self._level.finer
                    and not self._bracket.done
                ):
                    self._refine(self._level.finer)
            except TooManyBoxes:
                stop = Stop.TOO_MANY_BOXES
            self.stop = stage.reason = stop

    def branch(self, deadline: Deadline) -> None:
        """Close the gap that the LP has left."""
        search, level = self._search, self._level
        if self.stop not in (Stop.LP_GAP, Stop.STALLED, Stop.CLOSED) or level is not self._whole:
            return
        with logged("branch and price", self._bracket, deadline) as stage:
            branch_and_price(self._master, self._bracket, self._search_near, search.random, deadline, stage)

    def _search_near(self, master: RestrictedMaster) -> None:
        follow(self._search, master, 1)
        self._search.improve(PARAMS.node_trials)

    def _refine(self, finer: Level) -> None:
        level, cost = self._level, self._level.search.best.cost
        lp_gap, error = cost - self._master.primal, level.quantization_error * cost
        if lp_gap > max(self._wanted_gap, 2 * error) and not self._unavoidable:
            self._unavoidable = lp_gap + min(PARAMS.beyond_lp * lp_gap, PARAMS.most_beyond * cost) + error
        self._level = self._whole if self._unavoidable else finer
        self._master = level.handed_down(self._master, self._level, self._search.best.centres)

    def _solve_level(self, deadline: Deadline, stage: Stage) -> Stop:
        master, level, pricing = self._master, self._level, self._pricing
        is_proving = pricing is not None and level is self._whole
        bound, history, rounding_due, wait = -math.inf, [-math.inf], 2, 1
        for turn in itertools.count():
            master.price_out(self._is_gradual, deadline)
            is_last = not master.fits()
            if (
                pricing
                and (is_proving or not self._is_gradual)
                and (is_last or self._work >= self._pricing_due)
            ):
                bound = max(bound, pricing.bound(level, master, self._aim, is_last, deadline))
                self._pricing_due, stage.work["covers"] = self._work + pricing.pause, pricing.n_covers
            # A coreset only has to give a good start, so its bound needs no proof.
            reached, aim = bound if is_proving else max(bound, master.estimate), self._aim
            history.append(max(history[-1], reached))
            stop = self._reason_to_stop(reached, history)
            if master.primal < aim.cost * (1 - 1e-7) and (stop or turn >= rounding_due):
                wait = 1 if self._round(is_last=stop in (Stop.STALLED, Stop.LP_GAP)) else wait + 1
                rounding_due = turn + wait
                if stop is not Stop.CLOSED and self._aim.cost <= aim.cost - 0.1 * aim.allowed:
                    stop = None  # The better clustering has brought the gap nearer.
            if self._bracket.closed or is_last:
                return Stop.TOO_MANY_PAIRS if is_last else Stop.CLOSED
            if stop and (pricing or turn >= PARAMS.patient_turns):
                return stop
            if pricing and not is_proving and self._work >= self._whole_due:
                self._cover_whole(pricing, aim.cost - reached, deadline)
            self._work += master.ascend(deadline)
            stage.work["turns"] += 1
        raise AssertionError

    @property
    def _wanted_gap(self) -> float:
        return self._bracket.upper - self._bracket.target

    @property
    def _aim(self) -> Aim:
        level, cost = self._level, self._level.search.best.cost
        if level is self._whole:
            return Aim(cost, max(cost - self._bracket.target, self._unavoidable))
        return Aim(
            cost,
            max(PARAMS.coarse_gap * self._wanted_gap, PARAMS.coarse_error * level.quantization_error * cost),
        )

    def _reason_to_stop(self, reached: float, history: list[float]) -> Stop | None:
        aim, turn = self._aim, len(history) - 2
        if reached >= aim.target or self._bracket.closed:
            return Stop.CLOSED
        if turn < PARAMS.lingering_turns // self._haste and len(self._master.duals) <= PARAMS.few_points:
            return None
        may_stall = turn > PARAMS.patient_turns and not (self._pricing and self._pricing.is_held_back)
        if may_stall and aim.cost - history[-1] >= PARAMS.stalled * (aim.cost - history[2 * turn // 3 - 10]):
            return Stop.STALLED
        return Stop.LP_GAP if self._shows_a_gap(reached, aim) else None

    def _shows_a_gap(self, reached: float, aim: Aim) -> bool:
        """Whether the LP is solved well enough to show that it can't close the gap at this level."""
        error, lp_gap = abs(self._master.primal - reached), aim.cost - self._master.primal
        if self._master.is_confined:
            return False
        if self._level is self._whole:
            return (
                error < min(PARAMS.settled * lp_gap, PARAMS.most_beyond * aim.cost)
                and lp_gap - error > aim.allowed
            )
        spare, unseen = (
            self._wanted_gap - lp_gap,
            PARAMS.coarse_error * self._level.quantization_error * aim.cost,
        )
        return error < max(unseen, 0.4 * spare if spare > 0 else 0.2 * lp_gap)

    def _round(self, is_last: bool) -> bool:
        draws = PARAMS.last_draws if is_last and self._level is self._whole else PARAMS.draws
        if has_gained := follow(self._level.search, self._master, draws // self._haste):
            self._level.pass_on_best()
        return has_gained

    def _cover_whole(self, pricing: ExactPricing, gap: float, deadline: Deadline) -> None:
        """A rough bound for the points themselves, in case time runs out among the coresets."""
        extended = self._level.handed_down(self._master, self._whole, self._search.best.centres)
        slack = min(max(2 * gap, pricing.slack), 0.3 * self._bracket.upper)
        self._whole_due = 2 * self._work + 3 * pricing.cover(self._whole, extended, slack, deadline).work
