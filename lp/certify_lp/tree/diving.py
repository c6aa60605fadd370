"""A good solution from the LP: open its surest candidates, solve again, and repeat."""

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.dual.saddle import Saddle
from certify_lp.dual.valuation import FREE, OPEN


def dive(root: Saddle, goal: Goal, rng: np.random.Generator) -> Saddle:
    """The solver at the end of the dive, where its openings are nearly whole."""
    saddle, n_sites = root, root.model.n_counted
    for _ in range(25):
        y = saddle.openings[:n_sites]
        unsure = np.flatnonzero((y > 0.1) & (y < 0.9) & (saddle.states[:n_sites] == FREE))
        slots = root.model.k - np.count_nonzero(y >= 0.9)
        if not len(unsure) or slots <= 0 or goal.deadline.expired:
            break
        surest = unsure[np.argsort(rng.uniform(0, 0.1, len(unsure)) - y[unsure])]
        states = saddle.states.copy()
        states[surest[: min(1 + int(0.12 * y[unsure].sum()), slots)]] = OPEN
        if np.count_nonzero(states == OPEN) > root.model.k:
            break
        saddle = Saddle(root.model, states, saddle.iterate, 400)
        for _ in range(3):
            saddle.restart()
    return saddle
