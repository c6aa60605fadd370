"""Reads a list of names, however the user states it."""

import os
from typing import Any

from certify.problem.keywords import ProblemKeywords
from certify.readers.names import (
    as_list,
    is_path,
    normalized,
)
from certify.readers.tables.numbers import is_whole
from certify.readers.tables.open import side_table


def listed(value: Any, known: Any, keywords: ProblemKeywords) -> list[Any]:
    """Names from a list, from text such as "a,b", or from a file with one a line."""
    if not isinstance(value, str | os.PathLike):
        return as_list(value)
    spelled = set(map(normalized, known))
    if isinstance(value, str) and normalized(value) in spelled:
        return [value]
    if not is_path(value) and isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    table = side_table(value, "", keywords, is_list=True)
    columns = [list(map(normalized, table.identifiers(at))) for at in range(len(table.cells))]
    # Of several columns, the one with most known names is meant; words say more than numbers.
    names = max(columns, key=lambda cells: (len(spelled & {*cells}), not is_whole(cells[0])))
    if table.header and normalized(table.header[columns.index(names)]) in spelled:
        return [table.header[columns.index(names)], *names]
    # With only words in the file, a first one that is no name is a title if it says so.
    is_title = table.header is None and names[0] not in spelled and _is_title(names[0])
    return names[is_title:]


def _is_title(word: str) -> bool:
    titles = ("name", "id", "node", "site", "fixed", "candidate", "facility", "index", "city", "depot")
    return word.casefold().replace(" ", "_").rpartition("_")[2].removesuffix("s") in titles
