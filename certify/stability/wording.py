"""Numbers in statements. A bound is rounded away from what it bounds, so the words stay true."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from certify.model.errors import InputError
from certify.model.results import Certificate

NO_CLUSTERING = "no clustering was found"
NO_TIME = "there was no time to compute it"


def checked_certificate(value: object) -> Certificate:
    if not isinstance(value, Certificate):
        raise InputError(
            f"certificate must be a result of solve, audit or load, not a {type(value).__name__}"
        )
    return value


def about(discrete: str | None, statement: str) -> str:
    """So that a statement on its own is never taken for one about free centres."""
    return (
        f"On the points plus the centres found, not for free centres: {statement}" if discrete else statement
    )


def down(value: float, digits: int = 4) -> str:
    return _rounded(value, digits, ROUND_FLOOR)


def up(value: float, digits: int = 4) -> str:
    return _rounded(value, digits, ROUND_CEILING)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(centres: Sequence[int], names: Any) -> str:
    """A few candidates, by name if they have names."""
    shown = [str(centre) if names is None else repr(str(names[centre])) for centre in centres[:5]]
    more = f" and {len(centres) - 5} more" if len(centres) > 5 else ""
    return f"centre{'s' * (len(centres) > 1)} {', '.join(shown)}{more}"


def _rounded(value: float, digits: int, rounding: str) -> str:
    if math.isinf(value):
        return "∞"
    return f"{float(Context(digits, rounding).create_decimal(repr(float(value)))):.{digits}g}"
