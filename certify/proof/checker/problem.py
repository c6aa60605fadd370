"""The user's problem as plain arrays, and the merging of its equal rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.network import Network

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

EPSILON = 2.0**-52
_KEEP_CLIENTS = {"outliers", "capacities", "size_min", "size_max"}
_KEEP_CANDIDATES = {"opening_costs", "capacities", "size_min", "size_max"}


class Rejected(Exception):
    """The evidence is malformed, or doesn't fit the data."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Rejected(reason)


def checked_array(array: NDArray[Any], name: str, kind: str, *shape: int | None) -> NDArray[Any]:
    """The array as finite floats (kind "f") or integers ("i") of this shape, where None allows any length."""
    require(array.dtype.kind in ("f" if kind == "f" else "iu"), f"{name} has the wrong type")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    require(fits, f"{name} has the wrong shape")
    require(np.isfinite(array).all(), f"{name} is not finite")
    return array.astype(np.float64 if kind == "f" else np.int64, copy=False)


def checked_indices(array: NDArray[Any], name: str, limit: int, length: int | None = None) -> Ints:
    indices = checked_array(array, name, "i", length)
    require(((indices >= 0) & (indices < limit)).all(), f"{name} is out of range")
    return indices


def directed_sum(values: Floats, side: int) -> float:
    """The exact sum, rounded down (side -1) or up (+1)."""
    terms = values.tolist()
    total = math.fsum(terms)
    return math.nextafter(total, side * math.inf) if side * math.fsum([*terms, -total]) > 0 else total


class SparseMatrix(NamedTuple):
    """Compressed rows with ascending columns. An absent entry can't serve."""

    indptr: Ints
    indices: Ints
    data: Floats
    shape: tuple[int, int]


class Surcharges(NamedTuple):
    """Each client pays its amount more at the candidates whose team is its home."""

    amounts: Floats
    homes: Ints
    teams: Ints

    def added(self, costs: Floats, clients: Ints, candidates: Ints) -> Floats:
        """Rounded down. The two index arrays broadcast."""
        return np.asarray(
            (costs + self.amounts[clients] * (self.homes[clients] == self.teams[candidates])) * (1 - EPSILON)
        )


@dataclass(frozen=True)
class Problem:
    """Has `points` and `sites`, or a `matrix` of distances from clients (rows) to candidates."""

    metric: str
    power: int
    free: bool
    """Whether centres may lie anywhere."""
    weights: Floats
    fixed: Ints
    points: Floats | None = None
    sites: Floats | None = None
    matrix: Any = None
    whole_weights: bool = True
    """False once weights that weren't whole numbers have been added up, whatever the sums look like."""
    conditions: Mapping[str, Any] = field(default_factory=dict)
    """The side conditions that were stated, by keyword."""
    surcharges: Surcharges | None = None
    """Only for lower bounds, and only once equal rows are merged."""
    distance_error: float = 0.0
    """How far the matrix's entries may be from the true distances, relatively."""

    @property
    def features(self) -> set[str]:
        """All that a kind of evidence has to support."""
        return {
            "k-means" if self.power == 2 else "k-median",
            "Euclidean distances" if self.metric == "euclidean" else "other distances",
            "free centres" if self.free else "candidates",
            *["fixed centres"] * bool(len(self.fixed)),
            *["surcharges"] * bool(self.surcharges),
            *self.conditions,
        }

    @property
    def n_candidates(self) -> int:
        return int(self.matrix.shape[1]) if self.sites is None else len(self.sites)

    def entries(self, clients: Ints, candidates: Ints) -> Floats:
        """Of the matrix, with inf for an absent one. The two index arrays broadcast."""
        if not isinstance(self.matrix, SparseMatrix):
            return np.asarray(self.matrix[clients, candidates])
        wanted = clients * self.n_candidates + candidates
        at = np.searchsorted(self._keys[:-1], wanted)
        return np.where(self._keys[at] == wanted, self.matrix.data[at], np.inf)

    @cached_property
    def _keys(self) -> Ints:
        indptr, indices, _, (n, m) = self.matrix
        return np.asarray(np.repeat(np.arange(n), np.diff(indptr)) * m + indices)


def merged(problem: Problem, client_groups: NDArray[Any], candidate_groups: NDArray[Any]) -> Problem:
    """The problem with one row a group. Its optimum is no higher, as only equal rows may share a group.

    Its weights are positive. Whole weights are added exactly, and others rounded down.
    """
    n, m = len(problem.weights), problem.n_candidates
    groups = checked_array(client_groups, "client_groups", "i", n)
    served = np.flatnonzero(problem.weights > 0)
    groups = checked_indices(groups[served], "client_groups", n)
    columns = checked_indices(candidate_groups, "candidate_groups", m, m)
    client_rows, candidate_rows = served[_firsts(groups)], _firsts(columns)
    weights = problem.weights[served]
    whole = bool(np.array_equal(weights, np.floor(weights)) and weights.sum() < 2.0**53)
    reduced = replace(
        problem,
        weights=_group_sums(weights, groups, whole),
        fixed=np.unique(columns[problem.fixed]),
        whole_weights=whole,
    )
    if problem.conditions:
        reduced = replace(reduced, conditions=_merged_conditions(problem, client_rows, candidate_rows))
    require(len(reduced.fixed) == len(problem.fixed), "two fixed centres are merged")
    if problem.points is not None and problem.sites is not None:
        _require_equal(problem.points, served, client_rows[groups])
        _require_equal(problem.sites, np.arange(m), candidate_rows[columns])
        return replace(reduced, points=problem.points[client_rows], sites=problem.sites[candidate_rows])
    if isinstance(problem.matrix, SparseMatrix):
        unmoved = np.array_equal(client_rows, served) and np.array_equal(candidate_rows, np.arange(m))
        require(unmoved, "the rows of a sparse matrix are merged or reordered")
        indptr, indices, data, _ = problem.matrix
        lengths = np.diff(indptr)
        kept = np.repeat(problem.weights > 0, lengths)
        starts = np.concatenate([[0], np.cumsum(lengths[served])])
        return replace(reduced, matrix=SparseMatrix(starts, indices[kept], data[kept], (len(served), m)))
    if isinstance(problem.matrix, Network):
        require((len(client_rows), len(candidate_rows)) == (len(served), m), "nodes of a network are merged")
        return replace(reduced, matrix=problem.matrix.part(client_rows, candidate_rows))
    _require_equal(problem.matrix, served, client_rows[groups])
    _require_equal(problem.matrix.T, np.arange(m), candidate_rows[columns])
    return replace(reduced, matrix=problem.matrix[np.ix_(client_rows, candidate_rows)])


def _merged_conditions(problem: Problem, client_rows: Ints, candidate_rows: Ints) -> dict[str, Any]:
    """Rows that a condition counts or tells apart may change their order, but not be merged."""
    stated = dict(problem.conditions)
    for name in stated.keys() & _KEEP_CLIENTS:
        require(
            len(client_rows) == np.count_nonzero(problem.weights), f"clients are merged in spite of {name}"
        )
    for name in stated.keys() & _KEEP_CANDIDATES:
        require(len(candidate_rows) == problem.n_candidates, f"candidates are merged in spite of {name}")
    for name, rows in (
        ("demands", client_rows),
        ("capacities", candidate_rows),
        ("opening_costs", candidate_rows),
    ):
        if np.ndim(stated.get(name, 0)):
            stated[name] = stated[name][rows]
    return stated


def _firsts(groups: Ints) -> Ints:
    firsts = np.full(groups.max(initial=-1) + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    require((firsts < len(groups)).all(), "a group of merged rows is empty")
    return firsts


def _require_equal(table: Floats, rows: Ints, twins: Ints) -> None:
    moved = rows != twins
    require(np.array_equal(table[rows[moved]], table[twins[moved]]), "rows that differ are merged")


def _group_sums(weights: Floats, groups: Ints, whole: bool) -> Floats:
    sums = np.bincount(groups, weights).astype(np.float64)
    if not whole:
        sizes = np.bincount(groups)
        ends, ordered = np.cumsum(sizes), weights[np.argsort(groups)]
        for group in np.flatnonzero(sizes > 1):
            sums[group] = directed_sum(ordered[ends[group] - sizes[group] : ends[group]], side=-1)
    return sums
