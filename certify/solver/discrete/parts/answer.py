"""The work on one problem of a part: a tree, or an elimination once that is the quicker way."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from certify.proof.checker.kinds.elimination import least_by_elimination, relative_error, useful_pairs
from certify.proof.checker.kinds.tree_savings import Table
from certify.solver.discrete import root
from certify.solver.discrete.parts.ordering import narrow_order
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import swap_search
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.record import Step, tree_evidence
from certify_lp.branch_and_cut.tree import branch_and_cut
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import lagrangian_bound
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage


class AnswerParams(NamedTuple):
    nodes_before_order: int = 16  # Seeking an order takes about as long as these.
    entries_per_node: int = 2_000_000  # An elimination waits until the tree has taken as long as it will.
    entries_per_second: float = 3e7  # It can't be interrupted, so it starts only if the time left allows it.


PARAMS = AnswerParams()


class Means(NamedTuple):
    """What the work on all parts shares."""

    deadline: Deadline
    rng: np.random.Generator
    stage: Stage


class Answer:
    """Ends within `allowance` of its best solution. `remember` is told of every solution."""

    def __init__(
        self,
        problem: LocationProblem,
        multipliers: Floats,
        allowance: float,
        means: Means,
        remember: Callable[[Ints], object],
    ) -> None:
        self.problem, self._means, self._remember = problem, means, remember
        integral = problem.costs.integral
        short = math.floor(allowance) if integral else allowance
        self.bracket: Bracket[Solution] = Bracket(
            0, means.deadline, None, integral, lambda upper: upper - short
        )
        self.is_final = False
        self._order, self._steps = np.empty(0, np.int32), self._work(multipliers)

    @property
    def fields(self) -> dict[str, Any]:
        """Of its claim in the proof."""
        tree = tree_evidence(None) if len(self._order) else self.bracket.evidence()
        return {**vars(tree), "order": self._order}

    def advance(self, centres: Ints, n_nodes: int) -> None:
        """`centres` are the best that are known. Raises OutOfTime."""
        self._keep(self.problem.solution(centres))
        self.is_final = sum(1 for _ in islice(self._steps, n_nodes)) < n_nodes or self.bracket.closed

    def _keep(self, solution: Solution) -> None:
        self.bracket.offer_upper(solution.cost, solution)
        self._remember(solution.centres)

    def _work(self, multipliers: Floats) -> Iterator[None]:
        problem, bracket, (deadline, rng, stage) = self.problem, self.bracket, self._means
        assert bracket.solution is not None
        if problem.k == problem.n_fixed:
            only = lagrangian_bound(problem, bracket.solution.nearest.first, problem.root_states())
            bracket.offer_lower(only.bound, lambda: tree_evidence(Step(only.multipliers)), "")
            return
        if not problem.terms.has_opening and len(bracket.solution.centres) < problem.k:
            self._keep(
                swap_search(problem, seed_solution(problem, rng, bracket.solution.centres), rng, deadline)
            )
        if bracket.done:
            return
        search, ascent = GuidedSearch(problem, bracket, self._keep), Ascent(problem, bracket.solution)
        ascent.iterate = ascent.iterate._replace(duals=np.minimum(multipliers, problem.costs.ceiling))
        root.solve_root(ascent, search, root.PARAMS.precisions[0], rng, Stage())
        ordering = None
        for n_nodes, _ in enumerate(branch_and_cut(ascent, bracket, search, rng, stage), 1):
            if n_nodes == PARAMS.nodes_before_order and problem.terms.has_opening:
                ordering = narrow_order(
                    useful_pairs(*self._tables())[0], problem.costs.n_candidates, deadline
                )
            if ordering and ordering.n_entries <= n_nodes * PARAMS.entries_per_node and not bracket.done:
                if deadline.allows(ordering.n_entries / PARAMS.entries_per_second) and self._eliminate(
                    ordering.order
                ):
                    return
                ordering = None
            yield

    def _tables(self) -> tuple[Table, Floats, Floats]:
        costs = self.problem.costs
        assert costs.prices is not None
        start, end, client, cost = costs.gather(costs.prices, np.arange(costs.n_candidates))
        pairs = Table(client.astype(np.int64), np.repeat(np.arange(len(start)), end - start), cost)
        return pairs, costs.prices, self.problem.terms.opening

    def _eliminate(self, order: Ints) -> bool:
        """Returns whether that settles the problem, as it does unless the limit on the centres binds."""
        problem, (pairs, caps, opening) = self.problem, self._tables()
        self._means.stage.work["eliminations"] += 1
        least, opened = least_by_elimination(pairs, caps, opening, problem.fixed, order)
        centres = np.append(problem.fixed, np.setdiff1d(opened, problem.fixed))
        alone = pairs.cost + opening[pairs.site]
        while (gains := problem.costs.nearest(centres).first[pairs.client] - alone).max(initial=0) > 0:
            centres = np.append(centres, pairs.site[gains.argmax()])
        if len(centres) > problem.k:
            return False
        self._keep(problem.solution(centres))
        # The checker's sum may be as much too low as this one may be too high.
        bound = (
            math.ceil(least) if problem.costs.integral else least * (1 - 3 * relative_error(caps, opening))
        )
        if self.bracket.offer_lower(bound, self.bracket.evidence, ""):
            self._order = order.astype(np.int32)
        return True
