"""The Lagrangian relaxation under a load limit, in whole units, and its ascent at one node."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_bound import volume_kernels
from certify_lp.branch_and_bound.knapsack_kernels import FORBIDDEN, Knapsacks, Scratch
from certify_lp.branch_and_bound.volume_kernels import Case, Choice, Near, Walk
from certify_lp.lagrangian.bound import FixedPoint, LagrangianBound, shrinking
from certify_lp.problem import CLOSED, FREE, LOAD_TOLERANCE, OPEN, Loads, LocationProblem, States
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline


class KnapsackParams(NamedTuple):
    finest_grid: int = 2048  # Units in the greatest capacity; a knapsack's time grows with them.
    most_items: int = 60  # In a typical load. With more, splitting one client hardly flatters the bound.
    table_size: int = 1 << 19  # Larger knapsacks only turn up under poor multipliers.
    work_per_call: int = 200_000_000  # At most about 0.2 s, so that deadlines and Ctrl-C are noticed.
    quota_scale: float = 4  # Of a quota's steps, against a client's: its bonus weighs against whole clusters.
    heaviest_sum: float = 1e100  # The weights of averages grow without end, and are scaled back from here.


PARAMS = KnapsackParams()
OVERSHOOT = 0.002
"""Steps aim this far above their target, or they would die out just below it."""


class Split(NamedTuple):
    """A client uses this option, or it doesn't. The option after the last candidate is to be left out."""

    client: int
    option: int
    uses: bool


class Quota(NamedTuple):
    """With the sign 1, at least `number` of these sites are open. With -1, at most so many are."""

    sites: Ints
    sign: int
    number: int


def option_costs(problem: LocationProblem) -> Floats:
    """A row for each candidate, and a last one of penalties. What isn't allowed costs inf."""
    costs, pairs = problem.costs, problem.costs.unpriced
    table = np.empty((costs.n_candidates + 1, costs.n_clients))
    table[:-1], table[-1] = pairs.dense(np.arange(costs.n_candidates)), np.inf
    table[table >= pairs.big_m] = np.inf
    if problem.may_leave_out:
        table[-1] = costs.ceiling
    return table


class Relaxation:
    """`ceiling` is above any bound that is wanted, and sets the unit."""

    def __init__(self, problem: LocationProblem, table: Floats, ceiling: float) -> None:
        assert problem.loads is not None
        self.problem, (m, n), terms = problem, table[:-1].shape, problem.terms
        self.ceiling = ceiling
        # No multiplier or cost exceeds `greatest`, so that all sums fit in 63 bits.
        self.greatest: int = 1 << (61 - (n * (problem.k + 2)).bit_length())
        self.exponent = min(self.greatest.bit_length() - 3 - math.frexp(ceiling)[1], 1000)
        self.unit, (factor, slack) = 2.0**self.exponent, shrinking(problem.costs)
        with np.errstate(over="ignore"):
            self.costs = np.clip((table * factor - slack) * self.unit, 0, self.greatest).astype(np.int64)
            opening = np.minimum(terms.opening * self.unit, self.greatest).astype(np.int64)
        self.costs[np.isinf(table)] = FORBIDDEN
        if terms.outliers:
            np.minimum(self.costs[-1], self.greatest, out=self.costs[-1])
        # Exactly k candidates open if each has a bonus that outweighs any ρ.
        self.bonus: int = 2 * n * self.greatest * problem.opens_exactly_k
        self.bonuses = -opening if terms.has_opening else np.full(m, self.bonus)
        self.grid, self.sacks = _knapsacks(problem.loads, -2 * n * self.greatest)

    def case(self, states: States, splits: tuple[Split, ...], quotas: tuple[Quota, ...] = ()) -> Case:
        costs = self.costs.copy() if splits else self.costs
        for client, option, uses in splits:
            kept = costs[option, client]
            costs[slice(None) if uses else option, client] = FORBIDDEN
            costs[option, client] = kept if uses else FORBIDDEN
        signs = np.zeros((len(quotas), len(states)), np.int64)
        for row, quota in zip(signs, quotas, strict=True):
            row[quota.sites] = quota.sign
        counts = np.array([quota.sign * quota.number for quota in quotas], np.int64)
        return Case(costs, self.bonuses, states, self.problem.k, self.problem.terms.outliers, signs, counts)

    def in_units(self, bound: float) -> int:
        """The value of the subproblem from which this bound follows."""
        return math.ceil(min(bound * self.unit, self.greatest)) - self.bonus * self.problem.k


def _knapsacks(loads: Loads, unfilled: int) -> tuple[float, Knapsacks]:
    """The factor that puts demands on the coarse grid, or 0 for none, and the knapsacks."""
    demands, grid, none = loads.demands, 0.0, np.empty(0, np.int64)
    capacities = np.minimum(loads.capacities * (1 + 4 * LOAD_TOLERANCE), 2 * demands.sum())
    coarse, widest = (none, none), float(capacities.max())
    if (
        loads.has_capacities
        and widest > 1e-290
        and np.median(capacities) <= PARAMS.most_items * demands.mean()
    ):
        grid = 2.0 ** (math.frexp(PARAMS.finest_grid / widest)[1] - 1)
        whole = np.minimum(demands, 2 * widest) * grid
        while grid > 1 / widest and not (whole % 2).any():
            grid, whole = grid / 2, whole / 2
        coarse = whole.astype(np.int64), (capacities * grid).astype(np.int64)
    return grid, Knapsacks(
        demands,
        capacities,
        *coarse,
        loads.has_capacities,
        loads.sizes is not None,
        loads.row_limits,
        unfilled,
    )


def _decided(case: Case) -> tuple[Mask, Mask]:
    """The quotas that every choice of the free sites meets, and those that none does."""
    is_open = case.states == OPEN
    slots = max(case.k - int(np.count_nonzero(is_open)), 0)
    lacking, change = (
        case.quotas - case.signs @ is_open,
        (case.signs @ (case.states == FREE)).clip(-slots, slots),
    )
    return np.minimum(change, 0) >= lacking, np.maximum(change, 0) < lacking


class Volume:
    """Raises the bound of one case from the given multipliers, and averages the subproblem's solutions.

    A quota without a multiplier starts at 0.
    """

    def __init__(self, relaxation: Relaxation, case: Case, duals: Ints, scale: Floats, length: float) -> None:
        self.relaxation, self.case, self.length = relaxation, case, length
        m, n = len(case.states), len(scale)
        self.options: Mask = (case.costs < FORBIDDEN) & np.append(case.states != CLOSED, True)[:, None]
        # The greatest multiplier makes the subproblem serve a client that has no choice.
        is_bound = (self.options.sum(axis=0) <= 1) & ~self.options[-1]
        is_met, is_missed = _decided(case)
        scale = np.append(scale * ~is_bound, PARAMS.quota_scale * scale.mean() * ~(is_met | is_missed))
        duals = np.append(duals, np.zeros(len(scale) - len(duals), np.int64))
        duals[n:][is_met], duals[np.append(is_bound, is_missed)] = 0, relaxation.greatest
        self.walk = Walk(duals, np.zeros(len(scale)), scale, np.zeros((m + 1, n)), np.zeros(m))
        clients, shares = np.empty((2, m, n + 1), np.uint32), np.empty((m, n + 1), np.float32)
        savings, bonuses, sizes, n_near = np.zeros((4, m), np.int64)
        self.choice = Choice(
            savings, bonuses, sizes, clients[0], shares, np.zeros(n, np.float32), np.full(case.k + 1, -1)
        )
        self._near = Near(np.full(n, -FORBIDDEN), n_near, clients[1])
        table = np.empty(PARAMS.table_size * bool(relaxation.grid), np.int64)
        self._scratch = Scratch(np.empty(n + 1, np.int64), np.empty(n + 1, np.int64), table)
        self.best, self._weight = -(1 << 63) + 1, 0.0
        self.is_solved = False
        """Whether the latest solution of the subproblem serves each client once."""

    @property
    def value(self) -> float:
        return float((self.best + self.relaxation.bonus * self.case.k) / self.relaxation.unit)

    @property
    def is_overloaded(self) -> bool:
        """Whether clients without a choice exceed a capacity. If only by a hair, no multipliers can show it."""
        sacks, is_bound = self.relaxation.sacks, self.options.sum(axis=0) == 1
        loads = self.options[:-1, is_bound] @ sacks.demands[is_bound]
        return sacks.has_capacities and bool(
            (loads * (1 - 8 * len(is_bound) * EPSILON) > sacks.capacities).any()
        )

    @property
    def openings(self) -> Floats:
        return self.walk.openings / self._weight

    def shares(self, sites: Ints) -> Floats:
        """On average, a row for each of these, and a last one for being left out."""
        return np.asarray(self.walk.shares[np.append(sites, -1)] / self._weight)

    def latest_shares(self, sites: Ints) -> Floats:
        """The same, in the subproblem's latest solution."""
        choice, shares = self.choice, np.zeros((len(sites) + 1, len(self._near.radii)))
        rows = np.flatnonzero(np.isin(sites, self.chosen))
        sizes = choice.sizes[sites[rows]]
        row, at = np.nonzero(np.arange(sizes.max(initial=0)) < sizes[:, None])
        owners = sites[rows[row]]
        shares[rows[row], choice.clients[owners, at]], shares[-1] = choice.shares[owners, at], choice.left_out
        return shares

    @property
    def chosen(self) -> Ints:
        return self.choice.chosen[: self.choice.chosen.argmin()].copy()

    def run(
        self, steps: int, target: float, aim: float, blend: float, patience: int, deadline: Deadline
    ) -> None:
        """Steps are as long as if the optimum were `aim`. They end at `target`."""
        relaxation, size = self.relaxation, 1 + PARAMS.work_per_call // self.case.costs.size
        goals = relaxation.in_units(target), relaxation.in_units(aim)
        for done in range(0, steps, size):
            self.best, self.length, self._weight, self.is_solved = volume_kernels.walk_on(
                *(
                    self.case,
                    relaxation.sacks,
                    self._near,
                    self.walk,
                    self.choice,
                    self._scratch,
                    self.best,
                    *goals,
                ),
                *(relaxation.greatest, self.length, self._weight, blend, patience, min(size, steps - done)),
            )
            if self._weight > PARAMS.heaviest_sum:
                self.walk.shares[:] /= self._weight
                self.walk.openings[:], self._weight = self.openings, 1.0
            if self.is_solved or self.best >= goals[0] or deadline.expired:
                return

    def lagrangian(self) -> LagrangianBound:
        """What the best multipliers prove, with every knapsack packed."""
        relaxation, case, duals = self.relaxation, self.case, self.walk.duals
        constant = relaxation.bonus * case.k + volume_kernels.all_savings(
            case, relaxation.sacks, self._near, self.walk, self.choice, self._scratch
        )
        exact = FixedPoint(duals.astype(np.float32)[None], relaxation.exponent)
        integral = relaxation.problem.costs.integral
        return LagrangianBound(exact, constant, self.choice.savings.copy(), case.states, case.k, integral)
