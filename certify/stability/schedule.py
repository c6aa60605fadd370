"""Shares one time limit among the parts of an analysis, so that no time is left while a part lacks it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from certify_lp.runtime.deadline import Deadline

Result = TypeVar("Result")


@dataclass
class Part(Generic[Result]):
    work: Callable[[Deadline], Result]
    result: Result
    seconds: float
    """What it was allowed."""
    was_cut: bool


class Schedule:
    def __init__(self, deadline: Deadline, reserve: float) -> None:
        self._deadline, self._reserve = deadline, reserve
        self._parts: list[Part[Any]] = []

    @property
    def _left(self) -> float:
        return max(self._deadline.remaining - self._reserve, 0)

    def run(self, share: float, work: Callable[[Deadline], Result]) -> Part[Result]:
        time = Deadline(seconds := self._left * share, self._deadline)
        self._parts.append(part := Part(work, work(time), seconds, time.has_cut_work))
        return part

    def repeat_those_cut_short(self) -> None:
        """Give what is left to each in turn, if that is more than it had. Later stages may build on it."""
        for part in self._parts:
            if part.was_cut and self._left > part.seconds:
                result = part.work(Deadline(self._left, self._deadline))
                part.result = part.result if self._deadline.interrupted else result
