"""The same costs with only some of the candidates."""

import numpy as np

from certify_lp.costs.base import Costs, Finder, Nearest
from certify_lp.runtime.arrays import Floats, Ints


class SomeCandidates(Costs):
    def __init__(self, costs: Costs, kept: Ints) -> None:
        for name in Costs.__annotations__:
            setattr(self, name, getattr(costs, name))
        self._costs, self._kept, self.n_candidates = costs, kept, len(kept)

    @property
    def work_per_candidate(self) -> int:
        return self._costs.work_per_candidate

    @property
    def unpriced(self) -> Costs:
        return SomeCandidates(self._costs.unpriced, self._kept)

    def finder(self, radii: Floats) -> Finder:
        find = self._costs.finder(radii)
        return lambda candidates: find(self._kept[candidates])

    def of_clients(self, clients: Ints) -> Costs:
        return SomeCandidates(self._costs.of_clients(clients), self._kept)

    def nearest_at_once(self, centres: Ints) -> Nearest | None:
        return self._costs.nearest_at_once(self._kept[centres])

    def closest_candidates(self, clients: Ints) -> Ints:
        return np.minimum(
            np.searchsorted(self._kept, self._costs.closest_candidates(clients)), len(self._kept) - 1
        )
