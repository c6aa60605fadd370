"""Tables with one row a client: of coordinates, or of distances to each candidate."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import incomplete_rows
from certify.problem.instance import Centers, Objective, Source
from certify.problem.keywords import AMOUNTS, ProblemKeywords
from certify.problem.matrices import ROUNDING_ERROR
from certify.problem.options import choice
from certify.problem.validation import check_weights, checked_points, stated_metric
from certify.readers.names import folded, names_a_column
from certify.readers.reading import Reading, is_first_edition
from certify.readers.tables.columns import (
    geographic_columns,
    label_reason,
    left_out_notes,
    measured_columns,
    row_names,
)
from certify.readers.tables.table import Table
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats

_CLIENT = re.compile(r"client|customer|origin|from|node|zone|name|site|city|point|.*[/\\].*")


def read_rows(table: Table, keywords: ProblemKeywords, verbatim: bool = False) -> Reading:
    """With `verbatim`, as for a plain array, no column is left out unasked."""
    metric, weighing = stated_metric(keywords), weights_column(table, keywords)
    apart = [] if keywords.get("ignore") is None else table.choose("ignore", keywords["ignore"])
    apart += [] if weighing is None else [weighing]
    settled, recipe, naming = own_keywords(table, keywords)
    among = [at for at in range(len(table.cells)) if at not in apart and at not in naming.values()]
    amounts = [table.find(title) for name in AMOUNTS if isinstance(title := keywords.get(name), str)]
    among = [at for at in among if at not in amounts]
    reasons: dict[int, str] = {}
    if keywords.get("columns") is not None:
        chosen = [
            at for at in table.choose("columns", keywords["columns"]) if at not in apart or at == weighing
        ]
    elif verbatim:
        chosen = among
    elif metric is Metric.PRECOMPUTED:
        chosen = _distance_columns(table, among)
    else:
        located = geographic_columns(table, among, True) if metric is Metric.HAVERSINE else None
        chosen, reasons = (located, {}) if located else measured_columns(table, among)
    if not chosen:
        raise InputError(f"no column of {table.name} is left to cluster")
    if metric is None and (degrees := geographic_columns(table, chosen)):
        _refuse_doubtful_degrees(table, [at for at in chosen if at not in degrees], keywords)
        metric = settled["metric"] = Metric.HAVERSINE
    if metric is Metric.HAVERSINE and len(chosen) == 2 and not is_first_edition(keywords):
        chosen = geographic_columns(table, chosen, True) or chosen
    values = table.numbers(chosen)
    if metric is None and not verbatim and _looks_like_distances(values):
        raise InputError(
            f"{table.name} is square with zeros on its diagonal: pass metric='precomputed' "
            "(--metric precomputed) if it holds distances, with symmetric=True (--symmetric) if only "
            "one triangle is filled in, or metric='euclidean' if its rows are points"
        )
    unused = [at for at in among if at not in chosen]
    names_the_rows = metric is Metric.PRECOMPUTED and unused == [0] and keywords.get("columns") is None
    notes = [*table.notes, *left_out_notes(table, [] if names_the_rows else unused, reasons)]
    names, identifiers = row_naming(table, naming, [] if verbatim else unused)
    if names is None and names_the_rows:
        names = table.identifiers(0)
    by_title = table.header is not None and len(set(table.titles)) == len(table.titles)
    recipe["columns"] = [table.titles[at] for at in chosen] if by_title else chosen
    source = replace(table.source(chosen), client_names=names, candidate_names=names, notes=tuple(notes))
    source = replace(source, client_ids=identifiers)
    if metric is Metric.PRECOMPUTED:
        source = replace(source, candidate_names=source.columns if table.header else None)
    return Reading(values, replace(source, table=table, recipe=recipe), settled)


def own_keywords(
    table: Table, keywords: ProblemKeywords
) -> tuple[ProblemKeywords, dict[str, Any], dict[str, int]]:
    """What the keywords take from the table itself: the weights, the titles for a proof, and the naming columns."""
    settled, recipe = ProblemKeywords(), {}
    if (weighing := weights_column(table, keywords)) is not None:
        settled["weights"] = column_weights(table, weighing, keywords.get("missing"))
        recipe["weights"] = table.titles[weighing]
    naming = {
        key: _one_column(table, key, keywords.get(key))
        for key in ("id", "name")
        if keywords.get(key) is not None
    }
    return settled, recipe | {key: table.titles[at] for key, at in naming.items()}, naming


def row_naming(table: Table, naming: dict[str, int], unused: list[int]) -> tuple[Any, Any]:
    """The names that are shown, and the identifiers if `id` states them."""
    identifiers = _identifiers(table, naming["id"]) if "id" in naming else None
    if not naming:
        return row_names(table, unused), None
    return table.identifiers(naming["name"]) if "name" in naming else identifiers, identifiers


def read_sites(
    table: Table, clients: Source, metric: Metric, missing: str | None = None
) -> tuple[Floats, Source]:
    """Coordinates in the order of the clients' columns, and what the sites are called."""
    everything = list(range(len(table.cells)))
    titled = table.header is not None and clients.table is not None and clients.table.header is not None
    found = [table.find(title) if titled else None for title in clients.columns]
    chosen = [at for at in found if at is not None]
    if not chosen or len(chosen) < len(found):
        located = geographic_columns(table, everything, True) if metric is Metric.HAVERSINE else None
        if chosen and not located:
            lacking = clients.columns[found.index(None)]
            raise InputError(f"{table.name} has no column {shown(lacking)}, which the points have")
        is_bare = table.header is None and len(everything) == len(clients.columns)
        chosen = located or (everything if is_bare else measured_columns(table, everything)[0])
    table = table.without(
        incomplete_rows(table.numbers(chosen), table.source(chosen), missing), "with a missing value"
    )
    points = checked_points(table.numbers(chosen), table.source(chosen), metric)
    id_at, name_at = (
        table.find(clients.recipe[key]) if key in clients.recipe else None for key in ("id", "name")
    )
    identifiers = None if id_at is None else _identifiers(table, id_at)
    names = identifiers if name_at is None else table.identifiers(name_at)
    if names is None:
        names = row_names(table, [at for at in everything if at not in chosen])
    return points, replace(
        table.source(chosen), client_names=names, client_ids=identifiers, table=table, notes=table.notes
    )


def weights_column(table: Table, keywords: ProblemKeywords) -> int | None:
    weights = keywords.get("weights")
    return _one_column(table, "weights", weights) if names_a_column(weights, table.find) else None


def column_weights(table: Table, column: int, missing: str | None) -> Floats:
    """NaN where a weight is missing and its row is to be dropped."""
    weights, source = table.numbers([column]), table.source([column])
    check_weights(np.where(incomplete_rows(weights, source, missing)[:, None], 0.0, weights), source)
    return weights[:, 0]


def _one_column(table: Table, keyword: str, wanted: Any) -> int:
    if len(chosen := table.choose(keyword, [wanted])) != 1:
        raise InputError(f"{keyword} takes one column, not {shown(wanted)}")
    return chosen[0]


def _identifiers(table: Table, column: int) -> Any:
    names = table.identifiers(column)
    if (wrong := ~names.is_first_distinct() | (table.text(column) == "")).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"{table.place(row, column)}: the id {shown(names[row])} is empty or repeated; "
            "for a column that needn't tell the rows apart, pass name (--name)"
        )
    return names


def _refuse_doubtful_degrees(table: Table, others: list[int], keywords: ProblemKeywords) -> None:
    """Latitude and longitude mean great circles, if they are all there is and centres are at sites."""
    if others:
        titles = ", ".join(shown(table.titles[at]) for at in others[:9])
        raise InputError(
            f"{table.name} has latitude and longitude, and also {titles}. "
            "Pass metric='haversine' (--metric haversine) to go by location, with weights (--weights) if one of "
            "them is a weight, or metric='euclidean' if all are coordinates"
        )
    is_kmeans = choice("objective", keywords.get("objective", "kmedian"), Objective) is Objective.KMEANS
    is_free = choice("centers", keywords.get("centers") or "data", Centers) is Centers.ANYWHERE
    if is_kmeans or is_free or keywords.get("standardize"):
        raise InputError(
            f"{table.name} has latitude and longitude. Pass metric='haversine' (--metric haversine) for "
            "great-circle distances, which need centres among the points and no standardizing, "
            "or metric='euclidean' to take degrees as plane coordinates"
        )


def _distance_columns(table: Table, among: list[int]) -> list[int]:
    """All columns of numbers, but for a first one that names the clients."""
    numeric = [at for at in among if table.is_numeric(at) and at not in table.index_columns]
    if table.header is None or numeric[:1] != [0] or len(numeric) == 1:
        return numeric
    reason = label_reason(table, 0)
    is_square = len(numeric) == table.height and bool(table.header[0])
    mirrored = table.text(0).to_list() == list(table.header[1:])
    is_label = mirrored or _CLIENT.fullmatch(folded(table.header[0])) or reason == "identifiers"
    return numeric[1:] if is_label or (reason and not is_square) else numeric


def _looks_like_distances(values: Floats) -> bool:
    """Most pairs are filled in, at least in one triangle."""
    n, m = values.shape
    is_hollow = n == m > 3 and not (np.abs(values.diagonal()) > ROUNDING_ERROR).any()
    return bool(is_hollow and np.count_nonzero((values > 0) | (values.T > 0)) > n * (n - 1) * 0.8)
