"""ρ(y) = Σ max(0, λ_i − w_i‖x_i − y‖^p): what a centre at y would save, if each point paid its multiplier."""

import math

import numpy as np

from certify_lp.column_generation import box_kernels
from certify_lp.geometry.point_set import PointSet
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_WORK_PER_TASK = 400_000


class PricingFunction:
    def __init__(self, cloud: PointSet, k: int) -> None:
        self.points, self.weights, self.power, self.k = cloud.points, cloud.weights, cloud.power, k
        self.runs = np.stack(cloud.boxes(box_kernels.RUN), axis=1)

    def terms(self, multipliers: Floats) -> Floats:
        terms = np.empty((len(self.points), self.points.shape[1] + 2))
        terms[:, :-2], terms[:, -2], terms[:, -1] = self.points, self.weights, multipliers
        return terms

    def local_maxima(self, multipliers: Floats, places: Floats, steps: int, deadline: Deadline) -> Floats:
        """Move `places` uphill, and return ρ at each. Raises OutOfTime."""
        terms, values = self.terms(multipliers), np.empty(len(places))

        def run(rows: slice) -> None:
            deadline.check()
            box_kernels.local_maxima(
                terms, self.power, self.runs, places[rows], steps, math.inf, values[rows]
            )

        parallel_map(run, self._batches(len(places), steps))
        return values

    def flattened(
        self, multipliers: Floats, places: Floats, steps: int, ceiling: float, deadline: Deadline
    ) -> tuple[Floats, Floats]:
        """Multipliers lowered until ρ is at most `ceiling` at the peaks above `places`, and ρ as met at each.

        That costs the bound each peak's excess once, where leaving the highest would cost it k times.
        """
        terms, values = self.terms(multipliers), np.empty(len(places))
        for rows in self._batches(len(places), steps):
            deadline.check()
            box_kernels.local_maxima(terms, self.power, self.runs, places[rows], steps, ceiling, values[rows])
        return np.maximum(terms[:, -1], 0), values

    def _batches(self, count: int, steps: int) -> list[slice]:
        spread = self.k if self.points.shape[1] <= 4 else 1
        size = 2 + spread // 4 + _WORK_PER_TASK * spread // (self.points.size * (steps + 1))
        return [slice(head, head + size) for head in range(0, count, size)]
