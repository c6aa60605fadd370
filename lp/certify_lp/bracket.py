"""The state that search and bounds share: the best of each so far, and whether that is enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from certify_lp.evidence import Evidence
from certify_lp.runtime.deadline import Deadline

Centres = TypeVar("Centres")

ROUNDING_ALLOWANCE = 1e-9
"""With costs that aren't whole numbers, a relative gap this small counts as optimal."""


def relative_gap(lower: float, upper: float) -> float:
    if upper == math.inf:
        return 1.0
    return (upper - lower) / upper if upper > 0 else 0.0


@dataclass(frozen=True)
class Snapshot:
    """Both bounds at one moment."""

    seconds: float
    lower_bound: float
    upper_bound: float

    @property
    def gap(self) -> float:
        return relative_gap(self.lower_bound, self.upper_bound)


Progress = Callable[[Snapshot], object]
Offer = tuple[float, Callable[[], Evidence], str]
Lift = Callable[[float, Callable[[], Evidence], str], Offer]


def _unchanged(*arguments: Any) -> Any:
    return arguments


class Goal:
    """A lower bound that is wanted, and the time there is to reach it."""

    def __init__(self, target: float, integral: bool, deadline: Deadline) -> None:
        self._target, self.integral, self.deadline = target, integral, deadline

    @property
    def target(self) -> float:
        return self._target

    @property
    def cutoff(self) -> float:
        """The value at which an LP safely yields the target, since whole costs let it be rounded up."""
        return min(self.target, self.target * (1 + 1e-11) - self.integral + 1e-6) + 1e-11 * self.target


def target_for(upper: float, gap: float, integral: bool) -> float:
    """The least lower bound that puts a cost within this gap."""
    if integral and upper < 2.0**53:
        return float(math.ceil(upper * (1 - gap * (1 - 1e-6))))
    # A little is held back, because the cost that is finally reported is rounded up afresh.
    return upper * (1 - min(max(gap, ROUNDING_ALLOWANCE), 1) + ROUNDING_ALLOWANCE / 2)


class Bracket(Goal, Generic[Centres]):
    """An interval around the optimum. Only values that are safe against rounding may be offered.

    `target` turns the best cost into the bound that is wanted, in place of `gap`. `stop` ends the work early.
    """

    def __init__(
        self,
        gap: float,
        deadline: Deadline,
        progress: Progress | None = None,
        integral: bool = False,
        target: Callable[[float], float] | None = None,
        stop: Callable[[], bool] = bool,
    ) -> None:
        super().__init__(math.inf, integral, deadline)
        self.gap, self._progress, self._stop = gap, progress, stop
        self._target_for = target or (lambda upper: target_for(upper, gap, integral))
        self.lower = 0.0
        self.evidence: Callable[[], Evidence] = Evidence
        self.method = "costs are never negative"
        self.upper = math.inf
        self.solution: Centres | None = None
        self.history: list[Snapshot] = []
        self.n_bounds = 0
        """How many lower bounds have been offered, which is a measure of the work done."""
        self._outer: Bracket[Any] | None = None
        self._lift: Lift = _unchanged
        self._on_solution: Callable[[float, Centres], object] = _unchanged

    def relaxation(
        self,
        gap: float,
        deadline: Deadline,
        lift: Lift = _unchanged,
        on_solution: Callable[[float, Any], object] = _unchanged,
    ) -> "Bracket[Any]":
        """A bracket for another problem, each of whose lower bounds `lift` turns into one for this."""
        inner: Bracket[Any] = Bracket(gap, deadline)
        inner._outer, inner._lift, inner._on_solution = self, lift, on_solution
        return inner

    def afresh(self, deadline: Deadline) -> "Bracket[Centres]":
        """An empty bracket for the same problem and target, which passes on all that it finds."""
        inner = self.relaxation(self.gap, deadline, on_solution=self.offer_upper)
        inner.integral, inner._target_for = self.integral, self._target_for
        return inner

    @property
    def target(self) -> float:
        return self._target_for(self.upper)

    @property
    def closed(self) -> bool:
        return self.lower >= self.target or (self._outer is not None and self._outer.closed)

    @property
    def done(self) -> bool:
        return self.closed or self._stop() or self.deadline.expired

    def goal(self) -> Goal:
        """The target as it is now, for work on another thread."""
        return Goal(self.target, self.integral, self.deadline)

    def offer_upper(self, cost: float, solution: Centres) -> bool:
        """Keep the solution if it is the first or the cheapest so far, and say whether it was kept."""
        if self.solution is not None and cost >= self.upper:
            return False
        self.upper, self.solution = cost, solution
        self._record()
        self._on_solution(cost, solution)
        return True

    def offer_lower(self, bound: float, evidence: Callable[[], Evidence], method: str) -> bool:
        """Keep the bound if it is the highest so far. `evidence` is called at most once, at the end."""
        self.n_bounds += 1
        if not bound > self.lower:
            return False
        self.lower, self.evidence, self.method = bound, evidence, method
        self._record()
        if self._outer:
            self._outer.offer_lower(*self._lift(bound, evidence, method))
        return True

    def _record(self) -> None:
        snapshot = Snapshot(self.deadline.elapsed, self.lower, self.upper)
        # Entries thin out as the run grows, so the history stays short.
        if len(self.history) > 100 and snapshot.seconds < 1.01 * self.history[-2].seconds:
            self.history.pop()
        self.history.append(snapshot)
        if self._progress:
            try:
                self._progress(snapshot)
            except KeyboardInterrupt:
                self.deadline.interrupt()
