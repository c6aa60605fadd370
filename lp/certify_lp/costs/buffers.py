"""Scratch space for listing pairs, reused so that its pages stay mapped and in cache."""

from collections.abc import Callable, Iterator

import numpy as np

from certify_lp.costs.base import Columns
from certify_lp.runtime.arrays import Floats, Indices, Ints

_CAPACITY = 1 << 17
_spare: list[tuple[Indices, Floats]] = []


def in_pieces(
    candidates: Ints, at_least: int, fill: Callable[[Ints, Columns], int]
) -> Iterator[tuple[Ints, Columns]]:
    """Call `fill`, which returns how many candidates fitted in the buffers, until all are done."""
    try:
        client, cost = _spare.pop()
    except IndexError:
        client, cost = np.empty(0, np.uint32), np.empty(0)
    capacity = _CAPACITY + at_least
    if len(cost) < capacity:
        client, cost = np.empty(capacity, np.uint32), np.empty(capacity)
    start, end = np.empty((2, len(candidates)), np.int64)
    while len(candidates):
        done = fill(candidates, Columns(start, end, client[:capacity], cost[:capacity]))
        yield candidates[:done], Columns(start[:done], end[:done], client, cost)
        candidates = candidates[done:]
    if len(cost) < 8 * _CAPACITY:
        _spare.append((client, cost))
