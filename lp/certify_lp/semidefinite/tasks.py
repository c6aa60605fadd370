"""Solves groups of points side by side, on this process's threads or on the user's executor."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from certify_lp.runtime import threads
from certify_lp.runtime.arrays import Floats, Ints, Rows
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.executors import TravellingDeadline, spread
from certify_lp.semidefinite.admm import Effort, improving_duals
from certify_lp.semidefinite.group import Dual, Group

_LEAST_PART = 1 / 3  # Of a task's least time; with less left, it would prove nothing.


class Task(NamedTuple):
    points: Rows
    weights: Floats
    labels: Ints
    rows: Ints | slice
    """The group's, among those three. They are copied only once they are needed."""
    k: int
    effort: Effort
    gap: float
    is_trimmed: bool = False
    share: float = 1.0
    """Of the time that is left when it starts."""
    least_seconds: float = 0.0

    def with_own_rows(self) -> "Task":
        points, weights, labels = self.points[self.rows], self.weights[self.rows], self.labels[self.rows]
        return self._replace(points=points, weights=weights, labels=labels, rows=slice(None))

    def duals(self, deadline: Deadline) -> Iterator[Dual]:
        deadline = deadline.share(self.share, self.least_seconds)
        if deadline.allows(_LEAST_PART * self.least_seconds):
            points, weights, labels, *_ = self.with_own_rows()
            group = Group(points.astype(np.float64, copy=False), weights, self.k, labels, self.is_trimmed)
            yield from improving_duals(group, self.effort, self.gap, deadline)


def solved(
    tasks: Sequence[Task], executor: Any, deadline: Deadline
) -> Generator[tuple[int, Dual], None, None]:
    """The position and the best dual of each task that gets one. A single task gives each better dual at once.

    Closing the generator stops the tasks that run in this process.
    """
    if len(tasks) == 1:
        yield from ((0, dual) for dual in tasks[0].duals(deadline))
        return
    if executor is not None:
        tasks = [task.with_own_rows() for task in tasks]
    elif threads.thread_count() > 1:
        executor = threads  # its `submit` is all that an executor needs
    shared = TravellingDeadline(parent=deadline)
    try:
        results = spread(_best_dual, [(task, shared) for task in tasks], executor, shared)
        for position, (duals, was_cut) in enumerate(results):
            if was_cut:  # in another process, perhaps
                deadline.note_cut()
            yield from ((position, dual) for dual in duals)
    finally:
        shared.end()


def _best_dual(job: tuple[Task, Deadline]) -> tuple[list[Dual], bool]:
    task, deadline = job
    with single_threaded_blas():
        return list(deque(task.duals(deadline), maxlen=1)), deadline.has_cut_work
