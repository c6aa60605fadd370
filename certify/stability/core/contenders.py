"""What is known about the centres of all solutions within a cost limit, and the questions that add to it."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from certify.solver.discrete.swaps import rated_swaps
from certify.stability.core.probing import Answer, Prober
from certify_lp.branch_and_cut.node import Node
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import LagrangianBound
from certify_lp.problem import CLOSED, FREE, OPEN, Solution
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

Key = TypeVar("Key")

_AT_ONCE = 8
"""Questions under way at once. It is the same on any number of threads, and so are the answers."""
_MOST_PAIRS = 15_000_000  # Each question steps through them.
_MOST_CANDIDATES = 15_000  # The table of clashes is square in these.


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
        self._changes, self.groups = rated_swaps(ascent.problem, best, self.candidates, deadline)
        centres = np.searchsorted(self.candidates, best.centres)
        self.groups[centres] = np.arange(self.k)
        self.states, self.bounds = root.states[self.candidates], bounds[self.candidates]
        self.is_used: Mask = best.cost + self._changes <= limit
        """Seen in a solution within the limit, so that asking about it is pointless."""
        self.is_used[centres] = True
        self.clash = np.zeros((len(self.candidates),) * 2, bool)
        """Pairs that no such solution has both of."""
        self.moved = np.zeros(self.costs.n_clients, bool)
        self.is_filled = np.arange(self.k) < ascent.problem.n_fixed
        """The groups that are proved to hold a centre of every such solution."""
        self.undecided = 0
        """A count of the questions that more nodes might answer."""
        self._prober = self._stored()

    @property
    def alive(self) -> Ints:
        return np.flatnonzero(self.states != CLOSED)

    @property
    def root(self) -> Node:
        return self._prober.root._replace(states=self.states.copy())

    def members(self, group: int) -> Ints:
        return np.flatnonzero((self.groups == group) & (self.states != CLOSED))

    def answers(self, questions: Iterator[tuple[Key, Node, int]]) -> Iterator[tuple[Key, bool]]:
        """Whether each node was refuted within its budget. A few are drawn at a time, after learning from the last."""
        while batch := list(islice(questions, _AT_ONCE)):
            found = parallel_map(lambda question: self._prober.probe(*question[1:]), batch)
            for (key, _, most_nodes), answer in zip(batch, found, strict=True):
                self._learn(answer)
                self.undecided += bool(most_nodes) and not (answer.is_refuted or answer.example)
                yield key, answer.is_refuted

    def prove_filled(self, most_nodes: int, most_groups: int | None = None) -> None:
        groups = np.flatnonzero(~self.is_filled)[:most_groups]
        for group, is_refuted in self.answers(
            (g, self.root.closing(self.members(g)), most_nodes) for g in groups
        ):
            self.is_filled[group] = is_refuted

    def has_at_most_one(self, group: int, most_nodes: int) -> bool:
        members = self.members(group)
        partners = (members[at + 1 :][~self.clash[one, members[at + 1 :]]] for at, one in enumerate(members))
        questions = (
            (at, self.root.needing(members[[at]]).needing(others), most_nodes)
            for at, others in enumerate(partners)
            if len(others)
        )
        return all(is_refuted for _, is_refuted in self.answers(questions))

    def thin_out(self, most_nodes: int) -> Iterator[None]:
        """Drop the candidates that no solution uses, in sets that split if need be. Yields after big steps."""
        by_change = self.candidates[np.argsort(-self._changes, kind="stable")]
        groups = self.groups[np.searchsorted(self.candidates, by_change)]
        waiting = deque(by_change[groups == group] for group in range(self.k))
        reported = math.inf
        while waiting:
            if len(self.alive) < 0.85 * reported:
                reported = len(self.alive)
                yield
            batch: list[Ints] = []
            while waiting and len(batch) < _AT_ONCE:
                sites = self._in_doubt(waiting.popleft())
                batch += [sites] if len(sites) else []
            questions = (
                (sites, self._uses_one_of(sites), most_nodes if len(sites) == 1 else 0) for sites in batch
            )
            for sites, is_refuted in self.answers(questions):
                if is_refuted:
                    self.states[sites] = CLOSED
                elif len(sites) > 1:
                    waiting.extend(
                        np.array_split(self.candidates[sites], 4 if len(sites) > 16 else len(sites))
                    )
            if len(alive := self.alive) < 0.7 * len(self.candidates):
                self._keep(alive)

    def _in_doubt(self, candidates: Ints) -> Ints:
        """The positions of those that are neither dropped nor seen in use."""
        sites = np.searchsorted(self.candidates, candidates[np.isin(candidates, self.candidates)])
        return sites.compress((self.states[sites] == FREE) & ~self.is_used[sites])

    def _uses_one_of(self, sites: Ints) -> Node:
        """Where each group holds exactly one centre, it is enough to close the rest of the group."""
        if not self.is_filled.all():
            return self.root.needing(sites)
        node = self.root.closing(np.setdiff1d(self.members(self.groups[sites[0]]), sites))
        return node.needing(sites) if len(sites) == 1 else node

    def _keep(self, alive: Ints) -> None:
        self.candidates, self.groups, self.states = (
            self.candidates[alive],
            self.groups[alive],
            self.states[alive],
        )
        self.bounds, self.is_used, self._changes = (
            self.bounds[alive],
            self.is_used[alive],
            self._changes[alive],
        )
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
            yield np.minimum(root.multipliers.values + np.minimum(enough, reach * scale), self.costs.big_m)

    def _learn(self, answer: Answer) -> None:
        if answer.example:
            centres = np.searchsorted(self.candidates, answer.example.centres)
            self.is_used[centres] = True
            self.moved |= self.groups[centres[answer.example.nearest.position]] != self._best.nearest.position
        if answer.bound and answer.bound.value > 0:
            self._take_bound(replace(answer.bound, states=self.states.copy()))

    def _take_bound(self, lagrangian: LagrangianBound) -> None:
        """Opening two candidates raises the bound by at least what opening each does."""
        is_free = self.states == FREE
        bounds = np.where(is_free, lagrangian.if_opened(), lagrangian.value)
        self.bounds = np.maximum(self.bounds, bounds)
        self.states[bounds > self._limit] = CLOSED
        alive = self.alive
        rows = alive[np.argsort(-bounds[alive], kind="stable")[: 1 + 50_000 // len(bounds)]]
        both = bounds[rows, None] + bounds > (self._limit + lagrangian.value) * (1 + 4 * EPSILON)
        both[np.arange(len(rows)), rows] = False
        self.clash[rows] |= both
        self.clash[:, rows] |= both.T
