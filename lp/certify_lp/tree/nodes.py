"""The work at one node of the tree. It touches no shared state, so nodes can run on any thread."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify_lp.arrays import Ints
from certify_lp.bracket import Goal
from certify_lp.dual.saddle import Iterate, Saddle, T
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
    iterations: int = 0
    estimate: float = 0.0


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
        lp, names = self.lp, self.stored.candidates
        saddle = self._saddle(case)
        saddle.solve(goal, T.get("np", 0.3), T.get("nit", 500), least=T.get("nl", 40))
        valuation = self.valuation(saddle, case, goal.target)
        bound = max(valuation.bound, case.bound)
        if bound >= goal.target:
            return Outcome(Step(valuation.multipliers), bound, (), iterations=saddle.iterations)
        y = saddle.openings[: lp.n_sites]
        centres, cost = None, math.inf
        if number < 16 or number % 8 == 0 or np.minimum(y, 1 - y).sum() < T.get("hi", 1):
            centres, cost = self.search.rounded(self.stored, y, saddle.savings[: lp.n_sites], number)
        closed, opened, states, settled = fixings(valuation, goal.target)
        step = Step(valuation.multipliers, names[closed], names[opened])
        rest = Case(states, case.needs, saddle.iterate, saddle.price, bound)
        if np.count_nonzero(states == OPEN) < lp.k and (states == FREE).any():
            sites, children = self._branch(rest, goal)
            step.branch = names[sites]
        elif len(closed) or len(opened):
            children = (rest,)
        else:  # Nothing is left to choose, but the costs beyond the stored radii keep the bound low.
            children, settled = (), bound
        return Outcome(step, settled, children, centres, cost, saddle.iterations, valuation.value)

    def valuation(self, saddle: Saddle, case: Case, target: float) -> Valuation:
        """With multipliers of one digit, which halves the proof, unless the second digit decides."""
        joined = self.lp.joined(saddle.best_duals)
        valuation = self.lp.valuation(joined, case.states, case.needs, n_digits=1)
        if (
            valuation.bound < target <= valuation.bound + 1e-6 * joined.sum() + self.lp.integral
            and saddle.best > valuation.value + (target - self.lp.integral - valuation.value) / 2
        ):
            return self.lp.valuation(joined, case.states, case.needs, n_digits=2)
        return valuation

    def _saddle(self, case: Case) -> Saddle:
        model = self.lp.with_needs(case.needs, case.price)
        duals = np.append(case.start.duals, np.zeros(len(model.scale) - len(case.start.duals)))
        states = np.append(case.states, np.zeros(len(self.lp.ends), np.int8))
        return Saddle(
            model, states, Iterate(duals, case.start.openings, T.get("nb", 0) or case.start.balance)
        )

    def _branch(self, case: Case, goal: Goal) -> tuple[Ints, tuple[Case, ...]]:
        y = case.start.openings[: self.lp.n_sites]
        options = branching_sets(self.lp.rows, y, case.states, T.get("sb", 5))
        if len(options) == 1:
            return options[0], _halves(case, options[0])
        best = -1.0, options[0], _halves(case, options[0])
        parent = self._saddle(case)
        base = parent.dual
        for sites in options:
            score, halves = 1.0, []
            for half in _halves(case, sites):
                saddle = self._saddle(half)
                saddle.solve(goal, 0, T.get("sbit", 60), least=T.get("sbit", 60))
                estimate = min(saddle.dual + T.get("mix", 0.5) * (saddle.primal - saddle.dual), goal.cutoff)
                score *= max(estimate - base, 1e-3 * (goal.cutoff - base))
                halves.append(half._replace(start=saddle.iterate))
                if score * (goal.cutoff - base) <= best[0] and len(halves) == 1:
                    score = -1
                    break
            if score > best[0]:
                best = score, sites, tuple(halves)
        return best[1], best[2]


def _halves(case: Case, sites: Ints) -> tuple[Case, Case]:
    with_centre, without = case.states.copy(), case.states.copy()
    without[sites] = CLOSED
    if len(sites) == 1:
        with_centre[sites] = OPEN
        return case._replace(states=with_centre), case._replace(states=without)
    return case._replace(needs=(*case.needs, sites)), case._replace(states=without)
