"""Capacitated p-median files: `points k`, then `x y capacity demand` for each point."""

import re

import numpy as np

from certify.errors import InputError
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.plain_numbers import plain_numbers
from certify.readers.reading import Reading

_HEADER = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]*[\r\n]")
_COLUMNS = 4


def looks_like_cpmp(head: str) -> bool:
    """With k = 4, the first line may as well give the shape of a table of points."""
    if not (header := _HEADER.match(head)):
        return False
    n, k = map(int, header.groups())
    rows = [line.split() for line in head[header.end() :].splitlines() if line.strip()][:n]
    are_rows = all(len(row) == _COLUMNS and re.fullmatch(r"[-+.\deE]+", "".join(row)) for row in rows)
    return 1 <= k <= n and k != _COLUMNS and bool(rows) and are_rows


def read_cpmp(text: str, name: str, keywords: ProblemKeywords) -> Reading:
    if not (header := _HEADER.match(text)):
        raise InputError(
            f"{name}, line 1: a capacitated p-median file begins with its number of points and k"
        )
    (n, k), numbers = map(int, header.groups()), plain_numbers(text[header.end() :], name, header[0])
    if len(numbers) != _COLUMNS * n or not n:
        raise InputError(
            f"{name} announces {n:,} points, each with x, y, a capacity and a demand, "
            f"but {len(numbers):,} numbers follow"
        )
    rows, settled = numbers.reshape(n, _COLUMNS), ProblemKeywords()
    if keywords.get("capacities") is None:
        settled["capacities"] = rows[:, 2]
    if keywords.get("demands") is None:
        settled["demands"] = rows[:, 3]
    note = "Read as a capacitated p-median file; its demands don't weigh the distances."
    return Reading(np.ascontiguousarray(rows[:, :2]), Source(name, ("x", "y"), k=k, notes=(note,)), settled)
