"""The one perturbation that decides resilience."""

from collections.abc import Iterator

import numpy as np

from certify_lp.costs.base import Columns, Costs, Finder, packed
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, Mask


class PerturbedCosts(Costs):
    """At each of `centres`, a client costs at least `alpha` times `paid`, which is its least cost there."""

    def __init__(self, costs: Costs, centres: Ints, paid: Floats, alpha: float) -> None:
        self._costs, self._centres, self._paid, self._alpha = costs, centres, paid, alpha
        self._floors = alpha * paid
        self._is_raised = np.zeros(costs.n_candidates, bool)
        self._is_raised[centres] = True
        self.n_clients, self.n_candidates = costs.n_clients, costs.n_candidates
        self.relative_error = costs.relative_error + 2 * EPSILON
        self.absolute_error, self.big_m = alpha * costs.absolute_error, alpha * costs.big_m

    @property
    def work_per_candidate(self) -> int:
        return self._costs.work_per_candidate

    def finder(self, radii: Floats) -> Finder:
        find = self._costs.finder(radii)

        def raised(candidates: Ints) -> Iterator[Columns]:
            is_raised = self._is_raised[candidates]
            for columns in find(candidates):
                these, is_raised = is_raised[: len(columns.start)], is_raised[len(columns.start) :]
                yield self._raise(columns, these, radii) if these.any() else columns

        return raised

    def _raise(self, columns: Columns, is_raised: Mask, radii: Floats) -> Columns:
        start, end, client, cost = columns = packed(columns, radii)
        for first, last in zip(start[is_raised], end[is_raised], strict=True):
            np.maximum(cost[first:last], self._floors[client[first:last]], out=cost[first:last])
        return columns

    def of_clients(self, clients: Ints) -> Costs:
        return PerturbedCosts(
            self._costs.of_clients(clients), self._centres, self._paid[clients], self._alpha
        )
