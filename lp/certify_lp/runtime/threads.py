"""One pool of threads for kernels that release the GIL.

Callers split their work by its size, never by the number of threads, so results don't depend on that number.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_state = threading.local()


def thread_count() -> int:
    """NUMBA_NUM_THREADS if that is set, else the cores that this process may use."""
    from numba import config

    return int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _mark_as_worker() -> None:
    _state.is_worker = True


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), "certify", _mark_as_worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each item, keeping their order. Nested calls run in the calling thread."""
    if len(items) < 2 or thread_count() == 1 or getattr(_state, "is_worker", False):
        return [function(item) for item in items]
    return list(pool().map(function, items))


def submit(function: Callable[..., Result], *arguments: object) -> "Future[Result]":
    """Start a call on the pool or, from one of its own threads, make it at once."""
    if not getattr(_state, "is_worker", False):
        return pool().submit(function, *arguments)
    future: Future[Result] = Future()
    future.set_result(function(*arguments))
    return future
