"""Algorithm 4: the value of the LP relaxation, for centres among the candidates."""

from enum import StrEnum
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError
from certify.problem.conditions import has_loads
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import choice
from certify.problem.validation import checked_k
from certify.readers import read_discrete
from certify.results.relaxation import Relaxation
from certify.solver.discrete.local_search import feasible_start
from certify.solver.discrete.relaxation import lp_by_ascent, lp_by_highs
from certify.solver.driver import solve_presolved
from certify.solver.presolve import Presolved, presolve
from certify_lp.branch_and_bound.linear import LinearSolution, solve_linear
from certify_lp.lagrangian.ascent import openings_of
from certify_lp.runtime.deadline import Deadline

_MOST_PAIRS_IN_FULL = 10_000_000
_MOST_LOADED_PAIRS = 1_000_000  # HiGHS gets all of them, and then takes many minutes.


class Method(StrEnum):
    AUTO = "auto"
    FULL = "full"


def relaxation(
    data: Any, k: int | None = None, method: str = "auto", **keywords: Unpack[ProblemKeywords]
) -> Relaxation:
    """The LP's value to 1e-5, never rounded up, and the fractional opening of each candidate.

    `method="full"` hands HiGHS the whole LP, which is much slower and serves as a reference. So do
    capacities and sizes with either method.
    """
    is_full = choice("method", method, Method) is Method.FULL
    instance = read_discrete(data, "relaxation", **keywords)
    k = checked_k(instance, k)
    if is_full and instance.n_clients * instance.n_candidates > _MOST_PAIRS_IN_FULL:
        raise InputError(f'method="full" takes at most {_MOST_PAIRS_IN_FULL:,} pairs; use method="auto"')
    if has_loads(instance) and instance.n_clients * instance.n_candidates > _MOST_LOADED_PAIRS:
        raise InputError(
            f"with capacities or sizes, relaxation takes at most {_MOST_LOADED_PAIRS:,} pairs of a client and a "
            "candidate; solve proves a stronger bound sooner"
        )
    presolved = presolve(instance)
    value, duals, openings = (
        _under_loads(presolved, k) if has_loads(instance) else _by_nearest(presolved, k, is_full)
    )
    y = np.zeros(instance.n_candidates)
    y[presolved.candidate_rows] = openings
    # Equal rows share their merged client's multiplier by weight.
    per_weight = np.append(duals / presolved.weights, 0)
    return Relaxation(instance, k, value, y, per_weight[presolved.client_groups] * instance.weights)


def _by_nearest(presolved: Presolved, k: int, is_full: bool) -> LinearSolution:
    start = feasible_start(presolved, k, np.random.default_rng(0))
    bound, openings = None, openings_of(start, presolved.costs)
    if start.cost > 0:
        bound, openings = (lp_by_highs if is_full else lp_by_ascent)(presolved.problem(k), start)
    if bound is None or bound.value <= 0:
        return LinearSolution(0.0, np.zeros(len(presolved.weights)), openings)
    return LinearSolution(bound.value, bound.multipliers.values, openings)


def _under_loads(presolved: Presolved, k: int) -> LinearSolution:
    """A first solve shows that there is a solution, or says why not."""
    found = solve_presolved(presolved, k, 1.0, Deadline()).clustering
    if found is None:
        raise InputError("no solution was found under these capacities or sizes, so there may be none")
    if found.cost:
        return solve_linear(presolved.problem(k), found.cost)
    return LinearSolution(
        0.0,
        np.zeros(len(presolved.weights)),
        np.isin(presolved.candidate_rows, found.solution).astype(np.float64),
    )
