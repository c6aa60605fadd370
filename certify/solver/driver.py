"""One solve, from the presolved problem to its certificate."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from certify.problem.instance import Centers
from certify.results.certificate import Certificate, Status
from certify.results.clustering import Clustering
from certify.solver.counted import counted
from certify.solver.discrete.driver import bound_discrete, search_discrete
from certify.solver.discrete.feasibility import check_room, no_assignment, serving_everyone
from certify.solver.discrete.loaded import solve_loaded
from certify.solver.euclidean import solve_free
from certify.solver.postsolve import audit_target, postsolve
from certify.solver.presolve import Presolved, unmerged
from certify.solver.snapping import snap_continuous_centres
from certify.solver.spherical import solve_spherical
from certify.solver.starts import chosen_start
from certify.solver.streamed.in_memory import clustering_of, solve_on_grid
from certify.solver.streamed.state import stop_of
from certify_lp.bracket import Bracket, Progress
from certify_lp.geometry.wide_set import WideSet
from certify_lp.problem import Solution
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logger


def solve_presolved(
    presolved: Presolved,
    k: int,
    gap: float,
    deadline: Deadline,
    seed: int = 0,
    progress: Progress | None = None,
    start: str | Ints | Floats | None = None,
    executor: Executor | None = None,
    given: Clustering | None = None,
    aim: Callable[[float, float, bool, float], float] = audit_target,
) -> Certificate:
    """`start` names a method, or holds up to k centres: the user's candidate indices, or free coordinates.

    With `given`, the result is an audit of that clustering, and `aim` says which bound it wants.
    """
    instance = presolved.instance
    gridded: Bracket[Any] = Bracket(
        gap, deadline, progress, False, None if given is None else partial(aim, given.cost, gap, False)
    )
    if presolved.suits_grid and not isinstance(start, str):
        deadline.has_cut_work = False
        goes_on = solve_on_grid(instance, k, gridded, seed, start)
        if gridded.solution:
            gridded.solution = clustering_of(instance, gridded.solution)
            start = gridded.solution.solution
        if not goes_on:
            return postsolve(unmerged(instance), k, gridded, stop_of(deadline), given)
    is_free = instance.centers is Centers.ANYWHERE
    integral = not is_free and presolved.costs.integral
    target = None if given is None else partial(aim, given.cost, gap, integral)
    bracket: Bracket[Any] = Bracket(gap, deadline, progress, integral, target)
    bracket.lower, bracket.evidence, bracket.method = gridded.lower, gridded.evidence, gridded.method
    bracket.history = gridded.history

    def run(bracket: Bracket[Any]) -> None:
        first = chosen_start(presolved, start, k, seed, bracket.deadline) if isinstance(start, str) else start
        if presolved.instance.is_spherical:
            solve_spherical(counted(presolved, k, bracket.deadline), k, bracket, seed, first, executor)
        elif presolved.wide_rows is not None:
            solve_free(WideSet(presolved.wide_rows, presolved.weights), k, bracket, seed, first, executor)
        elif is_free:
            solve_free(counted(presolved, k, bracket.deadline), k, bracket, seed, first, executor)
        else:
            _among_candidates(presolved, k, bracket, seed, first, executor)

    deadline.has_cut_work = False
    run(bracket)
    stop = Status.STALLED
    if deadline.has_cut_work and not bracket.closed:
        # A stage ran out of its share. Only the run that no limit steers can show that time won't help.
        stop, rest = Status.TIME_LIMIT, deadline.undivided()
        if rest.allows(bracket.history[0].seconds if bracket.history else 0):
            logger.info("A stage ran out of its share of the time, so all run again without shares.")
            run(bracket.afresh(rest))
            stop = stop if rest.has_cut_work else Status.STALLED
    return postsolve(presolved, k, bracket, Status.INTERRUPTED if deadline.interrupted else stop, given)


def _among_candidates(
    presolved: Presolved,
    k: int,
    bracket: Bracket[Solution],
    seed: int,
    start: Ints | Floats | None,
    executor: Executor | None,
) -> None:
    problem, rng = presolved.problem(k), np.random.default_rng(seed)
    stored = problem.with_costs(problem.costs.tabulated())
    merged_start = None if start is None else presolved.merged_centres(start.astype(np.int64))[: problem.k]
    if problem.loads:
        check_room(presolved, problem)
        if not solve_loaded(problem, bracket, rng, merged_start):
            raise no_assignment(presolved, problem)
        return
    best = serving_everyone(
        presolved, stored, search_discrete(stored, bracket, rng, merged_start), bracket.deadline, rng
    )
    if best is None:
        return
    bracket.offer_upper(best.cost, best)
    if not bracket.done:
        snap_continuous_centres(problem, bracket, seed, executor)
    bound_discrete(stored, bracket, rng, in_parts=True)
