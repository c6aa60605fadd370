"""Text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from certify.model.errors import InputError
from certify.readers.grid import finished_table, table_from_rows
from certify.readers.layout import Hints, Row, find_layout
from certify.readers.spelling import is_number, telling_marks
from certify.readers.table import Table
from certify.readers.text import TextFile

_WIDE_GAP = "  "


def read_delimited(file: TextFile, hints: Hints, is_list: bool = False) -> Table:
    """In a list, a line of several words is one cell."""
    separator = _separator(file.head, hints, is_list)
    hints = replace(hints, separator=" " if separator == _WIDE_GAP else separator)
    if file.is_large_utf8 and separator not in (None, _WIDE_GAP) and (table := _in_bulk(file, hints)):
        return table
    return table_from_rows(*_split(file.text, separator, hints.name, strict=True), hints)


def _split(text: str, separator: str | None, name: str, strict: bool = False) -> tuple[list[Row], list[int]]:
    """The rows, and the line on which each ends."""
    lines: Any = io.StringIO(text, newline=None)
    if separator == _WIDE_GAP:
        lines = (re.sub(r"[ \t]{2,}", "\t", line.strip(" \t\n")) for line in lines)
    elif separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    delimiter = {None: "\x1f", _WIDE_GAP: "\t"}.get(separator, separator or "")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
            if strict and ends[-1] > ends[-2] + 1 and _swallows_rows(row, delimiter):
                raise csv.Error
    except csv.Error:
        if strict:
            start = ends[-1 if len(rows) < 1 or ends[-1] < reader.line_num else -2] + 1
            raise InputError(f"{name}, line {start}: a quote is never closed, or a cell is vast") from None
    return rows, ends[1:]


def _swallows_rows(row: Row, delimiter: str) -> bool:
    """Whether a cell of several lines holds what looks like other rows, as after a stray quote."""
    inner = [line.split(delimiter) for cell in row for line in cell.split("\n")[1:]]
    return any(len(cells) >= max(2, len(row)) and any(is_number(c.strip()) for c in cells) for cells in inner)


def _separator(head: str, hints: Hints, is_list: bool) -> str | None:
    """The separator under which most digits fall into numbers. Spaces need more than that."""
    marks = [mark for mark in "\t;|," if mark in head and (mark != hints.decimal or '"' in head)]
    fits = {mark: _Fit(head, mark) for mark in marks}
    best = max((m for m in marks if fits[m].width > 1), key=lambda m: fits[m].digits, default=None)
    if best in (";", "|") or (best == "\t" and fits[best].agreement == 1) or not re.search("[ \t]", head):
        return best
    spaces = _Fit(head, " ")
    if best is None:
        gaps = _Fit(head, _WIDE_GAP)
        if gaps.width > 1 and gaps.digits >= spaces.digits * 0.5 and _gaps_fit_better(gaps, spaces):
            return _WIDE_GAP
        words_are_cells = spaces.all_numbers or not is_list
        return " " if spaces.width > 1 and words_are_cells else None
    if best == "\t":
        return " " if spaces.all_numbers and spaces.agreement > fits[best].agreement else best
    has_decimal_commas = spaces.numbers >= 2 and not spaces.torn and spaces.digits > fits[best].digits
    return " " if has_decimal_commas else best


def _gaps_fit_better(gaps: "_Fit", spaces: "_Fit") -> bool:
    """Names with spaces in them, in aligned columns."""
    is_possible = not spaces.all_numbers or gaps.width == spaces.width
    return is_possible and (gaps.agreement, gaps.titled) > (spaces.agreement, spaces.titled)


class _Fit:
    """How well a separator parts the first lines of a file."""

    def __init__(self, head: str, separator: str) -> None:
        every = [row for row in _split(head, separator, "")[0] if any(row)]
        later = every[len(every) // 3 :]
        numbered = [row for row in later if any(map(is_number, row))]
        rows = numbered if 2 * len(numbered) >= len(later) else later
        self.width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        self.agreement = count / max(1, len(rows))
        self.titled = bool(every) and len(every[0]) in (self.width, self.width - 1)
        cells = [cell for row in rows for cell in row if cell]
        numbers = [cell for cell in cells if is_number(cell)]
        self.digits = sum(map(len, numbers))
        self.numbers = len(numbers) / max(1, len(rows))
        self.all_numbers = len(numbers) == len(cells)
        self.torn = sum("," in cell and not is_number(cell) for cell in cells) * 2 >= len(rows)


def _in_bulk(file: TextFile, hints: Hints) -> Table | None:
    """A large, regular file straight into numbers. None if it needs the care that small files get."""
    rows, ends = _split(file.head, hints.separator, hints.name)
    layout = find_layout(rows, None, hints)
    body = [row for row in rows[layout.start :] if any(row)]
    if (
        not body
        or layout.stated_rows
        or ends[-1] != len(rows)
        or {len(row) for row in body} != {layout.width}
    ):
        return None
    marks = {hints.decimal} if hints.decimal else telling_marks([c for row in body[:20] for c in row])
    mark = next(iter(marks)) if len(marks) == 1 else "." if hints.separator == "," and not marks else None
    plain = re.compile(rf"[-+]?(0|[1-9][0-9]{{0,14}})?([{mark}][0-9]*)?([eE][-+]?[0-9]+)?").fullmatch
    floats = {at for at in layout.numeric if mark and all(plain(row[at]) for row in body)}
    read = partial(_columns, file.content, layout.start, layout.width, str(hints.separator), mark == ",")
    try:
        cells = read(floats)
    except pl.exceptions.PolarsError:
        return None
    lines: Any = range(layout.start + 1, layout.start + 1 + len(cells[0]))
    kept = None
    if cells[-1].has_nulls():
        kept = pl.select(pl.any_horizontal(column.is_not_null() for column in cells)).to_series()
        cells, lines = [column.filter(kept) for column in cells], np.flatnonzero(kept) + lines[0]
    if cells[-1].has_nulls():
        return None
    n_skipped = sum(map(any, rows[: layout.start])) - (layout.header is not None)
    table = finished_table(cells, lines, layout, n_skipped, hints)
    return replace(
        table, decimal="," if mark == "," else hints.decimal, reread=partial(read, set(), kept, table.height)
    )


def _columns(
    content: Any,
    start: int,
    width: int,
    separator: str,
    decimal_comma: bool,
    floats: set[int],
    kept: pl.Series | None = None,
    height: int | None = None,
) -> list[pl.Series]:
    frame = pl.read_csv(
        content,
        has_header=False,
        separator=separator,
        skip_lines=start,
        schema={str(at): pl.Float64 if at in floats else pl.String for at in range(width)},
        decimal_comma=decimal_comma,
        glob=False,
    )
    return (frame if kept is None else frame.filter(kept))[:height].get_columns()
