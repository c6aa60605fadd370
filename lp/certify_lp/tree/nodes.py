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
from certify_lp.tree.record import Step
from certify_lp.tree.tightened import Tightened


class Case(NamedTuple):
    """The solutions that agree with `states` and have a centre in each of `needs`."""

    states: States
    needs: tuple[Ints, ...]
    start: Iterate
    price: float
    bound: float


class Outcome(NamedTuple):
    step: Step
    settled: float
    """A bound on the part of the case that needs no more work."""
    children: tuple[Case, ...]
    centres: Ints | None = None
    cost: float = math.inf
    value: float = 0.0
    """The node's bound before any rounding up, which orders its children among others of equal bound."""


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

    def explore(self, case: Case, goal: Goal, number: int) -> Outcome:
        if goal.deadline.expired:
            return Outcome(Step(), case.bound, ())
        lp, names = self.lp, self.stored.candidates
        saddle = self._saddle(case)
        saddle.solve(goal, precision=0.3, least=40, most=500)
        valuation = self.valuation(saddle, case, goal)
        bound = max(valuation.bound, case.bound)
        if bound >= goal.target or goal.deadline.expired:
            return Outcome(Step(valuation.multipliers), bound, ())
        y = saddle.openings[: lp.n_sites]
        centres, cost = None, math.inf
        if number < 16 or number % 7 == 0 or np.minimum(y, 1 - y).sum() < 1:
            centres, cost = self.search.rounded(self.stored, y, saddle.savings[: lp.n_sites], number)
        closed, opened, states, settled = fixings(valuation, goal.target)
        step = Step(valuation.multipliers, names[closed], names[opened])
        rest = Case(states, case.needs, saddle.iterate, saddle.price, bound)
        if np.count_nonzero(states == OPEN) < lp.k and (states == FREE).any():
            sites, children = self._branch(rest, saddle.best, goal)
            step.branch = names[sites]
        elif len(closed) or len(opened):
            children = (rest,)
        else:  # One solution is left: a better one, or one that the stored radii flatter.
            children, settled = (), bound
        return Outcome(step, settled, children, centres, cost, valuation.value)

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

    def _branch(self, case: Case, value: float, goal: Goal) -> tuple[Ints, tuple[Case, ...]]:
        """Try a few sets for some steps each, and take the one that raises both halves most."""
        options = branching_sets(self.lp.rows, case.start.openings[: self.lp.n_sites], case.states, 5)
        best_score, best_sites, best_halves = 0.0, options[0], _halves(case, options[0])
        left = max(goal.cutoff - value, 1e-300)
        for sites in options if len(options) > 1 else ():
            score, halves = 1.0, []
            for half in _halves(case, sites):
                if score > best_score and not goal.deadline.expired:
                    saddle = self._saddle(half)
                    saddle.solve(goal, precision=0, least=60, most=60)
                    score *= min(max((saddle.dual + saddle.primal) / 2 - value, 1e-3 * left), left) / left
                    halves.append(half._replace(start=saddle.iterate))
            if len(halves) == 2 and score > best_score:
                best_score, best_sites, best_halves = score, sites, tuple(halves)
        return best_sites, best_halves


def _halves(case: Case, sites: Ints) -> tuple[Case, ...]:
    with_centre, without = case.states.copy(), case.states.copy()
    without[sites] = CLOSED
    if len(sites) == 1:
        with_centre[sites] = OPEN
        return case._replace(states=with_centre), case._replace(states=without)
    return case._replace(needs=(*case.needs, sites)), case._replace(states=without)
