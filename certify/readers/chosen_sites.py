"""The candidates that `fixed` or an audit's `sites` lists: by name, by index or by their coordinates."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import float_array
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import stated_metric
from certify.readers.name_lists import listed
from certify.readers.names import as_list, folded, is_frame, is_index, is_path, normalized, with_positions
from certify.readers.tables.numbers import is_whole
from certify.readers.tables.open import side_table
from certify.text.numbers import counted
from certify_lp.geometry.metrics import Metric

if TYPE_CHECKING:
    from certify.readers.tables.table import Table


def by_name(what: str, wanted: Any, namings: list[Any], source: Source, keywords: ProblemKeywords) -> Any:
    """Indices, or None for a table of places. A number is an index only where it can't be a name."""
    is_array = (
        isinstance(wanted, np.ndarray | list) and len(wanted) and isinstance(wanted[0], np.ndarray | list)
    )
    if is_array or (is_frame(wanted) and not hasattr(wanted, "to_frame")):
        return None
    if is_path(wanted) and _lists_places(what, wanted, namings, source, keywords):
        return None
    if not isinstance(wanted, str | os.PathLike):
        wanted = _numbers_as_names(what, wanted, namings, source)
        if all(map(is_index, wanted)):
            return wanted
    meanings: dict[tuple[Any, ...], list[Any]] = {}
    for names in namings:
        items = listed(wanted, names, keywords)
        if {normalized(item) for item in items if not is_index(item)} <= set(map(normalized, names)):
            try:
                found = with_positions(what, items, names)
            except InputError:  # a column with repeats, such as one of regions, counts only if no other does
                continue
            meanings.setdefault(tuple(sorted(found)), found)
    if len(meanings) > 1 and source.client_ids is None:
        raise InputError(
            f"{what}: {shown(wanted)} means other rows in each of two columns; choose one with id (--id)"
        )
    if meanings:
        return next(iter(meanings.values()))
    numbered = [names for names in namings if any(is_whole(str(name)) for name in names)]
    items = listed(wanted, namings[0] if namings else (), keywords)
    if not numbered:
        items = [int(item) if isinstance(item, str) and is_whole(item) else item for item in items]
    if not namings and (named := [item for item in items if not is_index(item)]):
        raise InputError(f"{what}: {shown(named[0])} is no index or file, and the candidates have no names")
    meant = numbered if numbered and all(is_whole(str(item)) for item in items) else namings
    return with_positions(what, items, meant[0] if meant else [])


def _lists_places(
    what: str, path: Any, namings: list[Any], source: Source, keywords: ProblemKeywords
) -> bool:
    """Columns titled as coordinates always count. Other numbers do unless the file seems to list names."""
    from certify.readers.tables.columns import geographic_columns, has_coordinates

    if stated_metric(keywords) is Metric.PRECOMPUTED:
        return False
    try:
        table = side_table(path, what, keywords)
    except InputError:  # Names with spaces make a ragged table. Any other fault shows again in the list.
        return False
    columns = range(len(table.cells))
    has_titles = (
        table.header and source.columns and {*map(folded, source.columns)} <= {*map(folded, table.header)}
    )
    if table.header and (
        geographic_columns(table, columns, True) or (has_titles and len(source.columns) > 1)
    ):
        return True
    if sum(map(table.is_numeric, columns)) < max(2, len(source.columns)):
        return False
    words = [
        set(map(normalized, table.text(at))) for at in columns if table.header and not table.is_numeric(at)
    ]
    # Columns such as staff and year mustn't become places because a name is misspelt.
    is_titled = source.table is not None and source.table.header
    if words and namings and is_titled and not has_coordinates(table, list(columns)):
        return False
    return not any(cells <= set(map(normalized, names)) for cells in words for names in namings)


def _numbers_as_names(what: str, wanted: Any, namings: Sequence[Any], source: Source) -> list[Any]:
    """Whole numbers are nodes or ids where those are numbers. An array may also hold a result's indices."""
    items = as_list(wanted)
    numbers = [item for item in items if isinstance(item, int | np.integer) and not isinstance(item, bool)]
    for names in namings if numbers else ():
        places = {str(name): at for at, name in enumerate(names)}
        is_declared = source.is_network or "id" in source.recipe
        if is_declared and not isinstance(wanted, np.ndarray) and all(map(is_whole, places)):
            return [str(item) if item in numbers else item for item in items]
        for number in numbers:
            if places.get(str(number), number) != number and 0 <= number < len(names):
                raise InputError(
                    f"{what}: {number} may be the candidate of that name or the index of another; "
                    f"pass the text '{number}' for the first, or '{names[int(number)]}' for the second"
                )
    return items


def at_places(
    what: str, table: "Table", points: Any, source: Source, metric: Metric, stated: ProblemKeywords
) -> tuple[Source, list[int]]:
    """The candidates at the table's coordinates. A place where none lies becomes one, so none is moved."""
    from certify.readers.formats.points import read_sites

    if metric is Metric.PRECOMPUTED:
        raise InputError(f"{what} takes indices or names here, as the candidates have no coordinates")
    places, about = read_sites(table, source, metric, stated.get("missing"))
    sites = float_array(points if stated.get("candidates") is None else stated["candidates"], source)
    sites = sites.reshape(len(sites), -1)
    if places.shape[1] != sites.shape[1]:
        raise InputError(
            f"{table.name} has {counted(places.shape[1], 'column')}, but the points have {sites.shape[1]}"
        )
    noun = "fixed site" if what == "fixed" else "site"
    matches = [np.flatnonzero((sites == place).all(axis=1)) for place in places]
    if new := [row for row, same in enumerate(matches) if not len(same)]:
        kept = np.flatnonzero(~np.isnan(sites).any(axis=1))
        old, own = source.candidate_names, about.client_names
        names = [f"row {at}" if old is None else old[at] for at in kept.tolist()]
        names += [f"{noun} {row}" if own is None else own[row] for row in new]
        sites = stated["candidates"] = np.vstack([sites[kept], places[new]])
        matches = [np.flatnonzero((sites == place).all(axis=1)) for place in places]
        source = replace(
            source.noting(f"{noun.capitalize()}s added to the candidates: {len(new):,}."),
            candidate_names=names,
        )
    found = list(dict.fromkeys(int(same[0]) for same in matches))
    if len(found) < len(places):
        raise InputError(f"{table.name} lists a place twice; {what} takes each site once")
    return source.noting(*about.notes), found
