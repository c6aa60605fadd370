"""Local optima among the candidates, where no bound is asked for."""

from typing import NamedTuple

import numpy as np

from certify.errors import InputError
from certify.solver.discrete.driver import optimized
from certify.solver.discrete.feasibility import serving_everyone
from certify.solver.discrete.multi_swaps import multi_swap_search
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import promising, swap_search
from certify.solver.presolve import Presolved
from certify_lp.bracket import Bracket
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import CLOSED, FREE, OPEN, LocationProblem, Solution
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline


class LocalSearchParams(NamedTuple):
    kicks: int = 5  # In many dimensions the LP's passes are dear, and so many kicks do as well.
    spread_per_centre: int = 15  # The guiding LP has evenly spread candidates, to reach every region,
    promising_per_centre: int = 12  # and those with the best swaps.
    steps: int = 150  # Enough to show which regions have a centre too many.
    gap: float = 1e-4  # Within it, the LP has nothing better to suggest.


PARAMS = LocalSearchParams()


def feasible_start(
    presolved: Presolved, k: int, rng: np.random.Generator, given: Ints | None = None
) -> Solution:
    """Centres that serve everyone: the given merged candidates if they do, or else good ones."""
    problem = presolved.problem(k)
    solution = seed_solution(problem, rng, given)
    if given is None:
        solution = swap_search(problem, solution, rng, exact=False)
    feasible = serving_everyone(presolved, problem, solution, Deadline(), rng)
    if feasible is None:
        raise InputError(f"whether k = {k} centres can serve every client is too hard to decide")
    return feasible


def locally_optimal(
    problem: LocationProblem,
    start: Solution,
    swap_size: int,
    least_gain: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Solution:
    """Algorithm 1 from `start`, or the best so far when time runs out."""
    if swap_size > 3 and swap_size >= problem.most_swapped:
        # Every solution is one swap away, and the solver finds the best much sooner.
        best, is_optimal = optimized(problem, start, rng, deadline)
        start = best if best.cost <= start.cost * (1 - least_gain) else start
        if is_optimal:
            return start
    return multi_swap_search(problem, start, swap_size, least_gain, rng, deadline)


def thorough_search(problem: LocationProblem, solution: Solution, rng: np.random.Generator) -> Solution:
    """A local optimum under single swaps that is better than most."""
    if solution.cost == 0 or not problem.most_swapped:
        return solution
    if problem.costs.work_per_candidate < 2 * problem.costs.n_clients:
        return swap_search(problem, _guided(problem, solution, rng), rng)
    return swap_search(problem, solution, rng, kicks=PARAMS.kicks)


def _guided(problem: LocationProblem, solution: Solution, rng: np.random.Generator) -> Solution:
    """A few steps of the LP on some of the candidates lead out of a poor local optimum."""
    bracket: Bracket[Solution] = Bracket(0, Deadline())
    search, m = GuidedSearch(problem, bracket), problem.costs.n_candidates
    search.keep(solution)
    states = np.full(m, CLOSED, np.int8)
    states[:: 1 + m // (PARAMS.spread_per_centre * problem.k)] = states[solution.centres] = FREE
    states[promising(problem, solution, rng, None)[: PARAMS.promising_per_centre * problem.k]] = FREE
    states[problem.fixed] = OPEN
    ascent = Ascent(problem, solution, states)

    def is_spent() -> bool:
        return ascent.iterations >= PARAMS.steps or ascent.value >= bracket.upper * (1 - PARAMS.gap)

    for _ in ascent.rounds(lambda: bracket.upper * (1 - 0.9 * PARAMS.gap), is_spent, bracket.deadline):
        search.follow(ascent, rng)
    return bracket.solution or solution
