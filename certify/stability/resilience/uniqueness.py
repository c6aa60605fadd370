"""The lower end of the bracket on α*: a proof that under one factor every other set of centres costs more."""

import math
from contextlib import suppress

import numpy as np

from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.swaps import Solution, solution_at
from certify.stability.resilience.witnesses import Rivals
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.tree import branch_and_cut
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import CLOSED, root_states
from certify_lp.runtime.deadline import Deadline, OutOfTime

_MOST_ITERATIONS = 3000


class _RivalSearch(GuidedSearch):
    def __init__(self, costs: Costs, rivals: Rivals, bracket: Bracket[Solution]) -> None:
        super().__init__(costs, len(rivals.best.centres), rivals.presolved.fixed, bracket)
        self._rivals = rivals

    def keep(self, solution: Solution) -> None:
        self._rivals.consider(solution.centres)


def stays_unique(rivals: Rivals, alpha: float, effort: int, deadline: Deadline) -> bool:
    """Whether that was proved, in about `effort` nodes. The rivals that turn up are recorded."""
    costs, centres, fixed = rivals.perturbed(alpha), rivals.best.centres, rivals.presolved.fixed
    solution, rng = solution_at(costs, centres), np.random.default_rng(effort)
    best, above = rivals.best, math.nextafter(solution.cost, math.inf)

    def is_pointless() -> bool:
        return rivals.best is not best or rivals.high <= alpha or bracket.n_bounds >= effort

    bracket: Bracket[Solution] = Bracket(0, deadline, target=lambda _: above, stop=is_pointless)
    bracket.offer_upper(solution.cost * (1 + 1e-9), solution)
    search, others = _RivalSearch(costs, rivals, bracket), rivals.others()
    states = root_states(costs.n_candidates, fixed)
    states[rivals.twins] = CLOSED
    ascent = Ascent(costs, states, centres, solution.nearest)
    with suppress(OutOfTime):
        while not bracket.done and not _is_ready_to_branch(ascent, solution.cost):
            lagrangian = ascent.advance(solution.cost * (1 - 1e-6), deadline)
            if lagrangian.if_closed()[centres[len(fixed) :]].min() >= bracket.target:
                return True
            if ascent.iterations:
                search.follow(ascent.iterate.openings, lagrangian.savings.astype(np.float64), rng)
        if not bracket.done:
            branch_and_cut(ascent, bracket, search, effort, needs=(others,))
    return bracket.closed


def _is_ready_to_branch(ascent: Ascent, cost: float) -> bool:
    primal = min(ascent.primal, cost)
    return (
        primal - ascent.value < max(0.5 * (cost - primal), 2e-6 * cost)
        or ascent.iterations > _MOST_ITERATIONS
    )
