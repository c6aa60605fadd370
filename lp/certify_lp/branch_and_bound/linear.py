"""The LP relaxation under capacities and sizes, in which clients may be split. HiGHS solves all of it."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_bound.relaxation import option_costs
from certify_lp.lagrangian.formulation import limits_of, location_lp
from certify_lp.lagrangian.highs import solved
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import LOAD_TOLERANCE, OPEN, LocationProblem
from certify_lp.runtime.arrays import EPSILON, Floats, sum_without_greatest
from certify_lp.runtime.deadline import Deadline


class LinearSolution(NamedTuple):
    value: float
    """What the duals prove, rounded down."""
    duals: Floats
    openings: Floats


def solve_linear(problem: LocationProblem, cost: float) -> LinearSolution:
    """`cost` is that of some solution, and above 0."""
    loads, table = problem.loads, option_costs(problem)
    assert loads is not None
    (m, n), (clients, sites) = table[:-1].shape, np.nonzero(np.isfinite(table[:-1].T))
    start = np.searchsorted(clients, np.arange(n + 1)).astype(np.uint32)
    rows = Rows(start, sites.astype(np.uint32), table[sites, clients], table[-1])
    if loads.has_capacities:  # HiGHS's tolerances are absolute.
        scale, enough = loads.demands.max() or 1.0, 2 * loads.demands.sum()
        loads = loads._replace(
            demands=loads.demands / scale, capacities=np.minimum(loads.capacities, enough) / scale
        )
    lp = location_lp(
        rows,
        problem.root_states(),
        problem.k,
        problem.terms,
        loads,
        problem.may_leave_out,
        problem.opens_exactly_k,
    )
    values, duals = solved(lp, cost / n, Deadline())
    limits, multipliers = limits_of(loads), duals[lp.rows["serve"].span]
    tolls = np.reshape([np.maximum(-duals[lp.rows[name].span], 0) for name in limits], (-1, m))
    uses = np.reshape([limit.uses for limit in limits.values()], (-1, n))
    rooms = np.reshape([limit.rooms for limit in limits.values()], (-1, m))
    value = _value(problem, table, multipliers, tolls.T, uses, rooms.T)
    return LinearSolution(value, multipliers, np.clip(values[lp.variables["y"].span], 0, 1))


def _value(
    problem: LocationProblem, table: Floats, duals: Floats, tolls: Floats, uses: Floats, rooms: Floats
) -> float:
    """The Lagrangian bound, with a toll for each candidate and limit."""
    gains = np.maximum(duals - table[:-1] - tolls @ uses, 0)
    opening = problem.terms.opening if problem.terms.has_opening else np.zeros(len(gains))
    savings = gains.sum(axis=1) + (tolls * rooms).sum(axis=1) - opening
    # Each ρ is raised by its rounding, which only the terms near 0 or above it have a part in.
    rounding = (len(duals) + 64) * 4 * EPSILON + problem.costs.relative_error + 4 * LOAD_TOLERANCE
    sizes = (
        2 * np.abs(duals).sum() + 2 * tolls @ np.abs(uses).sum(axis=1) + (tolls * np.abs(rooms)).sum(axis=1)
    )
    savings += rounding * (sizes + opening)
    is_fixed = problem.root_states() == OPEN
    others = np.sort(savings[~is_fixed])[::-1][: problem.k - problem.n_fixed]
    saved = math.fsum([*savings[is_fixed], *(others if problem.opens_exactly_k else np.maximum(others, 0))])
    paid = sum_without_greatest(np.minimum(duals, table[-1]), problem.terms.outliers)
    return max(paid - saved - rounding * float(np.abs(duals).sum()), 0.0)
