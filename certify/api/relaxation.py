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
from certify.solver.presolve import presolve
from certify_lp.lagrangian.ascent import openings_of

_MOST_PAIRS_IN_FULL = 10_000_000


class Method(StrEnum):
    AUTO = "auto"
    FULL = "full"


def relaxation(
    data: Any, k: int | None = None, method: str = "auto", **keywords: Unpack[ProblemKeywords]
) -> Relaxation:
    """The LP's value to 1e-5, never rounded up, and the fractional opening of each candidate.

    `method="full"` hands HiGHS the whole LP, which is much slower and serves as a reference.
    """
    is_full = choice("method", method, Method) is Method.FULL
    instance = read_discrete(data, "relaxation", **keywords)
    if has_loads(instance):
        raise InputError(
            "relaxation doesn't take capacities or sizes: solve proves a stronger bound, and export writes their LP"
        )
    k = checked_k(instance, k)
    if is_full and instance.n_clients * instance.n_candidates > _MOST_PAIRS_IN_FULL:
        raise InputError(f'method="full" takes at most {_MOST_PAIRS_IN_FULL:,} pairs; use method="auto"')
    presolved = presolve(instance)
    costs = presolved.costs
    start = feasible_start(presolved, k, np.random.default_rng(0))
    bound, openings = None, openings_of(start, costs)
    if start.cost > 0:
        bound, openings = (lp_by_highs if is_full else lp_by_ascent)(presolved.problem(k), start)
    y = np.zeros(instance.n_candidates)
    y[presolved.candidate_rows] = openings
    if bound is None or bound.value <= 0:
        return Relaxation(instance, k, 0.0, y, np.zeros(instance.n_clients))
    # Equal rows share their merged client's multiplier by weight.
    per_weight = np.append(bound.multipliers.values / presolved.weights, 0)
    return Relaxation(instance, k, bound.value, y, per_weight[presolved.client_groups] * instance.weights)
