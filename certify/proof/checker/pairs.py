"""Visits every pair of a client and a candidate whose cost may be below the client's radius."""

from typing import TypeVar

import numpy as np

from certify.proof.checker.distances import Distances
from certify.proof.checker.network import Network, Use
from certify.proof.checker.parallel import in_parallel
from certify.proof.checker.problem import Floats, Ints, SparseMatrix

Result = TypeVar("Result")

BLOCK = 64
TILE = 1024


class Pairs:
    """Hands out tiles `(clients, candidates, costs)`, where the costs are rounded down and have a row a client."""

    def __init__(self, distances: Distances) -> None:
        self.distances, self.problem = distances, distances.problem
        self.n = len(self.problem.weights)
        if self.problem.points is not None:
            heads = np.arange(0, self.n, BLOCK)
            self._low, self._high = (f.reduceat(distances.points, heads) for f in (np.minimum, np.maximum))
        elif isinstance(matrix := self.problem.matrix, SparseMatrix):
            order = np.argsort(matrix.indices, kind="stable")
            self._owners = np.repeat(np.arange(self.n), np.diff(matrix.indptr))[order]
            self._offsets = np.searchsorted(matrix.indices[order], np.arange(matrix.shape[1] + 1))

    def visit(self, radii: Floats, candidates: Ints, rough: bool, use: Use[Result]) -> list[Result]:
        """Apply `use` to all tiles, in the order of the candidates. Rough costs are faster but a bit lower."""
        if (
            limit := self.distances.limit(-1)
        ) < np.inf:  # Beyond it nothing serves, and coverage is free within.
            farthest = limit * self.problem.weights * (1 + 1e-9) + 1e-300
            radii = farthest if "coverage" in self.problem.conditions else np.minimum(radii, farthest)
        if isinstance(self.problem.matrix, Network):
            return self._searched(self.problem.matrix, radii, candidates, rough, use)
        rough = rough and limit == np.inf
        reach = np.maximum.reduceat(radii / self.problem.weights, np.arange(0, self.n, BLOCK)) * (1 + 1e-9)

        def visit_block(head: int) -> list[Result]:
            block = candidates[head : head + BLOCK]
            clients = self._near(block, radii, reach)
            tiles = (
                self._tile(clients[at : at + TILE], block, radii, rough)
                for at in range(0, len(clients), TILE)
            )
            with np.errstate(all="ignore"):
                return [use(rows, block, costs) for rows, costs in tiles]

        heads = range(0, len(candidates), BLOCK)
        if self.n * len(candidates) < 10**7:
            return [result for head in heads for result in visit_block(head)]
        return [result for results in in_parallel(visit_block, heads) for result in results]

    def _searched(
        self, network: Network, radii: Floats, candidates: Ints, rough: bool, use: Use[Result]
    ) -> list[Result]:
        """A cost that is not below its client's radius may come out too high."""

        def use_distances(clients: Ints, block: Ints, entries: Floats) -> Result:
            return use(clients, block, self.distances.costs_at(entries, clients[:, None], block, -1))

        with np.errstate(all="ignore"):  # The margins undo those with which a cost is rounded down.
            lengths = ((radii + 1e-304) / self.problem.weights + 1e-304) ** (1 / self.problem.power)
            return network.visit(lengths * (1 + 1e-9 + 2 * network.error), candidates, rough, use_distances)

    def _near(self, block: Ints, radii: Floats, reach: Floats) -> Ints:
        """The clients that may be within their radius of one of these candidates."""
        if isinstance(self.problem.matrix, SparseMatrix):
            return np.unique(
                np.concatenate([self._owners[self._offsets[j] : self._offsets[j + 1]] for j in block])
            )
        if self.problem.points is None:
            return np.arange(self.n)
        sites = self.distances.sites[block]
        low, high = sites.min(axis=0), sites.max(axis=0)
        cells = np.flatnonzero(self._apart(self._low - high, low - self._high) <= reach)
        clients = (cells[:, None] * BLOCK + np.arange(BLOCK)).ravel()
        clients = clients[clients < self.n]
        points = self.distances.points.take(clients, axis=0)
        apart = self._apart(points - high, low - points)
        return np.asarray(clients[apart * self.problem.weights[clients] <= radii[clients] * (1 + 1e-9)])

    def _apart(self, above: Floats, below: Floats) -> Floats:
        """The least unweighted cost between two boxes, from the gaps on either side along each axis."""
        gaps = np.maximum(np.maximum(above, below, out=above), 0, out=above)
        lengths = (
            gaps.sum(axis=1)
            if self.problem.metric == "manhattan"
            else np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        )
        return np.asarray(self.distances.from_length(lengths, -1) ** self.problem.power)

    def _tile(self, clients: Ints, block: Ints, radii: Floats, rough: bool) -> tuple[Ints, Floats]:
        if not rough or self.problem.points is None or self.problem.metric == "manhattan":
            return clients, self.distances.costs(clients[:, None], block, -1)
        # ‖x‖² + ‖y‖² − 2⟨x, y⟩ as one product, around a nearby origin, less more than its error can be.
        origin = self.distances.sites[block[0]]
        x, y = self.distances.points.take(clients, axis=0) - origin, self.distances.sites[block] - origin
        keep = 1 - 8 * self.distances.error
        x = np.column_stack([x, np.einsum("ij,ij->i", x, x) * keep - 1e-300, np.ones(len(x))])
        y = np.column_stack([-2 * y, np.ones(len(y)), np.einsum("ij,ij->i", y, y) * keep])
        squares = y @ x.T
        weights = self.problem.weights[clients] * keep
        near = self._cost_of(squares.min(axis=0), weights) < radii[clients]
        costs = self._cost_of(squares.compress(near, axis=1), weights[near]).T
        return clients[near], self.distances.surcharged(costs, clients[near, None], block)

    def _cost_of(self, squares: Floats, weights: Floats) -> Floats:
        """Works in place."""
        values = np.maximum(squares, 0, out=squares)
        if self.problem.metric != "euclidean":
            values = self.distances.from_length(np.sqrt(values, out=values), -1) ** self.problem.power
        elif self.problem.power == 1:
            np.sqrt(values, out=values)
        return np.multiply(values, weights, out=values)
