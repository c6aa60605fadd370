"""Nearly whole solutions of the LP, from which the search finds good clusterings."""

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.lagrangian.bound import CLOSED, FREE, OPEN
from certify_lp.lagrangian.pdhg import NO_CONSTRAINTS, Iterate, Model, Pdhg
from certify_lp.runtime.arrays import Mask


def dive(root: Pdhg, goal: Goal, rng: np.random.Generator) -> Pdhg:
    """Open the surest candidates, solve again, and repeat."""
    pdhg, n_sites = root, root.model.n_counted
    n_steps = 25 if n_sites < 8000 else 10
    for _ in range(n_steps):
        y = pdhg.openings[:n_sites]
        unsure = np.flatnonzero((y > 0.1) & (y < 0.9) & (pdhg.states[:n_sites] == FREE))
        slots = root.model.k - np.count_nonzero(y >= 0.9)
        if not len(unsure) or slots <= 0 or goal.deadline.expired:
            break
        surest = unsure[np.argsort(rng.uniform(0, 0.1, len(unsure)) - y[unsure])]
        states = pdhg.states.copy()
        states[surest[: min(1 + int(3 / n_steps * y[unsure].sum()), slots)]] = OPEN
        if np.count_nonzero(states == OPEN) > root.model.k:
            break
        pdhg = Pdhg(root.model, states, pdhg.iterate, 400)
        while pdhg.iterations < 520 and not goal.deadline.expired:
            pdhg.restart()
    return pdhg


def crossover(lp: CutLp, near: Pdhg, first: Mask, second: Mask, goal: Goal) -> Pdhg:
    """The LP on the centres of two solutions alone, which takes the better of them region by region."""
    states = np.full(lp.n_sites, CLOSED, np.int8)
    states[first | second], states[first & second] = FREE, OPEN
    openings = (first + second.astype(np.float64)) / 2
    duals = lp.joined(near.duals)[: len(lp.scale)]
    pdhg = Pdhg(
        Model(lp.rows, NO_CONSTRAINTS, lp.scale, lp.n_sites, lp.k), states, Iterate(duals, openings), 300
    )
    while pdhg.iterations < 600 and not goal.deadline.expired:
        pdhg.restart()
    return pdhg
