"""Centres among the candidates: search and bound feed each other until the bracket is done."""

from contextlib import suppress

import numpy as np

from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.seeding import seed_centres
from certify.solver.discrete.swaps import Solution, solution_at, swap_search
from certify_lp.bracket import ROUNDING_ALLOWANCE, Bracket
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.branch_and_cut.tree import branch_and_cut
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import root_states
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import OutOfTime

_MOST_ITERATIONS = 20_000


def search_discrete(
    costs: Costs,
    k: int,
    fixed: Ints,
    bracket: Bracket[Solution],
    rng: np.random.Generator,
    start: Ints | None = None,
) -> Solution:
    """A quick first solution, from `start` if that is given. It is also offered to the bracket."""
    first = solution_at(costs, seed_centres(costs, k, fixed if start is None else start, rng))
    keep = GuidedSearch(costs, k, fixed, bracket).keep
    keep(first)
    return swap_search(costs, first, len(fixed), rng, bracket.deadline.share(0.5), exact=False, report=keep)


def bound_discrete(
    costs: Costs, k: int, fixed: Ints, bracket: Bracket[Solution], rng: np.random.Generator
) -> None:
    """Close a bracket that already holds a solution."""
    best = bracket.solution
    if best is None or bracket.done:
        return
    search = GuidedSearch(costs, k, fixed, bracket)
    ascent = Ascent(costs, root_states(costs.n_candidates, fixed), best.centres, best.nearest)
    with suppress(OutOfTime):
        # If too many pairs survive a rough bound, a precise one may leave few enough.
        for precision in (0.5, 0.02):
            while not bracket.done and not _is_ready_to_branch(ascent, bracket, precision):
                _advance(ascent, bracket, search, rng)
            if bracket.done or branch_and_cut(ascent, bracket, search, int(rng.integers(2**31))):
                return


def _advance(
    ascent: Ascent, bracket: Bracket[Solution], search: GuidedSearch, rng: np.random.Generator
) -> None:
    # Each round aims at optimality, which often costs no more than the requested gap.
    optimal = bracket.upper - 0.999 if bracket.integral else bracket.upper * (1 - ROUNDING_ALLOWANCE / 4)
    precision = bracket.gap / 100 if ascent.costs.n_clients > 2000 else 1e-11
    lagrangian = ascent.advance(optimal, bracket.deadline, precision)
    bracket.offer_lower(
        lagrangian.bound, lambda: tree_evidence(Step(lagrangian.multipliers)), "the LP relaxation"
    )
    if ascent.iterations and not bracket.done:
        search.follow(ascent.iterate.openings, lagrangian.savings.astype(np.float64), rng)


def _is_ready_to_branch(ascent: Ascent, bracket: Bracket[Solution], precision: float) -> bool:
    """Whether the LP can't reach the target, and its value is known well enough next to what is missing."""
    error, missing = ascent.primal - ascent.value, bracket.target - ascent.primal
    return error < max(precision * missing, 1e-10 * bracket.upper) or ascent.iterations > _MOST_ITERATIONS
