"""From partitioned data and the keywords to the problem that they state. It reads only a few rows."""

import os
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.errors import InputError, shown
from certify.files import FilePath
from certify.problem.instance import Centers, Objective, Source
from certify.problem.options import check_keywords, choice
from certify.problem.partitioned import PartitionedInstance
from certify.problem.validation import stated_metric
from certify.readers.partitioned import is_dask
from certify.readers.partitioned.blocks import Layout
from certify.readers.partitioned.folder import SUFFIXES, RowGroups, files_in, row_groups
from certify.readers.tables.columns import geographic_columns, left_out_notes, measured_columns
from certify.readers.tables.frames import table_from
from certify.text.numbers import counted
from certify_lp.geometry.metrics import Metric

if TYPE_CHECKING:
    from certify.readers.partitioned.dataset import Dataset

_SUPPORTED = ("objective", "centers", "metric", "columns", "ignore", "weights", "missing")
_HEAD_ROWS = 1000  # Enough to tell a measurement from a row number or a label.
_KIND = "a Dask array, a Dask DataFrame or a folder of Parquet files"


def open_partitioned(data: Any, keywords: Any, executor: Any, labels: Any = None) -> PartitionedInstance:
    """`labels` is a column, or an array or series with one for each row. So is the keyword `weights`."""
    objective = _objective(keywords)
    missing = choice("missing", keywords.get("missing") or "error", ("error", "drop"))
    dataset, source, head = _opened(data, executor)
    extras = {"weights": keywords.get("weights"), "labels": labels}
    in_columns = {role: value for role, value in extras.items() if isinstance(value, str | int | np.integer)}
    layout, source = _layout(head, source, keywords, in_columns)
    dataset.layout = replace(layout, drops_missing=missing == "drop")
    for role, value in extras.items():
        if value is not None and role not in in_columns:
            dataset = dataset.with_beside(role, value)
    source.recipe["missing"] = missing
    return PartitionedInstance(objective, len(layout.columns), source, dataset)


def _objective(keywords: Any) -> Objective:
    check_keywords(keywords)
    for name, value in keywords.items():
        is_default = value is None or (name == "standardize" and not value)
        if name not in _SUPPORTED and not is_default:
            raise InputError(f"{name} can't be used with {_KIND}; it needs the data in memory")
    objective = choice("objective", keywords.get("objective", Objective.KMEDIAN), Objective)
    if stated_metric(keywords) not in (None, Metric.EUCLIDEAN):
        raise InputError(
            f"the metric {shown(keywords['metric'])} can't be used with {_KIND}; only euclidean can"
        )
    usual = Centers.ANYWHERE if objective is Objective.KMEANS else Centers.DATA
    if (
        objective is Objective.COVERAGE
        or choice("centers", keywords.get("centers") or usual, Centers) is Centers.DATA
    ):
        raise InputError(
            f"centres among the points need the data in memory. With {_KIND}, pass objective='kmeans' "
            "(--objective kmeans), or for k-median centers='anywhere' (--centers anywhere)"
        )
    return objective


def _opened(data: Any, executor: Any) -> tuple["Dataset", Source, Any]:
    """The partitions, their origin, and a pandas DataFrame or an array of the first rows."""
    if not all(
        map(find_spec, ("dask", "pyarrow", "pandas") if isinstance(data, str | os.PathLike) else ("dask",))
    ):
        raise InputError("partitioned data needs Dask and pyarrow: pip install 'certify-clustering[dask]'")
    from certify.readers.partitioned.dataset import Chunks, Dataset, chunks_of

    if isinstance(data, str | os.PathLike):
        parts, token = row_groups(data), os.urandom(16).hex()
        graph = {(f"certify-file-{token}", at): part for at, part in enumerate(parts)}
        dataset = Dataset(
            Chunks(graph, list(graph)), [part.name for part in parts], executor, list(map(len, parts))
        )
        source = _folder_source(data, parts)
    else:
        source, chunks = Source("data"), chunks_of(data := _as_rows(data))
        dataset = Dataset(chunks, [f"partition {at}" for at in range(len(chunks.keys))], executor, None)
        if not hasattr(data, "divisions") and data.shape[1]:
            dataset.known_lengths = None if np.isnan(data.shape[0]) else list(data.chunks[0])
            return dataset, source, np.zeros((1, data.shape[1]))
    for number, length in enumerate(dataset.known_lengths or [1] * dataset.n_partitions):
        if length and len(head := dataset.peek(_head, [number])[0]):
            return dataset, source, head
    raise InputError(f"{source.name} is empty")


def _folder_source(path: FilePath, parts: list[RowGroups]) -> Source:
    source = Source(
        os.fspath(path), files=(os.path.abspath(path), *dict.fromkeys(part.path for part in parts))
    )
    if os.path.isdir(path) and (
        others := [file.name for file in files_in(path) if file.suffix.lower() not in SUFFIXES]
    ):
        return source.noting(
            f"Left out {counted(len(others), 'file')} not named as Parquet, such as {min(others)}."
        )
    return source


def _as_rows(data: Any) -> Any:
    """A Dask DataFrame, or a Dask array of two axes whose chunks hold whole rows."""
    if not is_dask(data):  # Only `verify` brings data in memory here.
        from dask.array.core import from_array

        if hasattr(data, "columns"):
            from dask.dataframe import from_pandas

            return from_pandas(
                data if hasattr(data, "iloc") else data.to_pandas(), chunksize=2**20, sort=False
            )
        data = from_array(np.asarray(data), name=False)
    if hasattr(data, "divisions"):
        return data.to_frame() if data.ndim == 1 else data
    if not hasattr(data, "numblocks") or data.ndim not in (1, 2) or np.isnan(data.shape[1:]).any():
        shape = getattr(data, "shape", type(data).__name__)
        raise InputError(f"data must have one row for each point and known columns, but it is {shown(shape)}")
    return data[:, None] if data.ndim == 1 else data.rechunk({1: -1})


def _head(content: Any) -> Any:
    if isinstance(content, RowGroups):
        return next(content.batches(None, _HEAD_ROWS)).to_pandas()
    return content.iloc[:_HEAD_ROWS] if hasattr(content, "iloc") else content[:0]


def _layout(head: Any, source: Source, keywords: Any, in_columns: dict[str, Any]) -> tuple[Layout, Source]:
    """Columns are chosen as in memory, but by the first rows alone."""
    table, is_array = table_from(head, source.name or "data"), isinstance(head, np.ndarray)
    titles = list(range(head.shape[1]) if is_array else head.columns)
    if source.files:
        titles = list(map(str, titles))  # Parquet has no other kind
    extras = {role: table.choose(role, [wanted])[0] for role, wanted in in_columns.items()}
    apart = [
        *extras.values(),
        *([] if keywords.get("ignore") is None else table.choose("ignore", keywords["ignore"])),
    ]
    chosen, reasons = [at for at in range(len(titles)) if at not in apart], dict[int, str]()
    if keywords.get("columns") is not None:
        chosen = [
            at
            for at in table.choose("columns", keywords["columns"])
            if at not in apart or at == extras.get("weights")
        ]
    elif chosen and not is_array:
        chosen, reasons = measured_columns(table, chosen)
    if not chosen:
        raise InputError(f"no column of {table.name} is left to cluster")
    if keywords.get("metric") is None and geographic_columns(table, chosen):
        raise InputError(
            f"{table.name} has latitudes and longitudes, and great-circle distances need the data in memory. "
            "Project them, or pass metric='euclidean' (--metric euclidean) to treat degrees as lengths"
        )
    saved = titles if is_array else table.titles
    recipe = {"columns": [saved[at] for at in chosen]} | {role: saved[at] for role, at in extras.items()}
    source = replace(
        source, columns=() if is_array else tuple(table.titles[at] for at in chosen), recipe=recipe
    )
    named = {role: titles[at] for role, at in extras.items()}
    layout = Layout(tuple(titles[at] for at in chosen), named.get("weights"), named.get("labels"))
    return layout, source.noting(*left_out_notes(table, list(reasons), reasons))
