"""Probing: asks whether any solution within a cost limit opens, closes or needs given candidates."""

import math
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.swaps import descend
from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.node import Node, node_lp
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import LagrangianBound
from certify_lp.lagrangian.branching import branching_sets
from certify_lp.lagrangian.pdhg import Pdhg
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.problem import CLOSED, FREE, OPEN, Solution, solution_at
from certify_lp.runtime.arrays import Floats, Ints, first_occurrences
from certify_lp.runtime.deadline import Deadline

_MOST_STEPS = 600  # For a node; beyond them, branching gains more.
_QUICK_STEPS = 100  # For a set of candidates that is split anyway if the answer doesn't come soon.


class Answer(NamedTuple):
    is_refuted: bool
    example: Solution | None = None
    """A solution within the limit. It need not be one of those asked for."""
    bound: LagrangianBound | None = None
    """What the multipliers prove without the node's conditions."""


class Prober:
    """Holds the near pairs of some candidates, which it knows by their positions. It is safe on threads."""

    def __init__(
        self, ascent: Ascent, candidates: Ints, radii: Floats, limit: float, groups: Ints, deadline: Deadline
    ) -> None:
        """`groups` says which centre each of `candidates` stands in for."""
        assert ascent.best is not None
        self.costs: Costs = ascent.costs
        self.candidates, self.limit, self.groups, self.deadline = candidates, limit, groups, deadline
        self.k, self.states = ascent.k, ascent.states[candidates]
        self._radii, self._columns = radii, self.costs.gather(radii, candidates, deadline)
        rows = safe_rows(self.costs, self._columns, radii, deadline)
        self._lp = CutLp(rows, ascent.scale, len(candidates), self.k, False, [])
        start = ascent.iterate._replace(
            duals=ascent.best.multipliers.values, openings=ascent.iterate.openings[candidates]
        )
        pdhg = Pdhg(self._lp.model, self.states, start)
        self.root, self._ranking = (
            Node(self.states, start, pdhg.price),
            np.lexsort((-pdhg.savings, -pdhg.openings)),
        )

    def probe(self, top: Node, most_nodes: int) -> Answer:
        """Depth first. With 0 nodes, only a few steps are taken. Raises OutOfTime."""
        self.deadline.check()
        if example := self._example(top, self._guess(top), self._ranking):
            return Answer(False, example)
        stack, bound, goal = [top], None, Goal(self.limit * (1 + 1e-11), False, self.deadline)
        for _ in range(max(most_nodes, 1)):
            if not self._is_void(node := stack.pop()):
                pdhg = node_lp(self._lp, node)
                pdhg.solve(goal, 1, 40, _MOST_STEPS if most_nodes else _QUICK_STEPS, patience=1)
                self.deadline.check()
                lagrangian = self._lp.lagrangian(pdhg.best_duals, node.states, node.needs, 2)
                bound = bound or self._lp.lagrangian(
                    pdhg.best_duals[: self.costs.n_clients], self.states, (), 2
                )
                if lagrangian.value <= self.limit:
                    order = np.lexsort((-pdhg.savings, -pdhg.openings))
                    example = self._example(node, order, order)
                    if example or not (
                        children := self._children(node._replace(start=pdhg.iterate), lagrangian)
                    ):
                        return Answer(False, example, bound)
                    stack += children
            if not stack:
                return Answer(True, None, bound)
        return Answer(False, None, bound)

    def _is_void(self, node: Node) -> bool:
        n_open = int(np.count_nonzero(node.states == OPEN))
        least = OPEN if n_open == self.k else FREE
        return n_open > self.k or any(node.states[sites].max(initial=CLOSED) < least for sites in node.needs)

    def _children(self, node: Node, lagrangian: LagrangianBound) -> list[Node]:
        """Nodes that hold all of this one's solutions within the limit; none if nothing is left to choose."""
        rest = node._replace(states=lagrangian.reduced_cost_fixing(math.nextafter(self.limit, math.inf))[2])
        if not rest.can_branch(self.k):
            return [] if np.array_equal(rest.states, node.states) else [rest]
        return [*reversed(rest.halves(branching_sets(self._lp.rows, node.start.openings, rest.states, 1)[0]))]

    def _guess(self, node: Node) -> Ints:
        """A likely answer: the best-ranked candidate of each group, with those asked for first."""
        ranking = self._ranking[node.states[self._ranking] != CLOSED]
        wishes = np.concatenate([self._required(node, ranking), ranking])
        leaders = first_occurrences(self.groups[wishes])
        return np.append(wishes[leaders], ranking)

    def _required(self, node: Node, ranking: Ints) -> Ints:
        """The open candidates, and the best-ranked one for each need that they don't meet."""
        required = np.flatnonzero(node.states == OPEN)
        for sites in node.needs:
            is_needed = np.zeros(len(self.states), bool)
            is_needed[sites] = True
            if not is_needed[required].any():
                required = np.append(required, ranking[is_needed[ranking]][:1])
        return required

    def _example(self, node: Node, wishes: Ints, order: Ints) -> Solution | None:
        """Swap from the first k of `wishes`, within the node's conditions."""
        order = order[node.states[order] != CLOSED]
        required = self._required(node, order)
        wishes = np.append(required, wishes[node.states[wishes] != CLOSED])[: 3 * self.k]
        start = wishes[first_occurrences(wishes)[: self.k]]
        if len(required) > self.k or not len(start):
            return None
        centres, cost = descend(self._columns, self._radii, start, len(required), order[: 3 * self.k + 10])
        if cost > self.limit:
            return None
        solution = solution_at(self.costs, self.candidates[centres])
        return solution if solution.cost <= self.limit and solution.nearest.position.min() >= 0 else None
