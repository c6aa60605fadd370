"""ρ_j under a load limit: at least the most that Σ (λ_i − c_ij) reaches over the sets of clients that fit."""

import math

import numpy as np

from certify.proof.checker import conditions
from certify.proof.checker.problem import EPSILON, Floats, Ints, Mask, Problem, require

FORBIDDEN = 1 << 62
_WIDEST_GRID = 1 << 14


class Knapsacks:
    """`unfilled` is below every ρ, and stands for a candidate that can't reach the least size."""

    def __init__(self, problem: Problem, grid: float, unfilled: int) -> None:
        self._demands, capacities = conditions.loads(problem)
        self._least, self._most = conditions.size_limits(problem.conditions, len(self._demands))
        self._has_capacities, self._grid, self._unfilled = "capacities" in problem.conditions, grid, unfilled
        # The margin covers the tolerance of a load, and the rounding of the sum of all demands.
        self._capacities = np.minimum(
            capacities * (1 + 2 * conditions.LOAD_TOLERANCE), 2 * self._demands.sum()
        )
        is_exact = grid == 0 or math.frexp(grid)[0] == 0.5
        require(is_exact and self._capacities.max() * grid <= _WIDEST_GRID, "the grid is malformed")

    def savings(
        self, costs: Ints, whole: Ints, live: Ints, bonuses: Ints, deciding: list[tuple[Mask, int]]
    ) -> Ints:
        """ρ and its bonus for the `live` candidates. It is sharp for the greatest of each group in `deciding`."""
        savings, gains = np.zeros(len(bonuses), np.int64), whole - costs[live]
        has_sizes = self._least > 0 or self._most < len(whole)
        savings[live] = self._by_count(gains) if has_sizes or not self._has_capacities else FORBIDDEN
        if not self._has_capacities:
            return savings + bonuses
        packed = self._fractional(np.maximum(gains, 0, out=gains), self._capacities[live])
        savings[live] = np.minimum(savings[live], packed)
        savings += bonuses
        is_sharp = np.full(len(bonuses), not self._grid)
        for members, count in deciding:
            group = np.intersect1d(np.flatnonzero(members), live, assume_unique=True)
            while not is_sharp[leaders := group[np.argsort(-savings[group], kind="stable")[:count]]].all():
                for j in leaders[~is_sharp[leaders]].tolist():
                    sharp = self._programmed(whole - costs[j], self._capacities[j]) + bonuses[j]
                    savings[j], is_sharp[j] = min(savings[j], sharp), True
        return savings

    def is_overloaded(self, costs: Ints, live: Ints) -> bool:
        """Whether the clients whose only option is one of the `live` candidates exceed its capacity."""
        options = costs[live] < FORBIDDEN
        is_bound = (options.sum(axis=0) == 1) & (costs[-1] >= FORBIDDEN)
        loads = options[:, is_bound] @ self._demands[is_bound] * (1 - 2 * len(is_bound) * EPSILON)
        return self._has_capacities and bool((loads > self._capacities[live]).any())

    def _by_count(self, gains: Ints) -> Ints:
        ranked = np.sort(gains, axis=1)[:, ::-1][:, : self._most]
        needed, optional = ranked[:, : self._least], np.maximum(ranked[:, self._least :], 0)
        is_filled = (needed > -FORBIDDEN // 2).sum(axis=1) == self._least
        return np.where(
            is_filled, (needed * is_filled[:, None]).sum(axis=1) + optional.sum(axis=1), self._unfilled
        )

    def _fractional(self, gains: Ints, capacities: Floats) -> Ints:
        """ν·Q + Σ max(0, gain − ν·demand) holds for any ν ≥ 0, and is least at the first client that doesn't fit."""
        totals, counts = gains.sum(axis=1), np.count_nonzero(gains, axis=1)
        rows, clients = np.nonzero(gains)
        places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        values, demands = np.zeros((2, len(gains), counts.max(initial=0) + 1))
        values[rows, places], demands[rows, places] = gains[rows, clients], self._demands[clients]
        ratios = np.where(values > 0, values / demands, 0)
        order = np.argsort(-ratios, axis=1)
        is_over = np.take_along_axis(demands, order, axis=1).cumsum(axis=1) > capacities[:, None]
        every = np.arange(len(gains))
        prices = np.where(is_over.any(axis=1), ratios[every, order[every, is_over.argmax(axis=1)]], 0)
        bounds = prices * capacities + np.maximum(values - prices[:, None] * demands, 0).sum(axis=1)
        bounds += (totals + bounds) * (counts + 8) * 2 * EPSILON
        return np.asarray(np.minimum(totals, np.fmin(bounds, 2.0**62).astype(np.int64) + 1))

    def _programmed(self, gains: Ints, capacity: float) -> int:
        """Clients that fit still do when their demands and the capacity are rounded down to the grid."""
        clients, room = np.flatnonzero(gains > 0), int(capacity * self._grid)
        demands = np.minimum(self._demands[clients] * self._grid, room + 1).astype(np.int64)
        if demands.sum() <= room:
            return int(gains[clients].sum())
        best = np.zeros(room + 1, np.int64)
        for demand, gain in zip(demands.tolist(), gains[clients].tolist(), strict=True):
            np.maximum(best[demand:], best[: room + 1 - demand] + gain, out=best[demand:])
        return int(best[room])
