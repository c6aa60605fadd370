"""The main job: a clustering, and an interval that contains the optimal cost."""

from concurrent.futures import Executor
from typing import Any, Unpack

from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import check_search_options, checked_k
from certify.readers import read_instance
from certify.results.certificate import Certificate
from certify.solver.driver import solve_presolved
from certify.solver.presolve import presolve
from certify.text.progress import watched
from certify_lp.bracket import Progress
from certify_lp.runtime.deadline import Deadline


def solve(
    data: Any,
    k: int | None = None,
    gap: float = 1e-4,
    time_limit: float | None = 60,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    start: str | None = None,
    **keywords: Unpack[ProblemKeywords],
) -> Certificate:
    """Find a clustering with k centres, and prove how far from the best possible it is at most.

    Stops at a relative `gap` between the bounds (0 asks for a proof of optimality), after `time_limit` seconds
    (None waits), or at Ctrl-C. The bounds are valid in each case. `progress` is called with a Snapshot
    whenever one of them improves. `start` may be "project" or "spectral", to search from a clustering of a
    projection of the points.
    """
    check_search_options(gap, time_limit, seed, progress, executor)
    deadline = Deadline(time_limit)
    instance = read_instance(data, **keywords)
    k = checked_k(instance, k)
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        return solve_presolved(presolve(instance), k, gap, deadline, seed, progress, start, executor)
