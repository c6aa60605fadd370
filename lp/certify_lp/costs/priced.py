"""Costs under side conditions, where each client has a price for going without a centre."""

import math

import numpy as np

from certify_lp.costs.base import Costs, Finder, Nearest
from certify_lp.runtime.arrays import EPSILON, Floats, Ints

_UNDERFLOW = 1e-290


class PricedCosts(Costs):
    """`whole` says that the prices, and all else that is added to these costs, are exact whole numbers."""

    def __init__(self, costs: Costs, prices: Floats, whole: bool) -> None:
        self._costs, self._whole = costs, whole
        self.n_clients, self.n_candidates = costs.n_clients, costs.n_candidates
        self.prices, self.big_m = prices, math.inf
        self.integral = costs.integral and whole
        if not self.integral:
            self.relative_error = max(costs.relative_error, 8 * EPSILON)
            self.absolute_error = max(costs.absolute_error, _UNDERFLOW)

    @property
    def work_per_candidate(self) -> int:
        return self._costs.work_per_candidate

    @property
    def unpriced(self) -> Costs:
        return self._costs

    def finder(self, radii: Floats) -> Finder:
        """Leaves out pairs above the price, which no solution uses and no multiplier reaches."""
        useful = self.ceiling * (1 + 4 * self.relative_error) + 4 * self.absolute_error
        return self._costs.finder(np.minimum(radii, useful))

    def of_clients(self, clients: Ints) -> Costs:
        assert self.prices is not None
        return PricedCosts(self._costs.of_clients(clients), self.prices[clients], self._whole)

    def nearest_at_once(self, centres: Ints) -> Nearest | None:
        return self._costs.nearest_at_once(centres)

    def closest_candidates(self, clients: Ints) -> Ints:
        return self._costs.closest_candidates(clients)
