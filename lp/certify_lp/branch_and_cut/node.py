"""The work at one node of the tree. It touches no shared state, so nodes can run on any thread."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.branching import branching_sets
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.diving import crossover, dive
from certify_lp.branch_and_cut.heuristic import Search, Stored
from certify_lp.branch_and_cut.pseudocosts import Pseudocosts, PseudocostUpdate
from certify_lp.branch_and_cut.record import Step
from certify_lp.lagrangian.bound import CLOSED, FREE, OPEN, LagrangianBound, States
from certify_lp.lagrangian.pdhg import Iterate, Pdhg
from certify_lp.runtime.arrays import Ints


class Node(NamedTuple):
    """The solutions that agree with `states` and have a centre in each of `needs`."""

    states: States
    needs: tuple[Ints, ...]
    start: Iterate
    price: float
    bound: float
    origin: tuple[int, int, float] | None = None
    """The place and side of the branch that led here, and the parent's value."""


class TreeSnapshot(NamedTuple):
    """The tree's state when a node was started."""

    goal: Goal
    pseudocosts: Pseudocosts
    best_centres: Ints
    number: int


class NodeResult(NamedTuple):
    step: Step
    settled: float
    """A bound on the part of the node that needs no more work."""
    children: tuple[Node, ...]
    centres: Ints | None = None
    cost: float = math.inf
    value: float = 0.0
    """The node's bound before any rounding up, which orders its children among others of equal bound."""
    updates: tuple[PseudocostUpdate, ...] = ()


def reduced_cost_fixing(lagrangian: LagrangianBound, target: float) -> tuple[Ints, Ints, States, float]:
    """What can be closed and opened, the states after that, and a bound on all that this excludes."""
    free = lagrangian.states == FREE
    if_opened, if_closed = lagrangian.if_opened(), lagrangian.if_closed()
    closed, opened = (
        np.flatnonzero(free & (if_opened >= target)),
        np.flatnonzero(free & (if_closed >= target)),
    )
    states = lagrangian.states.copy()
    states[closed], states[opened] = CLOSED, OPEN
    return (
        closed,
        opened,
        states,
        min(if_opened[closed].min(initial=np.inf), if_closed[opened].min(initial=np.inf)),
    )


@dataclass(frozen=True)
class NodeSolver:
    lp: CutLp
    stored: Stored
    search: Search

    def solve(self, node: Node, snapshot: TreeSnapshot) -> NodeResult:
        lp, names, goal = self.lp, self.stored.candidates, snapshot.goal
        if goal.deadline.expired:
            return NodeResult(Step(), node.bound, ())
        pdhg = self._pdhg(node)
        pdhg.solve(goal, precision=0.3, least=40, most=500)
        updates = [PseudocostUpdate(*node.origin[:2], pdhg.best - node.origin[2], 1.0)] if node.origin else []
        lagrangian = self.lagrangian(pdhg, node, goal)
        bound = max(lagrangian.bound, node.bound)
        if bound >= goal.target or goal.deadline.expired:
            return NodeResult(Step(lagrangian.multipliers), bound, (), updates=tuple(updates))
        centres, cost = self._searched(pdhg, snapshot)
        closed, opened, states, settled = reduced_cost_fixing(lagrangian, goal.target)
        step = Step(lagrangian.multipliers, names[closed], names[opened])
        rest = Node(states, node.needs, pdhg.iterate, pdhg.price, bound)
        if np.count_nonzero(states == OPEN) < lp.k and (states == FREE).any():
            sites, children = self._branch(rest, pdhg.best, snapshot, updates)
            step.branch = names[sites]
        elif len(closed) or len(opened):
            children = (rest,)
        else:  # One solution is left: a better one, or one that the stored radii flatter.
            children, settled = (), bound
        return NodeResult(step, settled, children, centres, cost, lagrangian.value, tuple(updates))

    def rounded(self, pdhg: Pdhg, seed: int) -> tuple[Ints, float]:
        m = self.lp.n_sites
        return self.search.rounded(self.stored, pdhg.openings[:m], pdhg.savings[:m], seed)

    def dived(self, pdhg: Pdhg, best_centres: Ints, goal: Goal, seed: int) -> tuple[Ints, float]:
        """A dive often wins in some regions and loses in others, so it is crossed with the best solution."""
        dived = dive(pdhg, goal, np.random.default_rng(seed))
        if goal.deadline.expired:
            return best_centres, math.inf
        found = self.rounded(dived, seed)
        first, second = (np.isin(self.stored.candidates, centres) for centres in (best_centres, found[0]))
        crossed = self.rounded(crossover(self.lp, pdhg, first, second, goal), seed)
        return min(found, crossed, key=lambda solution: solution[1])

    def _searched(self, pdhg: Pdhg, snapshot: TreeSnapshot) -> tuple[Ints | None, float]:
        number, y = snapshot.number, pdhg.openings[: self.lp.n_sites]
        fractionality = np.minimum(y, 1 - y).sum()
        if fractionality > 10 and number % (13 if number < 400 else 101) == 0:
            return self.dived(pdhg, snapshot.best_centres, snapshot.goal, number)
        return (
            self.rounded(pdhg, number)
            if number < 16 or number % 7 == 0 or fractionality < 1
            else (None, math.inf)
        )

    def lagrangian(self, pdhg: Pdhg, node: Node, goal: Goal) -> LagrangianBound:
        """With multipliers of one digit, which halves the proof, unless the second digit may decide."""
        joined = self.lp.joined(pdhg.best_duals)
        lagrangian = self.lp.lagrangian(joined, node.states, node.needs, n_digits=1)
        if lagrangian.bound < goal.target and pdhg.best >= goal.cutoff - 1e-6 * goal.target:
            return self.lp.lagrangian(joined, node.states, node.needs, n_digits=2)
        return lagrangian

    def _pdhg(self, node: Node) -> Pdhg:
        model = self.lp.with_needs(node.needs, node.price)
        duals = np.append(node.start.duals, np.zeros(len(model.scale) - len(node.start.duals)))
        states = np.append(node.states, np.zeros(len(self.lp.ends), np.int8))
        return Pdhg(model, states, node.start._replace(duals=duals))

    def _branch(
        self, node: Node, value: float, snapshot: TreeSnapshot, updates: list[PseudocostUpdate]
    ) -> tuple[Ints, tuple[Node, ...]]:
        """Take the set that is expected to raise both halves most. A few new places are tried out first."""
        goal, y = snapshot.goal, node.start.openings[: self.lp.n_sites]
        options = branching_sets(self.lp.rows, y, node.states, 24)
        places = [int(sites[y[sites].argmax()]) for sites in options]
        scores, left, trials = np.zeros(len(options)), max(goal.cutoff - value, 1e-300), 4
        for at, place in enumerate(places if len(options) > 1 else ()):
            gains = snapshot.pseudocosts.expected(place)
            if not gains and trials and not goal.deadline.expired:
                gains, trials = (
                    [self._strong_branch(half, goal) - value for half in _halves(node, options[at])],
                    trials - 1,
                )
                updates.extend(PseudocostUpdate(place, side, gain, 0.3) for side, gain in enumerate(gains))
            if gains:
                scores[at] = np.clip(np.divide(gains, left), 1e-3, 1).prod()
        best = int(scores.argmax())
        halves = enumerate(_halves(node, options[best]))
        return options[best], tuple(
            half._replace(origin=(places[best], side, value)) for side, half in halves
        )

    def _strong_branch(self, node: Node, goal: Goal) -> float:
        """An estimate of the node's value, from a few steps."""
        pdhg = self._pdhg(node)
        pdhg.solve(goal, precision=0, least=80, most=80)
        return min((pdhg.dual + pdhg.primal) / 2, goal.cutoff)


def _halves(node: Node, sites: Ints) -> tuple[Node, ...]:
    with_centre, without = node.states.copy(), node.states.copy()
    without[sites] = CLOSED
    if len(sites) == 1:
        with_centre[sites] = OPEN
        return node._replace(states=with_centre), node._replace(states=without)
    return node._replace(needs=(*node.needs, sites)), node._replace(states=without)
