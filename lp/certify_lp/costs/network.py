"""Costs on a network, which searches find when they are needed."""

import math
from collections.abc import Iterator

import numpy as np

from certify_lp.costs.base import Columns, Costs, Finder, Nearest, packed
from certify_lp.costs.paths import Paths
from certify_lp.costs.point_kernels import weigh
from certify_lp.runtime.arrays import EPSILON, Floats, Indices, Ints

_FEW_CLIENTS = 4  # A search from a client takes about so many times as long as one of a candidate's lanes.
_FEW_SOURCES = 16  # With this fraction of the clients as sources, too many are near to be worth counting.
_NO_COLUMNS = Columns(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0))


class NetworkCosts(Costs):
    """`clients` (ascending) and `sites` are nodes. It is fastest if these are numbered in `neighbourly_order`.

    Weights are positive; `whole_weights` says that they are exact whole numbers.
    """

    def __init__(
        self, paths: Paths, clients: Ints, sites: Ints, weights: Floats, power: int, whole_weights: bool
    ) -> None:
        self.paths, self.weights, self.power, self.whole_weights = paths, weights, power, whole_weights
        self.clients, self.sites = clients, sites
        self._clients, self._sites = clients.astype(np.uint32), sites.astype(np.uint32)
        self.n_clients, self.n_candidates = len(clients), len(sites)
        self._weighted, heaviest = bool((weights != 1).any()), float(weights.max(initial=0))
        self.integral = whole_weights and not paths.error and paths.longest**power * heaviest < 2.0**52
        if not self.integral:
            # The checker's sum may differ from this one by twice the error, and it allows for the error again.
            self.relative_error = 3 * power * paths.error + 8 * EPSILON
            self.absolute_error = 1e-290 * max(1.0, heaviest)  # underflow
        if paths.limit < math.inf or not paths.is_connected:
            self.big_m = 2 * min(paths.limit, paths.longest) ** power * float(weights.sum()) or 1.0

    @property
    def work_per_candidate(self) -> int:
        """Few clients get larger parts of the candidates, since each part repeats the searches from them."""
        has_few_clients = _FEW_CLIENTS * self.n_clients < self.n_candidates
        return 1 + self.n_clients // _FEW_CLIENTS if has_few_clients else self.n_clients

    def of_clients(self, clients: Ints) -> "NetworkCosts":
        part = NetworkCosts(
            self.paths,
            self.clients[clients],
            self.sites,
            self.weights[clients],
            self.power,
            self.whole_weights,
        )
        part.big_m = self.big_m
        return part

    def closest_candidates(self, clients: Ints) -> Ints:
        position = self.paths.nearest(self._sites, 1)[1]
        return np.asarray(np.maximum(position[self.clients[clients], 0], 0))

    def nearest_at_once(self, centres: Ints) -> Nearest:
        distance, position = self.paths.nearest(self._sites[centres], 3)
        costs = np.ascontiguousarray(distance[self.clients].T) ** self.power * self.weights
        return Nearest(position[self.clients, 0], *costs)

    def finder(self, radii: Floats) -> Finder:
        paths, (forward, backward) = self.paths, self.paths.graph
        with np.errstate(over="ignore"):  # The small terms cover costs that underflow.
            lengths = ((np.maximum(radii, 0) + 1e-320) / self.weights + 1e-300) ** (1 / self.power)
        lengths = np.minimum(lengths * (1 + 16 * EPSILON), min(paths.limit, 2 * paths.longest))
        lengths[radii <= 0] = -np.inf
        goals = paths.goals(forward, self._clients, lengths, 0.0)

        def find(candidates: Ints) -> Iterator[Columns]:
            sources = self._sites[candidates]
            if _FEW_SOURCES * len(sources) > self.n_clients:
                for columns in self._from_clients(lengths, sources):
                    yield columns
                    if len(columns.start):
                        return
            for columns in paths.listed(backward, goals, sources, np.zeros(len(sources))):
                weigh(*columns, self.weights, float(self.power), self._weighted)
                yield columns

        return find

    def _from_clients(self, lengths: Floats, sources: Indices) -> Iterator[Columns]:
        """All columns in one last piece, if few clients are near enough to make this the shorter way.

        The empty pieces before it let the caller look at the clock.
        """
        from scipy.sparse import csr_array

        paths, (forward, backward) = self.paths, self.paths.graph
        nodes, column = np.unique(sources, return_inverse=True)
        lengths = lengths * (1 + 8 * paths.error)
        goals = paths.goals(backward, nodes, np.zeros(len(nodes)), -float(lengths.max(initial=0)))
        near = np.flatnonzero(goals.reach[self.clients] + lengths >= 0)
        if not 0 < _FEW_CLIENTS * len(near) < len(nodes):
            return
        sizes, found, distances = np.zeros(self.n_clients + 1, np.int64), [], []
        for piece in paths.listed(forward, goals, self._clients[near], lengths[near]):
            start, end, site, distance = packed(piece, np.full(len(nodes), np.inf))
            sizes[near[: len(start)] + 1], near = end - start, near[len(start) :]
            found.append(site.astype(np.int32))
            distances.append(distance)
            yield _NO_COLUMNS
        shape = self.n_clients, len(nodes)
        table = csr_array((np.concatenate(distances), np.concatenate(found), sizes.cumsum()), shape).tocsc()
        if paths.error and table.data.max(initial=0) > paths.limit * (1 - 4 * paths.error):
            return  # Only the sum from the candidate decides whether such a pair is within the limit.
        starts, client = table.indptr.astype(np.int64), table.indices.astype(np.uint32)
        weigh(starts[:-1], starts[1:], client, table.data, self.weights, float(self.power), self._weighted)
        yield Columns(starts[column], starts[column + 1], client, table.data)
