"""Costs with a surcharge for each client at the candidates of its own team."""

from collections.abc import Iterator

import numpy as np

from certify_lp.costs.base import Columns, Costs, Finder, packed
from certify_lp.costs.points import PointCosts
from certify_lp.runtime.arrays import EPSILON, Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


@kernel
def _add(
    start: Ints, end: Ints, client: Indices, cost: Floats, amounts: Floats, homes: Ints, teams: Ints
) -> None:
    for column in range(len(start)):
        for at in range(np.uint64(start[column]), np.uint64(end[column])):
            cost[at] += amounts[client[at]] if homes[client[at]] == teams[column] else 0.0


class SurchargedCosts(Costs):
    def __init__(self, costs: Costs, amounts: Floats, homes: Ints, teams: Ints) -> None:
        self._costs, self._amounts, self._homes, self._teams = costs, amounts, homes, teams
        self.n_clients, self.n_candidates = costs.n_clients, costs.n_candidates
        self.relative_error = costs.relative_error + 8 * EPSILON
        self.absolute_error = costs.absolute_error + 1e-290
        self.big_m = costs.big_m + 2 * float(amounts.sum())

    @property
    def work_per_candidate(self) -> int:
        return self._costs.work_per_candidate

    def finder(self, radii: Floats) -> Finder:
        find = self._costs.finder(radii)

        def surcharged(candidates: Ints) -> Iterator[Columns]:
            teams = self._teams[candidates]
            for columns in find(candidates):
                if not isinstance(self._costs, PointCosts):  # whose pieces are scratch space
                    columns = packed(columns, radii)
                _add(*columns, self._amounts, self._homes, teams)
                teams = teams[len(columns.start) :]
                yield columns

        return surcharged

    def of_clients(self, clients: Ints) -> Costs:
        part = SurchargedCosts(
            self._costs.of_clients(clients), self._amounts[clients], self._homes[clients], self._teams
        )
        part.big_m = self.big_m
        return part

    def closest_candidates(self, clients: Ints) -> Ints:
        return self._costs.closest_candidates(clients)
