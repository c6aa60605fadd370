"""Numbers as people and spreadsheets write them. The patterns serve both `re` and polars."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

MISSING = ("", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "none", "null", "<na>", "missing")
_SPACES = "'’ \xa0\u202f"
_MONEY = "[$€£¥]"


def _pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    amount = rf"(?:{_MONEY}\s?-?)?{digits}(?:\s?(?:%|{_MONEY}))?"
    return rf"^(?:[-+−]?{amount}|\({amount}\)|[-+]?(?i:inf|infinity))$"


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
"""By decimal mark."""
is_number = re.compile("|".join(PATTERNS.values())).match
is_whole = re.compile(r"-?[0-9]{1,18}\Z").match


def parsed(cells: "pl.Series", mark: str) -> "pl.Series":
    """The numbers that stripped cells spell with this decimal mark; null where they spell none."""
    import polars as pl

    if mark == "." and not (plain := cells.cast(pl.Float64, strict=False)).has_nulls():
        return plain
    other = "," if mark == "." else "."
    cell = pl.first()
    bare = (
        cell.str.replace_all(rf"[{other}{_SPACES}\s)]|{_MONEY}", "")
        .str.replace(r"^[−(]", "-")
        .str.replace_many([mark, "%"], [".", "e-2"])
    )
    numbers = pl.when(cell.str.contains(PATTERNS[mark])).then(bare.cast(pl.Float64, strict=False))
    return cells.to_frame().select(numbers).to_series()


def telling_marks(cells: list[str]) -> set[str]:
    """The decimal marks that some cell needs. 1,234 and 1.234 need neither, as they may be thousands."""
    fits = {mark: [bool(re.match(pattern, cell)) for cell in cells] for mark, pattern in PATTERNS.items()}
    return {
        "." if point else "," for point, comma in zip(fits["."], fits[","], strict=True) if point != comma
    }
