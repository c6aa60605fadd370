"""Algorithm 4: the LP's value and its fractional solution."""

from functools import partial

import numpy as np

from certify_lp.lagrangian.ascent import Ascent, openings_of
from certify_lp.lagrangian.bound import LagrangianBound, lagrangian_bound
from certify_lp.lagrangian.highs import solve_with_highs
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_PRECISION = 9e-7  # So that it agrees with HiGHS to 1e-6, which takes hardly longer than 1e-5.
_STEPS_BEFORE_HIGHS = 12_000  # An LP that takes more is degenerate, which the simplex method copes with.
_STEPS_PER_PAIR = 0.5  # On a large LP the simplex method takes minutes, in which so many steps could be made.
_MOST_HIGHS_ROUNDS = 180  # Each adds candidates, so a few are the rule.


def lp_by_highs(problem: LocationProblem, start: Solution) -> tuple[LagrangianBound, Floats]:
    costs, states, radii = problem.costs, problem.root_states(), np.full(problem.costs.n_clients, np.inf)
    rows = safe_rows(costs, costs.gather(radii, np.arange(costs.n_candidates)), radii)
    if np.isinf(costs.ceiling).all():  # Finite caps keep degenerate duals, and so their rounding, small.
        spare = start.cost if problem.terms.has_opening else start.cost / costs.n_clients
        rows = rows._replace(cap=2 * rows.cost[rows.start[1:] - 1] + spare)
    solved = solve_with_highs(rows, states, problem.k, start.cost / costs.n_clients, problem.terms)
    return lagrangian_bound(problem, solved.duals, states), solved.openings


def lp_by_ascent(problem: LocationProblem, start: Solution) -> tuple[LagrangianBound | None, Floats]:
    ascent = Ascent(problem, start)

    def within(precision: float) -> float:
        return min(ascent.primal, start.cost) * (1 - precision)

    def is_solved() -> bool:
        return ascent.value >= within(_PRECISION) - 1e-12 * start.cost

    for _ in ascent.rounds(partial(within, 0.99 * _PRECISION), is_solved, Deadline(), _PRECISION / 2):
        if ascent.iterations >= max(_STEPS_BEFORE_HIGHS, _STEPS_PER_PAIR * ascent.n_stored):
            break
    for _ in range(_MOST_HIGHS_ROUNDS):
        if is_solved():
            break
        ascent.finish_with_highs()
    return ascent.best, ascent.fractional[1] if ascent.primal < start.cost else openings_of(
        start, problem.costs
    )
