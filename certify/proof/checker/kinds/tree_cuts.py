"""Rounding cuts, which hold for every solution whatever their members are.

A cut has a modulus q. A member is a client, a set of candidates and a share u from 0 to q. Let s be 1 if the
client is served from that set, so that q·s ≤ (q − u) + u·y(set). Add these up, add 0 ≤ v·(1 − y_j) for each
complemented j with its share v, divide by q, and round:

    Σ s ≤ ⌊(Σ (q − u) + Σ v) / q⌋ + Σ_j max(0, ⌈(shares of the members that hold j − v_j) / q⌉)·y_j
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances
from certify.proof.checker.kinds.tree_savings import Table
from certify.proof.checker.problem import Ints, checked_array, checked_indices, require


class Cuts:
    def __init__(
        self,
        distances: Distances,
        moduli: NDArray[Any],
        members: NDArray[Any],
        member_sites: NDArray[Any],
        complemented: NDArray[Any],
    ) -> None:
        self._n, m = len(distances.problem.weights), distances.problem.n_candidates
        moduli, self.count = checked_indices(moduli, "moduli", 2**16), len(moduli)
        cut, client, share, lengths = checked_array(members, "members", "i", None, 4).T
        other_cut, other_site, other_share = checked_array(complemented, "complemented", "i", None, 3).T
        sites = checked_indices(member_sites, "member_sites", m)
        cuts, shares = (
            checked_indices(np.append(cut, other_cut), "a cut", self.count),
            np.append(share, other_share),
        )
        require(moduli.all() and ((shares >= 0) & (shares <= moduli[cuts])).all(), "a share is out of range")
        checked_indices(client, "a member's client", self._n)
        checked_indices(other_site, "a complemented candidate", m)
        require(
            checked_indices(lengths, "a member's size", m + 1).sum() == len(sites), "a member lacks its set"
        )
        self.sizes = np.bincount(cuts, minlength=self.count)
        self._limits = _sums(cuts, np.append(moduli[cut] - share, other_share), self.count) // moduli

        member = np.repeat(np.arange(len(cut)), lengths)
        require(len(np.unique(member * m + sites)) == len(sites), "a member lists a candidate twice")
        self._cut = cut[member]
        self._keys, self._pair = np.unique(sites * self._n + client[member], return_inverse=True)
        site, owner = np.divmod(self._keys, self._n)
        self._table = Table(owner, site, distances.costs(owner, site, -1))

        terms, term = np.unique(
            np.append(self._cut * m + sites, other_cut * m + other_site), return_inverse=True
        )
        self._term_cut, self._term_site = np.divmod(terms, m)
        counts = _sums(term, np.append(share[member], -other_share), len(terms))
        self._factor = np.maximum(-(-counts // moduli[self._term_cut]), 0)

    def untouched(self, table: Table) -> Table:
        """The table without the members' pairs, which `add_savings` counts."""
        return (
            table.only(~np.isin(table.site * self._n + table.client, self._keys, kind="sort"))
            if self.count
            else table
        )

    def add_savings(self, savings: Ints, of_clients: Ints, of_cuts: Ints, exponent: int) -> int:
        """Add what the members' pairs and the cuts give to ρ, and return what the cuts add to the bound."""
        if not self.count:
            return 0
        tolls = _sums(self._pair, of_cuts[self._cut], len(self._keys))
        self._table.add_savings(savings, of_clients, exponent, tolls)
        np.add.at(savings, self._term_site, of_cuts[self._term_cut] * self._factor)
        return -int(of_cuts @ self._limits)


def _sums(groups: Ints, values: Ints, n_groups: int) -> Ints:
    sums = np.zeros(n_groups, np.int64)
    np.add.at(sums, groups, values)
    return sums
