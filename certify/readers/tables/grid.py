"""From the cells of a text file or a sheet to a Table. Files of every size come this way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from certify.errors import InputError, shown
from certify.problem.arrays import check_size
from certify.readers.tables.header import COMMENT_SIGNS, Hints, Layout, Row, find_layout, is_comment
from certify.readers.tables.numbers import is_number
from certify.readers.tables.source_file import HEAD
from certify.readers.tables.table import Table
from certify.text.numbers import counted

_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average|avg)\W*", re.IGNORECASE)
_BEGINS_ODDLY = pl.any_horizontal(
    pl.first().is_null(), pl.first() < "-", *map(pl.first().str.starts_with, ("//", ";", "`", "\xa0"))
)
"""True of every blank row and comment: spaces, # and % sort before the minus sign."""


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame
    """Text as it was written, or plain numbers, and null beyond the end of a row."""
    lines: Any
    head: Sequence[Row]
    """The first rows, each with its own length."""
    as_written: Callable[[], pl.DataFrame | None] | None = None

    @classmethod
    def of(cls, rows: Sequence[Row], lines: Sequence[int], name: str) -> Self:
        check_size(name, len(rows), width := max(map(len, rows), default=0))
        columns = {str(at): [row[at] if at < len(row) else None for row in rows] for at in range(width or 1)}
        first = next((at for at, row in enumerate(rows) if any(row)), 0)
        return cls(
            pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), np.array(lines), rows[: first + HEAD]
        )


def table_from_grid(grid: Grid, hints: Hints) -> Table:
    blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    # A row with a parsed number is data, whatever else it holds.
    parsed = [pl.nth(at).is_null() for at, kind in enumerate(grid.cells.dtypes) if kind != pl.String]
    is_blank = _where(grid.cells, parsed[0] if parsed else _BEGINS_ODDLY, blank)
    is_blank[: len(grid.head)] = [not any(row) for row in grid.head][: len(is_blank)]
    n_filled = len(is_blank) - np.count_nonzero(is_blank)
    layout = find_layout(grid.head, int(n_filled), hints)
    width, header, is_data = layout.width, list(layout.header or []), ~is_blank
    is_data[: layout.start] = False
    end = last = len(is_data) - int(is_data[::-1].argmax())
    while is_data[:end].any() and (
        is_blank[end - 1] or _is_prose(_row(grid.cells.row(end - 1)), layout, hints)
    ):
        end -= 1
    if is_data[:end].any() and end < last and is_blank[end]:  # notes below a blank row
        is_data[end:] = False
    repeated = None if any(map(is_number, header)) else header  # as where files were joined
    is_ragged = pl.any_horizontal(
        pl.nth(min(width, grid.cells.width) - 1).is_null() & (hints.separator == " "),
        *(pl.nth(at) != "" for at in range(width, grid.cells.width)),
    )
    title, first = header[0] if header else "#", pl.first().str.strip_chars().fill_null("")
    is_aside = (first == title) | first.str.contains(rf"^({'|'.join(COMMENT_SIGNS)})")
    may_be_aside = parsed[0] if parsed else _BEGINS_ODDLY | pl.first().str.starts_with(title or "#")
    odd = np.flatnonzero(is_data & _where(grid.cells, is_ragged | may_be_aside, is_aside | is_ragged))
    for at, cells in zip(odd, grid.cells[odd].iter_rows(), strict=True):
        if (row := _row(cells))[:width] == repeated or _is_remark(row, layout):
            is_data[at] = False
        elif any(row[width:]) or (len(row) < width and hints.separator == " "):
            raise InputError(
                f"{hints.name}, line {grid.lines[at]}: the row has {counted(len(row), 'cell')}, "
                f"but the table has {width}"
            )
    if not (height := int(np.count_nonzero(is_data))):
        raise InputError(f"{hints.name} has no rows of data")
    if layout.stated_rows not in (None, height):
        raise InputError(
            f"{hints.name}: the first line announces {layout.stated_rows} rows, but {height} follow; "
            "if that line is data, pass header=False (--no-header)"
        )
    is_unbroken = is_data[layout.start : layout.start + height].all()
    rows = slice(layout.start, layout.start + height) if is_unbroken else np.flatnonzero(is_data)
    lines = grid.lines[rows] if is_unbroken else np.asarray(grid.lines)[rows]
    skipped = {"of titles, notes or counts": int(n_filled) - height - (layout.header is not None)}
    columns = grid.cells[rows].get_columns()[:width]
    columns += [pl.Series(dtype=pl.String).clear(height)] * (width - len(columns))
    table = Table(hints.name, columns, layout.header, lines, skipped, hints.decimal, hints.separator)
    if parsed:
        table = replace(table, as_written=grid.as_written)
    if _ends_in_totals(table, layout, hints):
        return table.without(np.arange(height) == height - 1, "that sums up the others")
    return table


def _where(cells: pl.DataFrame, quick: pl.Expr, exact: pl.Expr) -> Any:
    """A mask of the rows that pass both tests. The exact one is slow, and only those that need it get it."""
    mask, rows = np.zeros(cells.height, bool), cells.select(quick.arg_true()).to_series().to_numpy()
    if len(rows):
        mask[rows] = cells[rows].cast(pl.String).select(exact.fill_null(False)).to_series().to_numpy()
    return mask


def _row(cells: Sequence[str | float | None]) -> Row:
    row = ["" if cell is None else str(cell).strip() for cell in cells]
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _is_prose(row: Row, layout: Layout, hints: Hints) -> bool:
    if layout.width == 1 or is_number(row[0]) or not layout.numeric:
        return False
    return not any(row[1:]) or (hints.separator == " " and not any(map(is_number, row)))


def _is_remark(row: Row, layout: Layout) -> bool:
    """A name may begin like a comment, but then its row has the numbers of one."""
    has_numbers = any(is_number(row[at]) for at in layout.numeric if at < len(row))
    return is_comment(row) and not (
        len(row) <= layout.width and has_numbers if layout.numeric else len(row) == layout.width
    )


def _ends_in_totals(table: Table, layout: Layout, hints: Hints) -> bool:
    if hints.totals is not None or table.height < 3 or not layout.numeric:
        return bool(hints.totals) and table.height > 1
    last = [*_row([column[-1] for column in table.cells]), *[""] * layout.width][: len(table.cells)]
    marks = [at for at, cell in enumerate(last) if _SUMMARY.fullmatch(cell) or (at == 0 and not cell)]
    if not (marks := [at for at in marks if (table.text(at) == last[at]).sum() == 1]):
        return False
    columns = [table.values(at) for at in layout.numeric if is_number(last[at])]
    sums = np.array([(column[-1], column[:-1].sum()) for column in columns], float).reshape(-1, 2)
    agree = np.isclose(sums[:, :1], sums[:, 1:] / [1, table.height - 1], rtol=1e-3, atol=0)
    fits, is_titled = len(agree) > 0 and agree.any(axis=1).all(), any(last[at] for at in marks)
    # A point may well lie at the mean of the others, but hardly at their sum in several columns.
    if fits and (is_titled or hints.is_first_edition or (len(agree) > 1 and agree[:, 0].all())):
        return True
    if fits or is_titled:
        raise InputError(
            f"{table.place(table.height - 1, marks[-1])}: the last row, {shown(last[marks[-1]])}, looks like a "
            "summary of those above; pass totals=True (--totals) if it is, or totals=False (--no-totals)"
        )
    return False
