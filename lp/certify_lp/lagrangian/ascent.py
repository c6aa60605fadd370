"""Dual ascent with pricing: raises L(λ) toward the LP's value, in memory that is linear in the number of clients.

Each round stores the near pairs of a working set of candidates, improves the multipliers on those, and then
values them against all candidates. That gives the bound, and shows which candidates to store next.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from certify_lp.costs.base import Costs, Nearest
from certify_lp.lagrangian.bound import LagrangianBound, lagrangian_bound
from certify_lp.lagrangian.highs import solve_with_highs
from certify_lp.lagrangian.pdhg import NO_CONSTRAINTS, Iterate, Model, Pdhg
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import FEW_PAIRS, most_saving, working_set
from certify_lp.problem import CLOSED, LocationProblem, Solution, States
from certify_lp.runtime.arrays import Floats, Ints, dearest
from certify_lp.runtime.deadline import Deadline


class AscentParams(NamedTuple):
    dear_pass: int = 20_000_000  # From this many pairs a centre, pricing outweighs a round of steps.
    partial_pricing: int = 12  # Dear pricing first settles with this fraction of the candidates,
    partial_rounds: int = 5  # for at most so many rounds,
    partial_ratio: int = 30  # if the candidates are so many times the working set.
    least_steps: int = 100  # A round must outweigh storing its pairs,
    least_tiny_steps: int = 240  # and Python's overhead
    tiny_model: int = 5000  # for fewer pairs than this.
    wasted_precision: float = 0.05  # The working set is solved to this share of what pricing last took away.
    rise_stored: float = 0.7  # Pairs are stored this far above a multiplier, in its cluster's mean rises,
    scale_stored: float = 0.02  # and in its own scale, for clusters without a rise.
    pressed: float = 0.1  # A multiplier within this share of that room from its radius gets twice the room.
    price_of_loss: float = 0.35  # The first price is this share of what closing a middling centre loses,
    price_of_cost: float = 1.5  # and at most so many clusters' costs, as the slope of cost in k suggests.
    screening_precision: float = (
        0.03  # Of the way to a limit; a finer bound rules out hardly any more candidates,
    )
    screening_steps: int = 1500  # and neither do more steps.
    settling_rounds: int = 2  # The gain of a single round is erratic.
    greatest_rise: float = 0.8  # No first multiplier goes further toward its second cost.


PARAMS = AscentParams()


class Ascent:
    """Starts from a good solution with a positive cost."""

    def __init__(self, problem: LocationProblem, start: Solution, states: States | None = None) -> None:
        costs, k, openings = problem.costs, problem.k, openings_of(start, problem.costs)
        self.problem, self.costs, self.k = problem, costs, k
        self.states = problem.root_states() if states is None else states
        duals, exits, nearest = _first_duals(problem, start)
        self.iterate = Iterate(duals, openings, exits=exits)
        self.scale, self.room = _scales(
            nearest, duals, problem.terms.of(start.centres[problem.n_fixed :]).opening
        )
        """The size of each multiplier, and how far above it the client's pairs are stored."""
        if costs.n_clients * costs.n_candidates < FEW_PAIRS // 10:
            self.room *= 8
        self.best: LagrangianBound | None = None
        self.latest: LagrangianBound | None = None
        self._cheapest, self._priced = (math.inf, openings), True
        self.iterations = 0
        self.working = np.empty(0, np.int64)
        self.radii = np.zeros(costs.n_clients)
        """The candidates in `working` are stored with their pairs below these."""
        self._length = 2 * costs.n_clients / max(len(start.centres), 1)
        self._rows: Rows
        self._pdhg: Pdhg | None = None
        self._is_whole = False
        self._values: list[float] = []

    @property
    def value(self) -> float:
        return self.best.value if self.best else -math.inf

    @property
    def n_stored(self) -> int:
        """The pairs of the working set."""
        return round(self._length * len(self.working))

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

    def is_precise(self, target: float, share: float, floor: float) -> bool:
        """Whether the LP's value is known to this share of how far it is below `target`, or to `floor`."""
        primal = min(self.primal, target)
        return primal - self.value < max(share * (target - primal), floor)

    def has_settled(self, target: float, share: float) -> bool:
        """Whether the last rounds gained less than this share of what is missing, where no primal cost is known."""
        if self.primal < math.inf or len(self._values) <= PARAMS.settling_rounds:
            return False
        return 0 < self.value - self._values[-1 - PARAMS.settling_rounds] < share * (target - self.value)

    def rounds(
        self,
        enough: Callable[[], float],
        until: Callable[[], bool],
        deadline: Deadline,
        precision: float = 0.0,
    ) -> Iterator[LagrangianBound]:
        """Yield the best bound after each round, which ends early if it reaches `enough`. Raises OutOfTime."""
        while not until():
            yield self._advance(enough(), deadline, precision)

    def screening(self, best: float, limit: float, deadline: Deadline) -> LagrangianBound:
        """A bound that is precise enough to rule out candidates for solutions up to `limit`. Raises OutOfTime."""

        def is_enough() -> bool:
            error = max(PARAMS.screening_precision * (limit - self.value), 1e-6 * limit)
            is_precise = min(self.primal, best) - self.value < error
            return self.best is not None and (is_precise or self.iterations >= PARAMS.screening_steps)

        for _ in self.rounds(lambda: best, is_enough, deadline):
            deadline.check()
        assert self.best is not None
        return self.best

    def _advance(self, enough: float, deadline: Deadline, precision: float) -> LagrangianBound:
        pairs = self.costs.n_clients * self.costs.n_candidates
        if self.latest is None and pairs > FEW_PAIRS:
            return self._value(self.iterate.duals, deadline)
        multipliers, inside = self._improve(enough, deadline, precision)
        is_dear = pairs > PARAMS.dear_pass * self.k
        if self.latest and is_dear and self.costs.n_candidates > PARAMS.partial_ratio * len(self.working):
            live = np.flatnonzero(self.states != CLOSED)
            focus = np.union1d(
                most_saving(live, self.latest.savings, 1 + len(live) // PARAMS.partial_pricing), self.working
            )
            states = np.full(len(self.states), CLOSED, np.int8)
            states[focus] = self.states[focus]
            for _ in range(PARAMS.partial_rounds):
                self.latest = lagrangian_bound(self.problem, multipliers, states, deadline)
                if min(inside, enough) - self.latest.value < 0.01 * (inside - self.value):
                    break
                multipliers, inside = self._improve(enough, deadline, precision)
        return self._value(multipliers, deadline)

    def finish_with_highs(self) -> LagrangianBound:
        """Run one round in which the simplex method solves the stored problem exactly."""
        pdhg = self._stored(Deadline())
        solved = solve_with_highs(self._rows, pdhg.states, self.k, float(self.scale.mean()), pdhg.model.terms)
        self._pdhg = Pdhg(pdhg.model, pdhg.states, solved, self.iterations)
        self._pdhg.evaluate()
        self._take_over(self._pdhg)
        return self._value(solved.duals, Deadline())

    def _improve(self, enough: float, deadline: Deadline, precision: float) -> tuple[Floats, float]:
        """Better multipliers, and their value on the working set."""
        pdhg = self._stored(deadline)
        first, is_tiny = pdhg.iterations, len(pdhg.model.rows.cost) < PARAMS.tiny_model

        def is_solved() -> bool:
            priced_away = pdhg.best - self.latest.value if self.latest and not self._is_whole else 0.0
            error = max(PARAMS.wasted_precision * priced_away, precision * pdhg.primal)
            return pdhg.best >= enough or pdhg.primal - pdhg.best < error

        if pdhg.best < enough:
            pdhg.run(
                max(first // 2, PARAMS.least_tiny_steps if is_tiny else PARAMS.least_steps),
                deadline,
                is_solved,
            )
        # A round without a step still counts, so that loops over the iterations end.
        self.iterations = pdhg.iterations = max(pdhg.iterations, first + 1 + first // 10)
        self._take_over(pdhg)
        is_final = pdhg.best >= enough or self._is_whole
        return (pdhg.best_duals, pdhg.best) if is_final else (pdhg.duals, pdhg.dual)

    def _take_over(self, pdhg: Pdhg) -> None:
        openings = np.zeros(self.costs.n_candidates)
        openings[self.working] = pdhg.openings
        self.iterate = pdhg.iterate._replace(openings=openings)
        self._priced = False

    def _value(self, multipliers: Floats, deadline: Deadline) -> LagrangianBound:
        self.latest = lagrangian_bound(self.problem, multipliers, self.states, deadline)
        if self.best is None or self.latest.value > self.best.value:
            self.best = self.latest
        self._values.append(self.best.value)
        return self.best

    def _cost_of(self, pdhg: Pdhg) -> float:
        """The pdhg's primal value, with the shares that it serves at a cap at their true cost."""
        start, site, _, cap = pdhg.model.rows
        served = np.add.reduceat(np.append(pdhg.variables[site], 0), start[:-1]) * (start[1:] > start[:-1])
        short = np.flatnonzero((served < 1 - 1e-11) & (self.radii < self.costs.ceiling))
        if not len(short):
            return pdhg.primal
        used = self.working[pdhg.openings > 0]
        if len(short) * len(used) > FEW_PAIRS or not len(used):
            return math.inf
        costs, shares = self.costs.of_clients(short), pdhg.openings[pdhg.openings > 0]
        block = costs.dense(used)
        if costs.prices is not None and np.isfinite(costs.prices).all():  # The price serves whatever is left.
            block, shares = np.vstack([np.minimum(block, costs.prices), costs.prices]), np.append(shares, 1)
        order, spared = np.argsort(block, axis=0), pdhg.exits[None, short] if len(pdhg.exits) else 0
        reached = np.minimum(spared + shares[order].cumsum(axis=0), 1)
        beyond = np.maximum(np.take_along_axis(block, order, axis=0) - cap[short], 0)
        with np.errstate(invalid="ignore"):
            extra = np.nansum(np.diff(reached, axis=0, prepend=spared) * beyond)
        return pdhg.primal + float(extra) if reached[-1].min() > 1 - 1e-9 else math.inf

    def _stored(self, deadline: Deadline) -> Pdhg:
        duals = self.iterate.duals
        pressed = (duals > self.radii - PARAMS.pressed * self.room) & (self.radii < self.costs.ceiling)
        if self._pdhg and self._is_whole and not pressed.any():
            return self._pdhg
        self._priced = True
        if self._pdhg:
            self.room[pressed] *= 2
        self.radii = np.minimum(duals + self.room, self.costs.ceiling)
        live = np.flatnonzero(self.states != CLOSED)
        if self.latest:
            self.working = working_set(
                self.states, self.iterate.openings, self.latest.savings, self.working, self._length
            )
        else:
            self.working = live
        self._is_whole = len(self.working) == len(live)
        rows = self._rows = safe_rows(
            self.costs, self.costs.gather(self.radii, self.working, deadline), self.radii, deadline
        )
        self._length = len(rows.cost) / len(self.working)
        model = Model(rows, NO_CONSTRAINTS, self.scale, len(self.working), self.k)
        model = model.with_terms(self.problem.terms.of(self.working))
        start = self.iterate._replace(openings=self.iterate.openings[self.working])
        self._pdhg = Pdhg(model, self.states[self.working], start, self.iterations)
        return self._pdhg


def openings_of(solution: Solution, costs: Costs) -> Floats:
    return np.bincount(solution.centres, minlength=costs.n_candidates).astype(np.float64)


def first_multipliers(labels: Ints, first: Floats, second: Floats, k: int) -> tuple[Floats, float]:
    """Multipliers between each client's two least costs, and the price that every centre then about saves."""
    total = float(first.sum())
    room = np.clip(second - first, 0, np.maximum(2 * total - first, 0))
    loss = np.bincount(labels + 1, room, k + 1)
    middling = float(np.sort(loss)[(k + 1) // 2])
    price = min(PARAMS.price_of_loss * middling, PARAMS.price_of_cost * total / k) if k > 1 else total
    return first + room * (price / np.maximum(loss, price / PARAMS.greatest_rise + 1e-300))[labels + 1], price


def _first_duals(problem: LocationProblem, start: Solution) -> tuple[Floats, Floats, Nearest]:
    """Multipliers and exits that suit a solution, and its clients' costs with the outliers' cut down."""
    terms, nearest, k = problem.terms, start.nearest, len(start.centres)
    spared = dearest(nearest.first, terms.outliers)
    if terms.outliers:
        level = np.delete(nearest.first, spared).max(initial=0)
        position, second = nearest.position.copy(), nearest.second.copy()
        first = np.minimum(nearest.first, level)
        position[spared], second[spared] = -1, first[spared]
        nearest = Nearest(position, first, second, nearest.third)
    duals = first_multipliers(*nearest[:3], k)[0] if k == problem.k else nearest.first
    if terms.has_opening:  # The clients of each centre share its cost.
        cluster, room = nearest.position + 1, np.clip(nearest.second - duals, 0, start.cost)
        owed, loss = np.append(0, terms.opening[start.centres]), np.bincount(cluster, room, k + 1)
        owed[: problem.n_fixed + 1] = 0
        duals = duals + room * (owed / np.maximum(loss, owed + 1e-300))[cluster]
    exits = np.zeros(len(duals) if terms.outliers else 0)
    if terms.outliers:
        duals, exits[spared] = duals.copy(), 1
        duals[spared] = np.delete(duals, spared).max(initial=0)
    return np.minimum(duals, problem.costs.ceiling), exits, nearest


def _scales(nearest: Nearest, multipliers: Floats, opening: Floats) -> tuple[Floats, Floats]:
    """For each client, the size of its multiplier, and how far above that its pairs are worth storing."""
    cluster = nearest.position + 1
    sizes = np.maximum(np.bincount(cluster), 1)
    floor = 1e-3 * float(nearest.first.mean() + opening.sum() / len(cluster)) + 1e-290
    scale = (multipliers + (np.bincount(cluster, multipliers) / sizes)[cluster]) / 2 + floor
    rise = (np.bincount(cluster, np.maximum(multipliers - nearest.first, 0)) / sizes)[cluster]
    return scale, PARAMS.rise_stored * rise + PARAMS.scale_stored * scale
