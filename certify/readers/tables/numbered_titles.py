"""Tells a first row of numbers that are titles (pandas' 0, 1, 2; years; sites) from one that is data."""

from collections.abc import Sequence
from itertools import pairwise

from certify.readers.tables.numbers import is_number, is_whole

Rows = Sequence[list[str]]
_ENOUGH_ROWS = 10


def are_numbered_titles(first: list[str], rest: Rows, numeric: Sequence[int], is_matrix: bool) -> bool | None:
    """None if it could be either. `numeric` lists the columns that mostly hold numbers."""
    columns = [at for at in numeric if is_number(first[at])]
    cells = [first[at] for at in columns]
    if not cells or not all(map(is_whole, cells)) or len(set(cells)) < len(cells):
        return False
    step = _step(cells)
    are_years = (len(cells) == 1 or 1 <= step <= 10) and all(map(_is_year, cells))
    if not first[0] and all(row[0] for row in rest) and (is_count(cells, (0,)) or are_years or is_matrix):
        return True
    has_corner = not is_number(first[0])
    if is_matrix and has_corner and (0 in numeric or cells == [row[0] for row in rest]):
        return True
    stands_out, is_long = not has_whole_cells(rest, columns), len(rest) >= _ENOUGH_ROWS
    if are_years and len(cells) > 1:
        return stands_out or (False if any(_is_year(row[at]) for row in rest for at in columns) else None)
    if is_count(cells, (0, 1)) and len(cells) > 1 and stands_out and (is_long or len(cells) > 2):
        return True
    if is_matrix:
        is_square = len(rest) + 1 == len(cells)
        doubtful = len(cells) > 2 and not is_square and is_count(cells, (0, 1) if has_corner else (0,))
    elif is_count(cells, (0,)) and len(cells) <= 2:
        doubtful = is_long and not any(row[at] in ("0", "1", "2") for row in rest for at in columns)
    elif len(cells) > 2 and step > 0:
        alike = [_step([row[at] for at in columns]) > 0 for row in rest]
        is_odd = not all(alike) if is_count(cells, (0,)) else len(cells) > 3 and not any(alike)
        doubtful = stands_out or (is_long and is_odd)
    else:
        doubtful = False
    return None if doubtful else False


def has_whole_cells(rows: Rows, columns: Sequence[int]) -> bool:
    return any(is_whole(row[at]) for row in rows for at in columns if at < len(row))


def is_count(cells: Sequence[str], starts: tuple[int, ...]) -> bool:
    return any(list(cells) == [str(start + at) for at in range(len(cells))] for start in starts)


def _is_year(cell: str) -> bool:
    return bool(is_whole(cell)) and 1900 <= int(cell) <= 2100


def _step(cells: Sequence[str]) -> int:
    """The distance between evenly spaced whole numbers, and else 0."""
    steps = {int(b) - int(a) for a, b in pairwise(cells)} if all(map(is_whole, cells)) else set()
    return steps.pop() if len(steps) == 1 else 0
