"""Branch and cut from the root's multipliers, best bound first, on all cores."""

import heapq
import math
from collections import deque
from concurrent.futures import Future
from itertools import count
from typing import Any

import numpy as np

from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.cuts.rounds import CutRounds
from certify_lp.branch_and_cut.heuristic import Search, Stored
from certify_lp.branch_and_cut.node import Node, NodeResult, NodeSolver, TreeSnapshot, reduced_cost_fixing
from certify_lp.branch_and_cut.pseudocosts import Pseudocosts
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import CLOSED, LagrangianBound
from certify_lp.lagrangian.pdhg import Iterate
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import MOST_PAIRS
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.threads import submit

_IN_FLIGHT = 8
"""Nodes under way at once. It is the same on any number of threads, and so is the tree."""
_MOST_BYTES = 1 << 30
_EASY_PAIRS = 3_000_000


def branch_and_cut(
    ascent: Ascent, bracket: Bracket[Any], search: Search, seed: int = 0, needs: tuple[Ints, ...] = ()
) -> bool:
    """Raise the bracket's lower bound until it is done, or the tree outgrows its memory. Raises OutOfTime.

    Returns False if the ascent's bound leaves too many pairs to begin. With `needs`, the bound is for the
    solutions that have a centre in each of these sets, and its evidence is not a proof.
    """
    assert ascent.best is not None
    reach = 0.0
    while not bracket.done:
        tree = _Tree(ascent, ascent.best, bracket, search, np.random.default_rng(seed))
        # Short rows are faster and nearly always enough. The bound is valid with any.
        options = (
            [(4 * reach, MOST_PAIRS)] if reach else [(6, _EASY_PAIRS), (2.5, _EASY_PAIRS), (1, MOST_PAIRS)]
        )
        reach = next((reach for reach, most in options if tree.n_pairs(reach) <= most), 0.0)
        if not reach:
            return False
        if not tree.grow(reach, needs):
            break
    return True


class _Tree:
    def __init__(
        self,
        ascent: Ascent,
        root: LagrangianBound,
        bracket: Bracket[Any],
        search: Search,
        rng: np.random.Generator,
    ) -> None:
        self.ascent, self.root, self.bracket, self.search, self.rng = ascent, root, bracket, search, rng
        self.closed, self.opened, self.states, self.settled = reduced_cost_fixing(root, bracket.target)
        self.survivors = np.flatnonzero(self.states != CLOSED)
        # No solution below the target has a client that pays more than this above its multiplier.
        self._full_rise = 1.001 * max(bracket.target - root.value, 0) + 1e-9 * ascent.scale

    def n_pairs(self, reach: float) -> int:
        return self.ascent.costs.count(self._radii(reach), self.survivors, self.bracket.deadline)

    def grow(self, reach: float, needs: tuple[Ints, ...]) -> bool:
        """Returns whether it stopped because the rows were too short."""
        if not len(self.survivors):
            return False
        costs, radii = self.ascent.costs, self._radii(reach)
        stored = Stored(self.survivors, costs.gather(radii, self.survivors, self.bracket.deadline), radii)
        rows = safe_rows(costs, stored.columns, radii, self.bracket.deadline)
        lp = CutLp(rows, self.ascent.scale, len(self.survivors), self.root.k, costs.integral, [])
        solver, node = self._cut(lp, stored)
        needs = tuple(np.flatnonzero(np.isin(self.survivors, sites)) for sites in needs)
        is_short = bool((reach * self.ascent.room < self._full_rise).any())
        return not self.bracket.done and self._branch(solver, node._replace(needs=needs), is_short)

    def _radii(self, reach: float) -> Floats:
        rise = np.minimum(self._full_rise, reach * self.ascent.room)
        return np.minimum(self.root.multipliers.values + rise, self.ascent.costs.penalty)

    def _cut(self, lp: CutLp, stored: Stored) -> tuple[NodeSolver, Node]:
        """Alternate rounds of cuts with searches from the LP's solution, and return the top of the tree."""
        bracket, states = self.bracket, self.states[self.survivors]
        duals, openings, primal_weight = self.ascent.iterate
        cutting = CutRounds(
            lp, states, Iterate(duals, openings[self.survivors], primal_weight), bracket, self.rng
        )
        rounds, restarted_at, is_small = 0, math.inf, len(lp.rows.cost) < 2 * _EASY_PAIRS
        while True:
            pdhg, pays, rounds = cutting.pdhg, cutting.pays and is_small, rounds + 1
            solver = NodeSolver(cutting.lp, stored, self.search)
            node = Node(states, (), pdhg.iterate, pdhg.price, self.root.bound)
            lagrangian = solver.lagrangian(pdhg, node, bracket)
            self._offer(lagrangian.bound, Step(lagrangian.multipliers), cutting.lp)
            if not bracket.done:
                seed = int(self.rng.integers(2**31))
                if pays and rounds % 4:
                    self._consider(*solver.rounded(pdhg, seed))
                else:
                    self._consider(*solver.dived(pdhg, self.search.best, bracket, seed))
            # The first rounds cut the LP's own solution, which spreads over all its ties and so shows them all.
            has_news = (
                is_small
                and (rounds > 2 or not pays)
                and cutting.fractionality > 20
                and bracket.upper < restarted_at
            )
            if bracket.done or not (pays or has_news):
                return solver, node
            if has_news:
                restarted_at = bracket.upper
                cutting.restart_from(np.isin(self.survivors, self.search.best).astype(np.float64))
            cutting.cut()

    def _consider(self, centres: Ints | None, least_cost: float) -> None:
        if centres is not None and least_cost < self.bracket.upper:
            self.search.offer(centres)

    def _offer(self, bound: float, top: Step, lp: CutLp) -> None:
        root, names = Step(self.root.multipliers, self.closed, self.opened, children=(top,)), self.survivors
        bound = min(bound, self.settled, self.bracket.upper)
        self.bracket.offer_lower(bound, lambda: tree_evidence(root, lp, names), "branch and cut on the LP")

    def _branch(self, solver: NodeSolver, first: Node, is_short: bool) -> bool:
        bracket, top, numbers = self.bracket, Step(), count()
        waiting = [(first.bound, 0.0, next(numbers), top, first)]
        running: deque[tuple[Step, float, Future[NodeResult]]] = deque()
        settled, proof_bytes, pseudocosts = math.inf, 0, Pseudocosts()
        node_bytes = first.start.duals.nbytes + first.start.openings.nbytes + first.states.nbytes
        while True:
            is_stuck = is_short and settled < bracket.target
            goes_on = not (is_stuck or bracket.done) and proof_bytes + node_bytes * len(waiting) < _MOST_BYTES
            while goes_on and waiting and waiting[0][0] < bracket.target and len(running) < _IN_FLIGHT:
                bound, _, number, step, node = heapq.heappop(waiting)
                snapshot = TreeSnapshot(bracket.goal(), pseudocosts.copy(), self.search.best, number)
                running.append((step, bound, submit(solver.solve, node, snapshot)))
            if not running:
                return is_stuck
            step, _, future = running.popleft()
            outcome = future.result()
            step.take_over(outcome.step, len(outcome.children))
            for child, node in zip(step.children, outcome.children, strict=True):
                heapq.heappush(waiting, (node.bound, outcome.value, next(numbers), child, node))
            settled, proof_bytes = min(settled, outcome.settled), proof_bytes + step.size
            self._consider(outcome.centres, outcome.cost)
            for update in outcome.updates:
                pseudocosts.learn(update)
            unsettled = [bound for _, bound, _ in running] + [entry[0] for entry in waiting[:1]]
            self._offer(min([settled, *unsettled]), top, solver.lp)
