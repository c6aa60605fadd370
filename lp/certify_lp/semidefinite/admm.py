"""ADMM on one group: minimise ⟨pair costs, Z⟩ over the Peng–Wei relaxation with triangle inequalities.

Z keeps the spectral constraints and its copy Y the linear ones. The prices that tie them together are the
dual solution. Iterations run in single precision; only `Group.dual` has to be right.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats, Singles
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite import kernels
from certify_lp.semidefinite.group import Dual, Group
from certify_lp.semidefinite.projection import SPARE_VECTORS, Projection


class AdmmParams(NamedTuple):
    steps_per_round: int = 30  # Working out a bound costs about as much, so it isn't done more often.
    search_steps: tuple[int, ...] = (
        0,
        4,
        8,
        12,
    )  # New cuts make the bound dip for a while, so they come early.
    sweeps: int = 4  # Over the cuts in each step; they start warm.
    sampled_mates: int = 64  # Of each point, among which cuts are sought, in time that is square in these.
    new_cuts_per_point: int = 16  # More would make the sweeps outweigh the projection.


PARAMS = AdmmParams()


class Effort(NamedTuple):
    plain_steps: int
    cut_rounds: int
    penalty: float = 1.5  # Times the cost of an average cluster, which balances the two residuals.
    start: Callable[[Group], Floats] = Group.margin_prices


PLAIN = Effort(20, 0)  # Without cuts, the bound has little more to gain after these steps,
THOROUGH = Effort(20, 59)  # and with them the gains have long tailed off by then.


class Admm:
    def __init__(self, group: Group, penalty: float, prices: Floats) -> None:
        self._group, n = group, group.size
        self._penalty = penalty / group.k
        self._random = np.random.default_rng(0)
        self._prices = (prices / self._penalty).astype(np.float32)
        self._slack = ((group.pair_costs - prices) / self._penalty).astype(np.float32)
        clusters = np.eye(group.labels.max() + 1)[group.labels] * group.u[:, None]
        clusters /= np.linalg.norm(clusters, axis=0)
        self._y = (clusters @ clusters.T).astype(np.float32)
        self._work = self._y - self._prices
        noise = self._random.normal(size=(n, group.k + SPARE_VECTORS))
        guess = np.hstack([clusters[:, 1:], prices @ noise + 1e-3 * noise / n])
        self._projection = Projection(group.u, group.k, guess)
        # Points of next to no weight take part in no cut, where they would only spoil the scaling.
        self._scale = np.where(group.u**2 * n > 1e-4, 1 / group.u, 0.0)
        self._cuts, self._multipliers = np.empty((0, 3), np.int64), np.empty(0)

    def step(self, renew_cuts: bool) -> None:
        self._projection.apply(self._work)
        if renew_cuts:
            self._renew_cuts(self._work)
        kernels.relax(self._work, self._y, self._prices)
        for _ in range(PARAMS.sweeps):
            kernels.enforce_cuts(self._y, self._scale, self._cuts, self._multipliers)
        kernels.enforce_signs(self._y, self._slack, self._prices, self._work)

    def dual(self, gap: float) -> Dual:
        """The current bound. Its evidence is rounded as coarsely as a relative gap of this size allows."""
        active = self._multipliers > 0
        prices = self._prices * np.float64(self._penalty)
        step = min(max(gap, 1e-7), 0.1) * self._penalty / 150
        return self._group.dual(
            prices, self._slack > 0, self._cuts[active], self._multipliers[active] * self._penalty, step
        )

    def _renew_cuts(self, z: Singles) -> None:
        """Drop the cuts that are slack, and add some of the most violated for each point."""
        n = len(z)
        found, excess = np.zeros((n, PARAMS.sampled_mates), np.int64), np.zeros((n, PARAMS.sampled_mates))
        kernels.find_cuts(z, self._scale, self._random.permutation(n), found, excess)
        least = np.partition(excess, -PARAMS.new_cuts_per_point, axis=1)[:, -PARAMS.new_cuts_per_point, None]
        new = found[excess >= np.maximum(least, 0.005)]
        active = self._multipliers > 0
        codes = np.concatenate([self._cuts[active] @ np.array([n * n, n, 1]), new])
        codes, first = np.unique(codes, return_index=True)
        self._cuts = np.stack(np.unravel_index(codes, (n, n, n)), axis=1)
        self._multipliers = np.concatenate([self._multipliers[active], np.zeros(len(new))])[first]


def improving_duals(group: Group, effort: Effort, gap: float, deadline: Deadline) -> Iterator[Dual]:
    """Ever better bounds, until one is within `gap` of the group's cost or they hardly rise any more."""
    if group.is_hopeless:
        return
    admm = Admm(group, effort.penalty, effort.start(group))
    gaps = [1.0]
    reserve = 1e-10 * group.size**3  # seconds for working out a bound, until that has been measured
    for round_ in range(1 + effort.cut_rounds):
        for step in range(PARAMS.steps_per_round if round_ else effort.plain_steps):
            if not deadline.allows(reserve):
                break
            admm.step(round_ > 0 and step in PARAMS.search_steps)
        if not deadline.allows(reserve / 2):
            return
        began = time.perf_counter()
        dual = admm.dual(gaps[-1] if round_ else 0.02)
        reserve = time.perf_counter() - began
        gaps.append(min(gaps[-1], 1 - dual.bound / group.cost))
        if gaps[-1] < gaps[-2]:
            yield dual
        if gaps[-1] <= gap or _has_stalled(gaps, gap) or not deadline.allows(reserve):
            return


def _has_stalled(gaps: list[float], wanted: float) -> bool:
    """Whether the last three rounds covered little of the way that is left to go."""
    return len(gaps) > 5 and gaps[-4] - gaps[-1] < 0.2 * (gaps[-1] - wanted) + 1e-7
