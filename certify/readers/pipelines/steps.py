"""Runs a transform that is written as plain steps. docs/proof-format.md specifies them.

A step is a list: an operation, the positions of the earlier steps that it reads, and its parameters. Each gives
one column, of numbers with NaN or of text with null where a value is missing.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown, unknown
from certify.problem.arrays import check_size
from certify.readers.pipelines import arithmetic
from certify.readers.tables.table import Table
from certify_lp.runtime.arrays import Floats

Step = list[Any]
Column = Floats | pl.Series
READS = ("number", "text")


class UnknownCategory(Exception):
    """Holds the row."""


def run(steps: Sequence[Step], outputs: Sequence[int], table: Table) -> Floats:
    check_size("the transform", table.height, len(steps))
    columns: list[Column] = []
    for at, (operation, inputs, *parameters) in enumerate(steps):
        arguments = [columns[earlier] for earlier in inputs]
        try:
            with np.errstate(all="ignore"):  # What isn't finite in the end is refused with its row.
                columns.append(OPERATIONS[operation](*arguments or [table], *parameters))
        except UnknownCategory as fault:
            row, column = fault.args[0], position(table, sources(steps)[at][0])
            cell = shown(table.cells[column][row])
            raise InputError(f"{table.place(row, column)}: the pipeline knows no category {cell}") from None
    return np.column_stack([_numbers(columns[at]) for at in outputs])


def position(table: Table, column: str | int) -> int:
    """A step names a column by its title, or by its position if the pipeline was fitted to an array."""
    if isinstance(column, int) and 0 <= column < len(table.cells):
        return column
    if (found := table.find(str(column)) if isinstance(column, str) else None) is None:
        raise unknown(f"in {table.name}, the pipeline's column", column, table.titles)
    return found


def sources(steps: Sequence[Step]) -> list[list[str | int]]:
    """For each step, the user's columns that it depends on."""
    found: list[list[str | int]] = []
    for operation, inputs, *parameters in steps:
        earlier = (column for at in inputs for column in found[at])
        found.append(parameters[:1] if operation in READS else list(dict.fromkeys(earlier)))
    return found


def check_steps(steps: Any, outputs: Any) -> None:
    """Raises ValueError unless the steps have their form. Their parameters are checked by running them."""
    if not (isinstance(steps, list) and isinstance(outputs, list) and outputs):
        raise ValueError
    for at, (operation, inputs, *parameters) in enumerate([*steps, ["root", outputs]]):
        is_known = (
            operation in OPERATIONS and isinstance(inputs, list) and (operation in READS) != bool(inputs)
        )
        if not is_known or not all(type(earlier) is int and 0 <= earlier < at for earlier in inputs):
            raise ValueError
        if operation in READS and type(parameters[0]) not in (str, int):
            raise ValueError


def _read_number(table: Table, column: str | int) -> Floats:
    return table.numbers([position(table, column)])[:, 0]


def _read_text(table: Table, column: str | int, blanks: list[str]) -> pl.Series:
    cells = table.written([position(table, column)])[0]
    cells = cells.cast(pl.String).str.to_titlecase() if cells.dtype == pl.Boolean else cells.cast(pl.String)
    return cells.set(cells.is_in(pl.Series(blanks, dtype=pl.String).implode()).fill_null(False), None)


def _numbers(column: Column) -> Floats:
    if isinstance(column, np.ndarray):
        return column
    return column.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()


def _is(column: Column, value: Any) -> Any:
    """None stands for a missing value."""
    if isinstance(column, np.ndarray):
        return np.isnan(column) if value is None else column == float(value)
    return (column.is_null() if value is None else column.eq_missing(str(value))).to_numpy()


def _fill(column: Column, missing: Any, value: Any) -> Column:
    if isinstance(column, np.ndarray):
        return np.where(_is(column, missing), float(value), column)
    return column.set(pl.Series(_is(column, missing)), str(value))


def _code(column: Column, keys: list[Any], allows_others: bool) -> Floats:
    """Each cell's position among the keys, or their number for any other."""
    cells = pl.Series(column, nan_to_null=True) + 0.0 if isinstance(column, np.ndarray) else column
    kind = float if isinstance(column, np.ndarray) else str
    known = pl.Series([None if key is None else kind(key) for key in keys], dtype=cells.dtype)
    codes = cells.replace_strict(known, range(len(keys)), default=len(keys), return_dtype=pl.Int64).to_numpy()
    if not allows_others and (codes == len(keys)).any():
        raise UnknownCategory(int(codes.argmax()))
    return codes.astype(np.float64)


def _pick(codes: Column, values: list[list[float]], otherwise: float) -> Floats:
    table = np.full(int(_numbers(codes).max(initial=0).clip(0, 2**24)) + 1, float(otherwise))
    for code, value in values:
        table[int(code) : int(code) + 1] = value
    return np.asarray(table[_numbers(codes).astype(np.int64)])


def _weighted_sum(*arguments: Any) -> Floats:
    """From left to right, as a matrix product's order differs between machines."""
    *columns, factors = arguments
    terms = (_numbers(column) * float(factor) for column, factor in zip(columns, factors, strict=True))
    return np.asarray(reduce(np.add, terms))


def _length(*arguments: Any) -> Floats:
    """A row of zeros has the length 1, so that dividing by it changes nothing."""
    *columns, norm = arguments
    sizes = (np.square(_numbers(column)) if norm == "l2" else np.abs(_numbers(column)) for column in columns)
    total = reduce({"l1": np.add, "l2": np.add, "max": np.maximum}[norm], sizes)
    return np.where(total == 0, 1.0, np.sqrt(total) if norm == "l2" else total)


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Floats]:
    def apply(column: Column, *others: Any) -> Floats:
        rest = (
            _numbers(other) if isinstance(other, np.ndarray | pl.Series) else float(other) for other in others
        )
        return np.asarray(function(_numbers(column), *rest), np.float64)

    return apply


OPERATIONS: dict[str, Callable[..., Column]] = {
    "number": _read_number,
    "text": _read_text,
    "fill": _fill,
    "is": lambda column, value: _is(column, value).astype(np.float64),
    "code": _code,
    "pick": _pick,
    "add": _on_numbers(lambda x, y: x + y),
    "multiply": _on_numbers(lambda x, y: x * y),
    "divide": _on_numbers(lambda x, y: x / y),
    "clip": _on_numbers(lambda x, low, high: np.clip(x, low, high)),
    "root": _on_numbers(lambda x: np.sqrt(x)),
    "box-cox": _on_numbers(arithmetic.box_cox),
    "yeo-johnson": _on_numbers(arithmetic.yeo_johnson),
    "sum": _weighted_sum,
    "length": _length,
}
