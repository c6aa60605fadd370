"""The cost abstraction. A new kind of input only has to list the pairs below given radii."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from certify_lp.costs.column_kernels import keep_nearest, pack, spread
from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

Result = TypeVar("Result")

_WORK_PER_TASK = 4_000_000
_TINY = 30_000


class Columns(NamedTuple):
    """Pairs by candidate: column c is the range start[c]:end[c] of `client` (ascending) and `cost`."""

    start: Ints
    end: Ints
    client: Indices
    cost: Floats


Finder = Callable[[Ints], Iterator[Columns]]
"""Yields the columns of the given candidates in order, in pieces. A piece is valid until the next."""


class Nearest(NamedTuple):
    """For each client, its cheapest centre (a position, or -1 if none can serve) and three least costs."""

    position: Ints
    first: Floats
    second: Floats
    third: Floats


class Costs(ABC):
    """c_ij: the weight of client i times its distance to candidate j, to the objective's power."""

    n_clients: int
    n_candidates: int
    integral: bool = False
    """Every cost is a whole number, and computed exactly."""
    relative_error: float = 0.0
    absolute_error: float = 0.0
    """A true cost differs from the computed c by at most c·relative_error + absolute_error."""
    big_m: float = math.inf
    """What a client that no centre can serve is charged. Finite only where pairs are missing."""
    prices: Floats | None = None
    """What each client is charged without a centre, in place of `big_m`."""

    @property
    def ceiling(self) -> float | Floats:
        """No client pays more than this."""
        return self.big_m if self.prices is None else self.prices

    @property
    def unpriced(self) -> "Costs":
        """The same pairs, even those that cost more than their client's price."""
        return self

    @abstractmethod
    def finder(self, radii: Floats) -> Finder:
        """A way to list at least all pairs with c_ij < radii[i]. It may be used by several threads."""

    @abstractmethod
    def of_clients(self, clients: Ints) -> "Costs":
        """The same candidates, with only these clients (ascending)."""

    @property
    def work_per_candidate(self) -> int:
        return self.n_clients

    def scan(
        self,
        radii: Floats,
        candidates: Ints,
        consume: Callable[[Columns], Result],
        deadline: Deadline | None = None,
    ) -> list[Result]:
        """Stream the pairs below `radii` through `consume`, on all cores. Raises OutOfTime."""
        find, check = self.finder(radii), (deadline or Deadline()).check

        def run(part: Ints) -> list[Result]:
            results = []
            check()
            for columns in find(part):
                results.append(consume(columns))
                check()
            return results

        size = 8 * max(2, _WORK_PER_TASK // (8 * self.work_per_candidate), len(candidates) // 8192)
        if len(candidates) <= size:
            return run(candidates) if len(candidates) else []
        parts = [candidates[at : at + size] for at in range(0, len(candidates), size)]
        return [result for results in parallel_map(run, parts) for result in results]

    def gather(self, radii: Floats, candidates: Ints, deadline: Deadline | None = None) -> Columns:
        """Exactly the pairs below `radii`, stored without gaps. `candidates` is not empty."""
        pieces = self.scan(radii, candidates, lambda piece: pack(*piece, radii), deadline)
        sizes, client, cost = (
            pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
        )
        end = sizes.cumsum()
        return Columns(end - sizes, end, client, cost)

    def count(self, radii: Floats, candidates: Ints, deadline: Deadline | None = None) -> int:
        """Roughly how many pairs `gather` would store, or more if they are few anyway."""
        if self.n_clients * len(candidates) < _WORK_PER_TASK // 4:
            return self.n_clients * len(candidates)
        stride = 1 + len(candidates) // 500
        sizes = self.scan(
            radii, candidates[::stride].copy(), lambda piece: (piece.end - piece.start).sum(), deadline
        )
        return stride * int(sum(sizes))

    def closest_candidates(self, clients: Ints) -> Ints:
        """For each of a few clients (ascending), a candidate that serves it cheaply."""
        return np.maximum(self.of_clients(clients).nearest(np.arange(self.n_candidates)).position, 0)

    def dense(self, candidates: Ints) -> Floats:
        """All costs of a few candidates, one row each; `big_m` where a pair is missing."""
        radii = np.full(self.n_clients, np.inf)
        blocks = self.scan(radii, candidates, lambda columns: spread(*columns, self.n_clients, self.big_m))
        return np.concatenate(blocks) if blocks else np.empty((0, self.n_clients))

    def nearest_at_once(self, centres: Ints) -> Nearest | None:
        """`nearest` with no ceiling, for costs that have a faster way than listing each centre's pairs."""
        return None

    def nearest(self, centres: Ints) -> Nearest:
        """Assign each client. Ties go to the earlier of `centres`."""
        if found := self.nearest_at_once(centres):
            position = np.where(found.first < self.ceiling, found.position, -1)
            return Nearest(position, *np.minimum(found[1:], self.ceiling))
        radii = np.full(self.n_clients, np.inf)
        if len(centres) > 48:
            # Some of the centres already limit how far the three nearest can be, which prunes the rest.
            radii = np.nextafter(self.nearest(centres[::4].copy()).third, np.inf)
        found = Nearest(np.full(self.n_clients, -1), *np.full((3, self.n_clients), self.ceiling))
        done = 0
        for columns in self.finder(radii)(centres):
            keep_nearest(*columns, done, *found)
            done += len(columns.start)
        return found

    def tabulated(self) -> "Costs":
        """The same costs, stored if they are so few that looking for near pairs would only take longer."""
        return _AllPairs(self) if self.n_clients * self.n_candidates <= _TINY else self

    def rounded_up(self, client_costs: Floats) -> float:
        """A total that is at least the true sum of these computed costs."""
        total = float(client_costs.sum())
        if self.integral and total < 2.0**53:
            return total
        # numpy sums pairwise, so its error grows with the logarithm of the length.
        error = self.relative_error + 64 * 2.0**-52
        return total * (1 + error) + self.absolute_error * int(np.count_nonzero(client_costs))


def packed(columns: Columns, radii: Floats) -> Columns:
    """A copy of the pairs below `radii`, whose costs may be changed."""
    sizes, client, cost = pack(*columns, radii)
    return Columns(sizes.cumsum() - sizes, sizes.cumsum(), client, cost)


class _AllPairs(Costs):
    def __init__(self, costs: Costs) -> None:
        for name in Costs.__annotations__:
            setattr(self, name, getattr(costs, name))
        self._costs = costs
        self._all = costs.gather(np.full(self.n_clients, np.inf), np.arange(self.n_candidates))

    def finder(self, radii: Floats) -> Finder:
        start, end, client, cost = self._all
        return lambda candidates: iter([Columns(start[candidates], end[candidates], client, cost)])

    def of_clients(self, clients: Ints) -> Costs:
        return self._costs.of_clients(clients)

    def closest_candidates(self, clients: Ints) -> Ints:
        return self._costs.closest_candidates(clients)
