"""Turns what users pass as numbers into arrays that the Instance owns, within the size limits."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.instance import Source
from certify.text.numbers import counted
from certify_lp.runtime.arrays import WIDE, Floats

MOST_VALUES = 400_000_000
"""In one dense array, which then takes 3.2 GB."""
LARGEST_VALUE = 1e100
LARGEST_WEIGHT = 1e50
"""A weight times a squared distance, summed over all clients, stays far below the largest float."""


def check_size(name: str, rows: int, columns: int, advice: str = "") -> None:
    if rows * columns > MOST_VALUES:
        size = f"{rows:,} × {columns:,} numbers"
        raise InputError(f"{name} needs {size}, and the limit is {MOST_VALUES:,}{advice}")


def float_array(values: Any, source: Source, may_be_single: bool = False) -> Floats:
    """A float64 copy in C order, with one or two axes. If allowed, wide rows that float32 holds exactly get that."""
    name = source.name or "data"
    if isinstance(values, range):  # numpy would first make a Python object of each number
        check_size(name, max(0, -((values.start - values.stop) // values.step)), 1)
        values = np.arange(values.start, values.stop, values.step)
    elif (
        isinstance(values, list | tuple)
        and values
        and isinstance(values[0], list | tuple | range | np.ndarray)
    ):
        check_size(name, len(values), values[0].size if isinstance(values[0], np.ndarray) else len(values[0]))
    try:
        array = np.asarray(values)
    except ValueError:
        raise _ragged(values, source) from None
    if array.ndim == 0:
        raise InputError(f"{name} must be an array of numbers, not {shown(values)}")
    if array.ndim > 2:
        raise InputError(f"{name} has the shape {array.shape}, but needs one row an item")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    check_size(name, len(array), array.size // len(array))
    if type(values) is not np.ndarray and hasattr(values, "recordmask") and values.mask.any():
        raise InputError(f"{first_place(values.mask, source)} is masked: fill it in or remove its row")
    if array.dtype.kind in "OUS":
        return _from_objects(np.asarray(values, object), source)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if may_be_single and array[0].size >= WIDE and np.can_cast(array.dtype, np.float32):
        return np.array(array, np.float32, order="C")
    floats = np.array(array, np.float64, order="C")
    if array.dtype.kind in "iu" and np.abs(floats).max() >= 2.0**53:
        return _from_objects(array.astype(object), source)
    return floats


def incomplete_rows(values: Floats, source: Source, missing: str | None, advice: str = "") -> Any:
    """A mask of the rows with a NaN. They are an error unless `missing` is "drop"."""
    if not np.isnan(values.min()):
        return np.zeros(len(values), bool)
    gaps = np.isnan(values)
    rows = gaps.reshape(len(gaps), -1).any(axis=1)
    if missing != "drop":
        raise InputError(
            f"{first_place(gaps, source)}: the value is missing (empty or NaN). Fill in the "
            f"{counted(int(rows.sum()), 'row')} with such a gap, {advice}or pass missing='drop' (--missing drop)"
        )
    return rows


def first_place(wrong: Any, source: Source) -> str:
    return source.place(*map(int, np.unravel_index(wrong.argmax(), wrong.shape)))


def check_range(array: Floats, source: Source, noun: str, low: float, high: float, inf: bool = False) -> None:
    """Refuses NaN and values outside the range, except +inf if that is allowed."""
    if not array.size or (low <= float(array.min()) and float(array.max()) <= high):
        return
    array = array.astype(np.float64, copy=False)
    wrong = ~((array >= low) & (array <= high))
    if inf:
        wrong &= array != np.inf
    if not wrong.any():
        return
    value = array.flat[wrong.argmax()]
    if np.isnan(value):
        cause = "is NaN (missing)" + ("; write inf where a candidate can't serve a client" if inf else "")
    elif value < 0 == low:
        cause = f"is negative ({value:g})"
    elif np.isinf(value):
        cause = "is infinite"
    else:
        cause = f"is {value:g}, outside the limits of {low:g} and {high:g}"
    raise InputError(f"{first_place(wrong, source)}: the {noun} {cause}")


def _from_objects(array: Any, source: Source) -> Floats:
    array = np.where(np.vectorize(lambda value: value is None)(array), np.nan, array)
    for index, value in np.ndenumerate(array):
        if not isinstance(value, Real | Decimal | np.bool_):
            raise InputError(f"{source.place(*index)}: {shown(value)} is not a number")
        if isinstance(value, int) and (value.bit_length() > 1000 or float(value) != value):
            raise InputError(
                f"{source.place(*index)}: the whole number {shown(value)} has more digits than float64 "
                "holds; subtract an offset, or convert the data to floats"
            )
    return np.array(array, np.float64, order="C")


def _ragged(rows: Any, source: Source) -> InputError:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for at, length in enumerate(lengths):
        if length != lengths[0]:
            return InputError(
                f"{source.place(at)} has {counted(length, 'value')}, but row 0 has {lengths[0]}"
            )
    return InputError(f"{source.name or 'data'} is ragged: each cell must hold one number")
