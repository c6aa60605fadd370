"""The LP relaxation under capacities and sizes, in which clients may be split. HiGHS solves all of it."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_bound.relaxation import option_costs
from certify_lp.lagrangian.highs import location_lp, solved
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
    from scipy import sparse

    loads, table = problem.loads, option_costs(problem)
    assert loads is not None
    (m, n), (clients, sites) = table[:-1].shape, np.nonzero(np.isfinite(table[:-1].T))
    start = np.searchsorted(clients, np.arange(n + 1)).astype(np.uint32)
    rows = Rows(start, sites.astype(np.uint32), table[sites, clients], table[-1])
    lp, n_pairs = location_lp(rows, problem.root_states(), problem.k, problem.terms), len(sites)
    lp.highest[n_pairs + m : n_pairs + m + n] = table[-1] < np.inf
    lp.row_lowest[-2] = problem.k if problem.opens_exactly_k else -np.inf
    # Each limit says that a candidate's clients use at most its room, times its opening.
    limits = [
        (sign * np.ones(n), np.full(m, sign * size))
        for sign, size in zip((-1.0, 1.0), loads.row_limits, strict=True)
    ]
    if loads.has_capacities:
        scale = loads.demands.max() or 1.0
        limits.append((loads.demands / scale, np.minimum(loads.capacities, 2 * loads.demands.sum()) / scale))
    places = np.append(sites, np.arange(m)), np.arange(n_pairs + m)
    added = [
        sparse.coo_array((np.append(use[clients], -room), places), (m, len(lp.costs))) for use, room in limits
    ]
    lp = lp._replace(
        matrix=sparse.vstack([lp.matrix, *added], format="csc"),
        row_lowest=np.append(lp.row_lowest, np.full(m * len(limits), -np.inf)),
        row_highest=np.append(lp.row_highest, np.zeros(m * len(limits))),
    )
    values, duals = solved(lp, cost / n, Deadline())
    tolls = np.maximum(-duals[n + n_pairs + 2 :], 0).reshape(len(limits), m).T
    uses, rooms = map(np.array, zip(*limits, strict=True))
    value = _value(problem, table, duals[:n], tolls, uses, rooms.T)
    return LinearSolution(value, duals[:n], np.clip(values[n_pairs : n_pairs + m], 0, 1))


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
