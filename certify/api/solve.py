"""The main job: a clustering, and an interval that contains the optimal cost."""

from concurrent.futures import Executor
from typing import Any, Unpack

from certify.problem.keywords import ProblemKeywords
from certify.problem.options import choice
from certify.problem.validation import check_search_options, checked_k
from certify.readers import read_discrete, read_instance
from certify.readers.partitioned import is_partitioned
from certify.results.certificate import Certificate
from certify.solver.by_highs import solve_by_highs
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
    lp: str | None = None,
    **keywords: Unpack[ProblemKeywords],
) -> Certificate:
    """Find a clustering with k centres, and prove how far from the best possible it is at most.

    Stops at a relative `gap` between the bounds (0 asks for a proof of optimality), after `time_limit` seconds
    (None waits), or at Ctrl-C. The bounds are valid in each case. `progress` is called with a Snapshot
    whenever one of them improves. `start` may be "project" or "spectral", to search from a clustering of a
    projection of the points. With `lp="highs"`, centres are among the candidates, HiGHS solves the paper's
    Algorithm 4, and its duals are the proof.
    """
    check_search_options(gap, time_limit, seed, progress, executor)
    deadline = Deadline(time_limit)
    by_highs = lp is not None and choice("lp", lp, ("auto", "highs")) == "highs"
    if is_partitioned(data):
        from certify.api.partitioned import solve_in_passes

        lp = lp if by_highs else None
        return solve_in_passes(data, k, gap, deadline, seed, progress, executor, keywords, start=start, lp=lp)
    instance = read_discrete(data, "lp='highs'", **keywords) if by_highs else read_instance(data, **keywords)
    k = checked_k(instance, k)
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        if by_highs:
            return solve_by_highs(presolve(instance), k, gap, deadline, seed, progress, start)
        return solve_presolved(presolve(instance), k, gap, deadline, seed, progress, start, executor)
