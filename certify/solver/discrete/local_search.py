"""Local optima among the candidates, with no bound asked for."""

import numpy as np

from certify.errors import InputError
from certify.solver.discrete.driver import bound_discrete
from certify.solver.discrete.feasibility import serving_everyone
from certify.solver.discrete.multi_swaps import multi_swap_search
from certify.solver.discrete.seeding import seed_centres
from certify.solver.discrete.swaps import Solution, solution_at, swap_search
from certify.solver.presolve import Presolved
from certify_lp.bracket import Bracket
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline


def feasible_start(
    presolved: Presolved, k: int, rng: np.random.Generator, given: Ints | None = None
) -> Solution:
    """Centres that serve everyone: the given merged candidates if they do, or else good ones."""
    costs, fixed = presolved.costs, presolved.fixed
    solution = solution_at(
        costs, seed_centres(costs, min(k, costs.n_candidates), fixed if given is None else given, rng)
    )
    if given is None:
        solution = swap_search(costs, solution, len(fixed), rng, exact=False)
    feasible = serving_everyone(presolved, solution, Deadline(), rng)
    if feasible is None:
        raise InputError(f"whether k = {k} centres can serve every client is too hard to decide")
    return feasible


def locally_optimal(
    presolved: Presolved,
    start: Solution,
    swap_size: int,
    least_gain: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Solution:
    """Algorithm 1 from `start`, or the best so far when time runs out."""
    costs, fixed, k = presolved.costs, presolved.fixed, len(start.centres)
    if swap_size > 3 and swap_size >= min(k - len(fixed), costs.n_candidates - k):
        # Every solution is one swap away, and the solver finds the best much sooner.
        bracket: Bracket[Solution] = Bracket(0, deadline, integral=costs.integral)
        bracket.offer_upper(start.cost, start)
        bound_discrete(costs, k, fixed, bracket, rng)
        if bracket.solution and bracket.upper <= start.cost * (1 - least_gain):
            start = bracket.solution
        if bracket.closed:
            return start
    return multi_swap_search(costs, start, len(fixed), swap_size, least_gain, rng, deadline)
