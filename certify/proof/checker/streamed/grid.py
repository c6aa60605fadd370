"""A grid of cubes of several sizes, and the weights that points leave on the corners of their cells.

docs/evidence-grid.md defines both. Arrays have one column for each point or cell.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.problem import Floats, checked_array, checked_indices, require
from certify.proof.checker.streamed.row_index import RowIndex, summed_by_row

MOST_DIMENSIONS = 5
MOST_SUMS = 2**24
DEEPEST = 12
LARGEST_EXPONENT = 400
_ROWS_AT_ONCE = 2**14  # Their arrays stay in the processor's cache.


class Tally(NamedTuple):
    """A cell's sums are the weight on each of its 2^d corners, and then Σ w·Σ t(1 − t) over its points."""

    sums: Floats
    """For every cell of the listed tiles."""
    strays: Floats
    """The other tiles that hold a point,"""
    stray_sums: Floats
    """each of which is one cell."""
    additions: int
    """No term of a sum has been through more."""


class Cells(NamedTuple):
    """Those that hold a point."""

    lows: Floats
    sides: Floats
    sums: Floats
    additions: int

    def corners(self) -> tuple[Floats, Floats]:
        """The distinct corners that have a weight, and those weights."""
        places, weights = [], []
        for corner, weight in enumerate(self.sums[:-1]):
            steps, kept = (corner >> np.arange(len(self.lows))[:, None]) & 1, weight > 0
            places.append((self.lows + steps * self.sides).compress(kept, axis=1))
            weights.append(weight[kept])
        corners, sums = summed_by_row(np.hstack(places), np.concatenate(weights)[None])
        return corners, sums[0]


class Grid:
    """Space is cut into tiles of side 2^exponent, and each listed tile is halved `depth` times along every axis."""

    def __init__(
        self, dimensions: int, exponent: NDArray[Any], tiles: NDArray[Any], depths: NDArray[Any]
    ) -> None:
        require(dimensions <= MOST_DIMENSIONS, f"a grid has at most {MOST_DIMENSIONS} dimensions")
        self.exponent = int(checked_array(exponent, "exponent", "i", 1)[0])
        require(abs(self.exponent) <= LARGEST_EXPONENT, "the exponent is out of range")
        self.side = math.ldexp(1, self.exponent)
        self.tiles = np.ascontiguousarray(checked_array(tiles, "tiles", "f", None, dimensions).T)
        self.depths = checked_indices(depths, "depths", DEEPEST + 1, len(tiles))
        self.width = 2**dimensions + 1
        require(
            (2.0 ** (self.depths * dimensions)).sum() * self.width <= MOST_SUMS, "there are too many cells"
        )
        self.starts = np.append(0, np.cumsum(1 << self.depths * dimensions))
        self.index = RowIndex(self.tiles, room=8)

    def tally(self, blocks: Iterable[tuple[Floats, Floats]]) -> Tally:
        """Of blocks of points, one a row, and their weights."""
        sums, rows = np.zeros((self.width, self.starts[-1] + 1)), 0
        strays, halvings = StrayPile(self), 2.0 ** np.append(self.depths, 0)
        for points, weights in blocks:
            for head in range(0, len(points), _ROWS_AT_ONCE):
                part = slice(head, head + _ROWS_AT_ONCE)
                tiles, places = self.located(points[part])
                found = self.index.find(tiles)
                if len(lost := np.flatnonzero(found < 0)):
                    strays.add(points[part][lost], weights[part][lost])
                counts = halvings.take(found)
                places *= counts
                steps = np.minimum(np.floor(places), counts - 1)
                places -= steps
                number = steps[0]
                for step in steps[1:]:
                    number = number * counts + step
                cells = self.starts.take(found) + number.astype(np.int64)  # strays land in the spare column
                for line, terms in zip(sums, _terms(places, weights[part]), strict=True):
                    np.add.at(line, cells, terms)
            rows += len(points)
        return Tally(sums[:, :-1], *strays.summed(), rows)

    def located(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's tile, and its place in that from 0 to 1."""
        places = np.multiply(points.T, 1 / self.side, order="C")
        tiles = np.floor(places)
        places -= tiles
        return tiles, places

    def cells(self, tally: Tally) -> Cells:
        held = np.flatnonzero(tally.sums.any(axis=0))
        tiles = np.searchsorted(self.starts, held, "right") - 1
        depths, axes = self.depths[tiles], np.arange(len(self.tiles))[::-1, None]
        steps = ((held - self.starts[tiles]) >> depths * axes) & ((1 << depths) - 1)
        sides = np.ldexp(1.0, -depths)
        return Cells(
            np.hstack([self.tiles[:, tiles] + steps * sides, tally.strays]) * self.side,
            np.append(sides, np.ones(tally.strays.shape[1])) * self.side,
            np.hstack([tally.sums[:, held], tally.stray_sums]),
            tally.additions,
        )


class StrayPile:
    """Collects the points outside the listed tiles, and adds them up whenever they have doubled."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._size, self._room = grid, 0, _ROWS_AT_ONCE
        self._tiles, self._sums = [np.empty((len(grid.tiles), 0))], [np.empty((grid.width, 0))]

    def add(self, points: Floats, weights: Floats) -> None:
        tiles, places = self._grid.located(points[weights > 0])
        self._tiles.append(tiles)
        self._sums.append(np.array(_terms(places, weights[weights > 0])))
        self._size += len(points)
        if self._size > self._room:
            tiles, sums = self.summed()
            self._tiles, self._sums, self._size = [tiles], [sums], 0
            self._room = max(self._room, tiles.shape[1])

    def summed(self) -> tuple[Floats, Floats]:
        return summed_by_row(np.hstack(self._tiles), np.hstack(self._sums))


def merged_tallies(tallies: Sequence[Tally]) -> Tally:
    sums = tallies[0].sums.copy(order="K")
    for tally in tallies[1:]:
        sums += tally.sums
    strays = summed_by_row(np.hstack([t.strays for t in tallies]), np.hstack([t.stray_sums for t in tallies]))
    return Tally(sums, *strays, max(tally.additions for tally in tallies) + len(tallies))


def _terms(places: Floats, weights: Floats) -> list[Floats]:
    """Bit a of a corner's number says whether it is at the high end of axis a."""
    rests, shares = 1 - places, [weights]
    for place, rest in zip(places, rests, strict=True):
        shares = [share * rest for share in shares] + [share * place for share in shares]
    return [*shares, weights * (places * rests).sum(axis=0)]
