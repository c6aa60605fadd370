"""Algorithm 4: the value of the LP relaxation, for centres among the candidates."""

from enum import StrEnum
from typing import Any, Unpack

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import ProblemKeywords
from certify.model.options import choice
from certify.model.reduction import reduce_instance
from certify.model.results import Relaxation
from certify.model.validation import checked_k
from certify.search.swaps import Solution
from certify.workflows.local_search import feasible_start, read_discrete
from certify_lp.arrays import Floats
from certify_lp.costs.base import Costs
from certify_lp.deadline import Deadline
from certify_lp.dual.ascent import Ascent
from certify_lp.dual.highs import solve_with_highs
from certify_lp.dual.rows import safe_rows
from certify_lp.dual.valuation import States, root_states, value_multipliers

_PRECISION = 9e-6
_MOST_PAIRS_IN_FULL = 10_000_000
_ITERATIONS_BEFORE_HIGHS = 12_000
_MOST_ROUNDS = 200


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
    k = checked_k(instance, k)
    if is_full and instance.n_clients * instance.n_candidates > _MOST_PAIRS_IN_FULL:
        raise InputError(f'method="full" takes at most {_MOST_PAIRS_IN_FULL:,} pairs; use method="auto"')
    reduction = reduce_instance(instance)
    costs = reduction.costs
    start = feasible_start(reduction, k, np.random.default_rng(0))
    value, openings = 0.0, _openings_of(start, costs)
    if start.cost > 0:
        states = root_states(costs.n_candidates, reduction.fixed)
        value, openings = (_in_full if is_full else _by_ascent)(costs, states, start)
    y = np.zeros(instance.n_candidates)
    y[reduction.candidate_rows] = openings
    return Relaxation(instance, k, max(value, 0.0), y)


def _openings_of(solution: Solution, costs: Costs) -> Floats:
    return np.bincount(solution.centres, minlength=costs.n_candidates).astype(np.float64)


def _in_full(costs: Costs, states: States, start: Solution) -> tuple[float, Floats]:
    k, radii = len(start.centres), np.full(costs.n_clients, np.inf)
    rows = safe_rows(costs, costs.gather(radii, np.arange(costs.n_candidates)), radii)
    if costs.penalty == np.inf:  # Finite caps keep degenerate duals, and so their rounding, small.
        rows = rows._replace(cap=2 * rows.cost[rows.start[1:] - 1] + start.cost / costs.n_clients)
    solved = solve_with_highs(rows, states, k, start.cost / costs.n_clients)
    return value_multipliers(costs, k, solved.duals, states).value, solved.openings


def _by_ascent(costs: Costs, states: States, start: Solution) -> tuple[float, Floats]:
    ascent = Ascent(costs, states, start.centres, start.nearest)
    whole = start.cost, _openings_of(start, costs)
    for _ in range(_MOST_ROUNDS):
        cost, openings = ascent.fractional if ascent.primal < start.cost else whole
        if ascent.value >= cost * (1 - _PRECISION) - 1e-12 * start.cost:
            break
        if ascent.iterations < _ITERATIONS_BEFORE_HIGHS:
            ascent.advance(cost * (1 - 0.99 * _PRECISION), Deadline(), _PRECISION / 2)
        else:
            ascent.finish_with_highs()
    return ascent.value, openings
