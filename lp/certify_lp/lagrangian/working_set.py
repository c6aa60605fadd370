"""Which candidates are worth storing, judged by their savings ρ under the latest multipliers."""

import numpy as np

from certify_lp.problem import CLOSED, OPEN, States
from certify_lp.runtime.arrays import Floats, Ints

FEW_PAIRS = 300_000
"""So few are stored whatever their use, as choosing among them takes longer."""
MOST_PAIRS = 24_000_000
"""About 0.6 GB, by candidate and by client."""


def working_set(
    states: States, openings: Floats, savings: Ints, previous: Ints, column_length: float
) -> Ints:
    """The candidates in use, the best of the previous set, and the best of the others. Ascending."""
    live, affordable = np.flatnonzero(states != CLOSED), int(MOST_PAIRS / (column_length + 1))
    openings = np.where(states == OPEN, 2, openings * (states != CLOSED))
    used = np.flatnonzero(openings > 0)
    if len(used) > affordable:
        used = used[np.argsort(-openings[used])[: max(affordable, 2 * round(openings.sum()))]]
    quota = int(max(FEW_PAIRS / (column_length + 1), min(5 * len(used) + 20, affordable / 3), 8))
    if 3 * quota >= len(live):
        return live
    previous = previous[states[previous] != CLOSED]
    kept = previous[np.argsort(-savings[previous])[:quota]]
    return np.unique(np.concatenate([used, kept, most_saving(live, savings, quota)]))


def most_saving(candidates: Ints, savings: Ints | Floats, count: int) -> Ints:
    """About `count` candidates that are the best of their neighbours, and half as many of the best overall."""
    run = -(-len(candidates) // count)
    runs = np.append(candidates, np.full(-len(candidates) % run, candidates[-1])).reshape(-1, run)
    spread = runs[np.arange(len(runs)), savings[runs].argmax(axis=1)]  # candidates are in spatial order
    return np.union1d(spread, candidates[np.argpartition(-savings[candidates], count // 2)[: count // 2]])
