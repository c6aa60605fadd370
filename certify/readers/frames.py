"""Tables whose cells have types: DataFrames, arrays, Parquet files and workbooks."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from certify.model.arrays import check_size, float_array
from certify.model.errors import InputError, shown, unknown
from certify.model.instance import Source
from certify.readers.grid import table_from_rows
from certify.readers.layout import Hints
from certify.readers.table import Table
from certify.readers.text import TextFile


def table_from_frame(frame: Any, name: str) -> Table:
    """From a pandas or polars DataFrame or Series, or a structured array."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    index, whole_titles = None, False
    if isinstance(frame, pl.DataFrame):
        titles, cells = frame.columns, [_plain(column) for column in frame]
    elif isinstance(frame, np.ndarray):
        titles = list(frame.dtype.names or ())
        cells = [_series(frame[title].reshape(len(frame), -1).squeeze(1)) for title in titles]
    else:
        titles, cells = list(frame.columns), [_from_pandas(column) for _, column in frame.items()]
        whole_titles = any(isinstance(title, int) for title in titles)
        if frame.index.name is not None or not frame.index.equals(frame.reset_index(drop=True).index):
            index = frame.index
    if not cells or not len(cells[0]):
        raise InputError(f"{name} is empty")
    header, is_pandas = tuple(map(str, titles)), hasattr(frame, "iloc")
    return Table(name, cells, header, index=index, is_pandas=is_pandas, whole_titles=whole_titles)


def table_from_array(values: Any, name: str) -> Table:
    """For choosing among the columns of a plain array."""
    array = np.asarray(values) if isinstance(values, np.ndarray) and not np.ma.is_masked(values) else None
    if array is None or array.ndim != 2 or not array.size:
        array = float_array(values, Source(name))
    return Table(name, [_series(column) for column in array.reshape(len(array), -1).T], None)


def read_parquet(file: TextFile) -> Table:
    try:
        lazy = pl.scan_parquet(file.content, glob=False)
        check_size(file.name, lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        return table_from_frame(lazy.collect(), file.name)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{file.name} is a Parquet file that is cut short or damaged") from None


def read_workbook(file: TextFile, sheet: str | None, hints: Hints) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with file.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
            if sheet is not None and sheet not in names:
                raise unknown(f"in {file.name}, the sheet", sheet, names)
            wanted = names if sheet is None else [sheet]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in wanted
            }
    except CalamineError:
        raise InputError(
            f"{file.name} isn't a workbook, or is damaged or locked by a password; "
            "if it is a zip archive, unpack it"
        ) from None
    # A sheet of notes has no numbers, so it is no rival.
    filled = [name for name, rows in sheets.items() if any(type(c) in (int, float) for r in rows for c in r)]
    filled = filled or [name for name, rows in sheets.items() if rows]
    if len(filled) > 1:
        raise InputError(
            f"{file.name} has data on {', '.join(map(shown, filled))}; choose with sheet (--sheet)"
        )
    rows = sheets[filled[0]] if filled else []
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        hints = replace(hints, decimal=".")
    return table_from_rows([[_written(cell) for cell in row] for row in rows], range(1, len(rows) + 1), hints)


def _written(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return _series(np.fromiter(column.to_list(), object, len(column)))
    return column


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind in "biuf" and not column.hasnans:
        return _series(column.to_numpy())
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    if column.dtype.kind == "c":
        raise InputError(f"the column {shown(column.name)} must hold real numbers, not {column.dtype}")
    text = _series(column.astype(object).where(column.notna(), None).to_numpy())
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text


def _series(values: Any) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(np.array(values, np.float64 if values.dtype.kind == "f" else None))
    cells = (float(cell) if isinstance(cell, np.floating) else cell for cell in values.tolist())
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
