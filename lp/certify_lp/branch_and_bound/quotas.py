"""Branching on the number of centres in a neighbourhood.

Under tight limits the relaxation serves a neighbourhood with, say, 2.4 centres. Deciding single sites only moves
that fraction about, while two centres and three both cost clearly more.
"""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.branch_and_bound.knapsack_kernels import FORBIDDEN
from certify_lp.branch_and_bound.relaxation import Quota, Relaxation
from certify_lp.lagrangian.branching import branching_sets
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import FREE, OPEN, States
from certify_lp.runtime.arrays import Floats


class QuotaParams(NamedTuple):
    most_pairs: int = (
        2_000_000  # A sample of clients with so many shows the neighbourhoods, and sorts quickly.
    )
    most_centres: int = 6  # In a set. A larger one is hardly ever the best.
    tries: int = 4  # Sets, of which the first undecided one is taken.
    undecided: float = (
        0.15  # Averaged openings are rough, so a sum nearer than this to a whole number may be one.
    )


PARAMS = QuotaParams()


class Neighbourhoods:
    def __init__(self, relaxation: Relaxation) -> None:
        costs, loads = relaxation.costs[:-1], relaxation.problem.loads
        self._twins = np.arange(len(costs)) if loads is None or loads.twins is None else loads.twins
        self._longest_path = costs.shape[1]
        """With no more quotas than clients, all sums stay within 63 bits."""
        costs = costs[:, :: 1 + costs.size // PARAMS.most_pairs].T
        farthest = costs.max(axis=1, initial=0, where=costs < FORBIDDEN).astype(np.float64)
        order = costs.argsort(axis=1)
        self._rows = Rows(
            np.arange(0, costs.size + 1, costs.shape[1], dtype=np.uint32),
            order.ravel().astype(np.uint32),
            np.minimum(np.take_along_axis(costs, order, axis=1), farthest[:, None]).ravel(),
            farthest,
        )

    def halves(self, openings: Floats, states: States, path: tuple[Quota, ...]) -> tuple[Quota, ...]:
        """At least so many centres in a set, and fewer; or nothing if no set is worth a branch."""
        is_free = states == FREE
        if len(path) >= self._longest_path or not is_free.any():
            return ()
        y = np.where(is_free, openings, states == OPEN)
        for members in branching_sets(self._rows, y, states, PARAMS.tries, PARAMS.most_centres):
            # No quota tells free twins apart, so that they can still be closed together.
            sites = np.flatnonzero(is_free & np.isin(self._twins, self._twins[members]))
            total = float(y[sites].sum())
            if len(sites) > 1 and PARAMS.undecided < total % 1 < 1 - PARAMS.undecided:
                return Quota(sites, 1, math.ceil(total)), Quota(sites, -1, math.floor(total))
        return ()
