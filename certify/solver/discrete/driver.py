"""Centres among the candidates: swaps, then the LP, then branch and cut, until the bracket is done."""

from typing import NamedTuple

import numpy as np

from certify.solver.discrete import root
from certify.solver.discrete.annealing import anneal
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import swap_search
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.tree import TOO_MANY_PAIRS, branch_and_cut
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged


class DiscreteParams(NamedTuple):
    search_share: float = 0.5  # Of the time; the LP finds better solutions than more swaps would.
    misleading: float = 1e-3  # A start that is undercut to this share gave the steps a wrong scale.
    open_before_parts: float = 8  # Nodes. A narrower tree ends sooner than the parts' own roots would.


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


def bound_discrete(
    problem: LocationProblem, bracket: Bracket[Solution], rng: np.random.Generator, in_parts: bool = False
) -> None:
    """Close a bracket that already holds a solution. Without `in_parts`, its evidence is one tree."""
    if bracket.solution is None or bracket.done:
        return
    start = bracket.solution
    search, ascent = GuidedSearch(problem, bracket), Ascent(problem, start)
    for precision in root.PARAMS.precisions:
        with logged("Lagrangian ascent", bracket) as stage:
            stage.reason = "the LP leaves a gap"
            root.solve_root(ascent, search, precision, rng, stage)
        if bracket.upper < PARAMS.misleading * start.cost:
            bound_discrete(problem, bracket, rng, in_parts)
            return
        if root.is_network(problem):
            anneal(ascent, search, rng, is_last=precision == root.PARAMS.precisions[-1])
        if bracket.done:
            return
        with logged("branch and cut", bracket) as stage:
            own = np.random.default_rng(int(rng.integers(2**31)))
            tries_parts = in_parts
            for top in branch_and_cut(ascent, bracket, search, own, stage):
                if tries_parts and top.n_open >= PARAMS.open_before_parts:
                    from certify.solver.discrete.parts.driver import solve_parts  # scipy is slow to load

                    tries_parts = False
                    solve_parts(ascent, top, search, rng)
        if stage.reason != TOO_MANY_PAIRS:
            return


def optimized(
    problem: LocationProblem, start: Solution, rng: np.random.Generator, deadline: Deadline
) -> tuple[Solution, bool]:
    """The best solution that the time allows, and whether it is proved optimal."""
    bracket: Bracket[Solution] = Bracket(0, deadline, integral=problem.costs.integral)
    bracket.offer_upper(start.cost, start)
    bound_discrete(problem, bracket, rng, in_parts=True)
    return bracket.solution or start, bracket.closed
