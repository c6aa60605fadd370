"""Raises L(λ) toward the LP's value, in memory that is linear in the number of clients.

Each round stores the near pairs of a working set of candidates, improves the multipliers on those, and then
values them against all candidates. That gives the bound, and shows which candidates to store next.
"""

import math

import numpy as np

from certify_lp.costs.base import Costs, Nearest
from certify_lp.lagrangian.bound import CLOSED, LagrangianBound, States, lagrangian_bound
from certify_lp.lagrangian.highs import solve_with_highs
from certify_lp.lagrangian.pdhg import NO_CONSTRAINTS, Iterate, Model, Pdhg
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import FEW_PAIRS, most_saving, working_set
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_DEAR_PASS = 20_000_000


class Ascent:
    """Starts from a good solution with a positive cost, whose number of centres is k."""

    def __init__(self, costs: Costs, states: States, centres: Ints, nearest: Nearest) -> None:
        k, start = len(centres), _first_iterate(costs, centres, nearest)
        self.costs, self.k, self.states, self.iterate = costs, k, states, start
        self.scale, self.room = _scales(nearest, start.duals)
        """The size of each multiplier, and how far above it the client's pairs are stored."""
        if costs.n_clients * costs.n_candidates < FEW_PAIRS // 10:
            self.room *= 8
        self.best: LagrangianBound | None = None
        self.latest: LagrangianBound | None = None
        self._cheapest, self._priced = (math.inf, start.openings), True
        self.iterations = 0
        self.working = np.empty(0, np.int64)
        self.radii = np.zeros(costs.n_clients)
        """The candidates in `working` are stored with their pairs below these."""
        self._length = 2 * costs.n_clients / k
        self._pdhg: Pdhg | None = None
        self._is_whole = False

    @property
    def value(self) -> float:
        return self.best.value if self.best else -math.inf

    @property
    def fractional(self) -> tuple[float, Floats]:
        """The cost and the openings of the cheapest fractional solution that has been priced."""
        if not self._priced and self._pdhg and self._pdhg.primal < self._cheapest[0]:
            cost = self._cost_of(self._pdhg)
            self._cheapest = (cost, self.iterate.openings) if cost < self._cheapest[0] else self._cheapest
        self._priced = True
        return self._cheapest

    @property
    def primal(self) -> float:
        """A cost that the LP's value can't exceed."""
        return self.fractional[0]

    def advance(self, enough: float, deadline: Deadline, precision: float = 0.0) -> LagrangianBound:
        """Run one round, ending it early if the LP's value seems to reach `enough`. Raises OutOfTime."""
        pairs = self.costs.n_clients * self.costs.n_candidates
        if self.latest is None and pairs > FEW_PAIRS:
            return self._value(self.iterate.duals, deadline)
        multipliers, inside = self._improve(enough, deadline, precision)
        if self.latest and pairs > _DEAR_PASS * self.k and self.costs.n_candidates > 30 * len(self.working):
            # A pass over all candidates is dear, so first settle with those that the last one favoured.
            live = np.flatnonzero(self.states != CLOSED)
            focus = np.union1d(most_saving(live, self.latest.savings, 1 + len(live) // 12), self.working)
            states = np.full(len(self.states), CLOSED, np.int8)
            states[focus] = self.states[focus]
            for _ in range(5):
                self.latest = lagrangian_bound(self.costs, self.k, multipliers, states, deadline)
                if min(inside, enough) - self.latest.value < 0.01 * (inside - self.value):
                    break
                multipliers, inside = self._improve(enough, deadline, precision)
        return self._value(multipliers, deadline)

    def finish_with_highs(self) -> LagrangianBound:
        """Run one round in which the simplex method solves the stored problem exactly."""
        pdhg = self._stored(Deadline())
        solved = solve_with_highs(pdhg.model.rows, pdhg.states, self.k, float(self.scale.mean()))
        self._pdhg = Pdhg(pdhg.model, pdhg.states, solved, self.iterations)
        self._pdhg.evaluate()
        self._take_over(self._pdhg)
        return self._value(solved.duals, Deadline())

    def _improve(self, enough: float, deadline: Deadline, precision: float) -> tuple[Floats, float]:
        """Better multipliers, and their value on the working set."""
        pdhg = self._stored(deadline)
        first = pdhg.iterations
        budget = max(first // 2, 240 if len(pdhg.model.rows.cost) < 5000 else 100)
        while not deadline.expired and pdhg.iterations < first + budget and pdhg.best < enough:
            pdhg.restart()
            # Precision on the working set is wasted while other candidates have much more to add.
            wasted = 0.0 if self._is_whole or not self.latest else 0.05 * (pdhg.best - self.latest.value)
            if pdhg.primal - pdhg.best < max(wasted, precision * pdhg.primal):
                break
        # A round without a step still counts, so that loops over the iterations end.
        self.iterations = pdhg.iterations = max(pdhg.iterations, first + 1 + first // 10)
        self._take_over(pdhg)
        is_final = pdhg.best >= enough or self._is_whole
        return (pdhg.best_duals, pdhg.best) if is_final else (pdhg.duals, pdhg.dual)

    def _take_over(self, pdhg: Pdhg) -> None:
        openings = np.zeros(self.costs.n_candidates)
        openings[self.working] = pdhg.openings
        self.iterate = Iterate(pdhg.duals, openings, pdhg.primal_weight)
        self._priced = False

    def _value(self, multipliers: Floats, deadline: Deadline) -> LagrangianBound:
        self.latest = lagrangian_bound(self.costs, self.k, multipliers, self.states, deadline)
        if self.best is None or self.latest.value > self.best.value:
            self.best = self.latest
        return self.best

    def _cost_of(self, pdhg: Pdhg) -> float:
        """The pdhg's primal value, with the shares that it serves at a cap at their true cost."""
        start, site, _, cap = pdhg.model.rows
        served = np.add.reduceat(np.append(pdhg.openings[site], 0), start[:-1]) * (start[1:] > start[:-1])
        short = np.flatnonzero((served < 1 - 1e-11) & (self.radii < self.costs.penalty))
        if not len(short):
            return pdhg.primal
        used = self.working[pdhg.openings > 0]
        if len(short) * len(used) > FEW_PAIRS or not len(used):
            return math.inf
        block = self.costs.of_clients(short).dense(used)
        order = np.argsort(block, axis=0)
        reached = np.minimum(pdhg.openings[pdhg.openings > 0][order].cumsum(axis=0), 1)
        beyond = np.maximum(np.take_along_axis(block, order, axis=0) - cap[short], 0)
        with np.errstate(invalid="ignore"):
            extra = np.nansum(np.diff(reached, axis=0, prepend=0) * beyond)
        return pdhg.primal + float(extra) if reached[-1].min() > 1 - 1e-9 else math.inf

    def _stored(self, deadline: Deadline) -> Pdhg:
        duals = self.iterate.duals
        pressed = (duals > self.radii - 0.1 * self.room) & (self.radii < self.costs.penalty)
        if self._pdhg and self._is_whole and not pressed.any():
            return self._pdhg
        self._priced = True
        if self._pdhg:
            self.room[pressed] *= 2
        self.radii = np.minimum(duals + self.room, self.costs.penalty)
        live = np.flatnonzero(self.states != CLOSED)
        if self.latest:
            self.working = working_set(
                self.states, self.iterate.openings, self.latest.savings, self.working, self._length
            )
        else:
            self.working = live
        self._is_whole = len(self.working) == len(live)
        rows = safe_rows(
            self.costs, self.costs.gather(self.radii, self.working, deadline), self.radii, deadline
        )
        self._length = len(rows.cost) / len(self.working)
        model = Model(rows, NO_CONSTRAINTS, self.scale, len(self.working), self.k)
        start = Iterate(duals, self.iterate.openings[self.working], self.iterate.primal_weight)
        self._pdhg = Pdhg(model, self.states[self.working], start, self.iterations)
        return self._pdhg


def _first_iterate(costs: Costs, centres: Ints, nearest: Nearest) -> Iterate:
    """Multipliers between each client's two least costs, at which every centre saves about the same."""
    k, total = len(centres), float(nearest.first.sum())
    room = np.minimum(nearest.second, 2 * total) - nearest.first
    loss = np.bincount(nearest.position + 1, room, k + 1)
    price = min(0.35 * float(np.sort(loss)[(k + 1) // 2]), 1.5 * total / k) if k > 1 else total
    openings = np.zeros(costs.n_candidates)
    openings[centres] = 1
    share = price / np.maximum(loss, price / 0.8 + 1e-300)
    return Iterate(nearest.first + room * share[nearest.position + 1], openings, 0.1)


def _scales(nearest: Nearest, multipliers: Floats) -> tuple[Floats, Floats]:
    """For each client, the size of its multiplier, and how far above that its pairs are worth storing."""
    cluster = nearest.position + 1
    sizes = np.maximum(np.bincount(cluster), 1)
    floor = 1e-3 * float(nearest.first.mean()) + 1e-290
    scale = (multipliers + (np.bincount(cluster, multipliers) / sizes)[cluster]) / 2 + floor
    rise = (np.bincount(cluster, np.maximum(multipliers - nearest.first, 0)) / sizes)[cluster]
    return scale, 0.7 * rise + 0.02 * scale
