"""The work at one node of the tree. It touches no shared state, so nodes can run on any thread."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify_lp.arrays import Ints
from certify_lp.bracket import Goal
from certify_lp.dual.saddle import Iterate, Saddle
from certify_lp.dual.search import Search, Stored
from certify_lp.dual.valuation import CLOSED, FREE, OPEN, States, Valuation
from certify_lp.tree.branching import branching_sets
from certify_lp.tree.diving import crossing, dive
from certify_lp.tree.experience import Experience, Lesson
from certify_lp.tree.record import Step
from certify_lp.tree.tightened import Tightened


class Case(NamedTuple):
    """The solutions that agree with `states` and have a centre in each of `needs`."""

    states: States
    needs: tuple[Ints, ...]
    start: Iterate
    price: float
    bound: float
    origin: tuple[int, int, float] | None = None
    """The place and side of the branch that led here, and the parent's value."""


class Advice(NamedTuple):
    """The tree's state when a node was started."""

    goal: Goal
    experience: Experience
    best_centres: Ints
    number: int


class Outcome(NamedTuple):
    step: Step
    settled: float
    """A bound on the part of the case that needs no more work."""
    children: tuple[Case, ...]
    centres: Ints | None = None
    cost: float = math.inf
    value: float = 0.0
    """The node's bound before any rounding up, which orders its children among others of equal bound."""
    lessons: tuple[Lesson, ...] = ()


def fixings(valuation: Valuation, target: float) -> tuple[Ints, Ints, States, float]:
    """What can be closed and opened, the states after that, and a bound on all that this excludes."""
    free = valuation.states == FREE
    if_opened, if_closed = valuation.if_opened(), valuation.if_closed()
    closed, opened = (
        np.flatnonzero(free & (if_opened >= target)),
        np.flatnonzero(free & (if_closed >= target)),
    )
    states = valuation.states.copy()
    states[closed], states[opened] = CLOSED, OPEN
    return (
        closed,
        opened,
        states,
        min(if_opened[closed].min(initial=np.inf), if_closed[opened].min(initial=np.inf)),
    )


@dataclass(frozen=True)
class Explorer:
    lp: Tightened
    stored: Stored
    search: Search

    def explore(self, case: Case, advice: Advice) -> Outcome:
        lp, names, goal = self.lp, self.stored.candidates, advice.goal
        if goal.deadline.expired:
            return Outcome(Step(), case.bound, ())
        saddle = self._saddle(case)
        saddle.solve(goal, precision=0.3, least=40, most=500)
        lessons = [Lesson(*case.origin[:2], saddle.best - case.origin[2], 1.0)] if case.origin else []
        valuation = self.valuation(saddle, case, goal)
        bound = max(valuation.bound, case.bound)
        if bound >= goal.target or goal.deadline.expired:
            return Outcome(Step(valuation.multipliers), bound, (), lessons=tuple(lessons))
        centres, cost = self._searched(saddle, advice)
        closed, opened, states, settled = fixings(valuation, goal.target)
        step = Step(valuation.multipliers, names[closed], names[opened])
        rest = Case(states, case.needs, saddle.iterate, saddle.price, bound)
        if np.count_nonzero(states == OPEN) < lp.k and (states == FREE).any():
            sites, children = self._branch(rest, saddle.best, advice, lessons)
            step.branch = names[sites]
        elif len(closed) or len(opened):
            children = (rest,)
        else:  # One solution is left: a better one, or one that the stored radii flatter.
            children, settled = (), bound
        return Outcome(step, settled, children, centres, cost, valuation.value, tuple(lessons))

    def rounded(self, saddle: Saddle, seed: int) -> tuple[Ints, float]:
        m = self.lp.n_sites
        return self.search.rounded(self.stored, saddle.openings[:m], saddle.savings[:m], seed)

    def dived(self, saddle: Saddle, best_centres: Ints, goal: Goal, seed: int) -> tuple[Ints, float]:
        """A dive often wins in some regions and loses in others, so it is crossed with the best solution."""
        dived = dive(saddle, goal, np.random.default_rng(seed))
        if goal.deadline.expired:
            return best_centres, math.inf
        found = self.rounded(dived, seed)
        first, second = (np.isin(self.stored.candidates, centres) for centres in (best_centres, found[0]))
        crossed = self.rounded(crossing(self.lp, saddle, first, second, goal), seed)
        return min(found, crossed, key=lambda solution: solution[1])

    def _searched(self, saddle: Saddle, advice: Advice) -> tuple[Ints | None, float]:
        number, y = advice.number, saddle.openings[: self.lp.n_sites]
        doubt = np.minimum(y, 1 - y).sum()
        if doubt > 10 and number % (13 if number < 400 else 101) == 0:
            return self.dived(saddle, advice.best_centres, advice.goal, number)
        return (
            self.rounded(saddle, number) if number < 16 or number % 7 == 0 or doubt < 1 else (None, math.inf)
        )

    def valuation(self, saddle: Saddle, case: Case, goal: Goal) -> Valuation:
        """With multipliers of one digit, which halves the proof, unless the second digit may decide."""
        joined = self.lp.joined(saddle.best_duals)
        valuation = self.lp.valuation(joined, case.states, case.needs, n_digits=1)
        if valuation.bound < goal.target and saddle.best >= goal.cutoff - 1e-6 * goal.target:
            return self.lp.valuation(joined, case.states, case.needs, n_digits=2)
        return valuation

    def _saddle(self, case: Case) -> Saddle:
        model = self.lp.with_needs(case.needs, case.price)
        duals = np.append(case.start.duals, np.zeros(len(model.scale) - len(case.start.duals)))
        states = np.append(case.states, np.zeros(len(self.lp.ends), np.int8))
        return Saddle(model, states, case.start._replace(duals=duals))

    def _branch(
        self, case: Case, value: float, advice: Advice, lessons: list[Lesson]
    ) -> tuple[Ints, tuple[Case, ...]]:
        """Take the set that is expected to raise both halves most. A few new places are tried out first."""
        goal, y = advice.goal, case.start.openings[: self.lp.n_sites]
        options = branching_sets(self.lp.rows, y, case.states, 24)
        places = [int(sites[y[sites].argmax()]) for sites in options]
        scores, left, trials = np.zeros(len(options)), max(goal.cutoff - value, 1e-300), 4
        for at, place in enumerate(places if len(options) > 1 else ()):
            gains = advice.experience.expected(place)
            if not gains and trials and not goal.deadline.expired:
                gains, trials = (
                    [self._tried(half, goal) - value for half in _halves(case, options[at])],
                    trials - 1,
                )
                lessons.extend(Lesson(place, side, gain, 0.3) for side, gain in enumerate(gains))
            if gains:
                scores[at] = np.clip(np.divide(gains, left), 1e-3, 1).prod()
        best = int(scores.argmax())
        halves = enumerate(_halves(case, options[best]))
        return options[best], tuple(
            half._replace(origin=(places[best], side, value)) for side, half in halves
        )

    def _tried(self, case: Case, goal: Goal) -> float:
        """An estimate of the case's value, from a few steps."""
        saddle = self._saddle(case)
        saddle.solve(goal, precision=0, least=80, most=80)
        return min((saddle.dual + saddle.primal) / 2, goal.cutoff)


def _halves(case: Case, sites: Ints) -> tuple[Case, ...]:
    with_centre, without = case.states.copy(), case.states.copy()
    without[sites] = CLOSED
    if len(sites) == 1:
        with_centre[sites] = OPEN
        return case._replace(states=with_centre), case._replace(states=without)
    return case._replace(needs=(*case.needs, sites)), case._replace(states=without)
