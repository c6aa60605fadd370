"""Diving and crossover: nearly whole solutions of the LP, from which the search finds good clusterings."""

from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.lagrangian.pdhg import NO_CONSTRAINTS, Iterate, Model, Pdhg
from certify_lp.problem import CLOSED, FREE, OPEN
from certify_lp.runtime.arrays import Mask


class DiveParams(NamedTuple):
    depth: int = 25  # Each level opens a share of the unsure candidates, so the depth needn't grow with k.
    shallow_depth: int = 10  # For LPs that are dear,
    many_sites: int = 8000  # from this many candidates on.
    sure: float = 0.9  # An opening this near to 0 or 1 counts as decided; the rest of the way is noise.
    steps: int = 120  # Enough for the neighbours of what was opened to adjust.
    warm: int = 400  # Counted as done, which makes restarts as long as late in a solve.
    crossover_steps: int = 300  # Its LP is small, and has to be nearly exact to decide each region.


PARAMS = DiveParams()


def dive(root: Pdhg, goal: Goal, rng: np.random.Generator) -> Pdhg:
    """Open the surest candidates, solve again, and repeat."""
    pdhg, n_sites = root, root.model.n_counted
    n_steps = PARAMS.depth if n_sites < PARAMS.many_sites else PARAMS.shallow_depth
    for _ in range(n_steps):
        y = pdhg.openings[:n_sites]
        unsure = np.flatnonzero((y > 1 - PARAMS.sure) & (y < PARAMS.sure) & (pdhg.states[:n_sites] == FREE))
        slots = root.model.k - np.count_nonzero(y >= PARAMS.sure)
        if not len(unsure) or slots <= 0 or goal.deadline.expired:
            break
        surest = unsure[np.argsort(rng.uniform(0, 0.1, len(unsure)) - y[unsure])]
        states = pdhg.states.copy()
        states[surest[: min(1 + int(3 / n_steps * y[unsure].sum()), slots)]] = OPEN
        if np.count_nonzero(states == OPEN) > root.model.k:
            break
        pdhg = Pdhg(root.model, states, pdhg.iterate, PARAMS.warm)
        pdhg.run(PARAMS.steps, goal.deadline)
    return pdhg


def crossover(lp: CutLp, near: Pdhg, first: Mask, second: Mask, goal: Goal) -> Pdhg:
    """The LP on the centres of two solutions alone, which takes the better of them region by region."""
    states = np.full(lp.n_sites, CLOSED, np.int8)
    states[first | second], states[first & second] = FREE, OPEN
    openings = (first + second.astype(np.float64)) / 2
    duals = lp.joined(near.duals)[: len(lp.scale)]
    model = Model(lp.rows, NO_CONSTRAINTS, lp.scale, lp.n_sites, lp.k).with_terms(lp.terms)
    pdhg = Pdhg(model, states, Iterate(duals, openings, exits=near.exits), PARAMS.crossover_steps)
    pdhg.run(PARAMS.crossover_steps, goal.deadline)
    return pdhg
