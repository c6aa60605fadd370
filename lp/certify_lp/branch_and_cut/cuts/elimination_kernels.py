"""Sparse Gaussian elimination modulo a prime, which looks for violated cuts among the sums that it forms.

A sum is one vector. Its first entries are the residues of the fractional candidates, those to eliminate first
coming first, and the others are the shares of the prefixes.
"""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import inlined, kernel

LONGEST = 96
"""The most entries that a sum may have."""


@inlined
def _remainder(value: int, modulus: int) -> int:
    """For a value below 25 and a modulus of 2, 3 or 5, without a division."""
    return value - modulus * (value * (128 if modulus == 2 else 86 if modulus == 3 else 52) >> 8)


@inlined
def _add(total: Ints, size: int, term: Ints, multiple: int, modulus: int, result: Ints) -> int:
    """Entries are 8·key + value, ascending, and -1 ends them."""
    a = b = count = 0
    while a < size or term[b] >= 0:
        from_total = a < size and (term[b] < 0 or total[a] >> 3 <= term[b] >> 3)
        key, value = (total[a] >> 3, total[a] & 7) if from_total else (term[b] >> 3, 0)
        a += from_total
        if term[b] >> 3 == key:
            value, b = _remainder(value + multiple * (term[b] & 7), modulus), b + 1
        result[count] = 8 * key + value
        count += value != 0
    return count


@inlined
def _violation(
    total: Ints, size: int, multiple: int, modulus: int, y: Floats, excess: Floats, lack: Floats, cut: Ints
) -> float:
    """Write the cut from this multiple of a sum, in which the candidates that remain are complemented."""
    constant, loss, count = 0, 0.0, 0
    for at in range(size):
        key, value = total[at] >> 3, _remainder((total[at] & 7) * multiple, modulus)
        if key >= len(y):
            constant += modulus - value
            loss += value * excess[key - len(y)] + (modulus - value) * lack[key - len(y)]
        elif value * (1 - y[key]) < (modulus - value) * y[key]:
            constant, loss = constant + value, loss + value * (1 - y[key])
        else:
            loss += (modulus - value) * y[key]
            continue
        cut[count] = 8 * key + value
        count += 1
    cut[count] = -1
    return (constant % modulus - loss) / modulus


@kernel
def eliminate(
    start: Ints,
    end: Ints,
    held: Ints,
    y: Floats,
    excess: Floats,
    lack: Floats,
    modulus: int,
    cuts: Ints,
    scores: Floats,
) -> None:
    """Prefix r holds the candidates held[start[r]:end[r]], ascending. Its best cut goes to cuts[r], if violated."""
    pivots = np.empty((len(y), LONGEST + 1), np.int64)
    for key in range(len(y)):
        pivots[key, 0] = -1
    total, other = np.empty(2 * LONGEST + 2, np.int64), np.empty(2 * LONGEST + 2, np.int64)
    for prefix in range(len(start)):
        size = min(end[prefix] - start[prefix], LONGEST) + 1
        for at in range(size - 1):
            total[at] = 8 * held[start[prefix] + at] + 1
        total[size - 1] = 8 * (len(y) + prefix) + 1
        while size <= LONGEST:
            has_few_residues = size <= 8 or total[8] >> 3 >= len(y)
            for multiple in range(1, modulus if has_few_residues else 0):
                violation = _violation(total, size, multiple, modulus, y, excess, lack, other)
                if violation > 0.1 and violation / np.sqrt(size) > scores[prefix]:
                    scores[prefix] = violation / np.sqrt(size)
                    _violation(total, size, multiple, modulus, y, excess, lack, cuts[prefix])
            if total[0] >> 3 >= len(y):
                break
            pivot, multiple = pivots[total[0] >> 3], 1
            if pivot[0] < 0:
                for at in range(size + 1):
                    pivot[at] = total[at] if at < size else -1
                break
            while _remainder((total[0] & 7) + multiple * (pivot[0] & 7), modulus):
                multiple += 1
            size = _add(total, size, pivot, multiple, modulus, other)
            total, other = other, total
