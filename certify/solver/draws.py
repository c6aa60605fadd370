"""Weighted draws without replacement, for seeding several centres at once."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints, dearest


def drawn(odds: Floats, count: int, rng: np.random.Generator, taken: Ints | None = None) -> Ints:
    """Distinct positions that aren't taken, each in proportion to its odds, which are finite."""
    keys = odds / (odds.max() or 1.0) / rng.exponential(size=len(odds))
    keys[[] if taken is None else taken] = -1
    chosen = dearest(keys, count)
    return chosen[np.argsort(-keys[chosen])]
