"""Rounds of cuts at the root of the tree, for as long as they pay."""

from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.cuts.separation import Cut, violated_cuts
from certify_lp.lagrangian.pdhg import Iterate, Pdhg
from certify_lp.lagrangian.prefixes import fractionality
from certify_lp.problem import States
from certify_lp.runtime.arrays import Floats


class CutParams(NamedTuple):
    most_rounds: int = 60  # By then the gains have long tailed off.
    first_steps: int = 1500  # The root must be precise, or the first cuts chase noise.
    steps: int = 500  # Later rounds start warm.
    least_steps: int = 100  # New cuts need these to take effect.
    precision: float = 0.1  # Of the distance from the cutoff; finer than at a node, as every node gains.
    window: int = 3  # Rounds over which the gain is averaged, as single ones are erratic.
    idle_rounds: int = 3  # A cut with no multiplier for so long is dropped.
    tree_growth: float = 35  # A tree costs about fractionality² over this many rounds,
    share_of_gap: float = 0.6  # and cuts pay if as many would close this much of the gap.
    warm: int = 300  # Steps counted as done, which makes restarts as long as late in a solve.


PARAMS = CutParams()


class CutRounds:
    def __init__(
        self, lp: CutLp, states: States, start: Iterate, goal: Goal, rng: np.random.Generator
    ) -> None:
        self.lp, self._states, self._goal, self._rng = lp, states, goal, rng
        self._idle_rounds = np.empty(0, np.int64)
        self._values: list[float] = []
        self._solve(start, PARAMS.first_steps)

    @property
    def openings(self) -> Floats:
        return self.pdhg.openings[: self.lp.n_sites]

    @property
    def pays(self) -> bool:
        """The more there is to branch on, the less a round of cuts has to gain to be the better way."""
        window = min(PARAMS.window, len(self._values) - 1)
        gain = (self._values[-1] - self._values[-1 - window]) / window if window else np.inf
        left, rounds = (
            self._goal.cutoff - self._values[-1],
            fractionality(self.openings) ** 2 / PARAMS.tree_growth,
        )
        is_worthwhile = gain * min(rounds, PARAMS.most_rounds) > PARAMS.share_of_gap * left
        return len(self._values) <= PARAMS.most_rounds and left > 0 and is_worthwhile

    def cut(self) -> None:
        """Drop the cuts that have been idle for a while, add violated ones, and solve again."""
        lp, n = self.lp, len(self.lp.scale)
        joined = lp.joined(self.pdhg.duals)
        self._idle_rounds = np.where(joined[n:] > 0, 0, self._idle_rounds + 1)
        kept = np.flatnonzero(self._idle_rounds < PARAMS.idle_rounds)
        fresh = self._fresh_cuts(joined[n:])
        self._idle_rounds = np.append(self._idle_rounds[kept], np.ones(len(fresh), np.int64))
        self.lp = CutLp(
            lp.rows,
            lp.scale,
            lp.n_sites,
            lp.k,
            lp.integral,
            [*(lp.cuts[at] for at in kept), *fresh],
            lp.terms,
        )
        duals = np.concatenate([joined[:n], joined[n + kept], np.zeros(len(fresh))])
        start = self.lp.split(
            self.pdhg.iterate._replace(duals=duals, openings=self.pdhg.openings[: lp.n_sites])
        )
        _, old, new = np.intersect1d(lp.ends, self.lp.ends, assume_unique=True, return_indices=True)
        start.openings[lp.n_sites + new] = self.pdhg.openings[lp.n_sites + old]
        self._solve(start, PARAMS.steps)

    def restart_from(self, openings: Floats) -> None:
        """Solve again from a good solution's openings.

        Where that solution ties with the LP's, it stays. So what is fractional afterwards is what causes the gap.
        """
        self._values.pop()
        openings = np.append(openings, self.lp.within_splits(openings))
        self._solve(self.pdhg.iterate._replace(openings=openings), PARAMS.steps)

    def _solve(self, start: Iterate, most: int) -> None:
        states = np.append(self._states, np.zeros(len(self.lp.ends), np.int8))
        self.pdhg = Pdhg(self.lp.model, states, start, PARAMS.warm)
        self.pdhg.solve(self._goal, PARAMS.precision, PARAMS.least_steps, most)
        self._values.append(max([self.pdhg.best, *self._values[-1:]]))

    def _fresh_cuts(self, of_cuts: Floats) -> list[Cut]:
        lp = self.lp
        is_tolled = lp.tolls(of_cuts) > 0
        held_back = (lp.within_splits(self.openings) - self.pdhg.openings[lp.n_sites :]) * is_tolled
        shortfall = np.zeros(len(lp.scale))
        np.maximum.at(shortfall, lp.client, held_back)
        known = set(lp.cuts)
        return [
            cut for cut in violated_cuts(lp.rows, self.openings, shortfall, self._rng) if cut not in known
        ]
