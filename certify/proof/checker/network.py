"""The distances of a large network, which searches from the candidates find where they are needed.

A distance is computed as the least sum of a path's lengths, added in float64 from the candidate on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from certify.proof.checker.parallel import all_cores, in_parallel
from certify.proof.checker.searches import LANES, Arcs, Ceiling, Floats, Ints, Searches

Result = TypeVar("Result")
Use = Callable[[Ints, Ints, Floats], Result]

_CELLS = 2**23  # A thread's table takes 64 MB, unless one set of lanes needs more.
_MOST_SETS = 8  # Of lanes in a table. They share the overhead of each step, but also the cache.
_FEW_CLIENTS = 2  # With so many times more candidates, the searches start from the clients.
_MOST_BYTES = 2**31  # In the tables of all threads.


@dataclass(frozen=True, eq=False)
class Network:
    """Stands in for the matrix from the nodes `clients` to the nodes `sites`."""

    backward: Arcs
    """The arcs that end at each node. Their lengths are finite and not negative."""
    clients: Ints
    sites: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.clients), len(self.sites)

    @cached_property
    def longest(self) -> float:
        """About the most that a shortest path can measure, as it enters no node twice."""
        entries = np.zeros(self._n_nodes)
        np.maximum.at(entries, self.backward.owners, self.backward.length)
        return float(entries.sum())

    @cached_property
    def error(self) -> float:
        """How far a computed distance and the true one can differ, relative to either."""
        lengths = self.backward.length
        is_exact = np.array_equal(lengths, np.floor(lengths)) and self.longest < 2.0**50
        return 0.0 if is_exact else 1.01 * (self._n_nodes + 8) * 2.0**-53

    def part(self, rows: Ints, columns: Ints) -> "Network":
        return replace(self, clients=self.clients[rows], sites=self.sites[columns])

    def __getitem__(self, pairs: tuple[Ints, Ints]) -> Floats:
        """The distances of pairs of a client and a candidate. The two index arrays broadcast."""
        clients, sites = np.broadcast_arrays(self.clients[pairs[0]], self.sites[pairs[1]])
        sources, search = np.unique(sites.ravel(), return_inverse=True)
        distances, nodes, size = np.empty(len(search)), clients.ravel(), self._searches_at_once
        for head in range(0, len(sources), size):
            asked = np.flatnonzero((search >= head) & (search < head + size))
            distances[asked] = self._found(sources[head : head + size], search[asked] - head, nodes[asked])
        return distances.reshape(clients.shape)

    def visit(self, radii: Floats, candidates: Ints, rough: bool, use: Use[Result]) -> list[Result]:
        """Apply `use` to tiles `(clients, candidates, distances)`.

        Beyond a client's radius the distances may be too long. Rough ones may be a little too short.
        """
        if not (rough and _FEW_CLIENTS * len(self.clients) < len(candidates)):
            reach = self._reach(radii)[self.backward.other]
            return self._visit(candidates, lambda _: lambda _, arcs: reach.take(arcs), use)
        # Searches from the clients add the lengths in the other order, which changes a sum by twice the error.
        turned, slack = (
            Network(self.backward.reversed(), self.sites[candidates], self.clients),
            3 * self.error,
        )
        return turned._visit(
            np.arange(len(self.clients)),
            lambda batch: self._by_search(radii[batch] * (1 + slack)),
            lambda found, clients, distances: use(clients, candidates[found], distances.T * (1 - slack)),
        )

    def _visit(
        self, candidates: Ints, ceiling_for: Callable[[Ints], Ceiling], use: Use[Result]
    ) -> list[Result]:
        size = self._searches_at_once
        spare: list[Floats] = []
        client_at = np.full(self._n_nodes, -1)
        client_at[self.clients] = np.arange(len(self.clients))

        def visit_batch(head: int) -> list[Result]:
            batch, results = candidates[head : head + size], []
            try:
                table = spare.pop()
            except IndexError:
                table = self._table(min(size, len(candidates)))
            is_touched = np.zeros(table.shape[:2], bool)
            for cells in self._steps(table, self.sites[batch], ceiling_for(batch)):
                is_touched.ravel()[cells // LANES] = True
            for lanes, touched, at in zip(table, is_touched, range(0, len(batch), LANES), strict=False):
                nodes, block = np.flatnonzero(touched), batch[at : at + LANES]
                found = nodes[client_at[nodes] >= 0]
                for part in np.array_split(found, 1 + len(found) // 1024):
                    results.append(use(client_at[part], block, lanes[part, : len(block)]))
                lanes[nodes] = np.inf
            spare.append(table)
            return results

        threads = max(1, min(all_cores(), _MOST_BYTES // (8 * size * self._n_nodes)))
        batches = in_parallel(visit_batch, range(0, len(candidates), size), threads)
        return [result for results in batches for result in results]

    @property
    def _n_nodes(self) -> int:
        return len(self.backward.start) - 1

    @property
    def _searches_at_once(self) -> int:
        return LANES * min(max(_CELLS // (LANES * self._n_nodes), 1), _MOST_SETS)

    @cached_property
    def _searches(self) -> Searches:
        return Searches(self.backward, LANES)

    def _table(self, n_searches: int) -> Floats:
        return np.full((-(-n_searches // LANES), self._n_nodes, LANES), np.inf)

    def _cells(self, searches: Ints, nodes: Ints) -> Ints:
        return (searches // LANES * self._n_nodes + nodes) * LANES + searches % LANES

    def _by_search(self, limits: Floats) -> Ceiling:
        return lambda cells, _: limits.take(cells // (self._n_nodes * LANES) * LANES + cells % LANES)

    def _steps(self, table: Floats, sources: Ints, ceiling: Ceiling) -> Iterator[Ints]:
        table.ravel()[cells := self._cells(np.arange(len(sources)), sources)] = 0
        yield cells
        yield from self._searches.steps(table.ravel(), cells, ceiling)

    def _found(self, sources: Ints, searches: Ints, nodes: Ints) -> Floats:
        """The distances of these nodes in their searches, each of which ends beyond its farthest node."""
        table, wanted = self._table(len(sources)), self._cells(searches, nodes)
        farthest, next_look = np.full(len(sources), np.inf), 0

        for step, _ in enumerate(self._steps(table, sources, self._by_search(farthest))):
            if step == next_look:  # Ever more rarely, as a look takes longer than a step.
                farthest[:], next_look = 0, step + 4 + step // 8
                np.maximum.at(farthest, searches, table.take(wanted))
        return table.take(wanted)

    def _reach(self, radii: Floats) -> Floats:
        """For each node, at least the most that is left of any client's radius on the way there."""
        owed = np.full(self._n_nodes, np.inf)
        # What is left of a radius is rounded at each arc.
        owed[self.clients] = -np.minimum(radii, 2 * self.longest) * (1 + 4 * self.error)
        for _ in Searches(self.backward.reversed(), 1).steps(owed, self.clients, lambda *_: 0.0):
            pass
        return np.where(owed <= 0, -owed, -np.inf)
