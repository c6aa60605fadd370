"""Shares one time limit among the parts of an analysis, so that no time is left while a part lacks it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from certify_lp.deadline import Deadline

Result = TypeVar("Result")


@dataclass
class Stage(Generic[Result]):
    work: Callable[[Deadline], Result]
    result: Result
    seconds: float
    """What it was allowed."""
    was_cut: bool


class Stages:
    def __init__(self, deadline: Deadline, reserve: float) -> None:
        self._deadline, self._reserve = deadline, reserve
        self._stages: list[Stage[Any]] = []

    @property
    def _left(self) -> float:
        return max(self._deadline.remaining - self._reserve, 0)

    def run(self, share: float, work: Callable[[Deadline], Result]) -> Stage[Result]:
        time = Deadline(seconds := self._left * share, self._deadline)
        self._stages.append(stage := Stage(work, work(time), seconds, time.has_cut_work))
        return stage

    def repeat_those_cut_short(self) -> None:
        """Give what is left to each in turn, if that is more than it had. Later stages may build on it."""
        for stage in self._stages:
            if stage.was_cut and self._left > stage.seconds:
                result = stage.work(Deadline(self._left, self._deadline))
                stage.result = stage.result if self._deadline.interrupted else result
