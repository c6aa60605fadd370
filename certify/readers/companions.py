"""Weights, labels, candidates and fixed centres that come by name, or in files and tables of their own."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.model.errors import InputError, UnreadableFile, shown
from certify.model.instance import ProblemKeywords, Source
from certify.model.validation import check_weights, stated_metric
from certify.readers.files import read_table
from certify.readers.names import (
    ColumnName,
    as_list,
    in_client_order,
    is_frame,
    is_index,
    is_path,
    positions,
    with_positions,
)
from certify.readers.reading import Reading
from certify.readers.spelling import is_whole
from certify.readers.text import TextFile
from certify_lp.metrics import Metric

if TYPE_CHECKING:
    from certify.readers.table import Table


def looked_up(reading: Reading, keywords: ProblemKeywords) -> tuple[Source, ProblemKeywords]:
    """The source and the keywords, with numbers in place of all names and files."""
    stated, source = keywords | reading.settled, reading.source
    metric = stated_metric(stated) or Metric.EUCLIDEAN
    table = None if metric is Metric.PRECOMPUTED else source.table  # the one whose rows are the candidates
    if stated.get("candidates") is not None and metric is not Metric.PRECOMPUTED:
        names = table = None
        if isinstance(stated["candidates"], str | os.PathLike) or is_frame(stated["candidates"]):
            from certify.readers.points import read_sites

            table = _table(stated["candidates"], "candidates", stated)
            stated["candidates"], names = read_sites(table, source, metric)
        source = replace(source, candidate_names=names)
    if stated.get("weights") is not None:
        stated["weights"] = _weights(stated["weights"], source, stated)
    if stated.get("fixed") is not None:
        sites = reading.values if stated.get("candidates") is None else stated["candidates"]
        sites = None if metric is Metric.PRECOMPUTED else sites
        stated["fixed"] = _fixed(stated["fixed"], source, sites, table)
    return source, stated


def listed(value: Any, known: Any) -> list[Any]:
    """Names from a list, from text such as "a,b", or from a file with one a line."""
    if not isinstance(value, str | os.PathLike):
        return as_list(value)
    spelled = set(map(str, () if known is None else known))
    if value in spelled:
        return [value]
    if not is_path(value) and isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    table = read_table(TextFile(value), {}, is_list=True)
    columns = [list(map(str, table.identifiers(at))) for at in range(len(table.cells))]
    # Of several columns, the one with most known names is meant; words say more than numbers.
    names = max(columns, key=lambda cells: (len(spelled & {*cells}), not is_whole(cells[0])))
    if table.header and table.header[columns.index(names)] in spelled:
        return [table.header[columns.index(names)], *names]
    # With only words in the file, a first one that is no name is a title if it says so.
    is_title = table.header is None and names[0] not in spelled and _is_title(names[0])
    return names[is_title:]


def client_column(table: "Table", source: Source, n: int | None, titles: tuple[str, ...]) -> tuple[int, Any]:
    """In a table of one value a client, the column of values and the row of each client."""
    found = [at for title in titles if table.header and (at := table.find(title)) is not None]
    column = found[0] if found else len(table.cells) - 1
    keys = [at for at in range(len(table.cells)) if at != column]
    if source.client_names is not None:
        names = [str(name) for name in source.client_names]
        columns = {at: [str(key) for key in table.identifiers(at)] for at in keys}
        for at in sorted(keys, key=table.is_numeric):
            if columns[at] == names:
                return column, slice(None)
            is_counter = table.header is not None and not table.header[at] and table.is_numeric(at)
            if set(names) <= set(columns[at]) or (len(keys) == 1 and not is_counter):
                return column, positions(table.name, names, columns[at])
    if len(keys) > 1 and not found:
        raise InputError(f"{table.name} has {len(keys) + 1} columns; keep the values and at most their names")
    first = table.text(column, 1)[0]
    is_word = not table.is_numeric(column) or first == "0"  # 0 is pandas' title for a nameless column
    has_title = table.header is None and n == table.height - 1 and is_word
    return column, slice(int(has_title), None)


def _is_title(word: str) -> bool:
    titles = ("name", "id", "node", "site", "fixed", "candidate", "facility", "index", "city", "depot")
    return word.casefold().replace(" ", "_").rpartition("_")[2].removesuffix("s") in titles


def _table(value: Any, name: str, keywords: ProblemKeywords) -> "Table":
    from certify.readers.frames import table_from_frame

    if is_frame(value):
        return table_from_frame(value, name)
    return read_table(TextFile(value), {"decimal": keywords.get("decimal")})


def _weights(weights: Any, source: Source, keywords: ProblemKeywords) -> Any:
    if isinstance(weights, str | os.PathLike):
        if isinstance(weights, ColumnName):
            raise InputError(f"weights: the data has no column {shown(weights)}")
        if not os.path.exists(weights):
            raise UnreadableFile(f"weights: there is no column or file {shown(os.fspath(weights))}")
        table = _table(weights, "weights", keywords)
        column, rows = client_column(table, source, None, ("weight", "weights", "demand", "population"))
        values = table.numbers([column])
        check_weights(values, table.source([column]))
        return values[rows, 0]
    names = source.client_names
    if isinstance(weights, Mapping):
        return in_client_order("weights", weights, range(len(weights)) if names is None else names)
    if hasattr(weights, "reindex") and weights.ndim == 1:
        # pandas aligns by index, so a Series of the same names in another order means them.
        keys, wanted = list(weights.index), list(range(len(weights)) if names is None else names)
        is_labelled = names is not None or source.table is not None
        if is_labelled and keys != wanted and len(set(keys)) == len(keys) and set(wanted) <= set(keys):
            counts_rows = (
                keys == list(range(len(keys))) and source.table is not None and source.table.index is None
            )
            return weights if counts_rows else weights.loc[wanted]
    return weights


def _fixed(fixed: Any, source: Source, sites: Any, table: "Table | None") -> Any:
    """Whole numbers are indices. Text is a name, or spells an index where no name is a number."""
    if is_frame(fixed) and not hasattr(fixed, "to_frame"):
        return _at_places(_table(fixed, "fixed", {}), source, sites)
    if not isinstance(fixed, str | os.PathLike):
        fixed = as_list(fixed)
        if all(map(is_index, fixed)):
            return fixed
    namings = [] if source.candidate_names is None else [source.candidate_names]
    if table is not None:
        from certify.readers.columns import naming_columns

        namings += [table.identifiers(at) for at in naming_columns(table)]
    for names in namings:
        items = listed(fixed, names)
        if {str(item) for item in items if not is_index(item)} <= {str(name).strip() for name in names}:
            return with_positions("fixed", items, names)
    if is_path(fixed) and sites is not None:
        places = _table(fixed, "fixed", {})
        if sum(map(places.is_numeric, range(len(places.cells)))) >= max(2, len(source.columns)):
            return _at_places(places, source, sites)
    items = listed(fixed, namings[0] if namings else None)
    if not any(is_whole(str(name)) for names in namings for name in names):
        items = [int(item) if isinstance(item, str) and is_whole(item) else item for item in items]
    if not namings and (named := [item for item in items if not is_index(item)]):
        raise InputError(f"fixed: {shown(named[0])} is no index or file, and the candidates have no names")
    return with_positions("fixed", items, namings[0] if namings else [])


def _at_places(table: "Table", source: Source, sites: Any) -> list[int]:
    """The candidates at the coordinates that a table lists."""
    from certify.readers.points import read_sites

    if sites is None:
        raise InputError("fixed takes indices or names here, as the candidates have no coordinates")
    places, sites = read_sites(table, source, Metric.EUCLIDEAN)[0], np.asarray(sites)
    found = []
    for row, place in enumerate(places):
        same = (sites == place).all(axis=1) if sites.shape[1:] == place.shape else np.zeros(1, bool)
        if not same.any():
            raise InputError(
                f"{table.source([]).place(row)}: no candidate lies here; add it to the candidates"
            )
        found.append(int(same.argmax()))
    return found
