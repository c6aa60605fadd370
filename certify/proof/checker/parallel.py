"""Threads for the checker's large arrays, on which numpy works without the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def all_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item], threads: int = 2) -> list[Result]:
    def quietly(item: Item) -> Result:
        with np.errstate(all="ignore"):  # Each thread has its own setting.
            return function(item)

    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(quietly, items))
