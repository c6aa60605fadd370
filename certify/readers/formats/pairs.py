"""Tables with one row a pair: edges of a network, or distances from origins to destinations."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown
from certify.problem.arrays import LARGEST_VALUE, check_range, incomplete_rows
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.matrices import SAME_POINTS_ADVICE, SYMMETRIC_ADVICE
from certify.problem.validation import stated_metric
from certify.readers.formats.network import network_reading
from certify.readers.formats.points import column_weights, weights_column
from certify.readers.names import folded, names_a_column, normalized
from certify.readers.reading import Reading, distances_only, is_first_edition, refuse_unused
from certify.readers.tables.columns import has_coordinates, label_reason
from certify.readers.tables.numbers import is_whole
from certify.readers.tables.table import SAMPLE, Table
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints

_ENDS = {
    "edges": ("source|node.?1|node.?a", "target|node.?2|node.?b"),
    "od": ("origin|client|customer", "destination|dest|site|facility|candidate|depot"),
    "either": ("from|start|u|input|origin|source", "to|end|v|target|destination|near"),
}
_MOST_NUMBERS = 4
"""Columns in a list of pairs without telling titles: two ends, a distance and a weight."""


def with_titled_ends(table: Table, keywords: ProblemKeywords) -> Table:
    """In a file without any number, only words such as source and target can tell a header."""
    if table.header or table.lines is None or keywords.get("header") is False or table.height < 2:
        return table
    if not any(re.match(tails, folded(table.text(0, 1)[0])) for tails, _ in _ENDS.values()):
        return table
    first = tuple(table.text(at, 1)[0] for at in range(len(table.cells)))
    titled = replace(table, header=first, cells=[cells[1:] for cells in table.cells], lines=table.lines[1:])
    return titled if _titled_ends(titled, list(range(len(first))))[0] else table


def pair_format(table: Table, keywords: ProblemKeywords) -> str | None:
    """The format, if the table plainly lists pairs."""
    metric, columns = stated_metric(keywords), _columns_in_play(table, keywords)
    if metric not in (None, Metric.PRECOMPUTED) or len(columns) < 2:
        return None
    kind, ends = _titled_ends(table, columns)
    if kind:
        rest = [at for at in columns if at not in ends and table.is_numeric(at)]
        is_measured = any(map(table.has_fractions, ends)) or (kind != "edges" and len(columns) == 2)
        if is_measured or has_coordinates(table, rest):
            return None
        kind = kind if len(rest) <= 1 else "either"
    elif len(columns) == 3 and not any(map(table.is_numeric, ends)):
        tails, heads = (set(table.text(at, 1000)) for at in ends)
        if len(tails & heads) > max(1, len(tails | heads) // 4):
            kind = "either"
        elif metric is Metric.PRECOMPUTED and len(tails) < min(1000, table.height):
            kind = "od"
    is_array = table.header is None and table.lines is None
    if kind is None and not is_array and not table.geometry and _lists_pairs(table, columns):
        kind = "either"
    if kind == "either":
        raise InputError(
            f"{table.name} seems to list pairs: pass format (--format) 'edges' for two-way links, "
            "'arcs' for one-way links, 'od' for distances from clients to candidates, 'matrix' or 'points'. "
            "columns (--columns) chooses the two ends of a pair and its distance, in this order, and "
            "weights (--weights) a column of demand"
        )
    return kind


def _lists_pairs(table: Table, columns: list[int]) -> bool:
    """Whatever the titles: two columns of names that repeat, though no pair does, beside a number or two."""
    if sum(map(table.is_numeric, columns)) > _MOST_NUMBERS or has_coordinates(table, columns):
        return False
    naming = [at for at in columns if not table.is_numeric(at) or label_reason(table, at) == "identifiers"]
    for ends in (columns[:2], naming[:2]):
        if len(ends) < 2 or not any(table.is_numeric(at) for at in columns if at not in ends):
            continue
        pairs = pl.DataFrame({str(at): table.text(at, SAMPLE) for at in ends})
        sizes = [names.n_unique() for names in pairs]
        if pairs.n_unique() < pairs.height or min(sizes) < 2 or max(sizes) > pairs.height * 0.75:
            continue
        measured = [at for at in ends if at not in naming]
        # Two columns of small whole numbers are pairs by chance, unless nearly all pairs are there.
        is_full = len(measured) < 2 or pairs.height >= 0.75 * sizes[0] * sizes[1] > 4
        if is_full and not any(map(table.has_fractions, measured)):
            return True
    return False


def read_edges(table: Table, directed: bool, keywords: ProblemKeywords) -> Reading:
    table, columns, lengths = _pairs(table, keywords, lengths_needed=False)
    gaps = incomplete_rows(lengths[:, None], table.source(columns[2:]), keywords.get("missing"))
    table, lengths = table.without(gaps, "with a missing length"), lengths[~gaps]
    if names_a_column(keywords.get("weights"), table.find):
        raise InputError(
            f"weights: there is no file {shown(keywords['weights'])} with a weight for each node; "
            "columns chooses the two ends and the length of an edge"
        )
    ends = np.column_stack([_names(table, at) for at in columns[:2]])
    nodes, numbered = _numbered(_respelled(ends.ravel(), table.name, keywords))
    source = _source(table, columns, "arcs" if directed else "edges")
    ways = "one way" if directed else "both ways"
    note = f"Distances are shortest paths over {table.height:,} edges that run {ways}."
    source = replace(source, notes=(*source.notes, note), links=numbered.reshape(-1, 2))
    return network_reading(nodes, (numbered[::2], numbered[1::2], lengths), directed, source, keywords)


def read_origins(table: Table, keywords: ProblemKeywords) -> Reading:
    from scipy.sparse import coo_array

    table, columns, distances = _pairs(table, keywords, lengths_needed=True)
    settled, source = distances_only(table.name, keywords), _source(table, columns, "od")
    if n_empty := np.count_nonzero(np.isnan(distances)):
        source = replace(source, notes=(*source.notes, f"Pairs without a distance can't serve: {n_empty:,}."))
        distances = np.where(np.isnan(distances), np.inf, distances)
    ends = np.concatenate([_names(table, at) for at in columns[:2]])
    origins, destinations = np.split(_respelled(ends, table.name, keywords), 2)
    same_points, n_listed = keywords.get("same_points"), table.height
    returning = set(origins[origins == destinations])
    if keywords.get("symmetric"):
        origins, destinations = np.append(origins, destinations), np.append(destinations, origins)
        distances, same_points = np.tile(distances, 2), True
    elif (
        keywords.get("symmetric") is None
        and (same_points or returning)
        and _run_one_way(origins, destinations)
    ):
        raise InputError(f"{table.name} lists each pair of places in one direction only. {SYMMETRIC_ADVICE}")
    if same_points:
        places = np.array([p for p in dict.fromkeys([*origins, *destinations]) if p not in returning], object)
        origins, destinations = np.append(origins, places), np.append(destinations, places)
        distances = np.append(distances, np.zeros(len(places)))
    elif same_points is None and not returning and (both := set(origins) & set(destinations)):
        raise InputError(
            f"{table.name}: {shown(min(both))} is an origin and a destination, but no row leads from a place "
            f"to itself, so equal names may or may not be the same points. {SAME_POINTS_ADVICE}"
        )
    (clients, rows), (sites, targets) = _numbered(origins), _numbered(destinations)
    _, kept, twin = np.unique(rows * len(sites) + targets, return_index=True, return_inverse=True)
    _refuse_conflict(table, columns[2], distances, kept[twin], "distance for this pair")
    if (weighing := weights_column(table, keywords)) is not None:
        listed, weights = column_weights(table, weighing, keywords.get("missing")), np.zeros(len(clients))
        _, first, twin = np.unique(rows[:n_listed], return_index=True, return_inverse=True)
        _refuse_conflict(table, weighing, listed, first[twin], "weight for this origin")
        weights[rows[:n_listed]] = listed
        settled["weights"], source.recipe["weights"] = weights, table.titles[weighing]
    matrix = coo_array((distances[kept], (rows[kept], targets[kept])), (len(clients), len(sites)))
    settled["same_points"], is_full = False, len(kept) == len(clients) * len(sites)
    source.recipe.update(same_points=bool(same_points), symmetric=bool(keywords.get("symmetric")))
    settled["symmetric"] = False
    source = replace(source, client_names=clients, candidate_names=sites)
    return Reading(matrix.toarray() if is_full else matrix, source, settled)


def _run_one_way(origins: Any, destinations: Any) -> bool:
    """Whether these are one triangle of a matrix: places stand on both sides, but no pair has its reverse."""
    pairs = {(tail, head) for tail, head in zip(origins, destinations, strict=True) if tail != head}
    on_both_sides = {tail for tail, _ in pairs} & {head for _, head in pairs}
    return bool(on_both_sides) and not any((head, tail) in pairs for tail, head in pairs)


def _columns_in_play(table: Table, keywords: ProblemKeywords) -> list[int]:
    if keywords.get("columns") is not None:
        return table.choose("columns", keywords["columns"])
    apart = [] if keywords.get("ignore") is None else table.choose("ignore", keywords["ignore"])
    if isinstance(keywords.get("weights"), str) and (at := table.find(keywords["weights"])) is not None:
        apart.append(at)
    return [
        at for at in range(len(table.cells)) if at not in apart and (not table.header or table.header[at])
    ]


def _titled_ends(table: Table, columns: list[int]) -> tuple[str | None, list[int]]:
    for kind, patterns in _ENDS.items():
        found = [
            [at for at in columns if re.fullmatch(rf"({p})([\W_]?(id|name|node))?", folded(table.titles[at]))]
            for p in patterns
        ]
        if len(found[0]) == len(found[1]) == 1:
            return kind, found[0] + found[1]
    return None, columns[:2]


def _pairs(table: Table, keywords: ProblemKeywords, lengths_needed: bool) -> tuple[Table, list[int], Floats]:
    """The rows that name both ends, the columns for the ends and the length, and the lengths or NaN."""
    refuse_unused(f"{table.name}, which lists pairs", keywords, "id", "name")
    columns = _columns_in_play(table, keywords)
    if keywords.get("columns") is None:
        ends = _titled_ends(table, columns)[1]
        rest = [at for at in columns if at not in ends]
        columns = ends + ([at for at in rest if table.is_numeric(at)] or rest)
    is_length_first = keywords.get("columns") is None and any(
        table.has_fractions(at) and not label_reason(table, at) for at in columns[:2]
    )
    if is_length_first or len(columns) not in ((3,) if lengths_needed else (2, 3)):
        raise InputError(
            f"{table.name}: choose the two ends and the length with columns (--columns), "
            f"from {', '.join(map(shown, table.titles[:15]))}"
        )
    blanks = np.column_stack([np.where(table.text(at) == "", np.nan, 0) for at in columns[:2]])
    table = table.without(
        incomplete_rows(blanks, table.source(columns), keywords.get("missing")), "without a name"
    )
    if len(columns) == 2:
        return table, columns, np.ones(table.height)
    lengths = table.numbers(columns[2:])
    check_range(
        np.where(np.isnan(lengths), 0, lengths),
        table.source(columns[2:]),
        "distance",
        0,
        LARGEST_VALUE,
        inf=True,
    )
    return table, columns, lengths[:, 0]


def _source(table: Table, columns: list[int], form: str) -> Source:
    titles = tuple(table.titles[at] for at in columns)
    recipe = {
        "format": form,
        "columns": list(titles) if len(set(table.titles)) == len(table.titles) else columns,
    }
    return Source(table.name, titles, notes=table.notes, recipe=recipe)


def _names(table: Table, column: int) -> Any:
    return table.identifiers(column).cast(str).to_numpy()


def _respelled(names: Any, where: str, keywords: ProblemKeywords) -> Any:
    """Each name in the first spelling that the table has for it."""
    ignore_case, spellings = keywords.get("ignore_case"), {}
    same: dict[str, str] = {}
    alike: dict[str, str] = {}
    for name in dict.fromkeys(names):
        key = name if is_first_edition(keywords) else normalized(name)
        spelling, near = same.setdefault(key, name), alike.setdefault(key.casefold().rstrip("."), name)
        if near != spelling and ignore_case is None:
            raise InputError(
                f"{where} has the names {shown(near)} and {shown(spelling)}; pass ignore_case=True "
                "(--ignore-case) if they are one place, or ignore_case=False (--match-case) if they are two"
            )
        spellings[name] = near if ignore_case else spelling
    return np.fromiter(map(spellings.__getitem__, names), object, len(names))


def _numbered(names: Any) -> tuple[list[Any], Ints]:
    """The distinct names, ascending if all are whole numbers and else as they come, and each one's place."""
    distinct: list[Any] = list(dict.fromkeys(names))
    if all(is_whole(name) and str(int(name)) == name for name in distinct):
        distinct = sorted(map(int, distinct))
    place = {str(name): at for at, name in enumerate(distinct)}
    return distinct, np.fromiter(map(place.__getitem__, names), np.int64, len(names))


def _refuse_conflict(table: Table, column: int, values: Floats, first: Ints, what: str) -> None:
    if (differ := ~np.isclose(values, values[first], 0, 0, equal_nan=True)).any():
        raise InputError(
            f"{table.place(int(differ.argmax()) % table.height, column)}: an earlier row has another {what}"
        )
