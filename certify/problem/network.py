"""A large network, which stands in for the matrix of its shortest paths."""

from functools import cached_property
from typing import Any

import numpy as np

from certify.errors import InputError
from certify_lp.runtime.arrays import Floats, Ints, Mask

MOST_DISTANCES = 400_000_000
"""In a matrix of shortest paths, which then takes 3.2 GB and most of a minute."""


class Network:
    """Nodes by candidates. Indexing it or making it an array works out the columns that this takes."""

    def __init__(self, backward: Any, targets: Ints | None = None) -> None:
        """`backward` is a canonical CSR array whose row v lists the arcs that end at v, without loops or inf."""
        self.backward, n = backward, backward.shape[0]
        self.targets = np.arange(n) if targets is None else targets
        """The node of each candidate."""
        self.shape = n, len(self.targets)

    def __getitem__(self, index: Any) -> Floats:
        from scipy.sparse.csgraph import dijkstra

        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        wanted = self.targets[columns]
        sources = np.ravel(wanted)
        if self.shape[0] * len(sources) > MOST_DISTANCES:
            raise InputError(
                f"this needs all {self.shape[0]:,} × {len(sources):,} distances of the network, and the limit is "
                f"{MOST_DISTANCES:,}; name fewer nodes as candidates"
            )
        table = dijkstra(self.backward, indices=sources).T
        among = slice(None) if isinstance(columns, slice) else np.arange(len(sources)).reshape(wanted.shape)
        return np.asarray(table[rows, among])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:, :], dtype)

    @property
    def is_undirected(self) -> bool:
        forward = self.backward.T.tocsr()
        parts = "indptr", "indices", "data"
        return all(np.array_equal(getattr(forward, part), getattr(self.backward, part)) for part in parts)

    @cached_property
    def parts(self) -> Ints:
        """For each node a number, which it shares with those that it reaches and that reach it."""
        return components(self.backward, "strong")

    @property
    def places(self) -> Ints:
        """For each candidate a number, which it shares with those that have the same distances."""
        return components(self.backward.astype(bool) < _pattern(self.backward), "strong")[self.targets]

    @property
    def reaches_a_candidate(self) -> Mask:
        from scipy.sparse.csgraph import dijkstra

        if len(self.targets) == self.shape[0]:
            return np.ones(self.shape[0], bool)
        return np.asarray(dijkstra(self.backward, indices=self.targets, min_only=True) < np.inf)


def components(arcs: Any, connection: str) -> Ints:
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(arcs, connection=connection)[1], np.int64)


def _pattern(arcs: Any) -> Any:
    return type(arcs)((np.ones(arcs.nnz, bool), arcs.indices, arcs.indptr), arcs.shape)
