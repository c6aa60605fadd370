"""The paper's own pipeline: local search, and then Algorithm 4's LP by HiGHS, whose duals are the proof.

HiGHS sees each client's pairs up to a radius, and may serve the client at that radius in their place. That LP is a
relaxation of the whole one. Radii grow until its solution uses none of them, and then it solves the whole LP.
"""

from functools import partial

import numpy as np

from certify.errors import InputError
from certify.problem.conditions import has_loads
from certify.results.certificate import Certificate, Status
from certify.solver.discrete.driver import search_discrete
from certify.solver.discrete.feasibility import serving_everyone
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.swaps import swap_search
from certify.solver.postsolve import postsolve
from certify.solver.presolve import Presolved
from certify.solver.starts import chosen_start
from certify_lp.bracket import Bracket, Progress
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.lagrangian.bound import lagrangian_bound
from certify_lp.lagrangian.highs import lp_solution
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged

METHOD = "the LP relaxation, solved by HiGHS"
MOST_PAIRS = 10_000_000  # HiGHS takes about a kilobyte for each.
_USED = 1e-9  # A smaller share at a radius is HiGHS's rounding.
_GROWTH = 2.0


def solve_by_highs(
    presolved: Presolved,
    k: int,
    gap: float,
    deadline: Deadline,
    seed: int,
    progress: Progress | None,
    start: str | None,
) -> Certificate:
    """The LP is solved in full whatever the gap, which only decides the status. Nothing branches."""
    if has_loads(presolved.instance):
        raise InputError("lp='highs' solves Algorithm 4, which has no capacities or sizes; leave lp out")
    problem, rng = presolved.problem(k), np.random.default_rng(seed)
    bracket: Bracket[Solution] = Bracket(gap, deadline, progress, problem.costs.integral)
    first = None
    if start is not None:
        chosen = chosen_start(presolved, start, k, seed, deadline)
        first = None if chosen is None else presolved.merged_centres(chosen.astype(np.int64))[: problem.k]
    best = serving_everyone(presolved, problem, search_discrete(problem, bracket, rng, first), deadline, rng)
    is_solved = False
    if best is not None:
        bracket.offer_upper(best.cost, best)
        with logged("HiGHS", bracket) as stage:
            if best.cost > 0:
                _round(problem, _bound(problem, best, bracket), bracket, rng)
            is_solved, stage.reason = True, "the LP leaves a gap"
    stop = Status.INTERRUPTED if deadline.interrupted else Status.STALLED if is_solved else Status.TIME_LIMIT
    return postsolve(presolved, k, bracket, stop)


def _bound(problem: LocationProblem, start: Solution, bracket: Bracket[Solution]) -> Floats:
    """Offers the bound of each round, and returns the LP's openings. Raises OutOfTime."""
    costs, states, deadline = problem.costs, problem.root_states(), bracket.deadline
    everyone, typical = np.arange(costs.n_candidates), start.cost / costs.n_clients
    # A client's dual lies near its costs at the two nearest centres, but rarely far above the whole cost's share.
    nearest = start.nearest
    radii = np.minimum(np.minimum(nearest.second, 4 * (nearest.first + typical)), start.cost) + typical / 16
    growth = _GROWTH
    while True:
        if (pairs := costs.count(radii, everyone, deadline)) > MOST_PAIRS:
            raise InputError(
                f"lp='highs' takes at most {MOST_PAIRS:,} pairs of a client and a near candidate, and this problem "
                f"has about {pairs:,}; leave lp out"
            )
        rows = safe_rows(costs, costs.gather(radii, everyone, deadline), radii, deadline)
        solved, at_radius = lp_solution(rows, states, problem.k, typical, problem.terms, deadline)
        root = lagrangian_bound(problem, solved.duals, states)
        bracket.offer_lower(root.bound, partial(tree_evidence, Step(root.multipliers)), METHOD)
        is_short = (at_radius > _USED) & (radii < costs.ceiling)
        if not is_short.any():
            return solved.openings
        radii, growth = np.where(is_short, growth * radii, radii), growth * _GROWTH**0.5


def _round(
    problem: LocationProblem, openings: Floats, bracket: Bracket[Solution], rng: np.random.Generator
) -> None:
    """Swaps from the candidates that the LP opens most, which are optimal already if its solution is whole."""
    count = max(round(float(openings.sum())), problem.n_fixed) if problem.terms.has_opening else problem.k
    others = np.argsort(-openings, kind="stable")
    centres = np.append(problem.fixed, others[~np.isin(others, problem.fixed)])[:count]
    keep = GuidedSearch(problem, bracket).keep
    keep(rounded := problem.solution(centres))
    if not bracket.done:
        keep(swap_search(problem, rounded, rng, bracket.deadline))
