"""The clusters of new rows, which come in the columns and units of the data."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.problem.arrays import float_array
from certify.problem.instance import Instance, Source
from certify.problem.matrices import checked_matrix, is_sparse
from certify.readers import Transformed, read_instance
from certify.readers.names import as_list, is_frame, positions
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.solver.postsolve import clustering_at, nearest_labels
from certify.solver.presolve import has_wide_rows
from certify.text.numbers import counted
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints

_OF_ONE_ROW = ("max_distance", "penalty")
"""The side conditions that say something about a row alone."""
_OF_FILES = ("sheet", "header", "decimal", "encoding")


def predict(certificate: Certificate, rows: Any) -> Ints:
    if certificate.clustering is None:
        raise InputError("the certificate has no clustering, so it has no centres to predict from")
    new, centres = new_rows(certificate.clustering, rows)
    if has_wide_rows(new):
        return clustering_at(new, centres).labels
    labels = nearest_labels(new, centres)
    labels[new.dropped] = -1
    return labels


def new_rows(clustering: Clustering, rows: Any) -> tuple[Instance, Ints | Floats]:
    """The problem with these rows for its clients, and the clustering's centres as that problem has them."""
    fitted = clustering.instance
    if clustering.centers is None:
        matrix, dropped = _distances(clustering, rows)
        new, centres = replace(fitted, matrix=matrix, weights=np.ones(len(matrix))), np.arange(clustering.k)
    else:
        read = _points(fitted, rows)
        assert read.rows is not None
        scaling, dropped = fitted.source.scaling, read.dropped
        points = (read.rows - scaling[0]) / scaling[1] if scaling else read.rows
        new, centres = replace(fitted, rows=points, weights=read.weights), clustering.centers  # type: ignore[assignment]
    conditions = {name: value for name, value in fitted.conditions.items() if name in _OF_ONE_ROW}
    return replace(new, dropped=dropped, conditions=conditions, fixed=fitted.fixed[:0]), centres


def _reading(fitted: Instance, rows: Any) -> dict[str, Any]:
    """The keywords that hold for the new rows as they did for the old."""
    recipe, is_file = fitted.source.recipe, isinstance(rows, str | os.PathLike)
    names = ("missing", "ignore_case", *(_OF_FILES if is_file else ()))
    return {"metric": fitted.metric, **{name: recipe[name] for name in names if name in recipe}}


def _points(fitted: Instance, rows: Any) -> Instance:
    source, keywords = fitted.source, _reading(fitted, rows)
    if source.transform is not None:
        new = read_instance(Transformed(rows, source.transform), **keywords)
    elif is_frame(rows) or isinstance(rows, str | os.PathLike):
        is_one_row = hasattr(rows, "reindex") and rows.ndim == 1 and fitted.dimensions != 1
        columns = source.recipe.get("columns") or (
            f"1-{rows.shape[1]}" if len(getattr(rows, "shape", ())) == 2 else None
        )
        rows = rows.to_frame().T.infer_objects() if is_one_row else rows
        new = read_instance(rows, columns=columns, format="points", **keywords)
    else:
        new = read_instance(_by_position(fitted, rows), **keywords)
    if new.dimensions != fitted.dimensions:
        raise InputError(
            f"the new rows have {counted(new.dimensions or 0, 'column')}, but the clusters have {fitted.dimensions}"
        )
    return new


def _by_position(fitted: Instance, rows: Any) -> Any:
    """An array has the columns that were clustered, or all those of the table."""
    table, columns = fitted.source.table, fitted.source.recipe.get("columns")
    if is_sparse(rows):
        return rows
    array = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    array = array[None] if array.ndim == 1 and fitted.dimensions != 1 else array
    if table is None or array.ndim != 2:
        return array
    chosen = table.choose("columns", columns)
    if array.shape[1] == len(table.cells):
        return array[:, chosen]
    is_reordered = fitted.metric is Metric.HAVERSINE and array.shape[1] == 2 and chosen[0] > chosen[1]
    return array[:, ::-1] if is_reordered else array


def _distances(clustering: Clustering, rows: Any) -> tuple[Floats, Ints]:
    """From the new rows to the centres, and the rows that are dropped."""
    fitted, indices = clustering.instance, clustering.solution.astype(np.int64)
    source, nothing = fitted.source, np.empty(0, np.int64)
    if source.is_network and getattr(rows, "ndim", 1) < 2:
        nodes = positions("rows", as_list(rows), source.client_names)
        return _dense(fitted.matrix[:, indices][nodes]), nothing
    if is_frame(rows) or isinstance(rows, str | os.PathLike):
        is_listed = source.recipe.get("format") == "od"
        new = read_instance(
            rows,
            format="od" if is_listed else "matrix",
            columns=source.recipe.get("columns") if is_listed or source.table is not None else None,
            same_points=False,
            penalty=1,  # With any price, a row that nobody can serve is no error.
            **_reading(fitted, rows),
            symmetric=False,
        )
        if is_listed:
            names = clustering.center_names or ()
            return _dense(new.matrix[:, positions("rows", names, new.source.candidate_names)]), nothing
        matrix, dropped = new.matrix, new.dropped
    else:
        values = rows if is_sparse(rows) else np.atleast_2d(float_array(rows, Source("rows")))
        matrix, dropped = checked_matrix(values, Source("rows"), same_points=False), nothing
    if matrix.shape[1] != fitted.n_candidates:
        raise InputError(
            f"each new row needs its distance to each of the {counted(fitted.n_candidates, 'candidate')}, "
            f"not {counted(matrix.shape[1], 'number')}"
        )
    return _dense(matrix[:, indices]), dropped


def _dense(matrix: Any) -> Floats:
    if not is_sparse(matrix):
        return np.asarray(matrix)
    distances, stored = np.full(matrix.shape, np.inf), matrix.tocoo()
    distances[stored.row, stored.col] = stored.data
    return distances
