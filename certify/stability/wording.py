"""Phrases that the statements share."""

from collections.abc import Iterable

from certify.model.errors import InputError
from certify.model.instance import Instance
from certify.model.results import Certificate
from certify.model.wording import candidate_name, listed

NO_CLUSTERING = "no clustering was found"
NO_TIME = "the time limit cut its work short"


def checked_certificate(value: object) -> Certificate:
    if not isinstance(value, Certificate):
        raise InputError(f"certificate must be a result of solve, audit or load, not {type(value).__name__}")
    return value


def with_noun(noun: str, name: str) -> str:
    """A name that is a number would read as a quantity."""
    return f"{noun} {name}" if name.isdigit() else name


def named(instance: Instance, centres: Iterable[int]) -> str:
    names = [with_noun("centre", candidate_name(instance, int(centre))) for centre in centres]
    return names[0] if len(names) == 1 else f"{{{listed(names, 5)}}}"
