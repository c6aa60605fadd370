"""OR-Library p-median files: `nodes edges k`, then `node node length` for each edge."""

import re

import numpy as np

from certify.errors import InputError
from certify.problem.arrays import LARGEST_VALUE, check_range, first_place
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.network import network_reading
from certify.readers.formats.plain_numbers import plain_numbers
from certify.readers.reading import Reading

_HEADER = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]+(\d{1,9})[ \t]*[\r\n]")
_EDGE = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,9})[ \t]+\S+[ \t]*(?:[\r\n]|$)")


def looks_like_orlib(text: str) -> bool:
    """Also true for a file that is cut short, which mustn't pass for points in three dimensions."""
    header = _HEADER.match(text)
    if not header:
        return False
    n, m, k = map(int, header.groups())
    at, count = header.end(), 0
    while count < 200 and (edge := _EDGE.match(text, at)):
        if not (1 <= int(edge[1]) <= n and 1 <= int(edge[2]) <= n):
            return False
        at, count = edge.end(), count + 1
    return 1 <= k <= n and (count == m > 0 or (count >= 10 and m >= n - 1))


def read_orlib(text: str, name: str, keywords: ProblemKeywords) -> Reading:
    header = _HEADER.match(text)
    if not header:
        raise InputError(f"{name}, line 1: an OR-Library file begins with its numbers of nodes, edges and k")
    n, m, k = map(int, header.groups())
    numbers = plain_numbers(text[header.end() :], name, header[0])
    if len(numbers) != 3 * m:
        raise InputError(
            f"{name} begins like an OR-Library file of {m} edges, but {len(numbers) // 3} follow; "
            "if its rows are points, pass format='points' (--format points)"
        )
    edges = numbers.reshape(m, 3)
    lines = Source(name, lines=range(2, m + 2))
    ends = edges[:, :2]
    if (wrong := ((ends != np.floor(ends)) | (ends < 1) | (ends > n)).any(axis=1)).any():
        raise InputError(f"{first_place(wrong, lines)}: nodes are numbered from 1 to {n}")
    check_range(edges[:, 2], lines, "length", 0, LARGEST_VALUE)
    low, high = np.sort(ends.astype(np.int64) - 1, axis=1).T
    # Of an edge that is listed twice, the published optima use the last length.
    last = m - 1 - np.unique((low * n + high)[::-1], return_index=True)[1]
    kept = low[last], high[last], edges[last, 2]
    source = Source(name, k=k, notes=("Read as an OR-Library graph; distances are shortest paths.",))
    return network_reading(range(1, n + 1), kept, False, source, keywords)
