"""The state that search and bounds share: the best of each so far, and whether that is enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from certify_lp.deadline import Deadline
from certify_lp.evidence import Evidence

Solution = TypeVar("Solution")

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


class Bracket(Goal, Generic[Solution]):
    """An interval around the optimum. Only values that are safe against rounding may be offered."""

    def __init__(
        self, gap: float, deadline: Deadline, progress: Progress | None = None, integral: bool = False
    ) -> None:
        self.gap = gap
        super().__init__(math.inf, integral, deadline)
        self.lower = 0.0
        self.evidence: Callable[[], Evidence] = Evidence
        self.method = "costs are never negative"
        self.upper = math.inf
        self.solution: Solution | None = None
        self.history: list[Snapshot] = []
        self._progress = progress

    @property
    def target(self) -> float:
        """The least lower bound that meets the requested gap."""
        if self.integral and self.upper < 2.0**53:
            return float(math.ceil(self.upper * (1 - self.gap * (1 - 1e-6))))
        # A little is held back, because the cost that is finally reported is rounded up afresh.
        return self.upper * (1 - min(max(self.gap, ROUNDING_ALLOWANCE), 1) + ROUNDING_ALLOWANCE / 2)

    @property
    def closed(self) -> bool:
        return self.lower >= self.target

    @property
    def done(self) -> bool:
        return self.closed or self.deadline.expired

    def goal(self) -> Goal:
        """The target as it is now, for work on another thread."""
        return Goal(self.target, self.integral, self.deadline)

    def offer_upper(self, cost: float, solution: Solution) -> bool:
        """Keep the solution if it is the first or the cheapest so far, and say whether it was kept."""
        if self.solution is not None and cost >= self.upper:
            return False
        self.upper, self.solution = cost, solution
        self._record()
        return True

    def offer_lower(self, bound: float, evidence: Callable[[], Evidence], method: str) -> bool:
        """Keep the bound if it is the highest so far. `evidence` is called at most once, at the end."""
        if not bound > self.lower:
            return False
        self.lower, self.evidence, self.method = bound, evidence, method
        self._record()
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
