"""Solutions under load limits, where a client's nearest centre may be full."""

import math
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.assignment_kernels import Plan, Setting, near_slots, reassign, recentre
from certify_lp.branch_and_bound.relaxation import Volume
from certify_lp.costs.base import Nearest
from certify_lp.problem import LOAD_TOLERANCE, LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints, dearest, first_occurrences
from certify_lp.runtime.deadline import Deadline


class AssignmentParams(NamedTuple):
    tolls: tuple[float, float] = (
        0.2,
        5,
    )  # The first is drawn between these, in typical costs of a unit of demand.
    near: int = 6  # A client tries so many centres; a farther one hardly ever pays.
    passes: int = 30  # At one toll; nearly all gains come in the first few.
    raises: int = 60  # Of the toll, which doubles until all fits, and grows faster while that gains nothing.
    visits_per_call: int = 40_000  # At most about 0.2 s, so that deadlines and Ctrl-C are noticed.


PARAMS = AssignmentParams()


class Assigner:
    """`table` is that of `option_costs`, and `ceiling` is above the cost of any solution.

    `typical` is a rough guess at the optimum.
    """

    def __init__(
        self, problem: LocationProblem, table: Floats, ceiling: float, typical: float, deadline: Deadline
    ) -> None:
        assert problem.loads is not None
        self.problem, self._table, self._deadline = problem, table, deadline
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
        )
        self._highest_toll = min(4 * ceiling / max(float(loads.demands.mean()), 1e-100), 1e290)
        """It outweighs any cost."""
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
        found = self.solution(plan) if self._settle(plan, self._toll(rng), is_first=wishes is None) else None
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

    def _settle(self, plan: Plan, toll: float, is_first: bool) -> bool:
        """Improve the plan in place, at a rising toll, and say whether all fits.

        Past the deadline, a first solution is only made to fit, and any other is given up.
        """
        setting, k = self._setting, len(plan.options) - 2
        width, has_moved, excess, stuck = min(PARAMS.near, k), False, math.inf, 0
        near = near_slots(setting, plan.options, width)
        for _ in range(PARAMS.raises):
            if (is_late := self._deadline.expired) and not is_first:
                return not excess
            toll = max(toll, self._highest_toll) if is_late or stuck > 4 else toll
            before, excess = excess, self._reassign(plan, near, toll)
            has_moved = not is_late and recentre(setting, plan, toll)
            if not excess and not has_moved:
                return True
            stuck = stuck + 1 if excess >= before else 0
            is_widened = stuck > 1 and width < k  # The room that is left may be far away.
            width, toll = min(k, width * (1 + is_widened)), toll * (2 + 6 * (stuck > 1) if excess else 1)
            if has_moved or is_widened:
                near = near_slots(setting, plan.options, width)
            elif stuck > 8:
                break
        return False

    def _reassign(self, plan: Plan, near: Ints, toll: float) -> float:
        """Returns the excess that is left."""
        passes = min(1 + PARAMS.visits_per_call // len(near), PARAMS.passes)
        for _ in range(PARAMS.passes // passes):
            excess, may_gain = reassign(self._setting, plan, near, toll, passes)
            if not may_gain or self._deadline.expired:
                break
        return excess

    def _toll(self, rng: np.random.Generator) -> float:
        return self._typical * math.exp(rng.uniform(*np.log(PARAMS.tolls)))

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
