"""Bounds for many values of k, and an elbow with proved error bars.

A quick pass carries the centres from each k to the next. The solves that start from them are then
independent, so their results don't depend on where or in what order they run.
"""

import math
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError, NoSolution, shown
from certify.problem.arrays import MOST_VALUES
from certify.problem.conditions import cost_never_rises, refuse_conditions
from certify.problem.instance import Instance, Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import check_search_options, checked_k
from certify.readers import read_instance
from certify.results.certificate import Certificate, Status
from certify.results.sweep import Sweep, SweepRow, orss_interval
from certify.solver.driver import solve_presolved
from certify.solver.postsolve import with_clustering, without_solution
from certify.solver.presolve import Presolved, presolve
from certify.stability.approximation.verdict import EPS, MAX_MOVED, measure_approximation
from certify.text.progress import watched
from certify_lp.bracket import Progress
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.executors import TravellingDeadline, spread

_QUICK_SHARE = 0.25
_STARTUP_SECONDS = 120
"""Allowed to an executor's workers beyond all time limits, after which the sweep does without them."""


@dataclass(frozen=True, eq=False)
class _Task:
    presolved: Presolved
    k: int
    gap: float
    seconds: float
    seed: int
    start: Ints | Floats | None
    needs_fewer: bool
    """Whether k − 1, which the ratio needs, is no row of its own."""
    deadline: Deadline
    progress: Progress | None


def sweep(
    data: Any,
    ks: Any,
    gap: float = 1e-4,
    time_limit: float | None = 60,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    stability: bool = False,
    **keywords: Unpack[ProblemKeywords],
) -> Sweep:
    """Solve for each k, and bracket the ratio of its optimal cost to that for k − 1.

    `time_limit` is for each k. `executor` spreads the values of k over processes or machines. With
    `stability`, each row also gets a verdict, for which the time limit holds again, and the sweep a shortlist.
    A k with which some client can't be served has the status "infeasible", unless that is so for every k.
    """
    check_search_options(gap, time_limit, seed, progress, executor)
    if not isinstance(stability, bool | np.bool_):
        raise InputError(f"stability must be True or False, not {shown(stability)}")
    deadline, seconds = Deadline(), math.inf if time_limit is None else time_limit
    instance = read_instance(data, **keywords)
    wanted = _checked_ks(instance, ks)
    if stability:
        refuse_conditions(instance, "stability")
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        # The user's table stays here, as the workers need only the numbers.
        presolved = presolve(replace(instance, source=Source(client_names=instance.source.client_names)))
        found, hurried = _quick_pass(presolved, wanted, seconds * _QUICK_SHARE, seed, deadline)
        waiting = Deadline(seconds * len(wanted) + _STARTUP_SECONDS, deadline)
        shared, live = TravellingDeadline(parent=deadline), progress if executor is None else None
        tasks = [
            _Task(
                presolved,
                k,
                gap,
                seconds - quick.seconds,
                seed,
                _centres(quick),
                k - 1 not in found,
                shared,
                live,
            )
            for k, quick in found.items()
            if quick.status is not Status.INFEASIBLE
        ]
        finished = {k: quick for k, quick in found.items() if quick.status is Status.INFEASIBLE}
        for results in spread(_solve, tasks, executor, waiting):
            finished |= {result.k: result for result in results}
            if progress and not live and results[-1].history:
                progress(results[-1].history[-1])
        left = Status.INTERRUPTED if deadline.interrupted else Status.TIME_LIMIT
        unfinished = {k: replace(quick, status=left) for k, quick in found.items()}
        # A start that the clock cut short may be why a solve stalled.
        for k in hurried & {k for k, result in finished.items() if result.status is Status.STALLED}:
            finished[k] = replace(finished[k], status=Status.TIME_LIMIT)
        best = _never_rising(presolved, unfinished | finished, gap, seed)
        rows = [SweepRow(k, _of(instance, best[k]), orss_interval(best[k], best.get(k - 1))) for k in found]
        for at, row in enumerate(rows if stability else ()):
            verdict = measure_approximation(
                row.certificate, EPS, MAX_MOVED, seed, Deadline(seconds, deadline)
            )
            rows[at] = replace(row, approximation=verdict)
    return Sweep(tuple(rows), deadline.elapsed, deadline.interrupted)


def _checked_ks(instance: Instance, ks: Any) -> list[int]:
    if isinstance(ks, str) or not np.iterable(ks):
        raise InputError(f"ks must list the values of k, such as range(2, 11), not {shown(ks)}")
    if isinstance(ks, range) and ks:
        checked_k(instance, ks[-1])  # before a vast range is spelled out
    wanted, most = set(), MOST_VALUES // instance.n_clients
    for k in ks:
        wanted.add(checked_k(instance, k))
        if len(wanted) > most:
            raise InputError(
                f"a sweep keeps a clustering for each k, so {instance.n_clients:,} points allow "
                f"at most {most:,} values of k"
            )
    if not wanted:
        raise InputError("ks is empty")
    return sorted(wanted)


def _centres(certificate: Certificate) -> Ints | Floats | None:
    return certificate.clustering.solution if certificate.clustering else None


def _quick_pass(
    presolved: Presolved, ks: list[int], seconds: float, seed: int, deadline: Deadline
) -> tuple[dict[int, Certificate], set[int]]:
    """A first clustering for each k, and the values of k at which the clock had a say in it."""
    found, start, hurried = {}, None, set()
    for k in ks:
        try:
            found[k] = solve_presolved(presolved, k, 1.0, Deadline(seconds, deadline), seed, start=start)
        except NoSolution:
            if k == ks[-1] and all(each.status is Status.INFEASIBLE for each in found.values()):
                raise
            found[k] = without_solution(presolved, k)
        if deadline.has_cut_work:
            hurried.add(k)
        start = _centres(found[k])
        if deadline.interrupted:
            break
    return found, hurried


def _solve(task: _Task) -> list[Certificate]:
    """The certificate for k, after that for k − 1 if it is needed."""
    presolved, deadline = task.presolved, Deadline(max(task.seconds, 0), task.deadline)
    results = []
    if task.needs_fewer and task.k > max(1, len(presolved.fixed)):
        with suppress(InputError):  # k − 1 centres may be too few to serve everyone
            share = deadline.share(1 / 3)
            results.append(
                solve_presolved(presolved, task.k - 1, task.gap, share, task.seed, start=task.start)
            )
    try:
        own = solve_presolved(presolved, task.k, task.gap, deadline, task.seed, task.progress, task.start)
    except NoSolution:
        own = without_solution(presolved, task.k)
    return [*results, own]


def _never_rising(
    presolved: Presolved, found: dict[int, Certificate], gap: float, seed: int
) -> dict[int, Certificate]:
    """Where fewer centres came out cheaper, add to those instead."""
    previous = None
    for k in sorted(found) if cost_never_rises(presolved.instance) else ():
        if previous is not None and previous.upper_bound < found[k].upper_bound:
            grown = solve_presolved(presolved, k, 1.0, Deadline(0), seed, start=_centres(previous))
            if grown.clustering is not None and grown.upper_bound < found[k].upper_bound:
                found[k] = with_clustering(found[k], grown.clustering, gap, presolved)
        previous = found[k]
    return found


def _of(instance: Instance, certificate: Certificate) -> Certificate:
    clustering = certificate.clustering and replace(certificate.clustering, instance=instance)
    return replace(certificate, instance=instance, clustering=clustering)
