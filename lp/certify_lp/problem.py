"""The discrete location problem that every search and bound among candidates works on."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.costs.base import Costs, Nearest
from certify_lp.runtime.arrays import Ints

CLOSED, FREE, OPEN = -1, 0, 1
States = NDArray[np.int8]
"""CLOSED, FREE or OPEN for each candidate."""


class Solution(NamedTuple):
    """Open candidates, the fixed ones first, and what their clients pay."""

    centres: Ints
    nearest: Nearest
    cost: float
    """Rounded up."""


def solution_at(costs: Costs, centres: Ints) -> Solution:
    nearest = costs.nearest(centres)
    return Solution(centres, nearest, costs.rounded_up(nearest.first))


@dataclass(frozen=True, eq=False)
class LocationProblem:
    """Open k candidates, among them the fixed ones, and serve each client from the cheapest."""

    costs: Costs
    k: int
    fixed: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    may_leave_out: bool = False
    """Whether the costs' big M is a real price. Otherwise centres that make a client pay it are no solution."""

    @property
    def n_fixed(self) -> int:
        return len(self.fixed)

    @property
    def most_swapped(self) -> int:
        """In how many centres two solutions can differ."""
        return min(self.k - self.n_fixed, self.costs.n_candidates - self.k)

    def root_states(self) -> States:
        states = np.zeros(self.costs.n_candidates, np.int8)
        states[self.fixed] = OPEN
        return states

    def with_costs(self, costs: Costs) -> "LocationProblem":
        return replace(self, costs=costs)

    def admits(self, solution: Solution) -> bool:
        return self.may_leave_out or bool(solution.nearest.position.min() >= 0)
