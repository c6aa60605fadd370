"""Asks whether any solution within a cost limit opens, closes or needs given candidates."""

import math
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.swaps import Solution, descend, solution_at
from certify_lp.branch_and_cut.branching import branching_sets
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.node import reduced_cost_fixing
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import CLOSED, FREE, OPEN, LagrangianBound, States
from certify_lp.lagrangian.pdhg import Iterate, Pdhg
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_MOST_ITERATIONS = 600


class Question(NamedTuple):
    """About the solutions that agree with `states` and have a centre in each of `needs`."""

    states: States
    needs: tuple[Ints, ...] = ()
    is_quick: bool = False
    """Whether it is only worth asking if the answer comes soon."""


class Answer(NamedTuple):
    is_refuted: bool
    example: Solution | None = None
    """A solution within the limit. It need not be one of those asked for."""
    lesson: LagrangianBound | None = None
    """What the multipliers prove without the question's conditions."""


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
        self._start = Iterate(
            ascent.best.multipliers.values, ascent.iterate.openings[candidates], ascent.iterate.primal_weight
        )
        root = Pdhg(self._lp.model, self.states, self._start)
        self._price, self._ranking = root.price, np.lexsort((-root.savings, -root.openings))

    def ask(self, question: Question, most_nodes: int) -> Answer:
        """Raises OutOfTime."""
        self.deadline.check()
        example = self._example(question, self._guess(question), self._ranking)
        if example:
            return Answer(False, example)
        nodes, lesson = [(question, self._start)], None
        for _ in range(1 if question.is_quick else most_nodes):
            node, start = nodes.pop()
            if not self._is_void(node):
                pdhg = self._solved(node, start)
                lagrangian = self._lp.lagrangian(pdhg.best_duals, node.states, node.needs, 2)
                lesson = lesson or self._lp.lagrangian(
                    pdhg.best_duals[: self.costs.n_clients], self.states, (), 2
                )
                if lagrangian.value <= self.limit:
                    order = np.lexsort((-pdhg.savings, -pdhg.openings))
                    example = self._example(node, order, order)
                    halves = [] if example else self._split(node, lagrangian, pdhg.openings)
                    if not halves:
                        return Answer(False, example, lesson)
                    nodes += [(half, pdhg.iterate) for half in halves]
            if not nodes:
                return Answer(True, None, lesson)
        return Answer(False, None, lesson)

    def _is_void(self, node: Question) -> bool:
        n_open = int(np.count_nonzero(node.states == OPEN))
        least = OPEN if n_open == self.k else FREE
        return n_open > self.k or any(node.states[sites].max(initial=CLOSED) < least for sites in node.needs)

    def _solved(self, node: Question, start: Iterate) -> Pdhg:
        model = self._lp.with_needs(node.needs, self._price)
        duals = np.append(start.duals, np.zeros(len(model.scale) - len(start.duals)))
        pdhg = Pdhg(model, node.states, start._replace(duals=duals))
        enough = self.limit * (1 + 1e-11)
        while pdhg.best <= enough and pdhg.iterations < (100 if node.is_quick else _MOST_ITERATIONS):
            self.deadline.check()
            pdhg.restart()
            if pdhg.iterations >= 40 and pdhg.primal - pdhg.best < enough - pdhg.primal:
                break
        return pdhg

    def _split(self, node: Question, lagrangian: LagrangianBound, openings: Floats) -> list[Question]:
        """Cases that hold all of this one's solutions within the limit; none if nothing is left to choose."""
        states = reduced_cost_fixing(lagrangian, math.nextafter(self.limit, math.inf))[2]
        if np.count_nonzero(states == OPEN) == self.k or not (states == FREE).any():
            return [] if np.array_equal(states, node.states) else [node._replace(states=states)]
        sites = branching_sets(self._lp.rows, openings, states, 1)[0]
        without = Question(changed(states, closed=sites), node.needs)
        return [without, needing(Question(states, node.needs), sites)]

    def _guess(self, question: Question) -> Ints:
        """A likely answer: the best-ranked candidate of each group, with those asked for first."""
        ranking = self._ranking[question.states[self._ranking] != CLOSED]
        wishes = np.concatenate([self._required(question, ranking), ranking])
        leaders = np.sort(np.unique(self.groups[wishes], return_index=True)[1])
        return np.append(wishes[leaders], ranking)

    def _required(self, question: Question, ranking: Ints) -> Ints:
        """The open candidates, and the best-ranked one for each need that they don't meet."""
        required = np.flatnonzero(question.states == OPEN)
        for sites in question.needs:
            is_needed = np.zeros(len(self.states), bool)
            is_needed[sites] = True
            if not is_needed[required].any():
                required = np.append(required, ranking[is_needed[ranking]][:1])
        return required

    def _example(self, question: Question, wishes: Ints, order: Ints) -> Solution | None:
        """Swap from the first k of `wishes`, within the question's conditions."""
        order = order[question.states[order] != CLOSED]
        required = self._required(question, order)
        wishes = np.append(required, wishes[question.states[wishes] != CLOSED])[: 3 * self.k]
        start = wishes[np.sort(np.unique(wishes, return_index=True)[1])[: self.k]]
        if len(required) > self.k or not len(start):
            return None
        centres, cost = descend(self._columns, self._radii, start, len(required), order[: 3 * self.k + 10])
        if cost > self.limit:
            return None
        solution = solution_at(self.costs, self.candidates[centres])
        return solution if solution.cost <= self.limit and solution.nearest.position.min() >= 0 else None


def changed(states: States, opened: Ints | int | None = None, closed: Ints | None = None) -> States:
    states = states.copy()
    if closed is not None:
        states[closed] = CLOSED
    if opened is not None:
        states[opened] = OPEN
    return states


def needing(question: Question, sites: Ints) -> Question:
    """The question with one more need. None of `sites` is closed."""
    if len(sites) == 1:
        return question._replace(states=changed(question.states, opened=sites))
    return question._replace(needs=(*question.needs, sites))
