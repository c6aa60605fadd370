"""Costs that are looked up: a dense matrix, or a sparse one whose absent entries can't serve."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from certify_lp.costs.base import Columns, Costs, Finder
from certify_lp.costs.buffers import in_pieces
from certify_lp.costs.column_kernels import filter_dense
from certify_lp.runtime.arrays import EPSILON, Floats, Ints


class DenseCosts(Costs):
    def __init__(
        self, by_candidate: Floats, integral: bool, relative_error: float = 0.0, big_m: float = math.inf
    ) -> None:
        self.by_candidate = np.ascontiguousarray(by_candidate)
        self.n_candidates, self.n_clients = by_candidate.shape
        self.integral, self.relative_error, self.big_m = integral, relative_error, big_m

    def finder(self, radii: Floats) -> Finder:
        def fill(candidates: Ints, columns: Columns) -> int:
            return filter_dense(self.by_candidate, candidates, radii, *columns)

        return lambda candidates: (columns for _, columns in in_pieces(candidates, self.n_clients, fill))

    def of_clients(self, clients: Ints) -> Costs:
        part = self.by_candidate.take(clients, axis=1)
        return DenseCosts(part, self.integral, self.relative_error, self.big_m)


class SparseCosts(Costs):
    def __init__(self, matrix: Any, integral: bool, relative_error: float, big_m: float) -> None:
        """`matrix` is a scipy CSC array of costs, clients by candidates."""
        matrix.sort_indices()
        self.matrix = matrix
        self.n_clients, self.n_candidates = matrix.shape
        self.integral, self.relative_error, self.big_m = integral, relative_error, big_m
        self._offsets = matrix.indptr.astype(np.int64)
        self._clients = matrix.indices.astype(np.uint32)

    @property
    def work_per_candidate(self) -> int:
        return 1 + len(self._clients) // self.n_candidates

    def finder(self, radii: Floats) -> Finder:
        def find(candidates: Ints) -> Iterator[Columns]:
            yield Columns(
                self._offsets[candidates], self._offsets[candidates + 1], self._clients, self.matrix.data
            )

        return find

    def of_clients(self, clients: Ints) -> Costs:
        return SparseCosts(self.matrix[clients], self.integral, self.relative_error, self.big_m)


def table_costs(
    distances: Any, weights: Floats, power: int, whole_weights: bool, limit: float = math.inf
) -> Costs:
    """Costs from a dense or scipy-sparse matrix, clients by candidates. Weights are positive.

    Entries above `limit` are missing.
    """
    if isinstance(distances, np.ndarray):
        values = np.array(distances.T, order="C")
        integral = _weigh(values, weights, power) and whole_weights
        if limit < math.inf:
            values[limit < distances.T] = np.inf
        dearest = values.max(axis=0)
        big_m = math.inf
        if np.isinf(dearest).any():
            big_m = _above_any_total(values.max(axis=0, initial=0, where=np.isfinite(values)))
        costs: Costs = DenseCosts(values, integral, 0.0 if integral else 8 * EPSILON, big_m)
    else:
        matrix = distances.tocsc(copy=True)
        kept = matrix.data <= limit
        integral = _weigh(matrix.data, weights[matrix.indices], power) and whole_weights
        if not kept.all():
            starts = np.append(0, kept.cumsum())[matrix.indptr]
            matrix = type(matrix)((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)
        big_m = _above_any_total(matrix.max(axis=1).toarray())
        costs = SparseCosts(matrix, integral, 0.0 if integral else 8 * EPSILON, big_m)
    costs.absolute_error = 0.0 if integral else 1e-290 * max(1.0, weights.max())  # underflow
    return costs


def _weigh(values: Floats, weights: Floats, power: int) -> bool:
    """Turn distances into costs in place, and say whether they were whole and stayed exact."""
    head = values.ravel()[:1000]
    whole = np.array_equal(head, np.floor(head)) and np.array_equal(values, np.floor(values))
    longest = float(values.max(initial=0, where=np.isfinite(values))) if whole else math.inf
    if power == 2:
        values *= values
    values *= weights
    return bool(longest**power * weights.max(initial=1) < 2.0**52)


def _above_any_total(dearest_by_client: Floats) -> float:
    return 2 * float(dearest_by_client.sum()) or 1.0
