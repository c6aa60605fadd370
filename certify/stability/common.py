"""What the results on stability share. They use the user's candidate indices and order of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from certify.errors import InputError
from certify.problem.conditions import refuse_conditions
from certify.problem.instance import Instance
from certify.problem.options import number_between
from certify.results.certificate import Certificate, is_proved_optimal
from certify.results.problem_text import candidate_name
from certify.text.numbers import listed
from certify.text.sections import printable

NO_CLUSTERING = "no clustering was found"
NO_TIME = "the time limit cut its work short"


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"
    DOES_NOT_APPLY = "does not apply"


class Subject(StrEnum):
    """The clustering that a figure describes."""

    OPTIMUM = "the proved optimum"
    FOUND = "the clustering found, which is not proved optimal"
    GIVEN = "the given clustering, which is not proved optimal"

    @classmethod
    def of(cls, certificate: Certificate) -> "Subject":
        if is_proved_optimal(certificate) and certificate.better is None:
            return cls.OPTIMUM
        return cls.GIVEN if certificate.audited else cls.FOUND


@dataclass(frozen=True, eq=False, repr=False)
class Stated:
    statement: str
    """A sentence or two that say what the result means, or why there is none."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __str__(self) -> str:
        return printable(self.statement)


def checked_certificate(value: object, takes_conditions: bool = False) -> Certificate:
    if not isinstance(value, Certificate):
        raise InputError(f"certificate must be a result of solve, audit or load, not {type(value).__name__}")
    if not takes_conditions:
        refuse_conditions(value.instance, "stability", "; site_alternatives says how much each site matters")
    return value


def with_noun(noun: str, name: str) -> str:
    """A name that is a number would read as a quantity."""
    return f"{noun} {name}" if name.isdigit() else name


def named(instance: Instance, centres: Iterable[int]) -> str:
    names = [with_noun("centre", candidate_name(instance, int(centre))) for centre in centres]
    return names[0] if len(names) == 1 else f"{{{listed(names, 5)}}}"


def checked_eps(eps: object) -> float:
    return number_between("eps", eps, 0, 1e6)
