"""The main job: a clustering, and an interval that contains the optimal cost."""

from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from certify.model.instance import Centers, ProblemKeywords
from certify.model.reduction import Reduction, reduce_instance
from certify.model.results import Certificate, Clustering
from certify.model.validation import check_search_options, checked_k
from certify.readers import read_instance
from certify.search.swaps import Solution
from certify.workflows.conclusion import clustering_at, conclude
from certify.workflows.coverage import serving_everyone
from certify.workflows.discrete import bound_discrete, search_discrete
from certify.workflows.free import solve_free
from certify.workflows.snapping import use_free_centres
from certify.workflows.starts import chosen_start
from certify_lp.arrays import Floats, Ints
from certify_lp.bracket import Bracket, Progress
from certify_lp.deadline import Deadline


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
    with deadline.catching_ctrl_c():
        reduction = reduce_instance(instance)
        centres = None if start is None else chosen_start(reduction, start, k, seed, deadline)
        return solve_reduced(reduction, k, gap, deadline, seed, progress, centres, executor)


def solve_reduced(
    reduction: Reduction,
    k: int,
    gap: float,
    deadline: Deadline,
    seed: int = 0,
    progress: Progress | None = None,
    start: Ints | Floats | None = None,
    executor: Executor | None = None,
) -> Certificate:
    """`start` holds up to k centres to search from: the user's candidate indices, or free coordinates."""
    if reduction.instance.centers is Centers.ANYWHERE:
        free: Bracket[Floats] = Bracket(gap, deadline, progress)
        solve_free(reduction, k, free, seed, None if start is None else start.astype(np.float64), executor)
        assert free.solution is not None
        centres = free.solution[np.arange(k) % len(free.solution)]  # k may exceed the distinct points
        return conclude(reduction, k, free, clustering_at(reduction.instance, centres))
    bracket: Bracket[Solution] = Bracket(gap, deadline, progress, reduction.costs.integral)
    return conclude(reduction, k, bracket, _among_candidates(reduction, k, bracket, seed, start, executor))


def _among_candidates(
    reduction: Reduction,
    k: int,
    bracket: Bracket[Solution],
    seed: int,
    start: Ints | Floats | None,
    executor: Executor | None,
) -> Clustering | None:
    costs, fixed, rng = reduction.costs.tabulated(), reduction.fixed, np.random.default_rng(seed)
    distinct = min(k, costs.n_candidates)
    merged_start = None if start is None else reduction.merged_centres(start.astype(np.int64))[:distinct]
    first = search_discrete(costs, distinct, fixed, bracket, rng, merged_start)
    best = serving_everyone(reduction, first, bracket.deadline, rng)
    if best is None:
        return None
    bracket.offer_upper(best.cost, best)
    if not bracket.done:
        use_free_centres(reduction, distinct, bracket, seed, executor)
    bound_discrete(costs, distinct, fixed, bracket, rng)
    return clustering_at(reduction.instance, reduction.user_centres((bracket.solution or best).centres, k))
