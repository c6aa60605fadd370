"""Branch and cut from the root's multipliers, best bound first, on all cores."""

import math
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify_lp.best_first import MOST_BYTES, BestFirst, Outcome, Vertex
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.cuts.rounds import CutRounds
from certify_lp.branch_and_cut.heuristic import Search, Stored
from certify_lp.branch_and_cut.node import News, Node, NodeSolver, TreeSnapshot
from certify_lp.branch_and_cut.pseudocosts import Pseudocosts
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.pdhg import Pdhg
from certify_lp.lagrangian.prefixes import fractionality
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import MOST_PAIRS
from certify_lp.problem import CLOSED, FREE
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.stages import Stage


class TreeParams(NamedTuple):
    easy_pairs: int = 3_000_000  # So many keep a node quick, and twice as many a round of cuts.
    long_reaches: tuple[float, ...] = (
        6,
        2.5,
    )  # Lengths of rows to try, in the ascent's room, while they are easy.
    regrowth: float = 4  # Rows that proved too short grow by this much, since the tree then starts again.
    dive_period: int = 4  # Rounds of cuts between dives, which cost several rounds.
    restart_fractionality: float = 20  # Above it, much of the LP's solution is ties that hide the true gaps.


PARAMS = TreeParams()
TOO_MANY_PAIRS = "too many pairs survive the root's bound"


class Top(NamedTuple):
    """The top of a tree, after its cuts."""

    solver: NodeSolver
    node: Node
    n_open: int
    """The nodes below it that wait or are under way."""


def branch_and_cut(
    ascent: Ascent,
    bracket: Bracket[Any],
    search: Search,
    rng: np.random.Generator,
    stage: Stage,
    needs: tuple[Ints, ...] = (),
) -> Iterator[Top]:
    """Raise the bracket's lower bound, and yield after each node, until it is done or the memory is spent.

    Trees that share a stage share the memory. With `needs`, the bound is for the solutions that have a centre
    in each of these sets, and its evidence is not a proof.
    """
    # Short rows are faster and nearly always enough. The bound is valid with any.
    options = [*((reach, PARAMS.easy_pairs) for reach in PARAMS.long_reaches), (1, MOST_PAIRS)]
    while not bracket.done:
        tree = _Tree(ascent, bracket, search, rng, stage)
        reach = next((reach for reach, most in options if tree.n_pairs(reach) <= most), None)
        if reach is None:
            stage.reason = TOO_MANY_PAIRS
            return
        if not (yield from tree.grow(reach, needs)):
            return
        options = [(PARAMS.regrowth * reach, MOST_PAIRS)]


class _Tree:
    def __init__(
        self, ascent: Ascent, bracket: Bracket[Any], search: Search, rng: np.random.Generator, stage: Stage
    ) -> None:
        root, self.stage = ascent.best, stage
        assert root is not None
        self.ascent, self.root, self.bracket, self.search, self.rng = ascent, root, bracket, search, rng
        self.closed, self.opened, self.states, self.settled = root.reduced_cost_fixing(bracket.target)
        if len(self.closed) == len(self.states):  # The solution without centres is left, and needs a node.
            self.states[self.closed[0]], self.closed = FREE, self.closed[1:]
        self.survivors = np.flatnonzero(self.states != CLOSED)
        # No solution below the target has a client that pays more than this above its multiplier.
        self._full_rise = 1.001 * max(bracket.target - root.value, 0) + 1e-9 * ascent.scale

    def n_pairs(self, reach: float) -> int:
        return self.ascent.costs.count(self._radii(reach), self.survivors, self.bracket.deadline)

    def grow(self, reach: float, needs: tuple[Ints, ...]) -> Generator[Top, None, bool]:
        """Returns whether it stopped because the rows were too short."""
        costs, radii = self.ascent.costs, self._radii(reach)
        stored = Stored(self.survivors, costs.gather(radii, self.survivors, self.bracket.deadline), radii)
        rows = safe_rows(costs, stored.columns, radii, self.bracket.deadline)
        terms = self.ascent.problem.terms.of(self.survivors)
        lp = CutLp(rows, self.ascent.scale, len(self.survivors), self.root.k, costs.integral, [], terms)
        solver, node = self._cut(lp, stored)
        needs = tuple(np.flatnonzero(np.isin(self.survivors, sites)) for sites in needs)
        is_short = bool((reach * self.ascent.room < self._full_rise).any())
        return not self.bracket.done and (
            yield from self._branch(solver, node._replace(needs=needs), is_short)
        )

    def _radii(self, reach: float) -> Floats:
        rise = np.minimum(self._full_rise, reach * self.ascent.room)
        return np.minimum(self.root.multipliers.values + rise, self.ascent.costs.ceiling)

    def _cut(self, lp: CutLp, stored: Stored) -> tuple[NodeSolver, Node]:
        """Alternate rounds of cuts with searches from the LP's solution, and return the top of the tree."""
        bracket, states = self.bracket, self.states[self.survivors]
        start = self.ascent.iterate._replace(openings=self.ascent.iterate.openings[self.survivors])
        rounds = CutRounds(lp, states, start, bracket, self.rng)
        can_cut, restarted_at, number = len(lp.rows.cost) < 2 * PARAMS.easy_pairs, math.inf, 0
        while True:
            pdhg, pays, number = rounds.pdhg, can_cut and rounds.pays, number + 1
            self.stage.work["cuts"] = len(rounds.lp.cuts)
            solver, top = (
                NodeSolver(rounds.lp, stored, self.search),
                Node(states, pdhg.iterate, pdhg.price, self.root.bound),
            )
            lagrangian = solver.lagrangian(pdhg, top, bracket)
            self._offer(lagrangian.bound, Vertex(Step(lagrangian.multipliers)), rounds.lp)
            if not bracket.done:
                self._search(solver, pdhg, may_dive=not pays or number % PARAMS.dive_period == 0)
            # The first rounds cut the LP's own solution, which spreads over all its ties and so shows them all.
            is_tied = (number > 2 or not pays) and fractionality(
                rounds.openings
            ) > PARAMS.restart_fractionality
            restarts = can_cut and is_tied and bracket.upper < restarted_at
            if bracket.done or not (pays or restarts):
                return solver, top
            if restarts:
                restarted_at = bracket.upper
                rounds.restart_from(np.isin(self.survivors, self.search.best).astype(np.float64))
            rounds.cut()

    def _search(self, solver: NodeSolver, pdhg: Pdhg, may_dive: bool) -> None:
        seed = int(self.rng.integers(2**31))
        found = (
            solver.dived(pdhg, self.search.best, self.bracket, seed)
            if may_dive
            else solver.rounded(pdhg, seed)
        )
        self._consider(*found)

    def _consider(self, centres: Ints | None, least_cost: float) -> None:
        if centres is not None and least_cost < self.bracket.upper:
            self.search.offer(centres)

    def _offer(self, bound: float, top: Vertex[Step], lp: CutLp) -> None:
        root = Step(self.root.multipliers, self.closed, self.opened)
        evidence = partial(tree_evidence, root, top, lp, self.survivors)
        self.bracket.offer_lower(
            min(bound, self.settled, self.bracket.upper), evidence, "branch and cut on the LP"
        )

    def _branch(self, solver: NodeSolver, first: Node, is_short: bool) -> Generator[Top, None, bool]:
        bracket, stage, pseudocosts, held = self.bracket, self.stage, Pseudocosts(), 0
        tree: BestFirst[Node, Step] = BestFirst(first)
        node_bytes = first.start.duals.nbytes + first.start.openings.nbytes + first.states.nbytes

        def is_stuck() -> bool:
            return is_short and tree.settled < bracket.target

        def wants(bound: float) -> bool:
            return bound < bracket.target and stage.n_bytes < MOST_BYTES and not (is_stuck() or bracket.done)

        def task(node: Node, number: int) -> Callable[[], Outcome[Node, Step, News]]:
            snapshot = TreeSnapshot(bracket.goal(), pseudocosts.copy(), self.search.best, number)
            return partial(solver.solve, node, snapshot)

        for outcome in tree.outcomes(task, wants):
            added = (outcome.record or Step()).size + node_bytes * (len(outcome.children) - 1)
            stage.work["nodes"] += 1
            stage.n_bytes, held = stage.n_bytes + added, held + added
            self._consider(outcome.news.centres, outcome.news.cost)
            for update in outcome.news.updates:
                pseudocosts.learn(update)
            self._offer(tree.bound, tree.top, solver.lp)
            yield Top(solver, first, tree.n_open)
        stage.reason = "the tree outgrew its memory" if tree.waiting else "no node was left"
        stage.n_bytes -= held if is_stuck() else node_bytes * len(tree.waiting)
        return is_stuck()
