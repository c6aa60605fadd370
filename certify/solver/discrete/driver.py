"""Centres among the candidates: swaps, then the LP, then branch and cut, until the bracket is done."""

from functools import partial
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.annealing import anneal
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import swap_search
from certify_lp.bracket import ROUNDING_ALLOWANCE, Bracket
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.branch_and_cut.tree import branch_and_cut
from certify_lp.costs.network import NetworkCosts
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged


class DiscreteParams(NamedTuple):
    search_share: float = 0.5  # Of the time; the LP finds better solutions than more swaps would.
    most_steps: int = 20_000  # An LP that hasn't settled by then is left to the tree.
    misleading: float = 1e-3  # A start that is undercut to this share gave the steps a wrong scale.
    precisions: tuple[float, ...] = (
        0.5,
        0.02,
    )  # If too many pairs survive a rough root, a precise one may do.
    settled: float = 0.05  # Once rounds on a network gain less of what is missing, annealing gains more.
    few_clients: int = (
        2000  # Up to here, solving each round's LP exactly costs little and often proves optimality.
    )


PARAMS = DiscreteParams()


def search_discrete(
    problem: LocationProblem, bracket: Bracket[Solution], rng: np.random.Generator, start: Ints | None = None
) -> Solution:
    """A quick first solution, from `start` if that is given. It is also offered to the bracket."""
    keep, deadline = GuidedSearch(problem, bracket).keep, bracket.deadline.share(PARAMS.search_share)
    with logged("swaps", bracket, deadline) as stage:

        def report(solution: Solution) -> None:
            stage.work["scans"] += 1
            keep(solution)

        keep(found := seed_solution(problem, rng, start))
        found = swap_search(problem, found, rng, deadline, exact=False, report=report)
    return found


def bound_discrete(problem: LocationProblem, bracket: Bracket[Solution], rng: np.random.Generator) -> None:
    """Close a bracket that already holds a solution."""
    if bracket.solution is None or bracket.done:
        return
    start = bracket.solution
    search, ascent = GuidedSearch(problem, bracket), Ascent(problem, start)
    for precision in PARAMS.precisions:
        _solve_root(ascent, search, precision, rng)
        if bracket.upper < PARAMS.misleading * start.cost:
            bound_discrete(problem, bracket, rng)
            return
        if _is_network(problem):
            anneal(ascent, search, rng, is_last=precision == PARAMS.precisions[-1])
        if bracket.done or branch_and_cut(ascent, bracket, search, int(rng.integers(2**31))):
            return


def optimized(
    problem: LocationProblem, start: Solution, rng: np.random.Generator, deadline: Deadline
) -> tuple[Solution, bool]:
    """The best solution that the time allows, and whether it is proved optimal."""
    bracket: Bracket[Solution] = Bracket(0, deadline, integral=problem.costs.integral)
    bracket.offer_upper(start.cost, start)
    bound_discrete(problem, bracket, rng)
    return bracket.solution or start, bracket.closed


def _is_network(problem: LocationProblem) -> bool:
    return isinstance(problem.costs.unpriced, NetworkCosts)


def _solve_root(ascent: Ascent, search: GuidedSearch, precision: float, rng: np.random.Generator) -> None:
    """Until the LP reaches the target, or its value is known to this share of what it misses."""
    bracket = search.bracket

    def optimal() -> float:  # Each round aims at this, which often costs no more than the requested gap.
        return bracket.upper - 0.999 if bracket.integral else bracket.upper * (1 - ROUNDING_ALLOWANCE / 4)

    def is_solved() -> bool:
        is_spent = bracket.done or ascent.iterations > PARAMS.most_steps
        if _is_network(search.problem) and ascent.has_settled(bracket.target, min(precision, PARAMS.settled)):
            return True
        return is_spent or ascent.is_precise(bracket.target, precision, 1e-10 * bracket.upper)

    error = bracket.gap / 100 if ascent.costs.n_clients > PARAMS.few_clients else 1e-11
    with logged("Lagrangian ascent", bracket) as stage:
        stage.reason = "the LP leaves a gap"
        for root in ascent.rounds(optimal, is_solved, bracket.deadline, error):
            bracket.offer_lower(
                root.bound, partial(tree_evidence, Step(root.multipliers)), "the LP relaxation"
            )
            stage.work["rounds"] += 1
            stage.work["steps"] = ascent.iterations
            if not bracket.done:
                search.follow(ascent, rng)
