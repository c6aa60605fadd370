"""Numbers as people read them. A bound is rounded the way that keeps it true."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Any


def down(value: float, digits: int = 7) -> str:
    """For a lower bound."""
    return _written(Decimal(float(value)), digits, ROUND_FLOOR)


def up(value: float, digits: int = 7) -> str:
    """For an upper bound."""
    return _written(Decimal(float(value)), digits, ROUND_CEILING)


def about(value: float, digits: int = 4) -> str:
    """For a number that bounds nothing."""
    return _written(Decimal(float(value)), digits, ROUND_HALF_EVEN)


def percent_down(share: float, digits: int = 3) -> str:
    return _percent(share, digits, ROUND_FLOOR)


def percent_up(share: float, digits: int = 2) -> str:
    return _percent(share, digits, ROUND_CEILING)


def percent(share: float, digits: int = 3) -> str:
    return _percent(share, digits, ROUND_HALF_EVEN)


def interval(low: float, high: float, digits: int = 4) -> str:
    if high == math.inf and low < high:
        return f"at least {down(low, digits)}"
    text = span(low, high, digits)
    return "between " + text.replace(" to ", " and ") if " to " in text else text


def span(low: float, high: float, digits: int = 4) -> str:
    """An interval, for a table."""
    return " to ".join(dict.fromkeys([down(low, digits), up(high, digits)]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Sequence[Any], most: int = 12) -> str:
    first = ", ".join(str(items[at]) for at in range(min(most, len(items))))
    return first + (f" and {len(items) - most:,} more" if len(items) > most else "")


def _percent(share: float, digits: int, rounding: str) -> str:
    # The shortest digits, so that 141 of 150 is 94% and not 93.9%.
    return _written(Context().scaleb(Decimal(repr(float(share))), 2), digits, rounding) + "%"


def _written(value: Decimal, digits: int, rounding: str) -> str:
    if not value.is_finite():
        return "unknown" if value.is_nan() else "infinite"
    if not value:
        return "0"
    plain = -5 <= value.adjusted() < 15
    context = Context(max(digits, value.adjusted() + 1) if plain else digits, rounding)
    return format(context.normalize(value), ",f" if plain else "e")
