"""Raises the bound for wide data in passes over groups of the points, each pass with more effort than the last.

A group's result replaces those of its parts as soon as it is better, so the bound rises steadily.
"""

import math
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.solver.wide.neighbours import neighbour_dual
from certify.solver.wide.search import WideSearch
from certify_lp.runtime import threads
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import OutOfTime
from certify_lp.semidefinite.admm import Effort
from certify_lp.semidefinite.bound import LARGEST_GROUP, METHOD, MOST_PAIRS
from certify_lp.semidefinite.cover import Cover, Part
from certify_lp.semidefinite.group import Dual, Group
from certify_lp.semidefinite.halving import matched_groups
from certify_lp.semidefinite.tasks import Task, solved
from certify_lp.stages import logged

NEIGHBOURS = "nearest neighbours"


class WideBoundParams(NamedTuple):
    semidefinite_k: int = 128  # With more centres, groups that ADMM can hold lose more than it gains.
    first_group: int = 400  # Groups have at least so many points,
    points_per_centre: int = 24  # and so many for each centre under the semidefinite bound,
    least_per_centre: int = 2  # or under the neighbour bound.
    neighbour_pairs: float = 2e7  # That one group may keep, at 8 bytes each.
    neighbour_group: int = 2**15
    # Twelve steps gain nine tenths of what plain ones can. The second start suits small clusters that overlap.
    firsts: tuple[Effort, ...] = (Effort(12, 0), Effort(12, 0, 0.3, Group.neighbour_prices))
    plain_steps: int = 40  # In later passes.
    cut_rounds: tuple[int, ...] = (2, 8)
    cut_group: int = 1024  # Cuts in larger groups are too slow to gain.
    least_gain: float = 0.03  # Of the gap; a trial that gains less isn't worth a pass.
    least_seconds: float = 4e-7  # For each pair of a group; with less, it is better to leave some groups out.


PARAMS = WideBoundParams()


class _Pass(NamedTuple):
    groups: int
    effort: Effort


class WideBounds:
    def __init__(self, search: WideSearch, executor: Any) -> None:
        """Raises OutOfTime."""
        partition, bracket = search.best, search.bracket
        self._search, self._cloud, self._bracket = search, search.cloud, bracket
        self._n, self._k = len(partition.labels), search.k
        self._executor = executor
        self.is_semidefinite = self._k <= PARAMS.semidefinite_k
        per_centre = PARAMS.points_per_centre if self.is_semidefinite else PARAMS.least_per_centre
        most = LARGEST_GROUP // 2 if self.is_semidefinite else PARAMS.neighbour_group
        least = min(max(PARAMS.first_group, per_centre * self._k), most)
        depth = max(1, self._n // least).bit_length() - 1
        moments = partition.moments() if self.is_semidefinite else np.zeros((self._n, 1), np.float32)
        self._groups = 2**depth
        self._cover = Cover(matched_groups(moments, partition.labels, depth, bracket.deadline), bracket)
        self._potentials = np.zeros(self._n)
        self._done: list[_Pass] = []

    def first_group(self) -> None:
        self._neighbours(self._groups, at_most=1)

    def first_neighbours(self) -> None:
        self._neighbours(self._groups)

    def more_neighbours(self) -> None:
        """Groups four times as large, and the largest twice, as each pass improves the potentials."""
        largest = min(PARAMS.neighbour_group, (PARAMS.neighbour_pairs * self._k / 3) ** 0.5)
        counts = [self._groups >> shift for shift in range(self._groups.bit_length())]
        counts = [self._groups, *(count for count in counts[1:] if self._n / count <= largest)]
        for groups in [*counts[:0:-2][::-1], counts[-1]]:
            self._neighbours(groups)

    def first_semidefinite(self) -> None:
        self._run_best([_Pass(self._groups, effort) for effort in PARAMS.firsts], -np.inf)

    def more_semidefinite(self) -> None:
        while not self._bracket.done:
            groups, size, style = self._groups, self._n / self._groups, self._done[0].effort
            can_double = groups > 1 and 2 * size <= LARGEST_GROUP and self._n * size <= MOST_PAIRS
            doubled = groups // 2 if can_double else groups
            plain = [_Pass(doubled, style._replace(plain_steps=PARAMS.plain_steps))]
            with_cuts = [
                _Pass(doubled if 2 * size <= PARAMS.cut_group else groups, style._replace(cut_rounds=rounds))
                for rounds in PARAMS.cut_rounds
            ]
            options = [[each for each in kind if each not in self._done][:1] for kind in (plain, with_cuts)]
            least = PARAMS.least_gain * (self._bracket.upper - self._bracket.lower)
            if not self._run_best([*options[0], *options[1]], least):
                return

    def _run_best(self, options: list[_Pass], least_gain: float) -> bool:
        """Try each pass on one group, and complete the one that gains most, if that is enough."""
        # Trials of different sizes keep to different ends, so that neither's group swallows the other's.
        trials = [(option, 0 if option.effort.cut_rounds == 0 else option.groups - 1) for option in options]
        before = [self._cover.bound(position, option.groups) for option, position in trials]
        after = self._solve(trials, [min(1, 2 / option.groups) for option in options])
        gains = [(new - old) * option.groups for option, old, new in zip(options, before, after, strict=True)]
        if not options or max(gains) < least_gain:
            return False
        (chosen, tried), width = trials[int(np.argmax(gains))], threads.thread_count()
        jobs = [(chosen, position) for position in range(chosen.groups) if position != tried]
        self._groups = chosen.groups
        self._done.append(chosen)
        self._solve(
            jobs, [1 / math.ceil((len(jobs) - done // width * width) / width) for done in range(len(jobs))]
        )
        return True

    def _neighbours(self, groups: int, at_most: int | None = None) -> None:
        cloud, deadline, members = self._cloud, self._bracket.deadline, self._cover.members(groups)[:at_most]

        def bounded(rows: Ints) -> Part | None:
            rows = np.random.default_rng(0).permutation(rows)
            with suppress(OutOfTime):
                deadline.check()
                points, potentials = cloud.points[rows].astype(np.float64), self._potentials[rows]
                return Part(rows, neighbour_dual(points, cloud.weights[rows], self._k, potentials, deadline))
            return None

        with single_threaded_blas(), logged(NEIGHBOURS, self._bracket) as stage:
            # A large group keeps all threads busy by itself.
            width = 1 if self._n / groups > 2 * LARGEST_GROUP else 2 * threads.thread_count()
            for head in range(0, len(members), width):
                if self._bracket.done:
                    return
                for position, part in enumerate(
                    threads.parallel_map(bounded, members[head : head + width]), head
                ):
                    if part:
                        self._potentials[part.rows] = part.dual.next_potentials
                        self._cover.offer(position, groups, part, NEIGHBOURS)
                        stage.work["groups solved"] += 1

    def _solve(self, jobs: list[tuple[_Pass, int]], shares: list[float]) -> list[float]:
        """Returns each group's bound, or 0 if it got none."""
        bracket, bounds = self._bracket, [0.0] * len(jobs)
        members = {groups: self._cover.members(groups) for groups in {plan.groups for plan, _ in jobs}}
        tasks = [
            self._task(plan, position, members[plan.groups][position], share)
            for (plan, position), share in zip(jobs, shares, strict=True)
        ]
        with (
            single_threaded_blas(),
            logged(METHOD, bracket) as stage,
            closing(solved(tasks, self._executor, bracket.deadline)) as results,
        ):
            for at, dual in results:
                (plan, position), bounds[at] = jobs[at], dual.bound
                self._cover.offer(position, plan.groups, Part(members[plan.groups][position], dual), METHOD)
                stage.work["groups solved"] += 1
                if bracket.closed:
                    break
        return bounds

    def _task(self, plan: _Pass, position: int, rows: Ints, share: float) -> Task:
        cloud, effort, part = self._cloud, plan.effort, self._cover.part(position, plan.groups)
        if part and isinstance(part.dual, Dual) and len(part.rows) == len(rows) and not len(part.dual.cuts):
            effort = effort._replace(start=partial(Group.prices_of, dual=part.dual))
        labels, gap = self._search.best.labels, (1 - self._bracket.target / self._bracket.upper) / 4
        least = PARAMS.least_seconds * len(rows) ** 2
        return Task(cloud.points, cloud.weights, labels, rows, self._k, effort, gap, False, share, least)
