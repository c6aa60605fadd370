"""Finds the rows of an array that equal each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats, Ints


def first_equal_rows(rows: Any, apart: Ints | None = None) -> Ints:
    """For each row an equal one, the first as a rule. Rows in `apart` stand for themselves."""
    leader = np.arange(rows.shape[0])
    # Rows are matched by a hash of some columns, then compared in full. A miss only leaves two unmerged.
    suspects, columns = leader.copy(), rows.shape[1]
    for stride in dict.fromkeys((1 + columns // 16, 1 + columns // 128, 1)):
        hashes = _hashes(rows[:, ::stride] if len(suspects) == len(rows) else rows[suspects, ::stride])
        if np.diff(np.sort(hashes)).all():
            return leader
        _, first, group, counts = np.unique(hashes, True, True, True)
        is_shared = counts[group] > 1
        match = leader.copy()
        match[suspects] = suspects[first[group]]
        suspects = suspects[is_shared]
    twins = np.flatnonzero(match != leader)
    twins = twins[(rows[twins] == rows[match[twins]]).all(axis=1)]
    leader[twins] = match[twins]
    if apart is not None:
        leader[apart] = apart
    return leader


def _hashes(rows: Floats) -> NDArray[np.uint64]:
    """Round numbers differ in a few high bits only, so these are mixed well before the columns are added."""
    bits = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.uint64)  # adding 0 turns -0 into 0
    bits += np.arange(1, bits.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> 31
        bits *= np.uint64(multiplier)
    return np.asarray((bits ^ bits >> 31).sum(axis=1))
