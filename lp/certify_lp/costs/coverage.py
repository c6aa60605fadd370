"""Costs that only ask whether a client can be served."""

from collections.abc import Iterator

import numpy as np

from certify_lp.costs.base import Columns, Costs, Finder, Nearest
from certify_lp.runtime.arrays import Floats, Ints


class CoverageCosts(Costs):
    """A solution costs the number of clients that it can't serve."""

    integral, big_m = True, 1.0

    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        self.n_clients, self.n_candidates = costs.n_clients, costs.n_candidates

    def finder(self, radii: Floats) -> Finder:
        find = self._costs.finder(np.where(radii > 0, np.inf, 0.0))

        def for_free(candidates: Ints) -> Iterator[Columns]:
            for columns in find(candidates):
                yield columns._replace(cost=np.zeros(len(columns.cost)))

        return for_free

    def of_clients(self, clients: Ints) -> Costs:
        return CoverageCosts(self._costs.of_clients(clients))

    def nearest_at_once(self, centres: Ints) -> Nearest | None:
        found = self._costs.nearest_at_once(centres)
        return found and Nearest(found.position, *np.where(np.isinf(found[1:]), np.inf, 0.0))

    def closest_candidates(self, clients: Ints) -> Ints:
        return self._costs.closest_candidates(clients)
