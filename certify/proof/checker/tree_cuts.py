"""Parity cuts, which hold for every solution whatever their members are.

A member is a client and a set of candidates. Let s be 1 if the client is served from that set, so that
2·s ≤ 1 + y(set). Add these up, add 0 ≤ 1 − y_j for each complemented j, halve, and round:

    Σ s ≤ ⌊size / 2⌋ + Σ_j max(0, ⌈(count_j − complemented_j) / 2⌉)·y_j,    size = members + complemented
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Ints, checked_array, checked_indices, require
from certify.proof.checker.tree_savings import Table


class Cuts:
    def __init__(
        self,
        distances: Distances,
        members: NDArray[Any],
        member_sites: NDArray[Any],
        complemented: NDArray[Any],
    ) -> None:
        self._n, m = len(distances.problem.weights), distances.problem.n_candidates
        members = checked_array(members, "members", "i", None, 3)
        complemented = checked_array(complemented, "complemented", "i", None, 2)
        sites = checked_indices(member_sites, "member_sites", m)
        cut = checked_indices(members[:, 0], "a member's cut", len(members))
        client = checked_indices(members[:, 1], "a member's client", self._n)
        lengths = checked_indices(members[:, 2], "a member's size", m + 1)
        require(lengths.sum() == len(sites), "the members' sizes don't match their candidates")
        self.count = int(cut.max(initial=-1)) + 1
        odd_cut = checked_indices(complemented[:, 0], "a complemented cut", self.count)
        odd_site = checked_indices(complemented[:, 1], "a complemented candidate", m)
        self.sizes = np.bincount(np.append(cut, odd_cut), minlength=self.count)

        member = np.repeat(np.arange(len(members)), lengths)
        require(len(np.unique(member * m + sites)) == len(sites), "a member lists a candidate twice")
        self._cut = cut[member]
        self._keys, self._pair = np.unique(sites * self._n + client[member], return_inverse=True)
        site, owner = np.divmod(self._keys, self._n)
        self._table = Table(owner, site, distances.costs(owner, site, -1))

        terms, term = np.unique(np.append(self._cut * m + sites, odd_cut * m + odd_site), return_inverse=True)
        counts = np.bincount(term[: len(sites)], minlength=len(terms))
        counts -= np.bincount(term[len(sites) :], minlength=len(terms))
        self._term_cut, self._term_site = np.divmod(terms, m)
        self._factor = np.maximum((counts + 1) // 2, 0)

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
        tolls = np.zeros(len(self._keys), np.int64)
        np.add.at(tolls, self._pair, of_cuts[self._cut])
        self._table.add_savings(savings, of_clients, exponent, tolls)
        np.add.at(savings, self._term_site, of_cuts[self._term_cut] * self._factor)
        return -int(of_cuts @ (self.sizes // 2))
