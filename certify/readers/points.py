"""Tables with one row a client: of coordinates, or of distances to each candidate."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from certify.model.errors import InputError, shown
from certify.model.instance import ProblemKeywords, Source
from certify.model.validation import check_weights, checked_points, stated_metric
from certify.readers.columns import geographic_columns, label_reason, measured_columns, row_names
from certify.readers.names import names_a_column
from certify.readers.reading import Reading
from certify.readers.table import Table, folded
from certify_lp.arrays import Floats
from certify_lp.metrics import Metric

_CLIENT = re.compile(r"client|customer|origin|from|node|zone|name|site|city|point|.*[/\\].*")


def read_rows(table: Table, keywords: ProblemKeywords, verbatim: bool = False) -> Reading:
    """With `verbatim`, as for a plain array, no column is left out unasked."""
    metric, settled = stated_metric(keywords), ProblemKeywords()
    recipe: dict[str, Any] = {}
    apart = [] if keywords.get("ignore") is None else table.choose("ignore", keywords["ignore"])
    if (weighing := weights_column(table, keywords)) is not None:
        settled["weights"], recipe["weights"] = column_weights(table, weighing), table.titles[weighing]
        apart.append(weighing)
    among = [at for at in range(len(table.cells)) if at not in apart]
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
        located = geographic_columns(table, among) if metric is Metric.HAVERSINE else None
        chosen, reasons = (located, {}) if located else measured_columns(table, among)
    if not chosen:
        raise InputError(f"no column of {table.name} is left to cluster")
    if metric is Metric.HAVERSINE and len(chosen) == 2:
        chosen = geographic_columns(table, chosen) or chosen
    advice = "; write inf where a candidate can't serve a client" if metric is Metric.PRECOMPUTED else ""
    values = table.numbers(chosen, advice)
    if metric is None and not verbatim and _looks_like_distances(values):
        raise InputError(
            f"{table.name} is square with zeros on its diagonal: pass metric='precomputed' "
            "(--metric precomputed) if it holds distances, or metric='euclidean' if its rows are points"
        )
    unused = [at for at in among if at not in chosen]
    names_the_rows = metric is Metric.PRECOMPUTED and unused == [0] and keywords.get("columns") is None
    notes = [*table.notes, *_left_out(table, [] if names_the_rows else unused, reasons)]
    if metric is None and geographic_columns(table, chosen):
        notes.append("Degrees are taken as plane coordinates; the metric haversine gives kilometres.")
    names = None if verbatim else row_names(table, unused)
    if names is None and names_the_rows:
        names = table.identifiers(0)
    by_title = table.header is not None and len(set(table.titles)) == len(table.titles)
    recipe["columns"] = [table.titles[at] for at in chosen] if by_title else chosen
    source = replace(table.source(chosen), client_names=names, candidate_names=names, notes=tuple(notes))
    if metric is Metric.PRECOMPUTED:
        source = replace(source, candidate_names=source.columns if table.header else None)
    return Reading(values, replace(source, table=table, recipe=recipe), settled)


def read_sites(table: Table, clients: Source, metric: Metric) -> tuple[Floats, Any]:
    """Coordinates in the order of the clients' columns, and the names of the sites."""
    everything = list(range(len(table.cells)))
    titled = table.header is not None and clients.table is not None and clients.table.header is not None
    found = [table.find(title) if titled else None for title in clients.columns]
    chosen = [at for at in found if at is not None]
    if not chosen or len(chosen) < len(found):
        located = geographic_columns(table, everything) if metric is Metric.HAVERSINE else None
        if chosen and not located:
            lacking = clients.columns[found.index(None)]
            raise InputError(f"{table.name} has no column {shown(lacking)}, which the points have")
        is_bare = table.header is None and len(everything) == len(clients.columns)
        chosen = located or (everything if is_bare else measured_columns(table, everything)[0])
    points = checked_points(table.numbers(chosen), table.source(chosen), metric)
    return points, row_names(table, [at for at in everything if at not in chosen])


def weights_column(table: Table, keywords: ProblemKeywords) -> int | None:
    weights = keywords.get("weights")
    if not names_a_column(weights, table.find):
        return None
    chosen = table.choose("weights", [weights])
    if len(chosen) > 1:
        raise InputError(f"weights takes one column, not {shown(weights)}")
    return chosen[0]


def column_weights(table: Table, column: int) -> Floats:
    weights = table.numbers([column])
    check_weights(weights, table.source([column]))
    return weights[:, 0]


def _distance_columns(table: Table, among: list[int]) -> list[int]:
    """All columns of numbers, but for a first one that names the clients."""
    numeric = [at for at in among if table.is_numeric(at)]
    if table.header is None or numeric[:1] != [0] or len(numeric) == 1:
        return numeric
    reason = label_reason(table, 0)
    is_square = len(numeric) == table.height and bool(table.header[0])
    mirrored = table.text(0).to_list() == list(table.header[1:])
    is_label = mirrored or _CLIENT.fullmatch(folded(table.header[0])) or reason == "identifiers"
    return numeric[1:] if is_label or (reason and not is_square) else numeric


def _looks_like_distances(values: Floats) -> bool:
    n, m = values.shape
    return n == m > 3 and not values.diagonal().any() and np.count_nonzero(values > 0) > n * (n - 1) * 0.8


def _left_out(table: Table, unused: list[int], reasons: dict[int, str]) -> list[str]:
    unused = [at for at in unused if reasons.get(at) != "empty" or (table.header and table.header[at])]
    words = [
        ("column " if table.titles[at].isdigit() else "")
        + table.titles[at]
        + (f" ({reasons[at]})" if at in reasons else "")
        for at in unused[:20]
    ]
    more = f" and {len(unused) - 20} more" if len(unused) > 20 else ""
    return [f"Not clustered: {', '.join(words)}{more}."] if words else []
