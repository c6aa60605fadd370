"""Many searches for shortest paths at once, in the manner of Δ-stepping (Meyer and Sanders).

A search ends when no arc lowers a distance any more, so the order of its steps affects only its speed.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LANES = 64
"""So many searches lie side by side in a table, which is searches // LANES by nodes by LANES."""
_ARCS_AT_ONCE = 2**20  # About 60 MB of temporary arrays.
_STRIDE = 3.0  # In mean arcs. Longer steps are fewer, but lower more distances twice.

Ceiling = Callable[[Ints, Ints], Floats | float]
"""The most that cells may be given, when these arcs lead to them."""


class Arcs(NamedTuple):
    """The arcs of node v are the range start[v]:start[v + 1]."""

    start: Ints
    other: Ints
    length: Floats

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def reversed(self) -> "Arcs":
        order = np.argsort(self.other, kind="stable")
        start = np.searchsorted(self.other[order], np.arange(len(self.start)))
        return Arcs(start, self.owners[order], self.length[order])


class Searches:
    """`table` is flat, and a search's cells for consecutive nodes lie `width` apart in it."""

    def __init__(self, arcs: Arcs, width: int) -> None:
        self._arcs, self._width, self._degrees = arcs, width, np.diff(arcs.start)
        self._moves = (arcs.other - arcs.owners) * width
        self._stride = _STRIDE * float(arcs.length.mean()) if len(arcs.length) else 0.0

    def steps(self, table: Floats, cells: Ints, ceiling: Ceiling) -> Iterator[Ints]:
        """Spread the distances that these cells hold, and yield the cells that each step lowers."""
        values, n = table[cells], len(self._degrees)
        while len(cells):
            is_due = values <= max(values.min() + self._stride, values[:: 1 + len(values) // 8].min())
            due, later = np.flatnonzero(is_due), np.flatnonzero(~is_due)
            sources, near = cells.take(due), values.take(due)
            current = np.flatnonzero(table.take(sources) == near)
            sources, near = sources.take(current), near.take(current)
            nodes = sources // self._width
            if len(table) > n * self._width:
                nodes -= nodes // n * n
            degrees, waiting = self._degrees.take(nodes), [(cells.take(later), values.take(later))]
            n_parts = 1 + int(degrees.sum()) // _ARCS_AT_ONCE
            for part in (slice(first, None, n_parts) for first in range(n_parts)):
                waiting.append(
                    self._relax(table, ceiling, sources[part], near[part], nodes[part], degrees[part])
                )
                yield waiting[-1][0]
            cells, values = map(np.concatenate, zip(*waiting, strict=True))

    def _relax(
        self, table: Floats, ceiling: Ceiling, cells: Ints, near: Floats, nodes: Ints, degrees: Ints
    ) -> tuple[Ints, Floats]:
        """Follow all arcs from these cells, and return the cells that this lowers, each once, with their values."""
        owner = np.repeat(np.arange(len(cells)), degrees)
        arcs = (self._arcs.start.take(nodes) - degrees.cumsum() + degrees).take(owner) + np.arange(len(owner))
        cells, far = (
            cells.take(owner) + self._moves.take(arcs),
            near.take(owner) + self._arcs.length.take(arcs),
        )
        lower = np.flatnonzero((far < table.take(cells)) & (far <= ceiling(cells, arcs)))
        cells, far = cells.take(lower), far.take(lower)
        table[cells] = tickets = np.arange(float(len(cells)))  # Of the writes to one cell, one survives.
        once = cells.take(np.flatnonzero(table.take(cells) == tickets))
        table[once] = np.inf
        np.minimum.at(table, cells, far)
        return once, table.take(once)
