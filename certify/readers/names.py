"""Finds clients and candidates by the user's identifiers."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from certify.model.errors import InputError, shown, unknown


class ColumnName(str):
    """Text that names a column of the data and is never taken for a path, as that from a proof mustn't be."""


def as_list(value: Any) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def positions(what: str, wanted: Iterable[Any], names: Iterable[Any]) -> list[int]:
    """Where each wanted name stands. A name also answers to its text, as files and commands give it."""
    known = list(names)
    exact: dict[Any, list[int]] = {}
    spelled: dict[str, list[int]] = {}
    for at, name in enumerate(known):
        exact.setdefault(name, []).append(at)
        spelled.setdefault(str(name), []).append(at)
    found = []
    for name in wanted:
        matches = (isinstance(name, Hashable) and exact.get(name)) or spelled.get(str(name))
        if not matches:
            raise unknown(f"{what}: the name", name, known)
        if len(matches) > 1:
            raise InputError(f"{what}: {len(matches)} rows have the name {shown(name)}")
        found.append(matches[0])
    return found
