"""Spreads independent tasks over the user's executor, or else over this process's threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from typing import Any, TypeVar

from certify_lp.runtime.deadline import Deadline

Item = TypeVar("Item")
Result = TypeVar("Result")

_GRACE_SECONDS = 0.3


class TravellingDeadline(Deadline):
    """Arrives in another process as the time that was left when it set out."""

    def end(self) -> None:
        """Stop the tasks in this process that hold it or a share of it, but not the parent."""
        self._end = self._start

    def __reduce__(self) -> tuple[type[Deadline], tuple[float]]:
        return TravellingDeadline, (self.remaining,)


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    executor: Any = None,
    deadline: Deadline | None = None,
) -> Iterator[Result]:
    """Yield the function's result for each item, in their order, and end early if the deadline passes.

    `executor` is a `concurrent.futures` executor or a Dask client; with None, the tasks run here, one by one.
    Tasks that haven't started are cancelled when the iterator is closed.
    """
    deadline = deadline or Deadline()
    if executor is None:
        for item in items:
            if deadline.expired:
                return
            yield function(item)
        return
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    futures: list[Future[Result]] = []
    try:
        for item in items:
            if not deadline.expired:
                futures.append(_submitted(executor, function, item))
        for future, item in zip(futures, items, strict=False):
            while not future.done() and not deadline.expired:
                wait([future], 0.05)
            # Tasks that share the deadline are about to hand in what they have.
            if not wait([future], _GRACE_SECONDS).done:
                return
            yield function(item) if _was_lost(future) else future.result()
    finally:
        for future in futures:
            future.cancel()


def _submitted(executor: Any, function: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()
    try:
        future = executor.submit(function, item)
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


def _was_lost(future: Future[Any]) -> bool:
    """Whether the task has no result through no fault of its own, so that it should be done here."""
    if future.cancelled():
        return True
    kinds = {kind.__name__ for kind in type(future.exception()).__mro__}
    return bool(kinds & {"BrokenExecutor", "KilledWorker", "CancelledError"})
