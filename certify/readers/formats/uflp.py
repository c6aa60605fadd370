"""Facility location files with opening costs, in OR-Library's layout and in UflLib's simple one."""

import re
from collections.abc import Callable

from certify.errors import InputError
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.plain_numbers import plain_numbers
from certify.readers.reading import Reading, distances_only

_SIMPLE = re.compile(r"\s*FILE:[^\r\n]*\s+(\d{1,9})[ \t]+(\d{1,9})[ \t]+(\d{1,9})[ \t]*[\r\n]")
_ORLIB = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]*[\r\n]")
_SITE = re.compile(r"\s*(?:capacity|[\d.]+)[ \t]+[\d.]+[ \t]*[\r\n]")
_DEMAND = re.compile(r"\s*[\d.]+[ \t]*[\r\n]\s*[\d.]")
_MOST_SITES = 5000
"""More are found only with `format`, so that looking at a long list of points takes no time."""


def looks_like_uflp(head: str, whole: Callable[[], str]) -> bool:
    """OR-Library's layout starts like points in the plane, until a demand stands alone after the sites."""
    if _SIMPLE.match(head):
        return True
    if not (header := _ORLIB.match(head)) or int(header[1]) > _MOST_SITES:
        return False
    text, at, count = whole(), header.end(), 0
    while count < int(header[1]) and (site := _SITE.match(text, at)):
        at, count = site.end(), count + 1
    return count == int(header[1]) > 0 and bool(_DEMAND.match(text, at))


def read_uflp(text: str, name: str, keywords: ProblemKeywords) -> Reading:
    header = _SIMPLE.match(text) or _ORLIB.match(text)
    if not header:
        raise InputError(f"{name}: a facility location file begins with its numbers of sites and clients")
    m, n, is_simple = int(header[1]), int(header[2]), header.re is _SIMPLE
    numbers = plain_numbers(text[header.end() :].replace("capacity", "0"), name, header[0])
    expected = m * (n + 2) if is_simple else 2 * m + n * (m + 1)
    if len(numbers) != expected or not m * n:
        raise InputError(
            f"{name} announces {m:,} sites and {n:,} clients, which take {expected:,} numbers, "
            f"but {len(numbers):,} follow"
        )
    note, k = "Read as a facility location file", None
    if is_simple:
        sites = numbers.reshape(m, n + 2)
        opening, costs, k = sites[:, 1], sites[:, 2:].T, int(header[3]) or None
    else:
        opening, costs = numbers[1 : 2 * m : 2], numbers[2 * m :].reshape(n, m + 1)[:, 1:]
        note += ", without its capacities and demands"
    settled = distances_only(name, keywords)
    if keywords.get("opening_costs") is None:
        settled["opening_costs"] = opening
    else:
        note += "; opening_costs replaces its own"
    if keywords.get("same_points") is None:
        settled["same_points"] = False
    if keywords.get("symmetric") is None:
        settled["symmetric"] = False
    return Reading(costs, Source(name, k=k, notes=(f"{note}.",)), settled)
