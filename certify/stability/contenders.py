"""What is known about the centres of all solutions within a cost limit, and the questions that add to it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from certify.search.swaps import Solution, rated_swaps
from certify.stability.probing import Answer, Prober, Question, changed, needing
from certify_lp.arrays import EPSILON, Floats, Ints, Mask
from certify_lp.deadline import Deadline
from certify_lp.dual.ascent import Ascent
from certify_lp.dual.valuation import CLOSED, FREE, OPEN, Valuation
from certify_lp.threads import parallel_map

Key = TypeVar("Key")

_AT_ONCE = 8
"""Questions under way at once. It is the same on any number of threads, and so are the answers."""
_MOST_PAIRS = 15_000_000
_MOST_CANDIDATES = 15_000


class TooLarge(Exception):
    """The contenders, or their near pairs, are too many to store."""


class Contenders:
    """The candidates that such solutions may use, known by position. Each stands in for one centre."""

    def __init__(self, ascent: Ascent, best: Solution, limit: float, deadline: Deadline) -> None:
        root = ascent.best
        assert root is not None
        self._ascent, self._limit, self._deadline, self._best = ascent, limit, deadline, best
        self.k, self.costs = ascent.k, ascent.costs
        bounds = np.where(root.states == OPEN, root.value, root.if_opened())
        bounds[best.centres] = np.minimum(bounds[best.centres], limit)
        self.candidates = np.flatnonzero(bounds <= limit)
        if len(self.candidates) > _MOST_CANDIDATES:
            raise TooLarge
        n_fixed = int(np.count_nonzero(root.states == OPEN))
        changes, self.groups = rated_swaps(self.costs, best, n_fixed, self.candidates, deadline)
        centres = np.searchsorted(self.candidates, best.centres)
        self.groups[centres] = np.arange(self.k)
        self.states, self.bounds = root.states[self.candidates], bounds[self.candidates]
        self.is_used: Mask = best.cost + changes <= limit
        """Seen in a solution within the limit, so that asking about it is pointless."""
        self.is_used[centres] = True
        self.clash = np.zeros((len(self.candidates),) * 2, bool)
        """Pairs that no such solution has both of."""
        self.moved = np.zeros(self.costs.n_clients, bool)
        self._prober = self._stored()

    @property
    def alive(self) -> Ints:
        return np.flatnonzero(self.states != CLOSED)

    def members(self, group: int) -> Ints:
        return np.flatnonzero((self.groups == group) & (self.states != CLOSED))

    def answers(
        self, questions: Iterator[tuple[Key, Question]], most_nodes: int
    ) -> Iterator[tuple[Key, bool]]:
        """Whether each question was refuted. They are drawn a few at a time, after learning from the last."""
        while batch := list(islice(questions, _AT_ONCE)):
            found = parallel_map(lambda item: self._prober.ask(item[1], most_nodes), batch)
            for (key, _), answer in zip(batch, found, strict=True):
                self._learn(answer)
                yield key, answer.is_refuted

    def filled_groups(self, groups: Ints, most_nodes: int) -> Ints:
        """Those of the groups that are proved to hold a centre of every solution."""
        has_fixed = np.isin(groups, self.groups[self.states == OPEN])
        questions = ((g, Question(changed(self.states, closed=self.members(g)))) for g in groups[~has_fixed])
        proved = [group for group, is_refuted in self.answers(questions, most_nodes) if is_refuted]
        return np.append(groups[has_fixed], np.array(proved, np.int64))

    def has_at_most_one(self, group: int, most_nodes: int) -> bool:
        members = self.members(group)
        partners = (
            (one, members[at + 1 :][~self.clash[one, members[at + 1 :]]]) for at, one in enumerate(members)
        )
        questions = (
            (one, needing(Question(changed(self.states, opened=one)), others))
            for one, others in partners
            if len(others)
        )
        return all(is_refuted for _, is_refuted in self.answers(questions, most_nodes))

    def thin_out(self, most_nodes: int) -> None:
        """Drop each candidate that no solution within the limit is proved to use, least likely first."""
        is_asked = np.zeros(len(self.candidates), bool)
        while len(waiting := np.flatnonzero((self.states == FREE) & ~self.is_used & ~is_asked)):
            batch = waiting[np.argsort(-self.bounds[waiting], kind="stable")[:_AT_ONCE]]
            is_asked[batch] = True
            questions = ((one, Question(changed(self.states, opened=one))) for one in batch)
            self.states[[one for one, is_refuted in self.answers(questions, most_nodes) if is_refuted]] = (
                CLOSED
            )
            if len(alive := self.alive) < 0.7 * len(self.candidates):
                is_asked = is_asked[alive]
                self._keep(alive)

    def _keep(self, alive: Ints) -> None:
        self.candidates, self.groups, self.states = (
            self.candidates[alive],
            self.groups[alive],
            self.states[alive],
        )
        self.bounds, self.is_used = self.bounds[alive], self.is_used[alive]
        self.clash = self.clash[np.ix_(alive, alive)]
        self._prober = self._stored()

    def _stored(self) -> Prober:
        for radii in self._choices_of_radii():
            if self.costs.count(radii, self.candidates, self._deadline) <= _MOST_PAIRS:
                return Prober(self._ascent, self.candidates, radii, self._limit, self.groups, self._deadline)
        raise TooLarge

    def _choices_of_radii(self) -> Iterator[Floats]:
        """Longer rows prove more. No solution within the limit uses a pair beyond the first of these."""
        root, scale = self._ascent.best, self._ascent.scale
        assert root is not None
        enough = 1.01 * (self._limit - root.value) + 1e-3 * scale
        for reach in (np.inf, 3, 1, 0.3):
            yield np.minimum(root.multipliers.values + np.minimum(enough, reach * scale), self.costs.penalty)

    def _learn(self, answer: Answer) -> None:
        if answer.example:
            centres = np.searchsorted(self.candidates, answer.example.centres)
            self.is_used[centres] = True
            self.moved |= self.groups[centres[answer.example.nearest.position]] != self._best.nearest.position
        if answer.lesson and answer.lesson.value > 0:
            self._take_lesson(replace(answer.lesson, states=self.states.copy()))

    def _take_lesson(self, valuation: Valuation) -> None:
        """Opening two candidates raises the bound by at least what opening each does."""
        is_free = self.states == FREE
        bounds = np.where(is_free, valuation.if_opened(), valuation.value)
        self.bounds = np.maximum(self.bounds, bounds)
        self.states[bounds > self._limit] = CLOSED
        alive = self.alive
        rows = alive[np.argsort(-bounds[alive], kind="stable")[: 1 + 50_000 // len(bounds)]]
        both = bounds[rows, None] + bounds > (self._limit + valuation.value) * (1 + 4 * EPSILON)
        both[np.arange(len(rows)), rows] = False
        self.clash[rows] |= both
        self.clash[:, rows] |= both.T
