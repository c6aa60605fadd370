"""Solutions under load limits, where a client's nearest centre may be full."""

import math

import numpy as np

from certify.solver.discrete.assignment_kernels import Plan, Setting, settle
from certify_lp.branch_and_bound.relaxation import Volume
from certify_lp.costs.base import Nearest
from certify_lp.problem import LOAD_TOLERANCE, LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints, dearest, first_occurrences

_TOLLS = (0.2, 5)  # The first toll, in typical costs for each unit of demand, is drawn between these.


class Assigner:
    """`table` is that of `option_costs`, and `ceiling` is above the cost of any solution.

    `typical` is a rough guess at the optimum.
    """

    def __init__(self, problem: LocationProblem, table: Floats, ceiling: float, typical: float) -> None:
        assert problem.loads is not None
        self.problem, self._table = problem, table
        loads, terms, (m, n) = problem.loads, problem.terms, table[:-1].shape
        costs = np.zeros((n, m + 2))
        np.minimum(table.T, 2 * ceiling, out=costs[:, :-1])
        self._setting = Setting(
            costs,
            loads.demands,
            np.append(loads.capacities * (1 + LOAD_TOLERANCE / 2), [np.inf, np.inf]),
            terms.opening if terms.has_opening else np.zeros(m),
            loads.row_limits,
            2.0 ** math.frexp(float(loads.demands.mean()) / 2)[1],  # Its multiples add up exactly.
            terms.outliers,
            problem.n_fixed,
            min(4 * ceiling / max(float(loads.demands.mean()), 1e-100), 1e290),
        )
        self._typical = typical / max(float(loads.demands.sum()), 1e-100)
        """A cost for each unit of demand."""

    def at_centres(
        self, centres: Ints, rng: np.random.Generator, wishes: Floats | None = None, is_whole: bool = False
    ) -> Solution | None:
        """From each client's cheapest option or, if it has `wishes` for the slots, the one that it wishes most.

        Wishes that `is_whole` marks may be a solution as they are.
        """
        setting, m = self._setting, len(self._setting.opening)
        options = np.append(centres, [m, m + 1])
        costs = setting.costs[:, options[:-1]]
        slots = costs.argmin(axis=1)
        paid = costs[np.arange(len(slots)), slots]
        if wishes is not None:
            slots = np.where(wishes.max(axis=0) > 0, wishes.argmax(axis=0), slots)
            paid = np.where(slots == len(centres), costs[:, -1], 0)
        spared = dearest(paid, setting.outliers)
        slots[spared[paid[spared] > 0]] = len(centres) + 1
        plan = Plan(options, slots)
        as_wished = self.solution(plan) if is_whole else None
        found = self.solution(plan) if settle(setting, plan, self._toll(rng)) else None
        return min(filter(None, (as_wished, found)), key=lambda solution: solution.cost, default=None)

    def repair(self, volume: Volume, seed: int) -> Solution | None:
        """From the subproblem's latest solution or, for about every other seed, from its average."""
        problem, rng, chosen = self.problem, np.random.default_rng(seed), volume.chosen
        shares = volume.latest_shares
        if not volume.is_solved and rng.random() < 0.5:
            chosen, shares = dearest(volume.openings, len(chosen)), volume.shares
        wanted = np.concatenate([problem.fixed, chosen, np.argsort(-volume.openings)])
        size = max(len(chosen), problem.n_fixed) if problem.terms.has_opening else problem.k
        centres = wanted[first_occurrences(wanted)[:size]]
        return self.at_centres(centres, rng, shares(centres), volume.is_solved)

    def _toll(self, rng: np.random.Generator) -> float:
        return self._typical * math.exp(rng.uniform(*np.log(_TOLLS)))

    def solution(self, plan: Plan) -> Solution | None:
        """None if the plan breaks a condition. The loads are added up afresh, without rounding."""
        problem, k, m = self.problem, len(plan.options) - 2, len(self._setting.opening)
        loads, centres = problem.loads, plan.options[:k]
        assert loads is not None
        position = np.where(plan.slots < k, plan.slots, -1)
        paid = self._table[np.minimum(plan.options[plan.slots], m), np.arange(len(position))]
        left_out = np.flatnonzero(position < 0)
        paid[left_out[dearest(paid[left_out], problem.terms.outliers)]] = 0
        sizes = np.bincount(position + 1, minlength=k + 1)
        groups = np.split(loads.demands[np.argsort(position)], sizes.cumsum()[:-1])[1:]
        carried = np.array([math.fsum(group.tolist()) for group in groups])
        least, most = loads.row_limits
        fits = (carried <= loads.capacities[centres] * (1 + LOAD_TOLERANCE)) & (
            sizes[1:].clip(least, most) == sizes[1:]
        )
        if not fits.all() or np.isinf(paid).any():
            return None
        if problem.terms.has_opening:
            is_kept = (sizes[1:] > 0) | (np.arange(k) < problem.n_fixed)
            centres, position = centres[is_kept], np.append(is_kept.cumsum() - 1, -1)[position]
        cost = problem.costs.rounded_up(np.append(paid, self._setting.opening[centres]))
        return Solution(centres.copy(), Nearest(position, paid, paid, paid), cost)
