"""Tells from its shape whether a user's clustering holds labels, centres or indices."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.instance import Instance


def labels_of_members(groups: list[Any]) -> dict[Any, int]:
    """From sets of rows or nodes, as networkx gives its communities."""
    labels: dict[Any, int] = {}
    for label, group in enumerate(groups):
        for member in group:
            if labels.setdefault(member, label) != label:
                raise InputError(f"clustering has {shown(member)} in two groups")
    return labels


def flat(labels: Any) -> Any:
    """A table of one column as that column."""
    if isinstance(labels, list) and all(isinstance(item, list) and len(item) == 1 for item in labels):
        return [item[0] for item in labels]
    if getattr(labels, "shape", ())[1:] != (1,):
        return labels
    return labels.iloc[:, 0] if hasattr(labels, "iloc") else np.asanyarray(labels)[:, 0]


def form_of(values: Any, instance: Instance) -> str:
    """Labels have one entry a row; indices are distinct; centres have the points' columns."""
    if isinstance(values, Mapping):
        return "labels"
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("clustering is ragged: it needs one label a row, or one row a centre") from None
    n, is_whole = instance.n_clients, array.dtype.kind in "iu"
    if array.size == 0:
        raise InputError("clustering is empty")
    if array.shape == (n, 1) or (array.ndim == 2 and len(array) == n and array.dtype.kind in "US"):
        return "labels"
    if array.ndim == 2 and len(array) == n and _repeats_rows(array, instance):
        raise InputError(
            "clustering has a row for each row of the data, and some are equal: pass given='labels' if they "
            "are tuples that name the groups, or else pass each centre once"
        )
    if array.ndim != 1:
        return "centers"
    is_distinct = len(array) <= instance.n_candidates and len(set(map(str, array))) == len(array)
    are_indices = is_whole and is_distinct and array.min() >= 0 and array.max() < instance.n_candidates
    if len(array) == n:
        if are_indices and array.max() >= n:
            raise InputError("clustering may be labels or indices of candidates; say which with given=")
        return "labels"
    if instance.dimensions == 1 and is_distinct and array.dtype.kind in "iuf":
        if are_indices:
            raise InputError("clustering may be indices or coordinates of centres; say which with given=")
        return "centers"
    has_names = array.dtype.kind in "OU" and instance.source.candidate_names is not None
    return "indices" if is_distinct and (is_whole or has_names) else "labels"


def _repeats_rows(array: Any, instance: Instance) -> bool:
    """Other than as the points themselves do."""
    is_data = instance.points is not None and np.array_equal(array, instance.points)
    return not is_data and len(set(map(str, array.tolist()))) < len(array)
