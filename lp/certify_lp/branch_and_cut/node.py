"""One node of a tree, and the work on it. That touches no shared state, so nodes can run on any thread."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify_lp.best_first import Outcome
from certify_lp.bracket import Goal
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.diving import crossover, dive
from certify_lp.branch_and_cut.heuristic import Search, Stored
from certify_lp.branch_and_cut.pseudocosts import Pseudocosts, PseudocostUpdate
from certify_lp.branch_and_cut.record import Step
from certify_lp.lagrangian.bound import LagrangianBound
from certify_lp.lagrangian.branching import branching_sets
from certify_lp.lagrangian.pdhg import Iterate, Pdhg
from certify_lp.lagrangian.prefixes import fractionality
from certify_lp.problem import CLOSED, FREE, OPEN, States
from certify_lp.runtime.arrays import Ints


class NodeParams(NamedTuple):
    precision: float = 0.3  # A node's LP is solved to this share of its distance from the cutoff,
    least_steps: int = 40  # which fewer steps can't estimate,
    most_steps: int = 500  # and beyond these, branching gains more than further steps.
    branching_sets: int = 24  # Sets that are rated, which is cheap with pseudocosts.
    strong_branches: int = 4  # Sets without pseudocosts that are tried, each at the price of about a node.
    strong_steps: int = 80  # Enough to rank them.
    strong_weight: float = 0.3  # Such an estimate counts for this much of a solved node.
    dive_fractionality: float = 10  # Below it, rounding finds what a dive would.
    early_nodes: int = 400  # Better solutions mostly turn up among these,
    early_dives: int = 13  # so every so many of them dives,
    late_dives: int = 101  # and later ones rarely.
    first_roundings: int = 16  # The top of the tree is always rounded,
    roundings: int = 7  # and every so many nodes below.


PARAMS = NodeParams()


class Node(NamedTuple):
    """The solutions that agree with `states` and have a centre in each of `needs`."""

    states: States
    start: Iterate
    price: float
    bound: float = 0.0
    needs: tuple[Ints, ...] = ()
    origin: tuple[int, int, float] | None = None
    """The place and side of the branch that led here, and the parent's value."""

    def closing(self, sites: Ints) -> "Node":
        return self._fixing(sites, CLOSED)

    def needing(self, sites: Ints) -> "Node":
        return self._fixing(sites, OPEN) if len(sites) == 1 else self._replace(needs=(*self.needs, sites))

    def halves(self, sites: Ints) -> tuple["Node", "Node"]:
        return self.needing(sites), self.closing(sites)

    def can_branch(self, k: int) -> bool:
        return bool(np.count_nonzero(self.states == OPEN) < k and (self.states == FREE).any())

    def _fixing(self, sites: Ints, state: int) -> "Node":
        states = self.states.copy()
        states[sites] = state
        return self._replace(states=states)


class TreeSnapshot(NamedTuple):
    """The tree's state when a node was started."""

    goal: Goal
    pseudocosts: Pseudocosts
    best_centres: Ints
    number: int


class News(NamedTuple):
    updates: tuple[PseudocostUpdate, ...] = ()
    centres: Ints | None = None
    cost: float = math.inf


def node_lp(lp: CutLp, node: Node) -> Pdhg:
    model = lp.with_needs(node.needs, node.price)
    duals = np.append(node.start.duals, np.zeros(len(model.scale) - len(node.start.duals)))
    states = np.append(node.states, np.zeros(len(lp.ends), np.int8))
    return Pdhg(model, states, node.start._replace(duals=duals))


@dataclass(frozen=True)
class NodeSolver:
    lp: CutLp
    stored: Stored
    search: Search

    def solve(self, node: Node, snapshot: TreeSnapshot) -> Outcome[Node, Step, News]:
        """Bound, search, fix by reduced costs, and branch."""
        names, goal = self.stored.candidates, snapshot.goal
        if goal.deadline.expired:
            return Outcome(None, node.bound, News())
        pdhg = node_lp(self.lp, node)
        pdhg.solve(goal, PARAMS.precision, PARAMS.least_steps, PARAMS.most_steps)
        updates = [PseudocostUpdate(*node.origin[:2], pdhg.best - node.origin[2], 1.0)] if node.origin else []
        lagrangian = self.lagrangian(pdhg, node, goal)
        bound = max(lagrangian.bound, node.bound)
        if bound >= goal.target or goal.deadline.expired:
            return Outcome(Step(lagrangian.multipliers), bound, News(tuple(updates)))
        centres, cost = self._searched(pdhg, snapshot)
        closed, opened, states, settled = lagrangian.reduced_cost_fixing(goal.target)
        step = Step(lagrangian.multipliers, names[closed], names[opened])
        rest = Node(states, pdhg.iterate, pdhg.price, bound, node.needs)
        if rest.can_branch(self.lp.k):
            sites, children = self._branch(rest, pdhg.best, snapshot, updates)
            step = step._replace(branch=names[sites])
        elif len(closed) or len(opened):
            children = (rest,)
        else:  # One solution is left: a better one, or one that the stored radii flatter.
            children, settled = (), bound
        return Outcome(step, settled, News(tuple(updates), centres, cost), children, lagrangian.value)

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

    def lagrangian(self, pdhg: Pdhg, node: Node, goal: Goal) -> LagrangianBound:
        """With multipliers of one digit, which halves the proof, unless the second digit may decide."""
        joined = self.lp.joined(pdhg.best_duals)
        lagrangian = self.lp.lagrangian(joined, node.states, node.needs, n_digits=1)
        if lagrangian.bound < goal.target and pdhg.best >= goal.cutoff - 1e-6 * goal.target:
            return self.lp.lagrangian(joined, node.states, node.needs, n_digits=2)
        return lagrangian

    def _searched(self, pdhg: Pdhg, snapshot: TreeSnapshot) -> tuple[Ints | None, float]:
        number, spread = snapshot.number, fractionality(pdhg.openings[: self.lp.n_sites])
        period = PARAMS.early_dives if number < PARAMS.early_nodes else PARAMS.late_dives
        if spread > PARAMS.dive_fractionality and number % period == 0:
            return self.dived(pdhg, snapshot.best_centres, snapshot.goal, number)
        if number < PARAMS.first_roundings or number % PARAMS.roundings == 0 or spread < 1:
            return self.rounded(pdhg, number)
        return None, math.inf

    def _branch(
        self, node: Node, value: float, snapshot: TreeSnapshot, updates: list[PseudocostUpdate]
    ) -> tuple[Ints, tuple[Node, ...]]:
        """Reliability branching: the set with the greatest product of expected gains."""
        goal, y = snapshot.goal, node.start.openings[: self.lp.n_sites]
        options = branching_sets(self.lp.rows, y, node.states, PARAMS.branching_sets)
        places = [int(sites[y[sites].argmax()]) for sites in options]
        scores, left, trials = np.zeros(len(options)), max(goal.cutoff - value, 1e-300), 0
        for at, place in enumerate(places if len(options) > 1 else ()):
            gains = snapshot.pseudocosts.expected(place)
            if not gains and trials < PARAMS.strong_branches and not goal.deadline.expired:
                gains = [self._strong_branch(half, goal) - value for half in node.halves(options[at])]
                updates += [PseudocostUpdate(place, *gain, PARAMS.strong_weight) for gain in enumerate(gains)]
                trials += 1
            if gains:
                scores[at] = np.clip(np.divide(gains, left), 1e-3, 1).prod()
        best = int(scores.argmax())
        halves = enumerate(node.halves(options[best]))
        return options[best], tuple(
            half._replace(origin=(places[best], side, value)) for side, half in halves
        )

    def _strong_branch(self, node: Node, goal: Goal) -> float:
        pdhg = node_lp(self.lp, node)
        pdhg.solve(goal, 0, PARAMS.strong_steps, PARAMS.strong_steps)
        return min((pdhg.dual + pdhg.primal) / 2, goal.cutoff)
