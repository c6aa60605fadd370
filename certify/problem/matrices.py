"""Checks a matrix of distances, dense or sparse."""

from dataclasses import replace
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.problem.arrays import LARGEST_VALUE, check_range, first_place
from certify.problem.instance import Instance, Source
from certify.problem.network import Network
from certify_lp.runtime.arrays import Floats

SAME_POINTS_ADVICE = (
    "Pass same_points=True (--same-points) if they are the same points, each at distance 0 from itself, "
    "or same_points=False (--different-points) if they are not"
)
SYMMETRIC_ADVICE = (
    "Pass symmetric=True (--symmetric) if each distance holds both ways, "
    "or symmetric=False (--asymmetric) to take them as they stand"
)
ROUNDING_ERROR = 2e-6
"""How far below 0 a distance such as 1 − cos may fall when it is computed in float32."""


def is_sparse(values: Any) -> bool:
    return hasattr(values, "tocsr")


def checked_matrix(values: Any, source: Source, same_points: bool | None) -> Any:
    """A dense array in which inf can't serve, changed in place, or a canonical CSR array without inf."""
    if is_sparse(values):
        return _checked_sparse(values, source, same_points)
    matrix: Floats = values
    _check_shape(matrix.shape, source, same_points)
    if same_points:
        absent = np.flatnonzero(matrix.diagonal() == np.inf)
        matrix[absent, absent] = 0
    if matrix.min() < 0:
        slack = min(ROUNDING_ERROR, matrix.max(where=matrix < np.inf, initial=0) / 1000)
        matrix[(matrix < 0) & (matrix >= -slack)] = 0
    check_range(matrix, source, "distance", 0, LARGEST_VALUE, inf=True)
    return matrix


def as_meant(matrix: Floats, source: Source, same_points: bool | None, symmetric: bool | None) -> Floats:
    """A dense matrix with its empty triangle filled, if that is asked for. Refuses what may be no distances."""
    name, n = source.name or "data", len(matrix)
    if matrix.shape != (n, n):
        if symmetric:
            raise InputError(f"symmetric needs a square matrix, but {name} has the shape {matrix.shape}")
        return matrix
    if symmetric:
        is_given = (matrix != 0) & ~np.isnan(matrix) & (matrix != np.inf)
        if (differ := is_given & is_given.T & (matrix != matrix.T)).any():
            raise InputError(
                f"{first_place(differ, source)} differs from its mirror image, so it isn't symmetric"
            )
        matrix = np.where(is_given, matrix, np.where(is_given.T, matrix.T, np.fmin(matrix, matrix.T)))
        np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), posinf=0))
    elif symmetric is None and n > 2:
        for half in (matrix, matrix.T):
            if (
                not any((row[at + 1 :] > 0).any() for at, row in enumerate(half))
                and (half[-1, :-1] > 0).any()
            ):
                raise InputError(f"{name} has distances in one triangle only. {SYMMETRIC_ADVICE}")
    own = matrix.diagonal()
    is_alike = n > 2 and 0 < own[0] < np.inf and np.allclose(own, own[0], atol=0)
    if (
        same_points is not False
        and is_alike
        and matrix.min() < own[0]
        and matrix.max() <= own[0] * (1 + ROUNDING_ERROR)
    ):
        raise InputError(
            f"{name} is greatest on its diagonal, so these are similarities; turn them into distances, as with "
            "1 - similarity, or pass same_points=False (--different-points) if rows and columns are other places"
        )
    return matrix


def tabulated(instance: Instance) -> Instance:
    """With the matrix of all shortest paths in place of a large network. Refuses one that is too large for that."""
    if instance.network is None:
        return instance
    matrix = np.asarray(instance.network)
    matrix[instance.dropped] = matrix[instance.first_kept]
    return replace(instance, matrix=matrix)


def check_reachable(matrix: Any, weights: Floats, source: Source, outliers: int = 0) -> None:
    if isinstance(matrix, Network):
        alone = ~matrix.reaches_a_candidate
    else:
        alone = np.diff(matrix.indptr) == 0 if is_sparse(matrix) else matrix.min(axis=1) == np.inf
    rows = np.flatnonzero(alone & (weights > 0)).tolist()
    if len(rows) > outliers:
        raise InputError(
            f"{source.name or 'data'}: no candidate can serve {source.rows_in_words(rows)}; "
            "add a candidate within reach, or give such clients the weight 0"
        )


def _check_shape(shape: tuple[int, ...], source: Source, same_points: bool | None) -> None:
    name = source.name or "data"
    if len(shape) != 2:
        raise InputError(
            f"{name} has one axis, but precomputed distances need a row for each client and a column for "
            "each candidate; scipy's squareform expands the result of pdist"
        )
    if 0 in shape:
        raise InputError(f"{name} is empty: its shape is {shape}")
    if same_points and shape[0] != shape[1]:
        raise InputError(f"same_points needs a square matrix, but {name} is {shape[0]} × {shape[1]}")


def _checked_sparse(values: Any, source: Source, same_points: bool | None) -> Any:
    from scipy import sparse

    name = source.name or "data"
    _check_shape(values.shape, source, same_points)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}")
    if values.format in ("dia", "bsr"):
        raise InputError(
            f"{name} is a {values.format.upper()} matrix, which can't tell a distance of 0 from an absent pair; "
            "build it as COO or CSR"
        )
    n = values.shape[0]
    if max(values.shape) > 100 * values.nnz + 10_000_000:
        raise InputError(f"{name} has the shape {values.shape} but only {values.nnz:,} entries")
    entries = sparse.coo_array(values, dtype=np.float64, copy=True)
    rows, columns, data = entries.row, entries.col, entries.data
    wrong = np.flatnonzero(~((data >= 0) & (data <= LARGEST_VALUE) | (data == np.inf)))
    if len(wrong):
        at = wrong[0]
        raise InputError(
            f"{source.place(rows[at], columns[at])}: the distance is {data[at]:g}, "
            f"but must not be NaN, negative or above {LARGEST_VALUE:g}"
        )
    diagonal = rows[rows == columns]
    if same_points is None and n == values.shape[1] and not len(diagonal):
        raise InputError(
            f"{name} is a square sparse matrix with nothing on its diagonal, so its rows and columns may or "
            f"may not be the same points. {SAME_POINTS_ADVICE}"
        )
    own = np.setdiff1d(np.arange(n if same_points else 0), diagonal)
    kept = data < np.inf
    places = np.append(rows[kept], own), np.append(columns[kept], own)
    matrix = sparse.csr_array((np.append(data[kept], np.zeros(len(own))), places), values.shape)
    if matrix.nnz < len(places[0]):
        # scipy has added them up, which no one means by two distances for one pair.
        keys = np.sort(places[0].astype(np.int64) * values.shape[1] + places[1])
        row, column = divmod(int(keys[1:][np.diff(keys) == 0][0]), values.shape[1])
        raise InputError(f"{source.place(row, column)} is stored twice; keep one distance for each pair")
    matrix.sort_indices()
    return matrix
