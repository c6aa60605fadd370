"""Finds clients and candidates by the user's identifiers."""

import os
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from certify.model.errors import InputError, shown, unknown


class ColumnName(str):
    """Text that names a column of the data and is never taken for a path, as that from a proof mustn't be."""


class LabelColumn(str):
    """A column that is ignored because it holds the labels, so that messages speak of `labels`."""


def as_list(value: Any) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def is_path(value: Any) -> bool:
    """For a keyword that takes a file or names."""
    is_text = isinstance(value, str) and not isinstance(value, ColumnName)
    return isinstance(value, os.PathLike) or (is_text and os.path.exists(value) and not os.path.isdir(value))


def names_a_column(value: Any, find: Callable[[Any], object]) -> bool:
    """Text names a column if there is one of that name, and else if there is no such file."""
    if isinstance(value, str):
        return find(value) is not None or not is_path(value)
    return isinstance(value, int | np.integer)


def positions(what: str, wanted: Iterable[Any], names: Iterable[Any]) -> list[int]:
    """Where each wanted name stands. A name also answers to its text, as files and commands give it."""
    known = list(names)
    exact: dict[Any, list[int]] = {}
    spelled: dict[str, list[int]] = {}
    for at, name in enumerate(known):
        exact.setdefault(name, []).append(at)
        spelled.setdefault(str(name).strip(), []).append(at)
    found = []
    for name in wanted:
        matches = (isinstance(name, Hashable) and exact.get(name)) or spelled.get(str(name).strip())
        if not matches:
            raise unknown(f"{what}: the name", name, known)
        if len(matches) > 1:
            raise InputError(f"{what}: {len(matches)} rows have the name {shown(name)}")
        found.append(matches[0])
    return found


def is_frame(value: Any) -> bool:
    """A DataFrame or Series of pandas or polars, or a structured array; told without importing either."""
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return any(hasattr(type(value), method) for method in ("to_frame", "iloc", "get_columns"))
