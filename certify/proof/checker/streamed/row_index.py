"""Finds equal rows by hashing, in time that is linear in their number. Rows are the columns of a d × n array."""

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.problem import Floats, Ints, require

MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_TABLES = 64  # Each table leaves about an eighth of the rows to the next.


class RowIndex:
    """A chain of hash tables. A row that loses its slot to a different one tries the next table."""

    def __init__(self, rows: Floats, room: int = 2) -> None:
        self.rows, self.tables = rows, list[Ints]()
        self.leaders = np.empty(rows.shape[1], np.int64)
        """For each row, the one that stands for all that equal it."""
        waiting, keys = np.arange(rows.shape[1]), _keys(rows)
        while len(waiting):
            require(len(self.tables) < _MOST_TABLES, "too many cells share a hash")
            table = np.full(1 << (room * len(waiting)).bit_length(), -1)
            slots = _slots(keys, table)
            table[slots] = waiting
            self.leaders[waiting] = holders = table.take(slots)
            lost = np.flatnonzero(self._differ(holders, rows.take(waiting, axis=1)))
            waiting, keys = waiting[lost], _mixed(keys[lost])
            self.tables.append(table)

    def find(self, rows: Floats) -> Ints:
        """The leader of the rows that equal each of these, or -1."""
        if not self.tables:
            return np.full(rows.shape[1], -1)
        return self._find(rows, _keys(rows), 0)

    def _find(self, rows: Floats, keys: NDArray[np.uint64], level: int) -> Ints:
        found = self.tables[level].take(_slots(keys, self.tables[level]))
        wrong = np.flatnonzero(self._differ(found, rows) & (found >= 0))
        is_last = level + 1 == len(self.tables) or not len(wrong)
        found[wrong] = -1 if is_last else self._find(rows[:, wrong], _mixed(keys[wrong]), level + 1)
        return found

    def _differ(self, holders: Ints, rows: Floats) -> NDArray[np.bool_]:
        return np.asarray((self.rows.take(holders, axis=1) != rows).any(axis=0))


def distinct_rows(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, and the position of each row among them."""
    leaders = RowIndex(rows).leaders
    is_leader = leaders == np.arange(len(leaders))
    return rows.compress(is_leader, axis=1), (np.cumsum(is_leader) - 1).take(leaders)


def summed_by_row(rows: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The distinct rows, and for each the sum of its columns of `values`."""
    distinct, groups = distinct_rows(rows)
    return distinct, np.array([np.bincount(groups, line) for line in values], np.float64)


def _keys(rows: Floats) -> NDArray[np.uint64]:
    keys = np.zeros(rows.shape[1], np.uint64)
    for column in rows:
        keys = _mixed(keys ^ (column + 0.0).view(np.uint64))  # adding 0 turns -0 into 0
    return keys


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (keys ^ keys >> np.uint64(32)) * MIXER


def _slots(keys: NDArray[np.uint64], table: Ints) -> Ints:
    return (keys >> np.uint64(65 - len(table).bit_length())).view(np.int64)
