"""Turns one partition into blocks of checked numbers, on the worker that holds it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import LARGEST_VALUE, LARGEST_WEIGHT, check_range, float_array
from certify.problem.instance import Source
from certify.problem.partitioned import Block
from certify.readers.partitioned.digest import Checksum, Digest, checksum, weight_checksum
from certify.readers.partitioned.folder import RowGroups
from certify_lp.runtime.arrays import Floats

_BLOCK_VALUES = 2**18  # A block stays in the cache from its reading to its last use,
_LEAST_ROWS = 2**12  # unless that would leave too little work for each column.
_TRANSPOSED_VALUES = 2**15


@dataclass(frozen=True)
class Layout:
    """Columns are positions in an array, and titles in a table."""

    columns: tuple[Any, ...]
    weights: Any = None
    labels: Any = None
    drops_missing: bool = False


@dataclass(frozen=True, eq=False)
class _Excerpt(Source):
    """Names the cells of a block by their rows in the partition."""

    first: int = 0

    def place(self, row: int, column: int | None = None) -> str:
        return super().place(self.first + row, 0 if len(self.columns) == 1 else column)


@dataclass(frozen=True)
class Ticket:
    """What a task knows of its partition before it has read it."""

    number: int
    name: str
    first_row: int
    expected: Digest | None


class Scan:
    """Reads a partition once. `weights` and `labels` are the user's, if they aren't columns."""

    def __init__(self, ticket: Ticket, layout: Layout, content: Any, weights: Any, labels: Any) -> None:
        self.number, self.first_row = ticket.number, ticket.first_row
        self._ticket, self._layout, self._digest = ticket, layout, Digest()
        self._blocks = self._read(content, weights, labels)

    def __iter__(self) -> Iterator[Block]:
        return self._blocks

    def finish(self) -> Digest:
        """Raises InputError unless the rows were those of the first pass."""
        for _ in self._blocks:
            pass
        if self._ticket.expected not in (None, self._digest):
            raise InputError(
                f"{self._ticket.name} has changed since it was first read. Every pass must see the same rows, so "
                "seed whatever is random in the data, and let no one write to it"
            )
        return self._digest

    def _read(self, content: Any, weights: Any, labels: Any) -> Iterator[Block]:
        layout = self._layout
        size = max(_BLOCK_VALUES // len(layout.columns), _LEAST_ROWS)
        if any(given is not None and len(given) != len(content) for given in (weights, labels)):
            raise InputError(f"{self._ticket.name} has changed since its rows were counted")
        ones = np.ones(min(size, len(content)))
        for piece in self._pieces(content, size):
            rows = slice(self._digest.rows, self._digest.rows + len(piece))
            own_weights, own_labels = (
                _column(piece, title) if title is not None else None if given is None else given[rows]
                for title, given in ((layout.weights, weights), (layout.labels, labels))
            )
            yield self._checked(piece, own_weights, own_labels, ones[: len(piece)])

    def _pieces(self, content: Any, size: int) -> Iterator[Any]:
        layout = self._layout
        titles = [title for title in (*layout.columns, layout.weights, layout.labels) if title is not None]
        if isinstance(content, RowGroups):
            return filter(len, content.batches(list(dict.fromkeys(titles)), size))
        is_frame = hasattr(content, "iloc")
        if not is_frame and not (isinstance(content, np.ndarray) and content.ndim == 2):
            raise InputError(f"{self._ticket.name} must be a dense array, not {type(content).__name__}")
        known = set(content.columns if is_frame else range(content.shape[1]))
        if absent := [title for title in titles if title not in known]:
            raise InputError(f"{self._ticket.name} has no column {shown(absent[0])}")
        rows = content.iloc if is_frame else content
        return (rows[head : head + size] for head in range(0, len(content), size))

    def _checked(self, piece: Any, weights: Any, labels: Any, ones: Floats) -> Block:
        titles = () if isinstance(piece, np.ndarray) else tuple(map(str, self._layout.columns))
        source = _Excerpt(self._ticket.name, titles, first=self._digest.rows)
        points, of_weights = (
            self._points(piece, source),
            replace(source, columns=(str(self._layout.weights or "weights"),)),
        )
        amounts, dropped = (
            ones if weights is None else np.add(_numbers(weights, of_weights), 0.0, dtype=np.float64),
            None,
        )
        if self._layout.drops_missing and np.isnan(points.min() + amounts.min()):
            dropped = np.isnan(points).any(axis=1) | np.isnan(amounts)
            points[dropped], amounts = 0, np.where(dropped, 0.0, amounts)
        try:
            check_range(points, source, "coordinate", -LARGEST_VALUE, LARGEST_VALUE)
            check_range(amounts, of_weights, "weight", 0, LARGEST_WEIGHT)
        except InputError as error:
            advice = ". Fill it in, or pass missing='drop' (--missing drop)" * ("NaN" in str(error))
            raise InputError(f"{error}{advice}") from None
        crc = self._digest.labels
        if labels is not None:
            labels = _labels(labels, dropped, source)
            crc = zlib.crc32(np.ascontiguousarray(labels).view(np.uint8).data, crc)
        of_amounts = Checksum(len(ones)) if amounts is ones else weight_checksum(amounts)
        count = 0 if dropped is None else int(dropped.sum())
        self._digest = self._digest.then(Digest(len(points), count, checksum(points), of_amounts, crc))
        return Block(points, amounts, labels, dropped)

    def _points(self, piece: Any, source: Source) -> Floats:
        """A copy in C order, in which -0 is 0."""
        columns = self._layout.columns
        if isinstance(piece, np.ndarray):
            chosen = piece if columns == tuple(range(piece.shape[1])) else piece[:, list(columns)]
            return np.asarray(np.add(_numbers(chosen, source), 0.0, dtype=np.float64, order="C"))
        parts = [_numbers(_column(piece, title), replace(source, columns=(str(title),))) for title in columns]
        points = np.empty((len(piece), len(columns)))
        if len(columns) <= 8:
            for at, part in enumerate(parts):
                np.add(part, 0.0, out=points[:, at])
            return points
        stacked, step = np.array(parts), 1 + _TRANSPOSED_VALUES // len(columns)
        for head in range(0, len(piece), step):
            np.add(stacked[:, head : head + step].T, 0.0, out=points[head : head + step])
        return points


def _column(piece: Any, title: Any) -> Any:
    if isinstance(piece, np.ndarray):
        return piece[:, title]
    if not hasattr(piece, "iloc"):
        return piece.column(title).to_numpy(zero_copy_only=False)
    series = piece[title]
    return series.to_numpy(object, na_value=None) if series.dtype.kind == "O" else series.to_numpy()


def _numbers(values: Any, source: Source) -> Any:
    """Floats, in which NaN is a missing value."""
    if type(values) is np.ndarray and values.dtype in (np.float32, np.float64):
        return values
    return float_array(values, source)


def _labels(values: Any, dropped: Any, source: Source) -> Any:
    """As whole numbers or as text. Those of dropped rows are left out."""
    rows = np.arange(len(values)) if dropped is None else np.flatnonzero(~dropped)
    values = np.asarray(values) if dropped is None else np.asarray(values)[rows]
    if values.dtype.kind in "biu":
        return values.astype(np.int64)
    if values.dtype.kind == "f":
        wrong = ~(np.abs(values) < 2**53) | (values != np.floor(values))
    else:
        wrong = np.array([not isinstance(value, str) for value in values.tolist()], bool)
    if wrong.any():
        place = replace(source, columns=()).place(int(rows[wrong.argmax()]))
        raise InputError(f"{place}: a label is a whole number or text, not {shown(values[wrong.argmax()])}")
    return values.astype(np.int64 if values.dtype.kind == "f" else np.str_)
