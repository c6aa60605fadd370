"""Text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError
from certify.problem.arrays import MOST_VALUES, check_size
from certify.readers.tables.grid import Grid, table_from_grid
from certify.readers.tables.header import Hints, Row, find_layout
from certify.readers.tables.numbers import is_number, telling_marks
from certify.readers.tables.source_file import SourceFile
from certify.readers.tables.table import Table

_WIDE_GAP = "  "


def read_delimited(file: SourceFile, hints: Hints, is_list: bool = False) -> Table:
    """In a list, a line of several words is one cell."""
    separator = _separator(file.head, hints, is_list)
    hints = replace(hints, separator=" " if separator == _WIDE_GAP else separator)
    head = _split(file.head, separator, hints.name)[0]
    if len(file.utf8) > MOST_VALUES:
        lines = sum(file.utf8[at : at + 2**24].count(b"\n") for at in range(0, len(file.utf8), 2**24))
        check_size(file.name, lines, len(head[-1]))
    grid = _plain_grid(file, separator, head, hints)
    return table_from_grid(
        grid or Grid.of(*_split(file.text, separator, hints.name, True), hints.name), hints
    )


def _plain_grid(file: SourceFile, separator: str | None, head: list[Row], hints: Hints) -> Grid | None:
    """The cells that `_split` gives, from polars, if each line is a row and each separator parts two cells."""
    text, mark = file.utf8, "\x1f" if separator is None else separator
    has_quotes = text.find(b'"') >= 0
    if separator == _WIDE_GAP or not any(map(any, head)) or not _is_plain(text, mark, has_quotes):
        return None
    content = file.path if file.path and text is file.content else text[:]
    start, floats = 0, []
    if mark != " ":
        layout = find_layout(head, 0, hints)
        start, body = layout.start, [row for row in head[layout.start :] if len(row) >= layout.width]
        # Where a column has shown a decimal point, a plain number has one meaning, and is parsed at once.
        floats = [at for at in layout.numeric if any(telling_marks([row[at]]) == {"."} for row in body)]
    read = partial(_cells, content, mark, has_quotes, max(map(len, head[start:]), default=1), start)
    cells = read(floats) if floats and hints.decimal != "," else None
    if cells is None and (cells := read()) is None:
        return None
    return Grid(cells, range(1, cells.height + 1), head, read)


def _cells(
    content: Any, mark: str, has_quotes: bool, width: int, start: int, floats: Sequence[int] = ()
) -> pl.DataFrame | None:
    """None if a row is too long or one of the `floats` is no plain number. Rows above `start` stay empty."""
    schema = {str(at): pl.Float64 if at in floats else pl.String for at in range(width)}
    try:
        cells = pl.read_csv(
            content,
            has_header=False,
            separator=mark,
            quote_char='"' if has_quotes else None,
            skip_lines=start,
            schema=schema,
            glob=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    return (
        cells.head(0).select(pl.all().extend_constant(None, start)).vstack(cells)
    )  # `clear` is slow if wide


def _is_plain(text: Any, separator: str, has_quotes: bool) -> bool:
    codes, mark = np.frombuffer(text, np.uint8), ord(separator)
    if separator == " " and (re.search(rb"\t|  |\n ", text) or codes[0] == mark):
        return False
    if text.find(b"\r") >= 0 and (codes[np.flatnonzero(codes[:-1] == ord("\r")) + 1] != ord("\n")).any():
        return False
    if not has_quotes:
        return True
    quotes = np.flatnonzero(codes == ord('"'))
    before, after = quotes[::2] - 1, quotes[1::2] + 1
    beside = codes[np.append(before[before >= 0], after[after < len(codes)])]
    within = np.searchsorted(quotes, np.flatnonzero(codes == ord("\n"))) % 2
    return len(before) == len(after) and not within.any() and bool(np.isin(beside, [mark, *b'"\r\n']).all())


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
