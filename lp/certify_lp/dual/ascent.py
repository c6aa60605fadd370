"""Raises L(λ) toward the LP's value, in memory that is linear in the number of clients.

Each round stores the near pairs of a working set of candidates, improves the multipliers on those, and then
values them against all candidates. That gives the bound, and shows which candidates to store next.
"""

import math

import numpy as np

from certify_lp.arrays import Floats, Ints
from certify_lp.costs.base import Columns, Costs, Nearest
from certify_lp.deadline import Deadline
from certify_lp.dual.highs import solve_with_highs
from certify_lp.dual.saddle import NO_LINES, Iterate, Model, Saddle
from certify_lp.dual.valuation import CLOSED, FREE, OPEN, States, Valuation, safe_rows, value_multipliers

_FEW_PAIRS = 300_000
MOST_PAIRS = 30_000_000


def first_iterate(costs: Costs, centres: Ints, nearest: Nearest) -> Iterate:
    """Multipliers between each client's two least costs, at which every centre saves about the same."""
    k, total = len(centres), float(nearest.first.sum())
    room = np.minimum(nearest.second, 2 * total) - nearest.first
    loss = np.bincount(nearest.position + 1, room, k + 1)
    price = min(0.35 * float(np.sort(loss)[(k + 1) // 2]), 1.5 * total / k) if k > 1 else total
    openings = np.zeros(costs.n_candidates)
    openings[centres] = 1
    share = price / np.maximum(loss, price / 0.8 + 1e-300)
    return Iterate(nearest.first + room * share[nearest.position + 1], openings, 0.1)


class Ascent:
    """`nearest` belongs to a good solution with a positive cost, and only sets the scale of the steps."""

    def __init__(self, costs: Costs, k: int, states: States, nearest: Nearest, start: Iterate) -> None:
        self.costs, self.k, self.states, self.iterate = costs, k, states, start
        self.scale, self.room = _scales(nearest, start.duals)
        """The size of each multiplier, and how far above it the client's pairs are stored."""
        self.best: Valuation | None = None
        self.latest: Valuation | None = None
        self.primal = math.inf
        """The cost of the fractional solution `openings`, which the LP's value can't exceed."""
        self.openings = start.openings
        self.iterations = 0
        self.working = np.empty(0, np.int64)
        self.columns: Columns | None = None
        self.radii = np.zeros(costs.n_clients)
        """The candidates that are stored, and their pairs below `radii`."""
        self._saddle: Saddle | None = None
        self._is_whole = False

    @property
    def value(self) -> float:
        return self.best.value if self.best else -math.inf

    def advance(self, enough: float, deadline: Deadline, precision: float = 0.0) -> Valuation:
        """Run one round, ending it early if the LP's value seems to reach `enough`. Raises OutOfTime."""
        if self.latest is None and self.costs.n_clients * self.costs.n_candidates > _FEW_PAIRS:
            return self._value(self.iterate.duals, deadline)
        saddle = self._stored(deadline)
        first = saddle.iterations
        budget = max(100, first // 2)
        while not deadline.expired and saddle.iterations < first + budget and saddle.best < enough:
            saddle.restart()
            # Precision on the working set is wasted while other candidates have much more to add.
            wasted = 0.0 if self._is_whole or not self.best else 0.05 * (saddle.best - self.value)
            if saddle.primal - saddle.best < max(wasted, precision * saddle.primal):
                break
        # A round without a step still counts, so that loops over the iterations end.
        self.iterations = saddle.iterations = max(saddle.iterations, first + 1 + first // 10)
        return self._take_over(saddle, saddle.best >= enough or self._is_whole, deadline)

    def finish_with_highs(self) -> Valuation:
        """Run one round in which the simplex method solves the stored problem exactly."""
        saddle = self._stored(Deadline())
        solved = solve_with_highs(saddle.model.rows, saddle.states, self.k, float(self.scale.mean()))
        self._saddle = Saddle(saddle.model, saddle.states, solved, self.iterations)
        self._saddle.appraise()
        return self._take_over(self._saddle, False, Deadline())

    def _take_over(self, saddle: Saddle, from_best: bool, deadline: Deadline) -> Valuation:
        openings = np.zeros(self.costs.n_candidates)
        openings[self.working] = saddle.openings
        self.iterate = Iterate(saddle.duals, openings, saddle.balance)
        cost = self._cost_of(saddle)
        if cost < self.primal:
            self.primal, self.openings = cost, openings
        return self._value(saddle.best_duals if from_best else saddle.duals, deadline)

    def _value(self, multipliers: Floats, deadline: Deadline) -> Valuation:
        self.latest = value_multipliers(self.costs, self.k, multipliers, self.states, deadline)
        if self.best is None or self.latest.value > self.best.value:
            self.best = self.latest
        return self.best

    def _cost_of(self, saddle: Saddle) -> float:
        """The saddle's primal value, with the shares that it serves at a cap served at their true cost."""
        start, site, _, cap = saddle.model.rows
        served = np.add.reduceat(np.append(saddle.openings[site], 0), start[:-1]) * (start[1:] > start[:-1])
        short = np.flatnonzero((served < 1 - 1e-11) & (self.radii < self.costs.penalty))
        if not len(short):
            return saddle.primal
        used = self.working[saddle.openings > 0]
        if len(short) * len(used) > _FEW_PAIRS or not len(used):
            return math.inf
        block = self.costs.of_clients(short).dense(used)
        order = np.argsort(block, axis=0)
        reached = np.minimum(saddle.openings[saddle.openings > 0][order].cumsum(axis=0), 1)
        beyond = np.maximum(np.take_along_axis(block, order, axis=0) - cap[short], 0)
        with np.errstate(invalid="ignore"):
            extra = np.nansum(np.diff(reached, axis=0, prepend=0) * beyond)
        return saddle.primal + float(extra) if reached[-1].min() > 1 - 1e-9 else math.inf

    def _stored(self, deadline: Deadline) -> Saddle:
        duals = self.iterate.duals
        pressed = (duals > self.radii - 0.1 * self.room) & (self.radii < self.costs.penalty)
        if self._saddle and self._is_whole and not pressed.any():
            return self._saddle
        if self._saddle:
            self.room[pressed] *= 2
        self.radii = np.minimum(duals + self.room, self.costs.penalty)
        self.working = self._working_set()
        self._is_whole = len(self.working) == np.count_nonzero(self.states != CLOSED)
        self.columns = self.costs.gather(self.radii, self.working, deadline)
        model = Model(
            safe_rows(self.costs, self.columns, self.radii), NO_LINES, self.scale, len(self.working), self.k
        )
        start = Iterate(duals, self.iterate.openings[self.working], self.iterate.balance)
        self._saddle = Saddle(model, self.states[self.working], start, self.iterations)
        return self._saddle

    def _working_set(self) -> Ints:
        live = np.flatnonzero(self.states != CLOSED)
        if self.latest is None:
            return live
        length = (
            len(self.columns.cost) / len(self.working) if self.columns else 2 * self.costs.n_clients / self.k
        )
        used = np.flatnonzero((self.iterate.openings > 0) & (self.states == FREE) | (self.states == OPEN))
        quota = int(
            max(
                _FEW_PAIRS / (length + 1),
                min(6 * len(used) + 20, MOST_PAIRS / 3 / (length + 1)),
                8,
            )
        )
        if 3 * quota >= len(live):
            return live
        savings = np.where(self.states == CLOSED, -1, self.latest.savings)
        # Candidates are in spatial order, so the best of each run of them is a well spread choice.
        run = -(-len(live) // quota)
        padded = np.append(live, np.full(-len(live) % run, live[-1])).reshape(-1, run)
        spread = padded[np.arange(len(padded)), savings[padded].argmax(axis=1)]
        kept = self.working[np.argsort(-savings[self.working])[:quota]]
        return np.unique(np.concatenate([used, kept, spread, np.argpartition(-savings, quota)[: quota // 2]]))


def _scales(nearest: Nearest, multipliers: Floats) -> tuple[Floats, Floats]:
    """For each client, the size of its multiplier, and how far above that its pairs are worth storing."""
    cluster = nearest.position + 1
    sizes = np.maximum(np.bincount(cluster), 1)
    floor = 1e-3 * float(nearest.first.mean()) + 1e-290
    scale = (multipliers + (np.bincount(cluster, multipliers) / sizes)[cluster]) / 2 + floor
    rise = (np.bincount(cluster, np.maximum(multipliers - nearest.first, 0)) / sizes)[cluster]
    return scale, 0.7 * rise + 0.02 * scale
