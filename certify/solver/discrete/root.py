"""The root of the tree: rounds of the Lagrangian ascent, each followed by a search from its solution."""

from functools import partial
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.rounding import GuidedSearch
from certify_lp.bracket import ROUNDING_ALLOWANCE
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.costs.network import NetworkCosts
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import LocationProblem
from certify_lp.stages import Stage


class RootParams(NamedTuple):
    most_steps: int = 20_000  # An LP that hasn't settled by then is left to the tree.
    precisions: tuple[float, ...] = (
        0.5,
        0.02,
    )  # If too many pairs survive a rough root, a precise one may do.
    settled: float = 0.05  # Once rounds on a network gain less of what is missing, annealing gains more.
    few_clients: int = 2000  # Up to here, an exact LP in each round costs little and often proves optimality.


PARAMS = RootParams()


def is_network(problem: LocationProblem) -> bool:
    return isinstance(problem.costs.unpriced, NetworkCosts)


def solve_root(
    ascent: Ascent, search: GuidedSearch, precision: float, rng: np.random.Generator, stage: Stage
) -> None:
    """Until the LP reaches the target, or its value is known to this share of what it misses. Raises OutOfTime."""
    bracket = search.bracket

    def optimal() -> float:  # Each round aims at this, which often costs no more than the requested gap.
        return bracket.upper - 0.999 if bracket.integral else bracket.upper * (1 - ROUNDING_ALLOWANCE / 4)

    def is_solved() -> bool:
        is_spent = bracket.done or ascent.iterations > PARAMS.most_steps
        if is_network(search.problem) and ascent.has_settled(bracket.target, min(precision, PARAMS.settled)):
            return True
        return is_spent or ascent.is_precise(bracket.target, precision, 1e-10 * bracket.upper)

    error = bracket.gap / 100 if ascent.costs.n_clients > PARAMS.few_clients else 1e-11
    for root in ascent.rounds(optimal, is_solved, bracket.deadline, error):
        bracket.offer_lower(root.bound, partial(tree_evidence, Step(root.multipliers)), "the LP relaxation")
        stage.work["rounds"] += 1
        stage.work["steps"] = ascent.iterations
        if not bracket.done:
            search.follow(ascent, rng)
