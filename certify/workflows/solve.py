"""The main job: a clustering, and an interval that contains the optimal cost."""

from concurrent.futures import Executor
from functools import partial
from typing import Any, Unpack

import numpy as np

from certify.model.instance import Centers, ProblemKeywords
from certify.model.reduction import Reduction, reduce_instance
from certify.model.results import Certificate, Clustering, Status
from certify.model.validation import check_search_options, checked_k
from certify.readers import read_instance
from certify.search.swaps import Solution
from certify.workflows.conclusion import audit_target, conclude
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
        return solve_reduced(reduce_instance(instance), k, gap, deadline, seed, progress, start, executor)


def solve_reduced(
    reduction: Reduction,
    k: int,
    gap: float,
    deadline: Deadline,
    seed: int = 0,
    progress: Progress | None = None,
    start: str | Ints | Floats | None = None,
    executor: Executor | None = None,
    given: Clustering | None = None,
) -> Certificate:
    """`start` names a method, or holds up to k centres: the user's candidate indices, or free coordinates.

    With `given`, the result is an audit of that clustering.
    """
    is_free = reduction.instance.centers is Centers.ANYWHERE
    integral = reduction.costs.integral and not is_free
    target = None if given is None else partial(audit_target, given.cost, gap, integral)
    bracket: Bracket[Any] = Bracket(gap, deadline, progress, integral, target)

    def run(bracket: Bracket[Any]) -> None:
        first = chosen_start(reduction, start, k, seed, bracket.deadline) if isinstance(start, str) else start
        if is_free:
            solve_free(reduction, k, bracket, seed, None if first is None else first.astype(float), executor)
        else:
            _among_candidates(reduction, k, bracket, seed, first, executor)

    deadline.has_cut_work = False
    run(bracket)
    stop = Status.STALLED
    if deadline.has_cut_work and not bracket.closed:
        # A stage ran out of its share. Only the run that no limit steers can show that time won't help.
        stop, rest = Status.TIME_LIMIT, deadline.undivided()
        if rest.allows(bracket.history[0].seconds if bracket.history else 0):
            run(bracket.afresh(rest))
            stop = stop if rest.has_cut_work else Status.STALLED
    return conclude(reduction, k, bracket, Status.INTERRUPTED if deadline.interrupted else stop, given)


def _among_candidates(
    reduction: Reduction,
    k: int,
    bracket: Bracket[Solution],
    seed: int,
    start: Ints | Floats | None,
    executor: Executor | None,
) -> None:
    costs, fixed, rng = reduction.costs.tabulated(), reduction.fixed, np.random.default_rng(seed)
    distinct = min(k, costs.n_candidates)
    merged_start = None if start is None else reduction.merged_centres(start.astype(np.int64))[:distinct]
    first = search_discrete(costs, distinct, fixed, bracket, rng, merged_start)
    best = serving_everyone(reduction, first, bracket.deadline, rng)
    if best is None:
        return
    bracket.offer_upper(best.cost, best)
    if not bracket.done:
        use_free_centres(reduction, distinct, bracket, seed, executor)
    bound_discrete(costs, distinct, fixed, bracket, rng)
