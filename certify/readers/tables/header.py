"""Finds where a table begins among the first rows of a file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from certify.errors import InputError
from certify.readers.tables.numbered_titles import are_numbered_titles, has_whole_cells, is_count
from certify.readers.tables.numbers import MISSING, is_number, is_whole

Row = list[str]
"""Stripped cells."""

COMMENT_SIGNS = ("#", "//", "%", ";", "```")
_ERROR = re.compile(r"#(N/?A|NV|[A-Z/0]+[!?]|#{3,})")
"""What a spreadsheet leaves in place of a number."""
_UNIT = re.compile(
    r"[(\[].*[)\]]|[kcmµn]?[mgsl][23²³]?|min|h|%|°[CF]?|deg(rees)?|[$€£]|EUR|USD|km/h|m/s|:?-+:?|"
)


@dataclass(frozen=True)
class Layout:
    start: int
    """The first row of data."""
    width: int
    numeric: tuple[int, ...]
    """The columns that mostly hold numbers."""
    header: tuple[str, ...] | None = None
    stated_rows: int | None = None
    """The count in a first line `rows columns`."""


@dataclass(frozen=True)
class Hints:
    name: str
    header: bool | None = None
    decimal: str | None = None
    is_matrix: bool = False
    totals: bool | None = None
    is_first_edition: bool = False
    separator: str | None = None


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(COMMENT_SIGNS) and not _ERROR.fullmatch(row[0])


def find_layout(rows: Sequence[Row], n_filled: int, hints: Hints) -> Layout:
    """`n_filled` counts the rows of the whole file that aren't blank."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{hints.name} is empty")
    with_numbers = [rows[at] for at in filled if any(map(is_number, rows[at]))]
    sample = with_numbers or [rows[at] for at in filled]
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    body = [row for row in with_numbers if len(row) == width]
    numeric = tuple(at for at, cells in enumerate(zip(*body, strict=True)) if _are_half_numbers(cells))
    layout = Layout(filled[0], width, numeric)
    if not numeric:
        return _titled(layout, rows, filled[0]) if hints.header else layout
    if hints.header is None and (counted := _counted(layout, rows, n_filled, hints)):
        return counted

    def first_row_with(n_numbers: int) -> int | None:
        rest = (at for at in filled if not _is_remark(rows[at], layout))
        return next((at for at in rest if _numbers_in(rows[at], layout) >= n_numbers), None)

    begun, whole = first_row_with(1), first_row_with(len(numeric))
    first = filled[0] if begun is None else begun
    if hints.header is not False:
        heading = _heading(layout, rows, first if whole is None else whole, hints)
        if heading is not None:
            return _titled(layout, rows, heading)
    # A row of the right width with only missing values is data too, and so an error later.
    first = next(at for at in filled if at == first or _is_gap(rows[at], layout, hints))
    rest = [row for row in rows[first + 1 :] if len(row) == width and any(row)]
    titles = _as_titles(rows[first], layout, rest)
    is_titled = hints.header
    if is_titled is None and rest and len(titles) == width:
        is_titled = are_numbered_titles(titles, rest, numeric, hints.is_matrix)
        if is_titled is None:
            raise InputError(
                f"{hints.name}: the first row, {', '.join(titles[:5])}, may hold titles or data; "
                "pass header=True (--header) or header=False (--no-header)"
            )
    if is_titled:
        return _titled(layout, rows, first)
    _refuse_short_header(layout, rows, first, hints)
    return replace(layout, start=first)


def _are_half_numbers(cells: Sequence[str]) -> bool:
    """Looks no further than it must, as a table can have thousands of columns."""
    return any(islice(filter(None, map(is_number, cells)), (len(cells) - 1) // 2, None))


def _numbers_in(row: Row, layout: Layout) -> int:
    return sum(bool(is_number(row[at])) for at in layout.numeric if at < len(row))


def _is_remark(row: Row, layout: Layout) -> bool:
    return is_comment(row) and (len(row) != layout.width or row[0] == "#")


def _is_failed_number(cell: str) -> bool:
    """Titles may begin with digits too, as 15-19 and 40+ do."""
    return (
        cell.lower() in MISSING or bool(re.match(r"\d+[.,]\d[^-–]*$", cell)) or bool(_ERROR.fullmatch(cell))
    )


def _is_gap(row: Row, layout: Layout, hints: Hints) -> bool:
    if len(row) != layout.width or is_comment(row):
        return False
    cells = [row[at] for at in layout.numeric]
    return all(cells) and (hints.header is False or all(map(_is_failed_number, cells)))


def _counted(layout: Layout, rows: Sequence[Row], n_filled: int, hints: Hints) -> Layout | None:
    """The layout if the first line gives the numbers of rows and columns."""
    first, rest = rows[layout.start], [row for row in rows[layout.start + 1 :] if any(row)]
    if hints.separator != " " or len(first) != 2 or not rest or not all(map(is_whole, first)):
        return None
    if int(first[1]) != layout.width or int(first[0]) < 2:
        return None
    stands_out = layout.width != 2 or (len(rest) >= 10 and not has_whole_cells(rest, layout.numeric))
    if stands_out or int(first[0]) == n_filled - 1:
        return replace(layout, start=layout.start + 1, stated_rows=int(first[0]))
    return None


def _as_titles(row: Row, layout: Layout, rows: Sequence[Row]) -> Row:
    """The row without numpy's comment sign, and with a blank title for R's column of row names."""
    if row[0] == "#" and len(row) > layout.width:
        row = row[1:]
    elif row[0].startswith("# "):
        row = [row[0][2:], *row[1:]]
    if len(row) == layout.width - 1 > 1 and not is_comment(row):
        firsts = [other[0] for other in rows if len(other) == layout.width]
        if 0 not in layout.numeric or is_count(firsts, (0, 1)):
            return ["", *row]
    return row


def _heading(layout: Layout, rows: Sequence[Row], end: int, hints: Hints) -> int | None:
    """The row above the data that best names its columns: of equals the first, unless a gap follows it."""
    found, best = None, (False, False, False, 0)
    for at, row in enumerate(rows[:end]):
        if not any(row):
            best = (*best[:3], best[3] - 1)
            continue
        titles = _as_titles(row, layout, rows)
        if len(titles) < layout.width - (hints.separator != " ") * (layout.width - 1 - layout.numeric[-1]):
            continue
        if hints.separator == " " and len(titles) > layout.width:
            continue
        words = [titles[column] for column in layout.numeric if titles[column]]
        if any(map(is_number, words)) or all(map(_is_failed_number, words)):
            continue
        is_title = sum(map(bool, titles)) == 1 and titles[0] and layout.width > 1
        is_plain = not is_comment(row) or row[0] == "#" == titles[0]
        rank = (is_plain, len(titles) == layout.width, all(titles[1:]), len(words))
        if not is_title and rank > best:
            found, best = at, rank
    return found


def _titled(layout: Layout, rows: Sequence[Row], at: int) -> Layout:
    titles = _as_titles(rows[at], layout, rows)
    width = max(layout.width, 1 + max(column for column, title in enumerate(titles) if title))
    header = (*titles, *[""] * width)[:width]
    above = rows[at - 1] if at else []
    if len(above) == width and sum(map(bool, above)) > 1 and not any(map(is_number, above)):
        header = tuple(
            title or over for title, over in zip(header, above, strict=True)
        )  # cells merged downward
    below = rows[at + 1] if at + 1 < len(rows) else []
    units = [below[column] for column in layout.numeric if column < len(below)]
    has_units = any(unit not in ("", "-") for unit in units) and all(map(_UNIT.fullmatch, units))
    has_units = has_units and not any(map(is_number, units))
    return replace(layout, start=at + 1 + has_units, width=width, header=header)


def _refuse_short_header(layout: Layout, rows: Sequence[Row], first: int, hints: Hints) -> None:
    """Too few titles right above rows of digits is what unquoted decimal commas look like."""
    above = rows[first - 1] if first else []
    if hints.separator != "," or hints.header is False or not any(above) or is_comment(above):
        return
    only_digits = all("." not in cell for row in rows[first:] for cell in row)
    if len(above) < layout.width and (len(above) > 1 or (only_digits and layout.width == 2)):
        raise InputError(
            f"{hints.name}: {len(above)} titles stand above rows of {layout.width} cells. Give every row "
            "a cell for each title. If commas are decimal marks, pass decimal=',' (--decimal ,); "
            "if that line is no header, header=False (--no-header)"
        )
