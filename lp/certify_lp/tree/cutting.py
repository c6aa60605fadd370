"""Rounds of cuts at the root of the tree, for as long as they pay."""

from collections.abc import Iterator

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.dual.saddle import Iterate, Saddle, T
from certify_lp.dual.valuation import States
from certify_lp.tree.separation import violated_cuts
from certify_lp.tree.tightened import Tightened


def cut_rounds(
    lp: Tightened, states: States, start: Iterate, goal: Goal, rng: np.random.Generator
) -> Iterator[tuple[Tightened, Saddle]]:
    """Yield the LP and its solver, first without cuts and then after each round that is kept."""
    saddle = Saddle(lp.model, states, start, T.get("ci", 300))
    saddle.solve(goal, T.get("cp", 0.1), 1500)
    yield lp, saddle
    values = [(saddle.best + saddle.primal) / 2]
    while saddle.best < goal.cutoff and not goal.deadline.expired:
        y, n = saddle.openings[: lp.n_sites], len(lp.scale)
        shortfall = np.zeros(n)
        np.maximum.at(
            shortfall, lp.client, (lp.within_splits(y) - saddle.openings[lp.n_sites :]) * _binding(lp, saddle)
        )
        known = set(lp.cuts)
        fresh = [cut for cut in violated_cuts(lp.rows, y, shortfall, rng) if cut not in known]
        lp, start = _recut(lp, saddle, fresh)
        saddle = Saddle(lp.model, np.append(states, np.zeros(len(lp.ends), np.int8)), start, T.get("ci", 300))
        saddle.solve(goal, T.get("cp", 0.1), T.get("cit", 600), least=T.get("cl", 100))
        yield lp, saddle
        values.append(max(saddle.best, values[-1]))
        if T.get("v"):
            print(
                "cut",
                len(fresh),
                len(lp.cuts),
                len(lp.ends),
                "frac",
                ((y > 0.01) & (y < 0.99)).sum(),
                saddle.iterations,
                round(saddle.best, 2),
                round(saddle.primal, 2),
                goal.cutoff,
                round(saddle.balance, 3),
                round(goal.deadline.elapsed, 2),
            )
        recent = values[-1] - values[max(0, len(values) - 1 - T.get("win", 3))]
        if (
            not fresh
            or (len(values) > 2 and recent < T.get("pay", 0.1) * (goal.cutoff - values[-1]))
            or len(values) > 60
        ):
            return


def _binding(lp: Tightened, saddle: Saddle):
    of_cuts = lp.joined(saddle.duals)[len(lp.scale) :]
    return np.bincount(lp.member_split, of_cuts[lp.member_cut], len(lp.ends)) > 0


def _recut(lp: Tightened, saddle: Saddle, fresh) -> tuple[Tightened, Iterate]:
    """Drop the cuts that are idle, add fresh ones, and carry the solver's state over."""
    n, joined = len(lp.scale), lp.joined(saddle.duals)
    kept = np.flatnonzero((joined[n:] > 0) | (lp.joined(saddle.best_duals)[n:] > 0))
    new = Tightened(lp.rows, lp.scale, lp.n_sites, lp.k, lp.integral, [*(lp.cuts[at] for at in kept), *fresh])
    duals = np.concatenate([joined[:n], joined[n + kept], np.zeros(len(fresh))])
    start = new.split(Iterate(duals, saddle.openings[: lp.n_sites], saddle.balance))
    _, old_splits, new_splits = np.intersect1d(lp.ends, new.ends, assume_unique=True, return_indices=True)
    start.openings[new.n_sites + new_splits] = saddle.openings[lp.n_sites + old_splits]
    return new, start
