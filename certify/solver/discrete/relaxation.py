"""Algorithm 4: the LP's value and its fractional solution."""

import numpy as np

from certify.solver.discrete.swaps import Solution
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import States, lagrangian_bound
from certify_lp.lagrangian.highs import solve_with_highs
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_PRECISION = 9e-6


_ITERATIONS_BEFORE_HIGHS = 12_000


_MOST_ROUNDS = 200


def openings_of(solution: Solution, costs: Costs) -> Floats:
    return np.bincount(solution.centres, minlength=costs.n_candidates).astype(np.float64)


def lp_by_highs(costs: Costs, states: States, start: Solution) -> tuple[float, Floats]:
    k, radii = len(start.centres), np.full(costs.n_clients, np.inf)
    rows = safe_rows(costs, costs.gather(radii, np.arange(costs.n_candidates)), radii)
    if costs.penalty == np.inf:  # Finite caps keep degenerate duals, and so their rounding, small.
        rows = rows._replace(cap=2 * rows.cost[rows.start[1:] - 1] + start.cost / costs.n_clients)
    solved = solve_with_highs(rows, states, k, start.cost / costs.n_clients)
    return lagrangian_bound(costs, k, solved.duals, states).value, solved.openings


def lp_by_ascent(costs: Costs, states: States, start: Solution) -> tuple[float, Floats]:
    ascent = Ascent(costs, states, start.centres, start.nearest)
    whole = start.cost, openings_of(start, costs)
    for _ in range(_MOST_ROUNDS):
        cost, openings = ascent.fractional if ascent.primal < start.cost else whole
        if ascent.value >= cost * (1 - _PRECISION) - 1e-12 * start.cost:
            break
        if ascent.iterations < _ITERATIONS_BEFORE_HIGHS:
            ascent.advance(cost * (1 - 0.99 * _PRECISION), Deadline(), _PRECISION / 2)
        else:
            ascent.finish_with_highs()
    return ascent.value, openings
