"""A first set of centres among the candidates."""

import numpy as np

from certify_lp.costs.base import Costs
from certify_lp.runtime.arrays import Floats, Ints


def seed_centres(costs: Costs, k: int, fixed: Ints, rng: np.random.Generator) -> Ints:
    """Draw centres near clients in proportion to what these pay, in rounds that double their number."""
    centres, added = fixed, fixed
    if costs.n_candidates <= 100:  # Swaps mend any start in less time than a good one takes.
        return _filled(fixed, k - len(fixed), costs.n_candidates, rng)
    paid = np.full(costs.n_clients, np.inf)
    while len(centres) < k:
        if len(added):
            paid = np.minimum(paid, costs.nearest(np.sort(added)).first)
        wanted = min(k - len(centres), max(1, len(centres)))
        added = np.setdiff1d(costs.closest_candidates(_drawn(paid, wanted, rng)), centres)
        grown = np.append(centres, added)
        if 2 * len(added) < wanted:
            grown = _filled(grown, wanted - len(added), costs.n_candidates, rng)
        centres, added = grown, grown[len(centres) :]
    return centres


def _filled(centres: Ints, count: int, n_candidates: int, rng: np.random.Generator) -> Ints:
    """With `count` more, drawn evenly from the other candidates."""
    keys = rng.random(n_candidates)
    keys[centres] = 1
    return np.concatenate([centres, keys.argsort()[:count]])


def _drawn(odds: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to `count` different clients, ascending."""
    keys = np.minimum(odds, 1e280) / (rng.exponential(size=len(odds)) + 1e-20)
    return np.sort(np.argpartition(-keys, min(count, len(odds)) - 1)[:count])
