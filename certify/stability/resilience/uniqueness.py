"""The lower end of the bracket on α*: a proof that under one factor every other set of centres costs more."""

import math
from contextlib import suppress

import numpy as np

from certify.solver.discrete.rounding import GuidedSearch
from certify.stability.resilience.witnesses import Rivals
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.tree import branch_and_cut
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import CLOSED, Solution, solution_at
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.stages import logged

_MOST_STEPS = 3000  # An LP that hasn't settled by then is left to the tree.


def stays_unique(rivals: Rivals, alpha: float, effort: int, deadline: Deadline) -> bool:
    """Whether that was proved, in about `effort` nodes. The rivals that turn up are recorded."""
    best, others, rng = rivals.best, rivals.others(), np.random.default_rng(effort)
    problem = rivals.presolved.problem(len(best.centres)).with_costs(rivals.perturbed(alpha))
    solution = solution_at(problem.costs, best.centres)
    above = math.nextafter(solution.cost, math.inf)

    def is_pointless() -> bool:
        return rivals.best is not best or rivals.high <= alpha or bracket.n_bounds >= effort

    def is_solved() -> bool:
        is_spent = bracket.done or ascent.iterations > _MOST_STEPS
        return is_spent or ascent.is_precise(solution.cost, 0.5, 2e-6 * solution.cost)

    bracket: Bracket[Solution] = Bracket(0, deadline, target=lambda _: above, stop=is_pointless)
    bracket.offer_upper(solution.cost * (1 + 1e-9), solution)
    search, states = (
        GuidedSearch(problem, bracket, lambda found: rivals.consider(found.centres)),
        problem.root_states(),
    )
    states[rivals.twins] = CLOSED
    ascent = Ascent(problem, solution, states)
    with suppress(OutOfTime):
        for root in ascent.rounds(lambda: solution.cost * (1 - 1e-6), is_solved, deadline):
            if root.if_closed()[best.centres[problem.n_fixed :]].min() >= above:
                return True
            search.follow(ascent, rng)
        if not bracket.done:
            with logged("branch and cut", bracket) as stage:
                for _ in branch_and_cut(
                    ascent, bracket, search, np.random.default_rng(effort), stage, (others,)
                ):
                    pass
    return bracket.closed
