"""The discrete location problem that every search and bound among candidates works on."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.costs.base import Costs, Nearest
from certify_lp.geometry.counts import Sizes
from certify_lp.runtime.arrays import Floats, Ints, dearest

CLOSED, FREE, OPEN = -1, 0, 1
States = NDArray[np.int8]
"""CLOSED, FREE or OPEN for each candidate."""


class Solution(NamedTuple):
    """Open candidates, the fixed ones first, and what their clients pay."""

    centres: Ints
    nearest: Nearest
    cost: float
    """Rounded up."""


class Terms(NamedTuple):
    """What side conditions add to the sum of the clients' costs, or take from it."""

    opening: Floats = np.empty(0)
    """The exact cost of opening each candidate, which makes k a maximum. Empty if there are none."""
    outliers: int = 0
    """So many clients pay nothing."""

    @property
    def has_opening(self) -> bool:
        return len(self.opening) > 0

    def of(self, candidates: Ints) -> "Terms":
        return self._replace(opening=self.opening[candidates]) if self.has_opening else self

    def charges(self, paid: Floats, centres: Ints) -> Floats:
        """All that a solution's cost adds up, given what each client would pay."""
        if self.outliers:
            paid = np.delete(paid, dearest(paid, self.outliers))
        return np.append(paid, self.opening[centres]) if self.has_opening else paid

    def threshold(self, paid: Floats) -> float:
        """What the cheapest outlier would pay."""
        return float(paid[dearest(paid, self.outliers)].min(initial=np.inf))


NO_TERMS = Terms()
LOAD_TOLERANCE = 1e-12
"""A load may exceed its capacity by this part, as 0.1 + 0.2 does 0.3."""


class Loads(NamedTuple):
    """Each client is served whole by one centre, which has only so much room."""

    demands: Floats
    capacities: Floats
    """Without capacities, these are inf and each demand is 1."""
    sizes: Sizes | None = None
    twins: Ints | None = None
    """For each candidate a number from 0, which it shares with those that differ from it in nothing."""

    def of(self, clients: Ints, candidates: Ints) -> "Loads":
        twins = None if self.twins is None else self.twins[candidates]
        return Loads(self.demands[clients], self.capacities[candidates], self.sizes, twins)

    @property
    def has_capacities(self) -> bool:
        return bool(self.capacities[0] < np.inf)

    @property
    def row_limits(self) -> Sizes:
        return self.sizes or Sizes(0, len(self.demands))


def solution_at(costs: Costs, centres: Ints, terms: Terms = NO_TERMS) -> Solution:
    nearest = costs.nearest(centres)
    return Solution(centres, nearest, costs.rounded_up(terms.charges(nearest.first, centres)))


@dataclass(frozen=True, eq=False)
class LocationProblem:
    """Open k candidates, among them the fixed ones, and serve each client from the cheapest."""

    costs: Costs
    k: int
    fixed: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    may_leave_out: bool = False
    """Whether the costs' ceiling is a real price. Otherwise only outliers may be left without a centre."""
    terms: Terms = NO_TERMS
    loads: Loads | None = None
    """Only `branch_and_bound` and its search heed these. To all else, the problem without them is a relaxation."""

    @property
    def opens_exactly_k(self) -> bool:
        """Whether a centre more can do harm, and yet has to open."""
        return self.loads is not None and self.loads.row_limits.least > 0 and not self.terms.has_opening

    @property
    def can_change(self) -> bool:
        """Whether there is more than one solution."""
        return self.k > self.n_fixed if self.terms.has_opening else self.most_swapped > 0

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

    def solution(self, centres: Ints) -> Solution:
        return solution_at(self.costs, centres, self.terms)

    def admits(self, solution: Solution) -> bool:
        unserved = np.count_nonzero(solution.nearest.position < 0)
        return self.may_leave_out or bool(unserved <= self.terms.outliers)
