"""ρ(y) = Σ max(0, λ_i − w_i‖x_i − y‖^p): what a centre at y would save, if each point paid its multiplier.

Under sizes, the sum is over the best allowed number of points.
"""

from functools import cached_property

import numpy as np

from certify_lp.column_generation import peak_kernels
from certify_lp.column_generation.regions import Regions
from certify_lp.geometry.point_set import PointSet
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, sum_without_greatest
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_WORK_PER_TASK = 400_000


class PricingFunction:
    def __init__(self, cloud: PointSet, k: int) -> None:
        self.points, self.weights, self.power, self.k = cloud.points, cloud.weights, cloud.power, k
        self.counts, self.runs = cloud.counts, np.stack(cloud.boxes(peak_kernels.RUN), axis=1)

    @cached_property
    def corners(self) -> Floats:
        """Of the box around all points."""
        return np.array([self.runs[:, 0].min(axis=0), self.runs[:, 1].max(axis=0)])

    def terms(self, multipliers: Floats) -> Floats:
        terms = np.empty((len(self.points), self.points.shape[1] + 2))
        terms[:, :-2], terms[:, -2], terms[:, -1] = self.points, self.weights, multipliers
        return terms

    def total(self, multipliers: Floats) -> float:
        return sum_without_greatest(multipliers, self.counts.outliers)

    def allowed(self, multipliers: Floats) -> Floats:
        """Only a least size gives negative multipliers a use."""
        return multipliers.copy() if self.counts.has_least else np.maximum(multipliers, 0)

    def local_maxima(
        self, multipliers: Floats, regions: Regions, places: Floats, steps: int, deadline: Deadline
    ) -> tuple[Floats, Floats]:
        """Move `places` uphill, and return ρ with its bonus, and the toll, at each. Raises OutOfTime."""
        terms, (values, tolls) = self.terms(multipliers), np.empty((2, len(places)))
        walls, ceilings = regions.walls(places), np.full(len(places), np.inf)

        def run(rows: slice) -> None:
            deadline.check()
            self._climb(terms, places[rows], steps, walls[rows], ceilings[rows], values[rows], tolls[rows])

        parallel_map(run, self._batches(len(places), steps))
        return values + regions.bonus_at(places), tolls

    def flattened(
        self, multipliers: Floats, regions: Regions, places: Floats, ceiling: float, deadline: Deadline
    ) -> tuple[Floats, Floats]:
        """Multipliers lowered until ρ is at most `ceiling` at the peaks above `places`, and ρ as met at each.

        That costs the bound each peak's excess once, where leaving the highest would cost it k times.
        """
        terms, (values, tolls) = self.terms(multipliers), np.empty((2, len(places)))
        walls, ceilings = regions.walls(places), ceiling - regions.bonus_at(places)
        for rows in self._batches(len(places), 1):
            deadline.check()
            self._climb(terms, places[rows], 1, walls[rows], ceilings[rows], values[rows], tolls[rows])
        return self.allowed(terms[:, -1]), values + regions.bonus_at(places)

    def tolled_rows(self, radii: Floats, places: Floats, tolls: Floats, room: int) -> tuple[Rows, int]:
        """The pairs whose costs, tolls included, are below the radii, and their number. At most `room` are stored."""
        rows = Rows(np.zeros(len(radii) + 1, np.uint32), np.empty(room, np.uint32), np.empty(room), radii)
        return rows, peak_kernels.tolled_pairs(
            self.terms(radii), self.power, self.runs, places, tolls, *rows[:3]
        )

    def _climb(self, terms: Floats, places: Floats, steps: int, *arrays: Floats) -> None:
        peak_kernels.local_maxima(terms, self.power, self.runs, self.counts.sizes, places, steps, *arrays)

    def _batches(self, count: int, steps: int) -> list[slice]:
        spread = self.k if self.points.shape[1] <= 4 else 1
        size = 2 + spread // 4 + _WORK_PER_TASK * spread // (self.points.size * (steps + 1))
        return [slice(head, head + size) for head in range(0, count, size)]
