"""Finds parity cuts that a fractional solution violates.

Let s_r say whether a client is served within a prefix T_r of its row, so that 2·s_r ≤ 1 + y(T_r). Add up an
odd number of these, halve, and round. The result is violated if the prefixes are nearly tight and hold
nearly every fractional candidate an even number of times, which elimination modulo 2 finds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from certify_lp.arrays import Floats, Ints
from certify_lp.dual.row_kernels import Rows
from certify_lp.dual.saddle import T
from certify_lp.tree.prefixes import IN_USE, prefixes_between, ranges


class Cut(NamedTuple):
    """Σ s_r ≤ ⌊(members + complemented) / 2⌋ + Σ_j ⌈(count_j − [j is complemented]) / 2⌉·y_j."""

    ends: tuple[int, ...]
    """Each member is known by where its prefix ends in the rows."""
    complemented: tuple[int, ...]


class _Tight(NamedTuple):
    """One prefix for each pattern, with its fractional candidates as the bits of a number."""

    end: Ints
    slack: Floats
    bits: list[int]


def violated_cuts(rows: Rows, y: Floats, shortfall: Floats, rng: np.random.Generator) -> list[Cut]:
    """`shortfall` says by how much earlier cuts keep each client from its nearest openings."""
    doubt = np.minimum(y, 1 - y)
    fractional = np.flatnonzero(doubt > IN_USE)
    if not len(fractional):
        return []
    found: dict[frozenset[int], tuple[float, Cut]] = {}
    tight = None
    for attempt in range(T.get("att", 3)):
        # The most fractional candidates get the highest bits, and so are eliminated first.
        columns = fractional[np.argsort(doubt[fractional] * rng.uniform(0.9, 1, len(fractional)))]
        tight = _tight_prefixes(rows, y, shortfall, columns, tight)
        order = np.argsort(tight.slack + rng.uniform(0, 0.03 * (1 + attempt), len(tight.slack)))
        weights, slacks, is_high = doubt[columns].tolist(), tight.slack.tolist(), (y[columns] > 0.5).tolist()
        for members, odd in _combinations(tight.bits, order.tolist(), weights):
            loss = sum(slacks[member] for member in members) + sum(weights[bit] for bit in odd)
            complemented = [bit for bit in odd if is_high[bit]]
            if (len(members) + len(complemented)) % 2 == 0:
                if not odd:
                    continue
                flipped = max(odd, key=weights.__getitem__)
                complemented = list({*complemented} ^ {flipped})
                loss += 1 - 2 * weights[flipped]
            if loss < T.get("loss", 0.8) and len(members) > 1:
                cut = Cut(
                    tuple(sorted(tight.end[members].tolist())), tuple(sorted(columns[complemented].tolist()))
                )
                found[frozenset(members)] = (1 - loss) / (len(members) + len(odd)) ** 0.5, cut
    return _spread_out([cut for _, cut in sorted(found.values(), reverse=True)])


def _tight_prefixes(rows: Rows, y: Floats, shortfall: Floats, columns: Ints, known: _Tight | None) -> _Tight:
    if known:
        end, slack = known.end, known.slack
    else:
        prefixes = prefixes_between(rows, y, 1 - T.get("sl", 0.4), 1 + T.get("sl", 0.4))
        slack = np.abs(prefixes.mass - 1) + 2 * shortfall[prefixes.client]
        # Among clients with the same pattern, the one with the dearest way out gives the strongest cut.
        order = np.lexsort((-prefixes.detour * np.maximum(1 - 2 * slack, 0.01), prefixes.pattern))
        chosen = order[np.unique(prefixes.pattern[order], return_index=True)[1]]
        chosen = chosen[slack[chosen] < 0.5]
        end, slack = prefixes.end[chosen], slack[chosen]
    bit_of = np.full(len(y), -1)
    bit_of[columns] = np.arange(len(columns))
    at, owner = ranges(rows.start[np.searchsorted(rows.start, end) - 1].astype(np.int64), end)
    held = bit_of[rows.site[at]]
    bits = [0] * len(end)
    for prefix, bit in zip(owner[held >= 0].tolist(), held[held >= 0].tolist(), strict=True):
        bits[prefix] |= 1 << bit
    return _Tight(end, slack, bits)


def _combinations(
    bits: list[int], order: list[int], weights: list[float]
) -> Iterator[tuple[list[int], list[int]]]:
    """Sums of few prefixes that hold little an odd number of times, and the bits of what they do."""
    pivots: dict[int, tuple[int, int]] = {}
    for prefix in order:
        rest, members = bits[prefix], 1 << prefix
        while rest and (pivot := pivots.get(rest.bit_length())):
            rest, members = rest ^ pivot[0], members ^ pivot[1]
        if rest:
            pivots[rest.bit_length()] = rest, members
        if bits[prefix] and 1 < members.bit_count() <= T.get("mem", 40) and rest.bit_count() <= 12:
            odd = _set_bits(rest)
            if sum(weights[bit] for bit in odd) < 0.8:
                yield _set_bits(members), odd


def _set_bits(number: int) -> list[int]:
    bits = []
    while number:
        bits.append(number.bit_length() - 1)
        number ^= 1 << bits[-1]
    return bits


def _spread_out(cuts: list[Cut]) -> list[Cut]:
    """Drop the cuts that mostly repeat the members of better ones."""
    uses: dict[int, int] = {}
    kept = []
    for cut in cuts:
        if sum(uses.get(end, 0) for end in cut.ends) <= T.get("ov", 1.5) * len(cut.ends):
            kept.append(cut)
            for end in cut.ends:
                uses[end] = uses.get(end, 0) + 1
    return kept
