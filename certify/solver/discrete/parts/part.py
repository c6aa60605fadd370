"""One part as a problem of its own: the best solutions known for it, and its answers to questions."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from certify.proof.checker.kinds.parts import Claim
from certify.solver.discrete.parts.answer import Answer, Means
from certify_lp.problem import LocationProblem, Solution, Terms
from certify_lp.runtime.arrays import EPSILON, Floats, Ints

_LONGEST_CHAIN = 24  # Of centres that tie with the price. The other parts have ties too, so few are needed.


class Question(NamedTuple):
    """What does the part cost with up to `most` centres, at this price each?"""

    most: int
    price: float


@dataclass(eq=False)
class Part:
    problem: LocationProblem
    """With no limit on its centres, and no price for them."""
    sites: Ints
    clients: Ints
    multipliers: Floats
    """Those of the whole problem's root."""
    solutions: dict[int, Solution] = field(default_factory=dict)
    """The cheapest that is known for each number of centres."""
    answers: dict[Question, Answer] = field(default_factory=dict)

    @property
    def claims(self) -> list[Claim]:
        return [Claim(*question, answer.bracket.lower) for question, answer in self.answers.items()]

    @property
    def known_costs(self) -> Floats:
        costs = np.full(max(self.solutions) + 1, np.inf)
        costs[list(self.solutions)] = [solution.cost for solution in self.solutions.values()]
        return costs

    def remember(self, centres: Ints) -> Solution:
        solution = self.problem.solution(centres)
        if len(centres) not in self.solutions or solution.cost < self.solutions[len(centres)].cost:
            self.solutions[len(centres)] = solution
        return solution

    def remember_around(self, centres: Ints, price: float) -> None:
        """Also with centres more and fewer, while they are worth the price, and one beyond to show their worth."""
        start = self.remember(centres)
        for change, side in ((self._with_best_added, 1), (self._with_worst_dropped, -1)):
            solution = start
            for _ in range(_LONGEST_CHAIN):
                changed, rise = change(solution)
                solution = self.remember(changed)
                if rise + side * price > 0:
                    break

    def is_answered(self, question: Question) -> bool:
        return question in self.answers and self.answers[question].is_final

    def work_on(self, question: Question, n_nodes: int, allowance: float, means: Means) -> None:
        """Raises OutOfTime."""
        if question not in self.answers:
            self.answers[question] = Answer(
                self._asked(question), self.multipliers, allowance, means, self.remember
            )
        before = self._best_for(question)
        self.answers[question].advance(before, n_nodes)
        if question.price and (after := self._best_for(question)) is not before:
            self.remember_around(after, question.price)

    def _best_for(self, question: Question) -> Ints:
        counts = [count for count in self.solutions if count <= question.most]
        best = min(
            counts, key=lambda count: self.solutions[count].cost + question.price * count, default=None
        )
        return self.problem.fixed if best is None else self.solutions[best].centres

    def _asked(self, question: Question) -> LocationProblem:
        problem = replace(self.problem, k=question.most)
        if not question.price:
            return problem
        opening = self._opening + question.price
        return replace(
            problem, terms=Terms(opening if problem.costs.integral else opening * (1 - 4 * EPSILON))
        )

    @property
    def _opening(self) -> Floats:
        return self.problem.terms.opening if self.problem.terms.has_opening else np.zeros(len(self.sites))

    def _with_best_added(self, solution: Solution) -> tuple[Ints, float]:
        """Also returns by how much the cost rises."""
        centres, first = solution.centres, solution.nearest.first
        costs, others = self.problem.costs, np.setdiff1d(np.arange(len(self.sites)), centres)
        if not len(others):
            return centres, np.inf
        start, end, client, cost = costs.gather(first, others)
        gains = np.bincount(np.repeat(np.arange(len(others)), end - start), first[client] - cost, len(others))
        rises = self._opening[others] - gains
        return np.append(centres, others[rises.argmin()]), rises.min()

    def _with_worst_dropped(self, solution: Solution) -> tuple[Ints, float]:
        centres, (position, first, second, _), _ = solution
        if len(centres) == (n_fixed := self.problem.n_fixed):
            return centres, np.inf
        losses = np.bincount(position + 1, second - first, len(centres) + 1)[1:]
        rises = (losses - self._opening[centres])[n_fixed:]
        return np.delete(centres, n_fixed + rises.argmin()), rises.min()
