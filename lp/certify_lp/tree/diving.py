"""Nearly whole solutions of the LP, from which the search finds good clusterings."""

import numpy as np

from certify_lp.arrays import Mask
from certify_lp.bracket import Goal
from certify_lp.dual.saddle import NO_LINES, Iterate, Model, Saddle
from certify_lp.dual.valuation import CLOSED, FREE, OPEN
from certify_lp.tree.tightened import Tightened


def dive(root: Saddle, goal: Goal, rng: np.random.Generator) -> Saddle:
    """Open the surest candidates, solve again, and repeat."""
    saddle, n_sites = root, root.model.n_counted
    n_steps = 25 if n_sites < 8000 else 10
    for _ in range(n_steps):
        y = saddle.openings[:n_sites]
        unsure = np.flatnonzero((y > 0.1) & (y < 0.9) & (saddle.states[:n_sites] == FREE))
        slots = root.model.k - np.count_nonzero(y >= 0.9)
        if not len(unsure) or slots <= 0 or goal.deadline.expired:
            break
        surest = unsure[np.argsort(rng.uniform(0, 0.1, len(unsure)) - y[unsure])]
        states = saddle.states.copy()
        states[surest[: min(1 + int(3 / n_steps * y[unsure].sum()), slots)]] = OPEN
        if np.count_nonzero(states == OPEN) > root.model.k:
            break
        saddle = Saddle(root.model, states, saddle.iterate, 400)
        while saddle.iterations < 520 and not goal.deadline.expired:
            saddle.restart()
    return saddle


def crossing(lp: Tightened, near: Saddle, first: Mask, second: Mask, goal: Goal) -> Saddle:
    """The LP on the centres of two solutions alone, which takes the better of them region by region."""
    states = np.full(lp.n_sites, CLOSED, np.int8)
    states[first | second], states[first & second] = FREE, OPEN
    openings = (first + second.astype(np.float64)) / 2
    duals = lp.joined(near.duals)[: len(lp.scale)]
    saddle = Saddle(
        Model(lp.rows, NO_LINES, lp.scale, lp.n_sites, lp.k), states, Iterate(duals, openings), 300
    )
    while saddle.iterations < 600 and not goal.deadline.expired:
        saddle.restart()
    return saddle
