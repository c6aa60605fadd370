"""Tables whose cells have types: DataFrames, arrays and Parquet files."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown
from certify.problem.arrays import check_size, float_array
from certify.problem.instance import Source
from certify.readers.names import is_frame
from certify.readers.tables.forks import refuse_broken_fork
from certify.readers.tables.source_file import SourceFile
from certify.readers.tables.table import Table


def table_from(data: Any, name: str) -> Table:
    refuse_broken_fork()
    return _from_frame(data, name) if is_frame(data) else _from_array(data, name)


def _from_frame(frame: Any, name: str) -> Table:
    """From a pandas or polars DataFrame or Series, or a structured array."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    index, whole_titles = None, False
    if isinstance(frame, pl.DataFrame):
        titles, cells = frame.columns, [_plain(column) for column in frame]
    elif isinstance(frame, np.ndarray):
        titles = list(frame.dtype.names or ())
        cells = [series(frame[title].reshape(len(frame), -1).squeeze(1)) for title in titles]
    else:
        titles, cells = list(frame.columns), [_from_pandas(column) for _, column in frame.items()]
        whole_titles = any(isinstance(title, int) for title in titles)
        if frame.index.name is not None or not frame.index.equals(frame.reset_index(drop=True).index):
            index = frame.index
    if not cells or not len(cells[0]):
        raise InputError(f"{name} is empty")
    header, is_pandas = tuple(map(str, titles)), hasattr(frame, "iloc")
    return Table(name, cells, header, index=index, is_pandas=is_pandas, whole_titles=whole_titles)


def _from_array(values: Any, name: str) -> Table:
    """For choosing among the columns of a plain array."""
    array = np.asarray(values) if isinstance(values, np.ndarray) and not np.ma.is_masked(values) else None
    if array is None or array.ndim != 2 or not array.size:
        array = float_array(values, Source(name))
    return Table(name, [series(column) for column in array.reshape(len(array), -1).T], None)


def read_parquet(file: SourceFile) -> Table:
    """With the index and the categories that pandas has recorded."""
    content = file.path or file.content[:]
    try:
        lazy = pl.scan_parquet(content, glob=False)
        check_size(file.name, lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        with file.open() as stream:
            about = json.loads(pl.read_parquet_metadata(stream).get("pandas", "{}"))
        kinds = {column["field_name"]: column["pandas_type"] for column in about.get("columns", ())}
        categories = [title for title in lazy.collect_schema() if kinds.get(title) == "categorical"]
        frame = lazy.with_columns(
            pl.col(t).cast(pl.String).cast(pl.Categorical) for t in categories
        ).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, KeyError):
        raise InputError(f"{file.name} is a Parquet file that is cut short or damaged") from None
    index = [at for at, title in enumerate(frame.columns) if title in about.get("index_columns", ())]
    return replace(_from_frame(frame, file.name), index_columns=tuple(index))


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return series(np.fromiter(column.to_list(), object, len(column)))
    return column


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind in "biuf" and not column.hasnans:
        return series(column.to_numpy())
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    if column.dtype.kind == "c":
        raise InputError(f"the column {shown(column.name)} must hold real numbers, not {column.dtype}")
    text = series(column.astype(object).where(column.notna(), None).to_numpy())
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text


def series(values: Any) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(np.array(values, np.float64 if values.dtype.kind == "f" else None))
    cells = (float(cell) if isinstance(cell, np.floating) else cell for cell in values.tolist())
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
