"""The LP on the surviving candidates, tightened by rounding cuts.

The ascent needs each client's problem to stay one-dimensional. So a client that is a member of a cut is split
where that prefix ends: a helper variable s, at most the openings within the prefix, serves the outer segment
for free, and the cut limits the helpers. Proofs know nothing of this. To them a cut makes the pairs in its
members dearer, and a client has one multiplier.
"""

from itertools import chain

import numpy as np

from certify_lp.branch_and_cut.cuts.separation import Cut
from certify_lp.lagrangian.bound import LagrangianBound, apply_terms, fixed_point, opened_cost
from certify_lp.lagrangian.pdhg import Iterate, Model
from certify_lp.lagrangian.pdhg_kernels import SideConstraints
from certify_lp.lagrangian.prefixes import ranges
from certify_lp.lagrangian.row_kernels import Rows, row_savings
from certify_lp.problem import NO_TERMS, States, Terms
from certify_lp.runtime.arrays import Floats, Ints


class CutLp:
    def __init__(
        self,
        rows: Rows,
        scale: Floats,
        n_sites: int,
        k: int,
        integral: bool,
        cuts: list[Cut],
        terms: Terms = NO_TERMS,
    ) -> None:
        self.rows, self.scale, self.n_sites = rows, scale, n_sites
        self.k, self.integral, self.cuts, self.terms = k, integral, cuts, terms
        self.moduli = np.array([cut.modulus for cut in cuts], np.int64)
        self.member_cut, member_ends, self.member_share = _flattened([cut.members for cut in cuts])
        self.complemented = _flattened([cut.complemented for cut in cuts])
        self.ends, self.member_split = np.unique(member_ends, return_inverse=True)
        self.client = np.searchsorted(rows.start, self.ends) - 1
        self._begins = rows.start[self.client].astype(np.int64)
        self._levels = rows.cost[self.ends - 1]
        self._continues = np.append(False, self.client[1:] == self.client[:-1])[: len(self.ends)]
        self._outer = self.client + np.arange(1, len(self.ends) + 1)
        self._inner = np.delete(np.arange(len(scale) + len(self.ends)), self._outer)
        self.member_pairs, self.pair_member = ranges(self._begins[self.member_split], member_ends)
        self._pairs, self._pair_index = np.unique(self.member_pairs, return_inverse=True)
        self._pair_client = np.searchsorted(rows.start, self._pairs, side="right") - 1
        self._sizes = np.bincount(np.append(self.member_cut, self.complemented[0]), minlength=len(cuts))
        self._limits, self._bonuses = self._rounded_sums()
        self.model = self._split_model()

    def with_needs(self, needs: tuple[Ints, ...], price: float) -> Model:
        """The model in which each of these sets must hold a centre."""
        if not needs:
            return self.model
        start, site, factor, need = self.model.constraints
        ends = (len(site) + np.cumsum([len(sites) for sites in needs])).astype(np.uint32)
        site = np.concatenate([site, *needs], dtype=np.uint32, casting="unsafe")
        factor = np.append(factor, np.ones(len(site) - len(factor)))
        constraints = SideConstraints(
            np.append(start, ends), site, factor, np.append(need, np.ones(len(needs)))
        )
        prices = np.full(len(needs), price)
        if self.terms.has_opening:
            prices += [self.terms.opening[sites].min() for sites in needs]
        scale = np.append(self.model.scale, 0.5 * prices + self.scale.mean())
        return self.model._replace(constraints=constraints, scale=scale)

    def joined(self, duals: Floats) -> Floats:
        """The multipliers of a proof (clients, cuts, needs) from the duals of the split model."""
        if not self.cuts:
            return duals
        n_segments, n_splits = len(self.model.rows.cap), len(self.ends)
        links, rest = duals[n_segments : n_segments + n_splits], duals[n_segments + n_splits :]
        passed_on = links + self.tolls(rest) - self._of_next_split(links)
        outer = np.bincount(self.client, np.minimum(duals[self._outer], passed_on), len(self.scale))
        return np.append(np.clip(duals[self._inner] + outer, 0, self.rows.cap), rest)

    def split(self, joined: Iterate) -> Iterate:
        """The inverse of `joined`, with openings for the helpers."""
        n = len(self.scale)
        clients, rest = joined.duals[:n], joined.duals[n:]
        tolls = self.tolls(rest)
        running = np.append(0, tolls.cumsum())
        beyond = running[np.searchsorted(self.client, self.client, side="right")] - running[:-1]
        links = np.maximum(clients[self.client] - self._levels - beyond, 0)
        segments = np.empty(len(self.model.rows.cap))
        segments[self._outer] = outer = np.maximum(links + tolls - self._of_next_split(links), 0)
        segments[self._inner] = np.maximum(clients - np.bincount(self.client, outer, n), 0)
        openings = np.append(joined.openings, self.within_splits(joined.openings))
        return joined._replace(duals=np.concatenate([segments, links, rest]), openings=openings)

    def within_splits(self, y: Floats) -> Floats:
        """The most that each helper can be."""
        at, split = ranges(self._begins, self.ends)
        return np.minimum(np.bincount(split, y[self.rows.site[at]], len(self.ends)), 1.0)

    def lagrangian(
        self, joined: Floats, states: States, needs: tuple[Ints, ...], n_digits: int
    ) -> LagrangianBound:
        n, first_need = len(self.scale), len(self.scale) + len(self.cuts)
        magnitude = float(joined.sum() + joined[n:first_need] @ self._sizes) + opened_cost(self.terms, states)
        exact = fixed_point(joined, magnitude, n_digits)
        whole, unit = exact.whole, 2.0**exact.exponent
        savings = np.zeros(self.n_sites, np.int64)
        row_savings(self.rows, whole, unit, savings)
        for sites, multiplier in zip(needs, whole[first_need:], strict=True):
            savings[sites] += multiplier
        of_cuts = whole[n:first_need]
        if self.cuts:
            tolls = np.zeros(len(self._pairs), np.int64)
            np.add.at(tolls, self._pair_index, of_cuts[self.member_cut[self.pair_member]])
            saved = whole[self._pair_client] - np.minimum(self.rows.cost[self._pairs] * unit, 2.0**62).astype(
                np.int64
            )
            np.subtract.at(savings, self.rows.site[self._pairs], np.clip(saved, 0, tolls))
            cut, site, bonus = self._bonuses
            np.add.at(savings, site, of_cuts[cut] * bonus)
        constant = apply_terms(self.terms, whole[:n], savings, unit)
        constant += int(whole[first_need:].sum() - of_cuts @ self._limits)
        return LagrangianBound(exact, constant, savings, states, self.k, self.integral)

    def tolls(self, of_cuts: Floats) -> Floats:
        """For each split, the sum of the multipliers of the cuts that it is a member of."""
        return np.bincount(self.member_split, of_cuts[self.member_cut], len(self.ends)).astype(np.float64)

    def _of_next_split(self, values: Floats) -> Floats:
        return np.roll(np.where(self._continues, values, 0.0), -1)

    def _rounded_sums(self) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
        """The cuts as Σ s ≤ limit + Σ factor·y: their limits, and their factors as (cut, site, factor)."""
        cut, site, share = self.complemented
        constants = np.append(self.moduli[self.member_cut] - self.member_share, share)
        limits = (
            np.bincount(np.append(self.member_cut, cut), constants, len(self.cuts)).astype(np.int64)
            // self.moduli
        )
        held = self.member_cut[self.pair_member] * self.n_sites + self.rows.site[self.member_pairs]
        keys, term = np.unique(np.append(held, cut * self.n_sites + site), return_inverse=True)
        counts = np.bincount(term, np.append(self.member_share[self.pair_member], -share)).astype(np.int64)
        cut, site = np.divmod(keys[counts > 0], self.n_sites)
        return limits, (cut, site, -(-counts[counts > 0] // self.moduli[cut]))

    def _split_model(self) -> Model:
        n_splits = len(self.ends)
        splits, helpers = np.arange(n_splits), self.n_sites + np.arange(n_splits)
        at, link = ranges(np.where(self._continues, np.roll(self.ends, 1), self._begins), self.ends)
        cut, site, bonus = self._bonuses
        terms = [
            (link, self.rows.site[at], np.ones(len(at))),
            (
                splits[self._continues],
                helpers[self._continues] - 1,
                np.ones(np.count_nonzero(self._continues)),
            ),
            (splits, helpers, -np.ones(n_splits)),
            (n_splits + cut, site, bonus),
            (n_splits + self.member_cut, helpers[self.member_split], -np.ones(len(self.member_cut))),
        ]
        line, variable, factor = (np.concatenate(part) for part in zip(*terms, strict=True))
        order = np.argsort(line, kind="stable")
        start = np.searchsorted(line[order], np.arange(n_splits + len(self.cuts) + 1)).astype(np.uint32)
        need = np.append(np.zeros(n_splits), -self._limits.astype(np.float64))
        constraints = SideConstraints(start, variable[order].astype(np.uint32), factor[order], need)
        of_splits = self.scale[self.client]
        of_cuts = np.bincount(self.member_cut, of_splits[self.member_split], len(self.cuts)) / self._sizes
        scale = np.concatenate([np.insert(self.scale, self.client + 1, of_splits), of_splits, of_cuts])
        model = Model(self._split_rows(helpers), constraints, scale, self.n_sites, self.k)
        owners = np.insert(np.arange(len(self.scale)), self.client + 1, self.client)
        return model.with_terms(self.terms, owners, n_splits)

    def _split_rows(self, helpers: Ints) -> Rows:
        if not self.cuts:
            return self.rows
        start, site, cost, cap = self.rows
        # A segment starts with its helper, and its costs count from where the segment before it ends.
        unshifted = np.insert(start.astype(np.int64), self.client + 1, self.ends)
        floor, ceiling = (
            np.insert(np.zeros(len(cap)), self.client + 1, self._levels),
            np.insert(cap, self.client, self._levels),
        )
        shifted = unshifted + np.searchsorted(self._outer, np.arange(len(unshifted)))
        cost = np.insert(cost, self.ends, self._levels) - np.repeat(floor, np.diff(shifted))
        return Rows(shifted.astype(np.uint32), np.insert(site, self.ends, helpers), cost, ceiling - floor)


def _flattened(groups: list[tuple[tuple[int, int], ...]]) -> tuple[Ints, Ints, Ints]:
    """For each pair in the groups: its group, its first number and its second."""
    sizes = np.array([len(group) for group in groups], np.int64)
    first, second = np.array(list(chain.from_iterable(groups)), np.int64).reshape(-1, 2).T
    return np.repeat(np.arange(len(groups)), sizes), first, second
