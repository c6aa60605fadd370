"""Grows the parts' trees in turn, adds up their bounds and solutions, and redraws borders that prove wrong."""

import math
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from certify.proof.checker.kinds.parts import (
    CLAIM_FIELDS,
    MOST_SHARES,
    beyond_parts,
    least_sum,
    rounding_error,
)
from certify.solver.discrete.parts.answer import Means
from certify.solver.discrete.parts.part import Part
from certify.solver.discrete.parts.partition import Cells, Partition
from certify.solver.discrete.parts.sharing import best_price, plan
from certify.solver.discrete.rounding import GuidedSearch
from certify_lp.branch_and_cut.heuristic import Stored
from certify_lp.branch_and_cut.record import tree_evidence
from certify_lp.branch_and_cut.tree import Top
from certify_lp.costs.priced import PricedCosts
from certify_lp.costs.tables import SparseCosts
from certify_lp.evidence import PartsEvidence
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.problem import CLOSED, LocationProblem
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import OutOfTime
from certify_lp.stages import logged


class PartsParams(NamedTuple):
    hot: float = 0.1  # An opening that differs more from the best solution's is no noise of the LP's solver.
    greatest_share: float = 0.8  # Of the pairs. With more in one part, its tree would be the whole one again.
    first_nodes: int = 8  # For each tree, before the price and the borders are looked at again,
    growth: float = 1.5  # and more each time, as the sums take time too,
    most_nodes: int = 200  # but not so many that the bound is seldom reported.


PARAMS = PartsParams()


def solve_parts(ascent: Ascent, top: Top, search: GuidedSearch, rng: np.random.Generator) -> None:
    """Returns once the bracket is done, or when parts can't close it."""
    bracket, problem = search.bracket, search.problem
    n_ways = len(top.solver.stored.candidates) * problem.k
    if bracket.done or problem.terms.outliers or not len(search.best) or n_ways > MOST_SHARES / 2:
        return
    with logged("separate parts", bracket) as stage:
        stage.reason = _Decomposition(ascent, top, search, Means(bracket.deadline, rng, stage)).solve()


class _Decomposition:
    """Numbers the candidates as `names` does."""

    def __init__(self, ascent: Ascent, top: Top, search: GuidedSearch, means: Means) -> None:
        assert ascent.best is not None
        self.root, self.search, self.means = ascent.best, search, means
        self.problem, self.bracket = search.problem, search.bracket
        costs, lp, stored = self.problem.costs, top.solver.lp, top.solver.stored
        is_live = self.root.reduced_cost_fixing(self.bracket.target)[2] != CLOSED
        is_live[search.best] = True
        self.names = np.flatnonzero(is_live)
        self.excluded = float(self.root.if_opened()[~is_live].min(initial=np.inf))
        self.stored = Stored(self.names, costs.gather(stored.radii, self.names, means.deadline), stored.radii)
        rows = safe_rows(costs, self.stored.columns, stored.radii, means.deadline)
        joined, self.price = lp.joined(top.node.start.duals), max(top.node.price, 0.0)
        multipliers = joined[: costs.n_clients]
        if costs.integral:  # Whole caps and prices let each part's bound be rounded up.
            rows, multipliers = rows._replace(cap=np.floor(rows.cap)), np.round(multipliers)
            self.price = float(round(self.price))
        self._preferred = self.centres
        """The centres that the parts count as the cheapest."""
        cut, site = lp.member_cut[lp.pair_member], stored.candidates[lp.rows.site[lp.member_pairs]]
        binds = (joined[costs.n_clients + cut] > 0) & is_live[site]
        bonds = cut[binds], np.searchsorted(self.names, site[binds])
        self.cells = Cells(rows, len(self.names), multipliers, self.centres, bonds)
        differences = np.isin(np.arange(costs.n_candidates), search.best).astype(np.float64)
        differences[stored.candidates] -= top.node.start.openings[: lp.n_sites]
        self.cells.heat(np.flatnonzero(np.abs(differences[self.names]) > PARAMS.hot))
        self._made: dict[bytes, Part] = {}

    @property
    def centres(self) -> Ints:
        return np.sort(np.searchsorted(self.names, self.search.best))

    def solve(self) -> str:
        """Returns why it stopped, if the bracket isn't done."""
        previous = self.names[:0]
        while not np.array_equal((partition := self.cells.partition(self.centres)).labels, previous):
            sizes, previous = np.bincount(partition.labels[self.cells.rows.site]), partition.labels
            if sizes.max(initial=0) >= PARAMS.greatest_share * sizes.sum():
                return "the gaps are not separate"
            self.means.stage.work["partitions"] += 1
            if not self._solve_partition(partition) or self.bracket.done:
                return "the parts' trees had ended"
            self.cells.mend(partition, self._preferred)
        return "no other borders help"

    def _solve_partition(self, partition: Partition) -> bool:
        """Returns whether it stopped because the parts prefer centres that cost more than they count."""
        bracket, k, parts = self.bracket, self.problem.k, self._parts(partition)
        beyond = beyond_parts(partition.caps, np.concatenate([part.clients for part in parts]))
        n_nodes, self.means.stage.work["parts"] = float(PARAMS.first_nodes), len(parts)
        while True:
            counted = self._offer_solution(parts) + beyond
            # Half of the wanted gap is for the trees, and half for the borders and the price.
            half = max(bracket.upper - bracket.target, 0) / 2
            needed = bracket.upper - half - beyond
            self.price = best_price(parts, k, self.price, needed, bracket.integral)
            proved, questions = plan(parts, k, self.price, needed, bracket.integral)
            self._offer_bound(proved + beyond, partition, parts)
            is_misjudged = counted < bracket.upper - half
            if bracket.done or is_misjudged or not questions:
                return is_misjudged
            with suppress(OutOfTime):
                for part, question in questions:
                    self.means.deadline.check()
                    part.work_on(question, round(n_nodes), 0.9 * half / len(parts), self.means)
            n_nodes = min(n_nodes * PARAMS.growth, PARAMS.most_nodes)

    def _parts(self, partition: Partition) -> list[Part]:
        """A part that the last partition had too keeps its trees."""
        (start, site, cost, _), (labels, caps) = self.cells.rows, partition
        at = np.flatnonzero(cost < caps[self.cells.client])
        pairs = csr_array((cost[at], site[at], np.searchsorted(at, start)), (len(caps), len(labels))).tocsc()
        centres, made = self.centres, {}
        for label in range(labels.max() + 1):
            sites = np.flatnonzero(labels == label)
            columns = pairs[:, sites]
            clients = np.union1d(columns.indices, [] if columns.nnz else [0]).astype(np.int64)
            key = b"".join(array.tobytes() for array in (np.array(len(sites)), sites, clients, caps[clients]))
            if not (part := self._made.get(key)):
                part = self._part(sites, clients, columns[clients], caps[clients])
            chosen = np.setdiff1d(np.flatnonzero(np.isin(sites, centres)), part.problem.fixed)
            part.remember_around(np.append(part.problem.fixed, chosen), self.price)
            made[key] = part
        self._made = made
        return list(made.values())

    def _part(self, sites: Ints, clients: Ints, pairs: Any, caps: Floats) -> Part:
        integral, names = self.problem.costs.integral, self.names[sites]
        costs = PricedCosts(SparseCosts(pairs, integral, 0, math.inf), caps, integral)
        fixed = np.flatnonzero(np.isin(names, self.problem.fixed))
        problem = LocationProblem(costs, len(sites), fixed, True, self.problem.terms.of(names))
        return Part(problem, sites, clients, self.root.multipliers.values[clients])

    def _offer_solution(self, parts: list[Part]) -> float:
        """Put together the parts' best solutions, and return the sum of their costs."""
        total, shares = least_sum([part.known_costs for part in parts], self.problem.k)
        chosen = [
            part.sites[part.solutions[share].centres] for part, share in zip(parts, shares, strict=True)
        ]
        centres = np.sort(np.concatenate(chosen))
        if not np.array_equal(centres, self._preferred):
            self._preferred, seed = centres, int(self.means.rng.integers(2**31))
            openings = np.bincount(centres, minlength=len(self.names)).astype(np.float64)
            savings = self.root.savings[self.names].astype(np.float64)
            self.search.offer(self.search.rounded(self.stored, openings, savings, seed)[0])
        return total

    def _offer_bound(self, total: float, partition: Partition, parts: list[Part]) -> None:
        caps = partition.caps
        listed = np.concatenate([caps, *(caps[part.clients] for part in parts)])
        safe = total - 4 * rounding_error([part.claims for part in parts], listed)
        bound = min(math.ceil(safe) if self.bracket.integral else safe, self.excluded, self.bracket.upper)
        self.bracket.offer_lower(
            bound, partial(self._evidence, partition, parts), "branch and cut on separate parts"
        )

    def _evidence(self, partition: Partition, parts: list[Part]) -> PartsEvidence:
        labels = np.full(self.problem.costs.n_candidates, -1, np.int32)
        labels[self.names] = partition.labels
        claims = [
            (label, question, answer.fields)
            for label, part in enumerate(parts)
            for question, answer in part.answers.items()
            if answer.bracket.lower
        ]
        table = [
            [label, question.most, *(len(fields[name]) for name in CLAIM_FIELDS)]
            for label, question, fields in claims
        ]
        none = {**vars(tree_evidence(None)), "order": np.empty(0, np.int32)}
        return PartsEvidence(
            **{
                name: np.concatenate([none[name], *(each[name] for *_, each in claims)])
                for name in CLAIM_FIELDS
            },
            root=self.root.multipliers.digits,
            exponent=np.array([self.root.multipliers.exponent]),
            labels=labels,
            caps=partition.caps,
            n_clients=np.array([len(part.clients) for part in parts]),
            clients=np.concatenate([part.clients for part in parts]).astype(np.int32),
            claims=np.array(table, np.int64).reshape(-1, 2 + len(CLAIM_FIELDS)),
            prices=np.array([question.price for _, question, _ in claims], np.float64),
        )
