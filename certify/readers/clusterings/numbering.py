"""From a user's labels, of any type, to groups that count from 0."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.instance import Instance
from certify.readers.names import in_client_order
from certify_lp.runtime.arrays import Ints

_NOISE = ("-1", "-1.0", "noise")
_MISSING = ("", "?", "n/a", "#n/a", "nan", "null", "<na>")


def numbered(labels: Any, instance: Instance) -> tuple[Ints, list[Any]]:
    """Each client's group as a number from 0, and the groups' labels, sorted if they can be."""
    labels = _aligned(labels, instance)
    if np.ma.is_masked(labels):
        raise InputError(f"labels, row {np.ma.getmaskarray(labels).argmax()}: the label is missing")
    array = np.asarray(labels) if hasattr(labels, "dtype") else np.fromiter(labels, object)
    if array.shape != (instance.n_clients,):
        found = f"{len(array):,} labels" if array.ndim == 1 else f"labels of the shape {array.shape}"
        raise InputError(f"there are {found}, but the data has {instance.n_clients:,} rows")
    if len(instance.dropped):
        array = array.copy()
        array[instance.dropped] = array[instance.first_kept]  # whatever their labels are, they end as -1
    if array.dtype.kind in "biuf":
        distinct, groups = np.unique(array, return_inverse=True)
        names = distinct.tolist()
    else:
        items = array.tolist()
        if not all(isinstance(item, Hashable) for item in items):
            raise InputError("labels must be single values, such as numbers or text")
        names = list(dict.fromkeys(items))
        with suppress(TypeError):
            names = sorted(names)
        number = {name: at for at, name in enumerate(names)}
        groups = np.array([number[item] for item in items])
    if missing := [at for at, name in enumerate(names) if _is_missing(name)]:
        row = int(np.isin(groups, missing).argmax())
        raise InputError(f"{instance.source.place(row)}: the label is missing ({shown(names[groups[row]])})")
    return groups.astype(np.int64), names


def is_noise(label: Any) -> bool:
    return bool(label == -1) if isinstance(label, Real) else str(label).strip().casefold() in _NOISE


def _is_missing(label: Any) -> bool:
    if label is None or type(label).__name__ == "NAType":
        return True
    return label.strip().casefold() in _MISSING if isinstance(label, str) else bool(label != label)


def _aligned(labels: Any, instance: Instance) -> Any:
    source = instance.source
    names = source.client_keys
    wanted = range(instance.n_clients) if names is None else names
    if isinstance(labels, Mapping):
        return in_client_order("labels", labels, wanted)
    # A pandas Series of the same rows in another order means them, unless its index only counts.
    is_keyed = hasattr(labels, "reindex") and (names is not None or instance.source.table is not None)
    if is_keyed and labels.index.is_unique and type(labels.index).__name__ != "RangeIndex":
        keys = list(wanted)
        if len(labels) == len(keys) and set(keys) == set(labels.index):
            return labels.loc[keys]
    return labels
