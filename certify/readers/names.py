"""Finds clients and candidates by the user's identifiers."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from certify.errors import InputError, shown, unknown
from certify.problem.instance import Instance
from certify.problem.validation import checked_indices
from certify_lp.runtime.arrays import Ints


class ColumnName(str):
    """Text that names a column of the data and is never taken for a path, as that from a proof mustn't be."""


class LabelColumn(str):
    """A column that is ignored because it holds the labels, so that messages speak of `labels`."""


class Positions(list[int]):
    """Indices of candidates that can't be names, as those from a proof."""


def normalized(name: Any) -> str:
    """The same for names that look the same: accents, wide letters and spaces take one form."""
    if not (text := str(name)).isascii():
        text = unicodedata.normalize("NFKC", re.sub("[\u200b\ufeff\xad]", "", text))
    return " ".join(text.split())


def folded(name: Any) -> str:
    return normalized(name).casefold()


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


def column_of(data: Any, value: Any) -> Any:
    """The title of `value` if it is one of the DataFrame's several columns, and else `value` itself."""
    if not (hasattr(value, "to_frame") and hasattr(value, "equals") and is_frame(data)):
        return value
    titles, title = list(getattr(data, "columns", ())), getattr(value, "name", None)
    is_own = (
        len(titles) > 1 and title in titles and type(data[title]) is type(value) and value.equals(data[title])
    )
    return ColumnName(title) if is_own else value


def in_client_order(what: str, values: Mapping[Any, Any], clients: Iterable[Any]) -> list[Any]:
    """Each client's value, from a mapping by name."""
    entries = list(values.values())
    return [entries[at] for at in entries_for(what, clients, values)]


def entries_for(what: str, rows: Iterable[Any], keys: Collection[Any]) -> list[int]:
    """Where each row's name stands among the keys of a table or mapping, which may lack none."""
    wanted, spelled = list(rows), set(map(normalized, keys))
    for name in wanted:
        if normalized(name) not in spelled and not (isinstance(keys, Mapping) and name in keys):
            raise InputError(f"{what} has no entry for {shown(name)}")
    return positions(what, wanted, keys)


def candidate_indices(what: str, values: Any, instance: Instance) -> Ints:
    """Distinct candidates, given by index or by name."""
    items, names = as_list(values), instance.source.candidate_names
    if names is not None:
        items = with_positions(what, items, names)
    indices = checked_indices(what, items, instance.n_candidates, names)
    if len(lost := np.intersect1d(indices, instance.dropped_candidates)):
        raise InputError(f"{what}: {instance.source.place(lost[0])} has a missing value, so it is dropped")
    return indices


def with_positions(what: str, items: list[Any], names: Iterable[Any]) -> list[Any]:
    """Indices as they are, and names replaced by their positions."""
    named = [item for item in items if not is_index(item)]
    found = iter(positions(what, named, names) if named else ())
    return [item if is_index(item) else next(found) for item in items]


def is_index(item: Any) -> bool:
    """Validation refuses those that aren't whole numbers."""
    return isinstance(item, int | float | np.number | np.bool_)


def positions(what: str, wanted: Iterable[Any], names: Iterable[Any]) -> list[int]:
    """Where each wanted name stands. A name also answers to its text, as files and commands give it."""
    known, wanted = list(names), list(wanted)
    plain, spellings = {name for name in wanted if isinstance(name, Hashable)}, set(map(normalized, wanted))
    exact: dict[Any, list[int]] = {}
    spelled: dict[str, list[int]] = {}
    for at, name in enumerate(known):
        if name in plain:
            exact.setdefault(name, []).append(at)
        if (spelling := normalized(name)) in spellings:
            spelled.setdefault(spelling, []).append(at)
    found = []
    for name in wanted:
        matches = (isinstance(name, Hashable) and exact.get(name)) or spelled.get(normalized(name))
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


def checked_centres(name: str, centres: Any, instance: Instance) -> Ints:
    """A solution that the user gives as indices or names of candidates."""
    indices = candidate_indices(name, centres, instance)
    if not len(indices):
        raise InputError(f"{name} lists no centres")
    if len(missing := np.setdiff1d(instance.fixed, indices)):
        raise InputError(f"{name} lacks the fixed centre {missing[0]}")
    return indices
