"""Checks of the arguments that aren't arrays."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from certify.errors import InputError, shown, unknown
from certify.problem.keywords import KEYWORDS

Choice = TypeVar("Choice", bound=str)


def choice(name: str, value: object, choices: Iterable[Choice]) -> Choice:
    """The choice that `value` spells, whatever its letter case, hyphens and underscores."""
    known = list(choices)
    if isinstance(value, str):
        for option in known:
            if value == option:
                return option
        for option in known:
            if _letters(value) == _letters(option):
                return option
    raise unknown(name, value, known)


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {shown(value)}")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    return int(value)


def number_between(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        allowed = f"of {low:g} or more" if high == np.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be a number {allowed}, not {shown(value)}")
    return float(value)


def check_keywords(keywords: Mapping[str, object]) -> None:
    if not isinstance(keywords.get("encoding"), str | None):
        raise InputError(f"encoding must be the name of a codec, not {shown(keywords['encoding'])}")
    for name, value in keywords.items():
        if name not in KEYWORDS:
            raise unknown("the keyword", name, KEYWORDS)
        if KEYWORDS[name].saved_as is bool and not isinstance(value, bool | np.bool_ | None):
            raise InputError(f"{name} must be True or False, not {shown(value)}")


def _letters(text: str) -> str:
    return text.strip().casefold().replace("-", "").replace("_", "")
