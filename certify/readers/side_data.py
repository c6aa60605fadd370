"""Weights, labels, candidates and fixed centres that come by name, or in files and tables of their own."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.errors import InputError, UnreadableFile, shown
from certify.problem.arrays import float_array
from certify.problem.conditions import is_number
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import stated_metric
from certify.readers.chosen_sites import at_places, by_name
from certify.readers.names import (
    ColumnName,
    Positions,
    entries_for,
    is_frame,
    is_path,
    normalized,
    positions,
)
from certify.readers.reading import Reading
from certify.readers.tables.numbers import is_whole
from certify.readers.tables.open import side_table
from certify.text.numbers import counted
from certify_lp.geometry.metrics import Metric

if TYPE_CHECKING:
    from certify.readers.tables.table import Table

_WEIGHT_TITLES = ("weight", "weights", "demand", "population")
_SINGULARS = {"opening_costs": "opening_cost", "capacities": "capacity", "demands": "demand"}


def looked_up(
    reading: Reading, keywords: ProblemKeywords, audited: Any
) -> tuple[Source, ProblemKeywords, Any]:
    """The source, the keywords and an audit's sites, with numbers in place of all names and files."""
    stated, source = keywords | reading.settled, reading.source
    metric = stated_metric(stated) or Metric.EUCLIDEAN
    has_points = metric is not Metric.PRECOMPUTED
    sites = (
        source if has_points else Source(client_names=source.candidate_names)
    )  # whose rows are the candidates
    if stated.get("candidates") is not None and has_points:
        sites = Source()
        if isinstance(stated["candidates"], str | os.PathLike) or is_frame(stated["candidates"]):
            from certify.readers.formats.points import read_sites

            table = side_table(stated["candidates"], "candidates", stated)
            stated["candidates"], sites = read_sites(table, source, metric, stated.get("missing"))
        source = replace(source.noting(*sites.notes), candidate_names=sites.client_names)
    if stated.get("weights") is not None:
        if source.is_network and source.layout is None and is_path(stated["weights"]):
            source = _located(source, side_table(stated["weights"], "weights", stated))
        stated["weights"], notes = _weights(stated["weights"], source, has_points, stated)
        source = source.noting(*notes)
    amounts: Any = stated
    for name, rows in (("opening_costs", sites), ("capacities", sites), ("demands", source)):
        if amounts.get(name) is not None:
            amounts[name] = _by_row(name, amounts[name], rows, stated)
    namings: Callable[[], list[Any]] = partial(_namings, sites)
    chosen = {}
    for what, wanted in (("sites", audited), ("fixed", stated.get("fixed"))):
        if wanted is None or isinstance(wanted, Positions):
            continue
        chosen[what] = by_name(what, wanted, namings(), source, stated)
        if chosen[what] is None:
            before, table = source.candidate_names, side_table(wanted, what, stated)
            source, chosen[what] = at_places(what, table, reading.values, source, metric, stated)
            if source.candidate_names is not before:  # The candidates have been numbered afresh.
                namings = partial(list, [source.candidate_names])
    if "fixed" in chosen:
        stated["fixed"] = chosen["fixed"]
    return source, stated, chosen.get("sites")


def client_column(table: "Table", source: Source, titles: tuple[str, ...]) -> tuple[int, Any, Any]:
    """In a table of one value a client: the column of values and, if it names them, its names and theirs."""
    found = [at for title in titles if table.header and (at := table.find(title)) is not None]
    column = found[0] if found else _last_measure(table)
    keys = [at for at in range(len(table.cells)) if at != column]
    named = [at for at in keys if not (table.header and not table.header[at] and table.is_numeric(at))]
    options = [(at in named, list(map(normalized, table.identifiers(at)))) for at in keys]
    best, most = None, (0, False)
    for names in _namings(source) if keys else ():
        names = list(map(normalized, names))
        for is_named, theirs in options:
            shared = len(set(names) & set(theirs))
            is_meant = (is_named and (len(named) == 1 or source.is_network)) or shared == len(set(names))
            if is_meant and (best is None or (shared, not is_whole(theirs[0])) > most):
                best, most = (theirs, names), (shared, not is_whole(theirs[0]))
    if best is None and len(keys) > 1 and not found:
        raise InputError(f"{table.name} has {len(keys) + 1} columns; keep the values and at most their names")
    return (column, *best) if best else (column, None, None)


def _last_measure(table: "Table") -> int:
    """A table of nodes may end in their coordinates."""
    from certify.readers.tables.columns import geographic_columns

    columns = range(len(table.cells))
    axes = geographic_columns(table, columns, or_axes=True) if table.header and len(columns) > 3 else None
    return max(at for at in columns if at not in (axes or ()))


def _namings(source: Source) -> list[Any]:
    """Each list of names by which the user may mean the rows."""
    own = [names for names in (source.client_ids, source.client_names) if names is not None]
    if source.table is None or source.client_ids is not None:
        return own
    from certify.readers.tables.columns import naming_columns

    measured = (*source.columns, str(source.recipe.get("weights")))
    return own + [source.table.identifiers(at) for at in naming_columns(source.table, measured)]


def _located(network: Source, nodes: "Table") -> Source:
    """With the coordinates that the file of weights gives, if it does so for every node."""
    from certify.readers.tables.columns import geographic_columns

    columns = range(len(nodes.cells))
    if not (nodes.header and (axes := geographic_columns(nodes, columns, or_axes=True))):
        return network
    _, keys, names = client_column(nodes, network, _WEIGHT_TITLES)
    if keys is None or not set(names) <= set(keys):
        return network
    places = np.column_stack([nodes.values(at).to_numpy() for at in axes[::-1]])[
        positions(nodes.name, names, keys)
    ]
    is_geographic = bool(geographic_columns(nodes, columns))
    return (
        replace(network, layout=places, is_geographic=is_geographic) if np.isfinite(places).all() else network
    )


def _weights(
    weights: Any, source: Source, has_points: bool, keywords: ProblemKeywords
) -> tuple[Any, list[str]]:
    """In the order of the clients, and notes on the rows that aren't theirs."""
    what, notes = "weights", []
    names = source.client_keys
    if isinstance(weights, str | os.PathLike):
        if isinstance(weights, ColumnName):
            raise InputError(f"weights: the data has no column {shown(weights)}")
        if not os.path.exists(weights):
            raise UnreadableFile(f"weights: there is no column or file {shown(os.fspath(weights))}")
        from certify.readers.formats.points import column_weights

        table = side_table(weights, "weights", keywords)
        column, keys, names = client_column(table, source, _WEIGHT_TITLES)
        values, what, notes = (
            column_weights(table, column, keywords.get("missing")),
            table.name,
            [*table.notes],
        )
        if keys is None or keys == names:
            return values, notes
    elif isinstance(weights, Mapping) or _is_keyed(weights, source):
        keys, values = (
            list(weights.keys()),
            float_array([value for _, value in weights.items()], Source(what)),
        )
        names = range(len(keys) if source.table is None else source.table.height) if names is None else names
    else:
        return weights, notes
    spelled = set(map(normalized, keys))
    is_listed = np.array([normalized(name) in spelled for name in names])
    if not is_listed.all() and not source.is_network and keywords.get("missing") != "drop":
        raise InputError(
            f"{what} has no entry for {shown(names[int(is_listed.argmin())])}; add one, "
            "or pass missing='drop' (--missing drop) to leave such clients out"
        )
    rows = positions(what, [name for name, has in zip(names, is_listed, strict=True) if has], keys)
    if len(others := np.setdiff1d(np.arange(len(keys)), rows)):
        # Distances list only the clients that someone reaches, so demand beyond them would vanish.
        if not has_points and values[others].any() and keywords.get("missing") != "drop":
            raise InputError(
                f"{what}: nobody can serve {shown(keys[others[values[others].argmax()]])}, which has a weight "
                "but no distances; add them, or pass missing='drop' (--missing drop) to leave it out"
            )
        notes.append(
            f"Skipped {counted(len(others), 'row')} of {os.path.basename(what)} that the data lacks, "
            f"with the weight {np.nansum(values[others]):,g}."
        )
    joined = np.full(len(is_listed), 0.0 if source.is_network else np.nan)
    joined[is_listed] = values[rows]
    return joined, notes


def _by_row(what: str, value: Any, rows: Source, keywords: ProblemKeywords) -> Any:
    """A number as it is, and else one for each of these rows, from their own table, a file or a mapping."""
    if is_number(value):
        return value
    names = rows.client_keys
    if isinstance(value, str) and rows.table is not None and (at := rows.table.find(value)) is not None:
        return rows.table.numbers([at])
    if isinstance(value, str | os.PathLike):
        if not os.path.exists(value):
            raise UnreadableFile(f"{what}: {shown(os.fspath(value))} is no number, column or file")
        table = side_table(value, what, keywords)
        column, keys, names = client_column(table, rows, (what, _SINGULARS[what]))
        values = table.numbers([column])
    elif isinstance(value, Mapping) or _is_keyed(value, rows):
        keys, values = list(value.keys()), float_array([each for _, each in value.items()], Source(what))
        names = range(len(keys)) if names is None else names
    else:
        return value
    return values if keys is None or keys == list(names) else values[entries_for(what, names, keys)]


def _is_keyed(weights: Any, source: Source) -> bool:
    """pandas aligns by index, so a Series means the clients that it names, unless its index only counts."""
    if not hasattr(weights, "reindex") or weights.ndim != 1 or not weights.index.is_unique:
        return False
    keys, table = list(weights.index), source.table
    names = source.client_keys
    if table is None and names is None:
        return False
    if keys == list(range(len(keys))) and (table is None or table.index is None) and names is not None:
        return table is None and set(names) <= set(keys)
    wanted = set(map(normalized, range(table.height) if names is None else names))
    shared = wanted & set(map(normalized, keys))
    return shared == wanted or (bool(shared) and (isinstance(keys[0], str) or source.is_network))
