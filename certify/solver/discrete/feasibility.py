"""Where some pairs can't serve, finds centres that leave nobody out, or proves that there are none."""

import math

import numpy as np

from certify.errors import NoSolution
from certify.problem.conditions import condition_names
from certify.solver.discrete.driver import bound_discrete, search_discrete
from certify.solver.network import check_parts
from certify.solver.presolve import Presolved
from certify.text.numbers import counted
from certify_lp.bracket import Bracket
from certify_lp.costs.coverage import CoverageCosts
from certify_lp.geometry.counts import Sizes
from certify_lp.problem import LOAD_TOLERANCE, LocationProblem, Solution, Terms
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline


def serving_everyone(
    presolved: Presolved,
    problem: LocationProblem,
    solution: Solution,
    deadline: Deadline,
    rng: np.random.Generator,
) -> Solution | None:
    """`solution` itself if it serves everyone who must be, or else one that does. None if that stays undecided."""
    if problem.admits(solution):
        return solution
    costs, outliers = CoverageCosts(presolved.costs), problem.terms.outliers
    check_parts(presolved.instance, problem.k)
    if not deadline.expired:
        _check_reach(presolved, np.flatnonzero(solution.nearest.position < 0), outliers)
    covering = LocationProblem(costs, problem.k, problem.fixed, True, Terms(outliers=outliers))
    # It is enough to know whether the optimum is above 0.
    bracket: Bracket[Solution] = Bracket(0, deadline, integral=True, target=lambda upper: min(upper, 1.0))
    search_discrete(covering, bracket, rng, solution.centres)
    bound_discrete(covering, bracket, rng)
    assert bracket.solution is not None
    if bracket.lower > 0:
        everyone = f"all but {counted(outliers, 'outlier')}" if outliers else "every client"
        raise NoSolution(
            f"no choice of centres can serve {everyone}{_within(presolved)} with k = {problem.k}: the best one "
            f"found leaves out {_named(presolved, np.flatnonzero(bracket.solution.nearest.position < 0))}"
        )
    return None if bracket.upper > 0 else problem.solution(bracket.solution.centres)


def check_room(presolved: Presolved, problem: LocationProblem) -> None:
    """Raises NoSolution for the causes that a count shows."""
    assert problem.loads is not None
    (demands, capacities, sizes, _), k, outliers = problem.loads, problem.k, problem.terms.outliers
    n_open = (
        k
        if problem.opens_exactly_k
        else max(problem.n_fixed, int(not problem.may_leave_out and outliers < len(demands)))
    )
    if sizes:
        spared = len(demands) if problem.may_leave_out else outliers
        check_sizes(len(demands), n_open, k, sizes, spared)
    if problem.may_leave_out:
        return
    _check_reach(presolved, np.arange(len(demands)), outliers)
    if len(large := np.flatnonzero(demands > capacities.max() * (1 + LOAD_TOLERANCE))) > outliers:
        raise NoSolution(
            f"the demand of {_named(presolved, large)} is above the greatest capacity, {capacities.max():.12g}"
        )
    others = np.sort(np.delete(capacities, problem.fixed))[::-1][: k - problem.n_fixed]
    room = math.fsum([*capacities[problem.fixed], *others])
    need = math.fsum(np.sort(demands)[: len(demands) - outliers])
    if need > room * (1 + 2 * LOAD_TOLERANCE):
        raise NoSolution(
            f"the total capacity is short by {need - room:.12g}: with k = {k} it is at most {room:.12g}, "
            f"and the demand{_spared(outliers)} is {need:.12g}"
        )


def check_sizes(n_rows: int, n_open: int, k: int, sizes: Sizes, outliers: int) -> None:
    """At least `n_open` of the k clusters have to be filled."""
    if n_open * sizes.least > n_rows:
        raise NoSolution(
            f"size_min = {sizes.least:,} needs {counted(n_open * sizes.least, 'row')} for "
            f"{counted(n_open, 'cluster')}, but there are only {n_rows:,}"
        )
    if n_rows - outliers > k * sizes.most:
        raise NoSolution(
            f"with k = {k} and size_max = {sizes.most:,} there is room for {counted(k * sizes.most, 'row')}, "
            f"but there are {n_rows - outliers:,}{_spared(outliers)}"
        )


def _spared(outliers: int) -> str:
    return " without the outliers" * bool(outliers)


def no_assignment(presolved: Presolved, problem: LocationProblem) -> NoSolution:
    return NoSolution(
        f"no solution exists with k = {problem.k}: no centres can serve the clients, each as a whole, under "
        f"{condition_names(presolved.instance)}"
    )


def _check_reach(presolved: Presolved, clients: Ints, outliers: int) -> None:
    """Raises NoSolution if too many of these clients have no candidate at all."""
    costs = presolved.costs
    if np.isinf(costs.ceiling).all():
        return
    clients = clients[
        CoverageCosts(costs).of_clients(clients).nearest(np.arange(costs.n_candidates)).position < 0
    ]
    if len(clients) <= outliers:
        return
    allowed = f", and outliers allows only {outliers:,} to be left out" if outliers else ""
    raise NoSolution(
        f"no candidate can serve {_named(presolved, clients)}{_within(presolved)}{allowed}; "
        "add a candidate within reach, or let such clients be left out with penalty or outliers"
    )


def _within(presolved: Presolved) -> str:
    limit = presolved.instance.conditions.get("max_distance")
    return "" if limit is None else f" within max_distance = {limit:.12g}"


def _named(presolved: Presolved, clients: Ints) -> str:
    rows = np.flatnonzero(np.isin(presolved.client_groups, clients))
    return presolved.instance.source.rows_in_words(rows.tolist())
