"""Two threads for the checker's large products, during which numpy releases the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    def quietly(item: Item) -> Result:
        with np.errstate(all="ignore"):  # Each thread has its own setting.
            return function(item)

    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(quietly, items))
