"""A clustering of a network whose shortest paths can't all be worked out in time.

One search from all centres at once costs a solution, and gives the same sums as the matrix would.
"""

from typing import NamedTuple

import numpy as np

from certify.problem.instance import Instance
from certify.problem.network import Network
from certify.proof.checker.clustering import upper_bound
from certify.proof.checker.problem import Problem
from certify.results.certificate import Certificate, Grounds, Status
from certify.results.clustering import Clustering
from certify.solver.draws import drawn
from certify_lp.bracket import Bracket
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.stages import logged

_SEEDING_GROWTH = 4  # Each round of k-means++ adds this fraction of the centres so far.
_MOST_SWAPPED = 50  # A trial replaces up to this fraction of the centres.


class _Plan(NamedTuple):
    centres: Ints
    distances: Floats
    parents: Ints
    """Each node's next one on the way to its centre."""
    labels: Ints
    cost: float


def solve_without_matrix(
    instance: Instance, network: Network, k: int, bracket: Bracket[Ints], seed: int
) -> Certificate:
    """Proves no bound above 0. The network is strongly connected, and all its nodes are candidates."""
    search, deadline = _Search(instance, network, k, np.random.default_rng(seed)), bracket.deadline
    with logged("search on the network", bracket):
        best = search.settled(search.filled(instance.fixed))
        bracket.offer_upper((clustering := _costed(instance, best)).cost, best.centres)
        while not bracket.done:
            if (trial := search.settled(search.swapped(best))).cost < best.cost:
                best, clustering = trial, _costed(instance, trial)
                bracket.offer_upper(clustering.cost, best.centres)
    status = Status.INTERRUPTED if deadline.interrupted else Status.TIME_LIMIT
    status = Status.OPTIMAL if clustering.cost == 0 else Status.WITHIN_GAP if bracket.gap == 1 else status
    has_weight, everyone = instance.weights > 0, np.arange(instance.n_clients)
    grounds = Grounds(bracket.evidence(), np.where(has_weight, np.cumsum(has_weight) - 1, -1), everyone)
    return Certificate(
        instance,
        k,
        clustering,
        0.0,
        status,
        bracket.method,
        grounds,
        tuple(bracket.history),
        deadline.elapsed,
    )


def _costed(instance: Instance, plan: _Plan) -> Clustering:
    """By the checker, as a problem whose one candidate lies at each node's distance."""
    problem = Problem(
        "precomputed",
        instance.power,
        False,
        instance.weights,
        instance.fixed[:0],
        matrix=plan.distances[:, None],
    )
    cost = upper_bound(problem, 1, np.zeros_like(plan.labels), np.zeros(1, np.int64))
    return Clustering(instance, cost, plan.labels, None, plan.centres)


class _Search:
    def __init__(self, instance: Instance, network: Network, k: int, rng: np.random.Generator) -> None:
        self._weights, self._power, self._fixed = instance.weights, instance.power, instance.fixed
        self._backward, self._k, self._rng = network.backward, k, rng

    def filled(self, centres: Ints) -> _Plan:
        """Made up to k by k-means++."""
        while len(centres) < self._k:
            odds = self._weights * (self._plan(centres).distances ** self._power if len(centres) else 1)
            count = min(1 + len(centres) // _SEEDING_GROWTH, self._k - len(centres))
            centres = np.append(centres, drawn(odds, count, self._rng, centres))
        return self._plan(centres)

    def swapped(self, plan: _Plan) -> _Plan:
        free = self._rng.permutation(np.setdiff1d(plan.centres, self._fixed))
        return self.filled(
            np.append(self._fixed, free[self._rng.integers(1, 2 + self._k // _MOST_SWAPPED) :])
        )

    def settled(self, plan: _Plan) -> _Plan:
        """Move each centre to the median of its tree of shortest paths, for as long as that gains."""
        while True:
            pulls = self._weights * plan.distances ** (self._power - 1)
            below, hops = pulls.copy(), plan.parents
            while len(inner := np.flatnonzero(hops >= 0)):  # Each round doubles the depth that is summed.
                below = below + np.bincount(hops[inner], below[inner], len(hops))
                hops = np.where(hops >= 0, hops[np.maximum(hops, 0)], -1)
            heavy = np.flatnonzero(2 * below > np.bincount(plan.labels, pulls, self._k)[plan.labels])
            heavy, centres = heavy[np.argsort(plan.distances[heavy])], plan.centres.copy()
            centres[plan.labels[heavy]] = heavy
            centres = np.where(np.isin(plan.centres, self._fixed), plan.centres, centres)
            if len(np.unique(centres)) < self._k or not (moved := self._plan(centres)).cost < plan.cost * (
                1 - 1e-4
            ):
                return plan
            plan = moved

    def _plan(self, centres: Ints) -> _Plan:
        from scipy.sparse.csgraph import dijkstra

        centres = np.sort(centres)
        distances, parents, sources = dijkstra(self._backward, True, centres, True, min_only=True)
        cost = float(self._weights @ distances**self._power)
        return _Plan(centres, distances, parents.astype(np.int64), np.searchsorted(centres, sources), cost)
