"""Separates mod-q Chvátal–Gomory cuts (Caprara, Fischetti and Letchford).

Let s say whether a client is served within a prefix T of its row. Then q·s ≤ (q − u) + u·y(T) for any share u
from 0 to q. Add up several of these, divide by q, and round. The result is violated if the prefixes are nearly
tight and their shares add up to a multiple of q at nearly every fractional candidate, which elimination modulo
q finds. With q = 2 these are the odd-cycle cuts; grids need 3 and 5 as well.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_cut.cuts.elimination_kernels import LONGEST, eliminate
from certify_lp.lagrangian.prefixes import IN_USE, prefixes_between, ranges
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.threads import parallel_map

_MODULI = (5, 3, 3, 2, 2, 2)  # One attempt each. Small moduli give the sparser cuts.
_TIGHT = 0.4  # A prefix whose openings are farther from 1 loses more than a cut can gain.
_REUSE = 3  # A cut whose members better cuts have used more often, on average, adds little.


class Cut(NamedTuple):
    modulus: int
    members: tuple[tuple[int, int], ...]
    """Where each prefix ends in the rows, and its share."""
    complemented: tuple[tuple[int, int], ...]
    """Candidates j with a share v, for which 0 ≤ v·(1 − y_j) is added."""


class _Tight(NamedTuple):
    """Prefixes whose openings add up to about 1, and pairs of a prefix and a fractional candidate in it."""

    end: Ints
    excess: Floats
    lack: Floats
    holder: Ints
    held: Ints


def violated_cuts(rows: Rows, y: Floats, shortfall: Floats, rng: np.random.Generator) -> list[Cut]:
    """`shortfall` says by how much earlier cuts keep each client from its nearest openings."""
    tight = _tight_prefixes(rows, y, shortfall)
    attempts = list(zip(_MODULI, rng.spawn(len(_MODULI)), strict=True))
    found = chain.from_iterable(
        parallel_map(lambda attempt: list(_cuts_modulo(tight, y, *attempt)), attempts)
    )
    uses: Counter[int] = Counter()
    kept: dict[Cut, None] = {}
    for _, cut in sorted(found, reverse=True):
        ends = [end for end, _ in cut.members]
        if cut not in kept and sum(uses[end] for end in ends) <= _REUSE * len(ends):
            kept[cut] = None
            uses.update(ends)
    return list(kept)


def _tight_prefixes(rows: Rows, y: Floats, shortfall: Floats) -> _Tight:
    """One prefix for each pattern: that of the client with the dearest way out, which gives the strongest cut."""
    prefixes = prefixes_between(rows, y, 1 - _TIGHT, 1 + _TIGHT)
    held_back = shortfall[prefixes.client]
    order = np.lexsort((-prefixes.detour * np.maximum(1 - 4 * held_back, 0.01), prefixes.pattern))
    chosen = order[np.unique(prefixes.pattern[order], return_index=True)[1]]
    at, holder = ranges(rows.start[prefixes.client[chosen]].astype(np.int64), prefixes.end[chosen])
    counts = (np.minimum(y, 1 - y) > IN_USE)[rows.site[at]]
    holding, holder = np.unique(holder[counts], return_inverse=True)
    mass, held_back = prefixes.mass[chosen[holding]], held_back[chosen[holding]]
    excess, lack = np.maximum(mass - 1, 0) + held_back, np.maximum(1 - mass, 0) + held_back
    return _Tight(prefixes.end[chosen[holding]], excess, lack, holder, rows.site[at[counts]].astype(np.int64))


def _cuts_modulo(
    tight: _Tight, y: Floats, modulus: int, rng: np.random.Generator
) -> Iterator[tuple[float, Cut]]:
    """The most fractional candidates are eliminated first, by the tightest prefixes; noise varies the sums."""
    sites, column = np.unique(tight.held, return_inverse=True)
    by_fractionality = np.argsort(-np.minimum(y[sites], 1 - y[sites]) * rng.uniform(0.9, 1, len(sites)))
    sites, column = sites[by_fractionality], np.argsort(by_fractionality)[column]
    held = np.sort(tight.holder * len(sites) + column) % max(len(sites), 1)
    slack = tight.excess + tight.lack
    order = np.argsort(slack + rng.uniform(0, 0.04, len(slack)))
    order = order[slack[order] < 1 / modulus][: 200 + 6 * len(sites)]
    start, end = (np.searchsorted(tight.holder, order, side) for side in ("left", "right"))
    cuts, scores = np.empty((len(order), LONGEST + 1), np.int64), np.zeros(len(order))
    eliminate(start, end, held, y[sites], tight.excess[order], tight.lack[order], modulus, cuts, scores)
    names = np.append(sites, tight.end[order]).tolist()
    for best in np.argsort(-scores)[: min(np.count_nonzero(scores), 20 + len(sites) // 3)]:
        entries = cuts[best].tolist()
        terms = [divmod(entry, 8) for entry in entries[: entries.index(-1)]]
        members = sorted((names[key], share) for key, share in terms if key >= len(sites))
        complemented = sorted((names[key], share) for key, share in terms if key < len(sites))
        yield scores[best], Cut(modulus, tuple(members), tuple(complemented))
