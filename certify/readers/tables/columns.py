"""Decides which columns of a table are measurements, and which one names its rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown
from certify.readers.names import folded
from certify.readers.tables.table import SAMPLE, Table
from certify.results.problem_text import column_words
from certify.text.numbers import listed

_MOST_LISTED = 20
_ROW_NUMBERS, _IDENTIFIERS = "row numbers", "identifiers"
_INDEX = re.compile(r"|unnamed: \d+|__index_level_\d+__|level_\d+|\.\.\.1")
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|code|zip|zipcode|postcode|fips)|id[\W_].*)|.*[a-z]I[Dd]")
_FUSED_ID = re.compile(
    r"(geo|.*(?<!ac|pa|la|va|ap|ov|gr|br)(?<!lip|flu|sol|iqu|hum|val|ept)(?<!o)(?<!^[abmkl]))id"
)
"""FID, OBJECTID and geonameid, but not words such as acid, humid and paid."""
_NAME = re.compile(r"(?i:(.*[\W_])?name)|.*[a-z]Name")
_COUNTER = re.compile(r"#|(.*[\W_])?(index|idx|row|no|nr|num|number|key)\.?|row.?(names?|num(ber)?)")
_CLASS = re.compile(r"(.*[\W_])?(class|label|cluster|target)")
_COORDINATE = re.compile(r"[xyz]\d?|lat(itude)?|lo?ng?|longitude|easting|northing")
_LATITUDE = re.compile(r"(.*[\W_])?lat(itude)?([\W_].*)?")
_LONGITUDE = re.compile(r"(.*[\W_])?(lon|lng|long|longitude)([\W_].*)?")
_X, _Y = (re.compile(rf"(.*[\W_])?{axis}([\W_]?coord.*)?") for axis in "xy")


def measured_columns(table: Table, among: list[int]) -> tuple[list[int], dict[int, str]]:
    """The columns to cluster if the user names none, and for each other one the reason."""
    if table.geometry:
        return [at for at in table.geometry if at in among], {}
    reasons = {at: _text_reason(table, at) for at in among if not table.is_numeric(at)}
    reasons |= {at: "index" for at in table.index_columns if at in among}
    numeric = [at for at in among if at not in reasons]
    for at in numeric:
        if len(numeric) > 1 and (reason := label_reason(table, at)):
            reasons[at] = reason
    chosen = [at for at in numeric if at not in reasons]
    if not chosen:
        cause = "only identifiers; choose with columns (--columns)" if numeric else "no column of numbers"
        raise InputError(f"{table.name} has {cause}")
    counters = [at for at in numeric if reasons.get(at) == _ROW_NUMBERS]
    if counters and table.has_fractions(counters[0]):
        raise InputError(
            f"{table.name}: column {counters[0] + 1} has no title but holds fractions, so it may be an index or "
            "a coordinate; choose with columns (--columns)"
        )
    if len(numeric) == 2 and counters and not _says_it_counts(table, counters[0]):
        raise InputError(
            f"{table.name}: column {shown(table.titles[counters[0]])} counts up by one, so it may number "
            "the rows or be a coordinate; choose with columns (--columns)"
        )
    return chosen, reasons


def left_out_notes(table: Table, unused: list[int], reasons: dict[int, str]) -> list[str]:
    """For the summary, which columns aren't clustered and why."""
    words = [
        column_words(table.titles[at]) + (f" ({reasons[at]})" if at in reasons else "")
        for at in unused
        if reasons.get(at) != "empty" or (table.header and table.header[at])
    ]
    return [f"Not clustered: {listed(words, _MOST_LISTED)}."] if words else []


def label_reason(table: Table, at: int) -> str | None:
    """Why a column of numbers is no measurement, if it isn't."""
    title = table.header[at] if table.header else None
    name = folded(title or "")
    if table.header and _INDEX.fullmatch(name) and (name or not any(table.header[:at])):
        return _ROW_NUMBERS
    if at in table.index_columns or _NAME.fullmatch(title or ""):
        return _IDENTIFIERS
    if _COORDINATE.fullmatch(name) or not _starts_whole(table, at):
        return None
    if title and (_IDENTIFIER.fullmatch(title.strip()) or _FUSED_ID.fullmatch(name)):
        return _IDENTIFIERS
    if table.has_fractions(at):
        return None
    if name == "year":
        return "dates"
    if _CLASS.fullmatch(name):
        return "class labels"
    if table.cells[at].dtype == pl.String and _are_codes(table.text(at, SAMPLE)):
        return _IDENTIFIERS
    values = table.values(at)
    if values.has_nulls():
        return None
    numbers, n = values.to_numpy(), len(values)
    if at == 0 and _COUNTER.fullmatch(name) and values.n_unique() == n:
        return _ROW_NUMBERS
    if n >= 5 and np.ptp(numbers) == n - 1 and (at == 0 or numbers.min() in (0, 1)):
        in_order = (np.diff(numbers) == 1).all()
        if in_order or (at == 0 and n >= 10 and values.n_unique() == n):
            return _ROW_NUMBERS
    return None


def row_names(table: Table, others: list[int]) -> Any:
    """The index of a DataFrame, or the best identifier among the columns that aren't clustered."""
    if table.index is not None:
        return table.index.to_flat_index()
    if len(table.index_columns) == 1:
        return table.identifiers(table.index_columns[0])
    distinct = [at for at in others if table.text(at, SAMPLE).n_unique() == min(SAMPLE, table.height)]
    worded = [at for at in distinct if not table.is_numeric(at)]
    counted = [at for at in distinct if at not in worded and label_reason(table, at)]
    # A count of the rows, which pandas adds unasked, says less than any name.
    named = [at for at in counted if _IDENTIFIER.fullmatch(table.titles[at].strip())]
    best = sorted(worded + named) or counted
    if not best:
        return None
    cells = table.cells[best[0]]
    is_tidy = best[0] in worded and cells[:SAMPLE].equals(table.text(best[0], SAMPLE), check_dtypes=True)
    return cells if is_tidy else table.identifiers(best[0])


def naming_columns(table: Table, measured: Sequence[str]) -> list[int]:
    """Those by which a user may mean a row: text, identifiers, and a first column of whole numbers."""
    others = [at for at, title in enumerate(table.titles) if title not in measured]
    return [
        at
        for at in others
        if not table.is_numeric(at)
        or label_reason(table, at) in (_IDENTIFIERS, _ROW_NUMBERS)
        or ((at == 0 or _COUNTER.fullmatch(folded(table.titles[at]))) and not table.has_fractions(at))
    ]


def geographic_columns(table: Table, among: Sequence[int], or_axes: bool = False) -> list[int] | None:
    """The latitude and the longitude, if the titles tell them. On a map, y is the first and x the second."""
    for kinds in [(_LATITUDE, _LONGITUDE), (_Y, _X)][: 1 + or_axes]:
        found = [[at for at in among if kind.fullmatch(folded(table.titles[at]))] for kind in kinds]
        found = [[at for at in columns if table.is_numeric(at)] for columns in found]
        if len(found[0]) == len(found[1]) == 1:
            return found[0] + found[1]
    return None


def has_coordinates(table: Table, among: list[int]) -> bool:
    return sum(bool(_COORDINATE.fullmatch(folded(table.titles[at]))) for at in among) >= 2


def _says_it_counts(table: Table, at: int) -> bool:
    return bool(table.header and any(kind.fullmatch(folded(table.header[at])) for kind in (_INDEX, _COUNTER)))


def _text_reason(table: Table, at: int) -> str:
    cells = table.text(at, SAMPLE)
    if (cells == "").all():
        return "empty"
    units = cells.str.extract(r"^-?[0-9]+(?:[.,][0-9]+\s?|\s)([^\s0-9.,:/-]{1,4})$")
    if not units.has_nulls() and units.n_unique() == 1:
        raise InputError(
            f"{table.place(0, at)}: {shown(cells[0])} is a number with a unit; remove the unit, "
            "or leave the column out with ignore (--ignore)"
        )
    return "text"


def _starts_whole(table: Table, at: int) -> bool:
    """A quick test that spares most columns the full ones."""
    if table.cells[at].dtype.is_float():
        values = table.cells[at].head(SAMPLE).to_numpy()
        return not (values > np.floor(values)).any()
    return not table.text(at, SAMPLE).str.contains(r"[.,][0-9]*[1-9]").any()


def _are_codes(cells: pl.Series) -> bool:
    """Digits padded with zeros to one length, as in postcodes."""
    lengths = cells.str.len_chars()
    return lengths.n_unique() == 1 and lengths[0] >= 4 and bool(cells.str.contains(r"^0[0-9]+$").any())
