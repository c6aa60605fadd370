"""A table with the user's titles and line numbers, from which columns of numbers are taken."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from os.path import basename
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown, unknown
from certify.problem.arrays import check_size, float_array
from certify.problem.instance import Source
from certify.readers.names import LabelColumn, as_list, folded
from certify.readers.tables.numbers import MISSING, parsed, telling_marks
from certify.text.numbers import counted
from certify_lp.runtime.arrays import Floats

SAMPLE = 1000
"""The rows from which a column's kind is judged."""
_ROWS_AT_ONCE = 2**14  # They stay in the cache while their columns are filled in.
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    cells: Sequence[pl.Series]
    """One a column: text as it was written, or values of the type that the source gave them."""
    header: tuple[str, ...] | None
    lines: Any = None
    """For each row, its line in the file."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """For each reason, the number of filled rows that aren't in the table."""
    decimal: str | None = None
    separator: str | None = None
    index: Any = None
    """The index of a DataFrame, unless it only counts the rows."""
    index_columns: tuple[int, ...] = ()
    """Those in which a Parquet file holds such an index."""
    geometry: tuple[int, int] | None = None
    """The columns of coordinates, where the format tells them from other numbers."""
    is_pandas: bool = False
    whole_titles: bool = False
    """Whether the titles were whole numbers, so that a whole number means a title and not a position."""
    as_written: Callable[[], pl.DataFrame | None] | None = None
    """Gives the file's lines as text, if some columns were parsed as they were read."""
    _values: dict[int, pl.Series] = field(default_factory=dict, init=False)
    _is_numeric: dict[int, bool] = field(default_factory=dict, init=False)

    @property
    def height(self) -> int:
        return len(self.cells[0])

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"Skipped {counted(n, 'row')} {why} in {basename(self.name)}."
            for why, n in self.skipped.items()
            if n
        )

    def without(self, rows: Any, reason: str) -> "Table":
        """The one way in which a table loses rows, so that each is counted with its reason."""
        if not (count := int(np.count_nonzero(rows))):
            return self
        if count == self.height:
            raise InputError(f"{self.name} has only rows {reason}")
        return replace(
            self,
            cells=[column.filter(~rows) for column in self.cells],
            lines=None if self.lines is None else np.asarray(self.lines)[~rows],
            index=None if self.index is None else self.index[~rows],
            skipped={**self.skipped, reason: self.skipped.get(reason, 0) + count},
        )

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """A column without a title goes by its number, from 1."""
        return tuple(title or str(at) for at, title in enumerate(self.header or [""] * len(self.cells), 1))

    @property
    def has_decimal_commas(self) -> bool:
        return self.decimal == "," or (self.decimal is None and self._marks == {","})

    def source(self, columns: Sequence[int]) -> Source:
        return Source(self.name, tuple(self.titles[at] for at in columns), lines=self.lines)

    def place(self, row: int, column: int) -> str:
        return self.source([column]).place(row, 0)

    def find(self, wanted: Any) -> int | None:
        """The column with this title; else that of this number, from 1 if it is text and from 0 if not."""
        width = len(self.cells)
        if isinstance(wanted, bool | np.bool_):
            return None
        if isinstance(wanted, int | np.integer) and not self.whole_titles:
            return int(wanted) % width if -width <= wanted < width else None
        text = str(wanted)
        matches = self._by_title.get(text) or self._by_folded_title.get(folded(text))
        if matches and len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {shown(text)}; choose by number")
        if matches:
            return matches[0]
        is_number = isinstance(wanted, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*", text)
        return int(text) - 1 if is_number and 1 <= int(text) <= width else None

    def choose(self, what: str, wanted: Any) -> list[int]:
        """Columns by title or number, or by text such as "x,y" and "2-5"."""
        chosen: list[int] = []
        for item in as_list(wanted):
            if (at := self.find(item)) is not None:
                chosen.append(at)
            elif isinstance(item, str) and "," in item:
                chosen += self.choose(what, item.split(","))
            elif span := re.fullmatch(r"\s*([0-9]{1,9})(?:-|\.\.)([0-9]{1,9})\s*", str(item)):
                if not 1 <= int(span[1]) <= int(span[2]) <= len(self.cells):
                    raise InputError(f"{what}: {item} isn't within the columns 1-{len(self.cells)}")
                chosen += range(int(span[1]) - 1, int(span[2]))
            elif isinstance(item, int | np.integer) and not self.whole_titles:
                raise InputError(
                    f"{what}: {self.name} has the columns 0 to {len(self.cells) - 1}, not {item}"
                )
            else:
                what = "labels (a column or a file)" if isinstance(item, LabelColumn) else what
                raise unknown(f"{what}: in {self.name}, the column", item, self.titles)
        if what == "columns" and len(set(chosen)) < len(chosen):
            raise InputError(f"{what} names a column of {self.name} twice")
        return chosen

    def text(self, column: int, rows: int | None = None) -> pl.Series:
        """The column as stripped text, or its first rows."""
        cells = self.written([column])[0] if rows is None else self.cells[column][:rows]
        return cells.cast(pl.String).fill_null("").str.strip_chars()

    def written(self, columns: Sequence[int]) -> list[pl.Series]:
        """The cells in the user's own spelling."""
        if self.as_written is None or all(self.cells[at].dtype == pl.String for at in columns):
            return [self.cells[at] for at in columns]
        if (lines := self.as_written()) is None or lines.height < self.lines[-1]:
            raise InputError(f"{self.name} has changed since it was read")
        rows = np.asarray(self.lines) - 1
        return [lines.to_series(at).gather(rows) if at < lines.width else self.cells[at] for at in columns]

    def is_numeric(self, column: int) -> bool:
        """Whether it is meant to hold numbers, even if some cells are wrong."""
        if column not in self._is_numeric:
            self._is_numeric[column] = self._holds_numbers(column)
        return self._is_numeric[column]

    def _holds_numbers(self, column: int) -> bool:
        dtype = self.cells[column].dtype
        if dtype != pl.String:
            return dtype.is_numeric() or dtype == pl.Boolean
        sample = self.cells[column].gather(np.arange(0, self.height, 1 + self.height // SAMPLE))
        if sample.cast(pl.Float64, strict=False).is_finite().sum() == len(sample):
            return True
        filled = _present(sample)
        if not len(filled):
            filled = _present(self.cells[column])[:SAMPLE]
        numbers = parsed(filled, ".").is_not_null() | parsed(filled, ",").is_not_null()
        return 2 * (numbers | filled.str.to_lowercase().is_in(list(_TRUTH))).sum() >= len(filled) > 0

    def has_fractions(self, column: int) -> bool:
        return self.is_numeric(column) and bool((self.values(column).floor() != self.values(column)).any())

    def values(self, column: int) -> pl.Series:
        """The column as floats, with null for each cell that isn't a number."""
        if column not in self._values:
            self._values[column] = self._parsed(column)
        return self._values[column]

    def _parsed(self, column: int) -> pl.Series:
        cells = self.cells[column]
        if cells.dtype.is_integer() and cells.cast(pl.Float64).abs().ge(2.0**53).any():
            float_array(cells.fill_null(0).to_numpy()[:, None], self.source([column]))
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return cells.cast(pl.Float64)
        if cells.dtype == pl.String and self.decimal != ",":
            # Plain numbers need no more, once a comma as the decimal mark is ruled out.
            plain = (
                cells.to_frame().lazy().cast(pl.Float64, strict=False).collect(engine="streaming").to_series()
            )
            is_ruled_out = (
                self.decimal or self.separator == "," or parsed(_present(cells[:SAMPLE]), ",").has_nulls()
            )
            if is_ruled_out and plain.null_count() == cells.null_count():
                return plain
        cells = self.text(column)
        if cells[:SAMPLE].str.to_lowercase().is_in(list(_TRUTH)).mean() > 0.5:  # type: ignore[operator]
            cells = cells.str.to_lowercase().replace(_TRUTH)
        if self.decimal:
            return parsed(cells, self.decimal)
        point = parsed(cells, ".")
        if self.separator == "," and not cells.str.contains(",").any():
            return point
        comma = parsed(cells, ",")
        if point.null_count() != comma.null_count():
            return min(point, comma, key=pl.Series.null_count)
        differing = point.ne(comma).arg_true()
        return comma if len(differing) and self._mark(differing[0], column) == "," else point

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Rows by these columns, with NaN for a missing value. Any other cell that is no number is an error."""
        check_size(self.name, self.height, len(columns))
        for column in columns:
            if not (values := self.values(column)).has_nulls():
                continue
            if (wrong := values.is_null() & ~self.is_missing(column)).any():
                row = wrong.arg_true()[0]
                may_be_titles = row == 0 and self.header is None and self.lines is not None
                advice = "; if this line holds the titles, pass header=True (--header)" * may_be_titles
                raise InputError(
                    f"{self.place(row, column)}: {shown(self.text(column)[row])} is not a number{advice}"
                )
        numbers = np.empty((self.height, len(columns)))  # numpy's huge pages fill sooner than polars' memory
        for head, (at, column) in product(range(0, self.height, _ROWS_AT_ONCE), enumerate(columns)):
            numbers[head : head + _ROWS_AT_ONCE, at] = (
                self.values(column).slice(head, _ROWS_AT_ONCE).to_numpy()
            )
        return numbers

    def is_missing(self, column: int) -> pl.Series:
        if self.cells[column].dtype.is_numeric():
            return self.cells[column].is_null()
        return self.text(column).str.to_lowercase().is_in(MISSING)

    def identifiers(self, column: int) -> pl.Series:
        """The column as names: whole numbers if every cell plainly spells one, and else text."""
        cells = self.written([column])[0]
        if cells.dtype.is_float() and (cells == cells.floor()).all():
            cells = cells.cast(pl.Int64, strict=False)
        if cells.dtype.is_integer() and not cells.has_nulls():
            return cells
        text = self.text(column)
        is_whole = all(part.str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all() for part in (text[:9], text))
        return text.cast(pl.Int64) if is_whole else text

    def _mark(self, row: int, column: int) -> str:
        """The decimal mark for a column such as that of 1.234, which both marks read."""
        if len(self._marks) == 1:
            return next(iter(self._marks))
        cell = self.text(column)[row]
        usual = "," if self.separator == ";" else "."
        if usual in cell:
            return usual
        raise InputError(
            f"{self.place(row, column)}: {shown(cell)} may have a decimal mark or a thousands separator; "
            "pass decimal='.' or decimal=',' (--decimal)"
        )

    @cached_property
    def _marks(self) -> set[str]:
        written = [at for at, cells in enumerate(self.cells) if cells.dtype == pl.String]
        marks = telling_marks([cell for at in written if self.is_numeric(at) for cell in self.text(at, 100)])
        return marks | {"."} if self.as_written else marks

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        return _grouped(self.titles)

    @cached_property
    def _by_folded_title(self) -> dict[str, list[int]]:
        return _grouped([folded(title) for title in self.titles])


def _grouped(titles: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for at, title in enumerate(titles):
        groups.setdefault(title, []).append(at)
    return groups


def _present(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls().str.strip_chars()
    return cells.filter(~cells.str.to_lowercase().is_in(MISSING))
