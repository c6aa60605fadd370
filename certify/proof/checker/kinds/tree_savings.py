"""ρ_j = Σ_i max(0, λ_i − c_ij), in whole units of 2^-exponent and never too low."""

from dataclasses import dataclass, field

import numpy as np

from certify.proof.checker.pairs import Pairs
from certify.proof.checker.problem import EPSILON, Floats, Ints, require

MOST_PAIRS = 150_000_000


def in_units(costs: Floats, exponent: int) -> Ints:
    return np.minimum(costs * 2.0**exponent, 2.0**62).astype(np.int64)


def radii_of(whole: Ints, exponent: int) -> Floats:
    return np.asarray(whole * (1 + 2 * EPSILON) * 2.0**-exponent)


def root_savings(
    pairs: Pairs, whole: Ints, exponent: int, groups: list[tuple[Ints, int]], opening: Ints
) -> Ints:
    """ρ of all candidates, less `opening`. It is sharp for the `count` greatest in each group `(candidates, count)`."""
    radii, m = radii_of(whole, exponent), pairs.problem.n_candidates

    def rough(clients: Ints, block: Ints, costs: Floats) -> tuple[Ints, Floats]:
        gains = np.subtract(radii[clients, None], costs, out=costs)
        return block, np.maximum(gains, 0, out=gains).sum(axis=0)

    def sharp(clients: Ints, block: Ints, costs: Floats) -> tuple[Ints, Ints]:
        return block, np.maximum(whole[clients, None] - in_units(costs, exponent), 0).sum(axis=0)

    totals = np.zeros(m)
    for block, part in pairs.visit(radii, np.arange(m), True, rough):
        totals[block] += part
    savings = in_units(totals * (1 + (pairs.n + 4) * EPSILON) + 1e-290, exponent) + 1 - opening
    is_sharp, batch = np.zeros(m, bool), 1
    while True:
        wanted = []
        for candidates, count in groups:
            ranked = candidates[np.argsort(-savings[candidates], kind="stable")]
            if not is_sharp[ranked[:count]].all():
                wanted.append(ranked[~is_sharp[ranked]][: batch * (count + 8)])
        if not wanted:
            return savings
        chosen = np.unique(np.concatenate(wanted))
        savings[chosen], is_sharp[chosen], batch = -opening[chosen], True, 2 * batch
        for block, units in pairs.visit(radii, chosen, False, sharp):
            savings[block] += units


@dataclass
class Table:
    """Stored pairs, in the order of their candidates."""

    client: Ints
    site: Ints
    cost: Floats
    _units: dict[int, Ints] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._heads = np.flatnonzero(np.diff(self.site, prepend=-1))
        self.sites, self.sizes = self.site[self._heads], np.diff(self._heads, append=len(self.site))

    def only(self, kept: np.typing.NDArray[np.bool_]) -> "Table":
        return Table(self.client[kept], self.site[kept], self.cost[kept])

    def add_savings(self, savings: Ints, whole: Ints, exponent: int, tolls: Ints | None = None) -> None:
        """`tolls` makes each pair dearer by that many units."""
        if exponent not in self._units:
            self._units = {**dict(list(self._units.items())[-1:]), exponent: in_units(self.cost, exponent)}
        gains = whole.take(self.client)
        gains -= self._units[exponent]
        if tolls is not None:
            gains -= tolls
        if len(gains):
            savings[self.sites] += np.add.reduceat(np.maximum(gains, 0, out=gains), self._heads)


def stored_pairs(pairs: Pairs, radii: Floats, candidates: Ints) -> Table:
    found = 0

    def below(clients: Ints, block: Ints, costs: Floats) -> tuple[Ints, Ints, Floats]:
        nonlocal found
        rows, columns = np.nonzero(costs < radii[clients, None])
        found += len(rows)
        require(found <= MOST_PAIRS, "the multipliers reach too many pairs")
        return clients[rows], block[columns], costs[rows, columns]

    nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    client, site, cost = map(
        np.concatenate, zip(nothing, *pairs.visit(radii, candidates, False, below), strict=True)
    )
    order = np.argsort(site, kind="stable")
    return Table(client[order], site[order], cost[order])
