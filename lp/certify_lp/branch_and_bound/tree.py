"""Best-first search that branches on quotas, then on sites, and then on assignments (after Ceselli and Righini).

Closing a site would only move its opening to a twin, so its twins close with it (Ostrowski's orbital branching).
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from certify_lp.best_first import MOST_BYTES, BestFirst, Outcome, Vertex
from certify_lp.bracket import Bracket, Goal
from certify_lp.branch_and_bound.diving import dive
from certify_lp.branch_and_bound.quotas import Neighbourhoods
from certify_lp.branch_and_bound.relaxation import OVERSHOOT, Quota, Relaxation, Split, Volume
from certify_lp.evidence import KnapsackEvidence
from certify_lp.problem import CLOSED, FREE, OPEN, Solution, States
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage


class TreeParams(NamedTuple):
    root_rounds: int = 60  # Of steps and a search; by then the steps have long been too short to matter.
    root_steps: int = 100  # In a round; they take about as long as its search and its exact bound.
    root_blend: float = (
        0.1  # The newest subgradient's greatest share of the direction. It halves in a weak round,
    )
    least_blend: float = 0.01  # down to this,
    weak_gain: float = 0.02  # where a round is weak if it closes less than this share of the gap.
    root_patience: int = 10  # Steps without a gain before they shorten.
    first_length: float = 0.1  # Of Polyak's step.
    last_length: float = 1e-6  # Shorter steps gain nothing.
    node_length: float = (
        0.02  # A node starts near its optimum, and longer steps overshoot where the gap is wide.
    )
    regrowth: float = 8  # A child's steps start this much longer than its parent's ended, up to that length.
    least_length: float = 1e-3  # Or branches that gain nothing would leave their children unable to move.
    node_steps: int = 40  # In a round.
    node_rounds: int = 8  # At most, and only while the last one's gain, repeated
    node_outlook: float = 4  # so many times, would settle the node.
    node_blend: float = 0.1  # It doesn't halve, as the average has few steps to form.
    node_patience: int = 8  # Less than at the root, as few steps have to find their length.
    undecided: float = 0.05  # A site whose opening is nearer than this to 0 or 1 isn't worth a branch.
    searches: int = 6  # Every so many nodes look for a solution.
    first_search: int = (
        160  # Nodes that take about as long as a search; later searches come ever more rarely.
    )
    coarse: float = 1e-2  # With a solution at this share of the cost that set the unit, a finer unit pays.


PARAMS = TreeParams()
_NONE = np.empty(0, np.int64)


class Repair(Protocol):
    def __call__(self, volume: Volume, seed: int) -> Solution | None:
        """A solution near the relaxation's, if one is found. It is called from several threads at once."""


class _Step(NamedTuple):
    """A node as it will stand in the proof. Without multipliers it has its parent's bound."""

    digits: Any = None
    closed: Ints = _NONE
    opened: Ints = _NONE
    branch: tuple[int, int] = (-1, -1)
    """A client and an option; -1 and a site; or -1 and minus the least count of the first child's quota."""
    members: Ints = _NONE
    """The twins of that site, which the second child closes too; or the set of a quota."""


class _Node(NamedTuple):
    states: States
    splits: tuple[Split, ...]
    duals: Any
    bound: float
    length: float
    """Of its first steps."""
    quotas: tuple[Quota, ...] = ()


class Tree:
    """A bound of `ceiling` shows that there is no solution."""

    def __init__(
        self, relaxation: Relaxation, bracket: Bracket[Any], repair: Repair, scale: Floats, ceiling: float
    ) -> None:
        self.relaxation, self.bracket, self.repair, self.scale = relaxation, bracket, repair, scale
        self.ceiling = ceiling

    @property
    def goal(self) -> Goal:
        return Goal(min(self.bracket.target, self.ceiling), self.bracket.integral, self.bracket.deadline)

    @property
    def done(self) -> bool:
        return self.bracket.done or self.bracket.lower >= self.ceiling or self.is_coarse

    @property
    def is_coarse(self) -> bool:
        return self.bracket.upper < PARAMS.coarse * self.relaxation.ceiling

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.relaxation)

    def solve_root(self, multipliers: Floats, stage: Stage) -> Volume:
        relaxation, bracket = self.relaxation, self.bracket
        duals = np.minimum(multipliers, self.ceiling) * relaxation.unit
        duals = np.minimum(duals, relaxation.greatest).astype(np.float32).astype(np.int64)
        case = relaxation.case(relaxation.problem.root_states(), ())
        volume, blend = Volume(relaxation, case, duals, self.scale, PARAMS.first_length), PARAMS.root_blend
        stage.reason = "the relaxation leaves a gap"
        for number in range(PARAMS.root_rounds):
            before, goal = volume.value, self.goal
            # Without a solution, the ceiling would make the first steps far too long.
            aim = min(min(bracket.upper, self.ceiling) * (1 + OVERSHOOT), self._hope(before))
            volume.run(PARAMS.root_steps, goal.cutoff, aim, blend, PARAMS.root_patience, goal.deadline)
            stage.work["steps"] += PARAMS.root_steps
            self._consider(self.repair(volume, number))
            lagrangian = volume.lagrangian()
            self._offer(lagrangian.bound, Vertex(_Step(lagrangian.multipliers.digits)))
            if self.done or volume.is_solved or volume.length < PARAMS.last_length:
                break
            if volume.value - before < PARAMS.weak_gain * (aim - before):
                blend = max(blend / 2, PARAMS.least_blend)
        return volume

    def dive(self, root: Volume, rng: np.random.Generator, deadline: Deadline) -> None:
        """Look for solutions on one way down from the root."""
        if self.bracket.solution and not self.done:
            goal = Goal(self.goal.target, self.bracket.integral, deadline)
            for volume in dive(root, self.scale, goal, rng):
                self._consider(self.repair(volume, int(rng.integers(2**31))))

    def _hope(self, value: float) -> float:
        return math.inf if self.bracket.solution or value <= 0 else 2 * value

    def branch(
        self, root: Volume, stage: Stage, most_nodes: float = math.inf, search: Callable[[], object] = bool
    ) -> None:
        """`search` is called now and then, to look for better solutions in other ways."""
        first = _Node(root.case.states, (), root.walk.duals.astype(np.float32), 0.0, PARAMS.node_length)
        tree: BestFirst[_Node, _Step] = BestFirst(first)
        next_search, node_bytes = PARAMS.first_search, 1000 + first.duals.nbytes + first.states.nbytes

        def wants(bound: float) -> bool:
            has_room = tree.n_started < min(most_nodes, MOST_BYTES // node_bytes - len(tree.waiting))
            return has_room and bound < self.goal.target and not self.done

        for outcome in tree.outcomes(
            lambda node, number: partial(self._solve, node, number, self.goal), wants
        ):
            stage.work["nodes"] += 1
            self._consider(outcome.news)
            if tree.top.record:
                self._offer(tree.bound, tree.top)
            if stage.work["nodes"] >= next_search and not self.done:
                next_search += max(PARAMS.first_search, next_search // 4)
                search()
        stage.reason = (
            "the tree outgrew its share of nodes or of memory" if tree.waiting else "no node was left"
        )

    def _solve(self, node: _Node, number: int, goal: Goal) -> Outcome[_Node, _Step, Solution | None]:
        """Bound, search, fix by reduced costs, and branch. It touches nothing shared."""
        if goal.deadline.expired:
            return Outcome(None, node.bound, None)
        case = self.relaxation.case(node.states, node.splits, node.quotas)
        volume = Volume(self.relaxation, case, node.duals.astype(np.int64), self.scale, node.length)
        if node.splits and volume.is_overloaded:
            return Outcome(_Step(volume.walk.duals.astype(np.float32)[None]), math.inf, None)
        aim, before = goal.target * (1 + OVERSHOOT), -math.inf
        for _ in range(PARAMS.node_rounds):
            volume.run(
                PARAMS.node_steps, goal.cutoff, aim, PARAMS.node_blend, PARAMS.node_patience, goal.deadline
            )
            left = goal.cutoff - volume.value
            if volume.is_solved or not 0 < left < PARAMS.node_outlook * (volume.value - before):
                break
            before = volume.value
        is_promising = volume.value < goal.cutoff and (volume.is_solved or number % PARAMS.searches == 0)
        found = self.repair(volume, number) if is_promising else None
        lagrangian = volume.lagrangian()
        digits, bound = lagrangian.multipliers.digits, max(lagrangian.bound, node.bound)
        if bound >= goal.target or goal.deadline.expired:
            return Outcome(_Step(digits), bound, found)
        closed, opened, states, settled = lagrangian.reduced_cost_fixing(goal.target)
        step = _Step(digits, closed, opened)
        length = min(max(PARAMS.regrowth * volume.length, PARAMS.least_length), PARAMS.node_length)
        rest = _Node(states, node.splits, digits[0], bound, length, node.quotas)
        children: tuple[_Node, ...] = ()
        orbits = self._orbits(rest)
        if halves := self._neighbourhoods.halves(volume.openings, states, node.quotas):
            step = step._replace(branch=(-1, -halves[0].number), members=halves[0].sites)
            children = tuple(rest._replace(quotas=(*node.quotas, quota)) for quota in halves)
        elif branch := self._branch_of(volume, states, orbits):
            if branch[0] < 0:
                twins = np.flatnonzero(orbits == orbits[branch[1]])
                step = step._replace(members=twins[twins != branch[1]])
            step, children = step._replace(branch=branch), _halves(rest, *branch, step.members)
        elif len(step.closed) or len(step.opened):
            children = (rest,)
        else:  # One solution is left.
            settled, found = bound, found or self.repair(volume, number)
        return Outcome(step, settled, found, children, lagrangian.value)

    def _orbits(self, node: _Node) -> Ints:
        """For each site a number, which it shares with the free twins that no split tells from it."""
        loads, is_alike = self.relaxation.problem.loads, np.append(node.states == FREE, False)
        if loads is None or loads.twins is None:
            return np.arange(len(node.states))
        is_alike[[split.option for split in node.splits]] = False
        return np.where(is_alike[:-1], loads.twins + len(node.states), np.arange(len(node.states)))

    def _branch_of(self, volume: Volume, states: States, orbits: Ints) -> tuple[int, int] | None:
        openings = volume.openings
        # Twins that share an opening are undecided, however thinly it is spread.
        shared = np.minimum(np.bincount(orbits, openings), 0.5) * (np.bincount(orbits) > 1)
        doubt = np.maximum(np.minimum(openings, 1 - openings), shared[orbits])
        doubt = np.where(states == FREE, doubt + 1e-9, 0)
        has_sites = np.count_nonzero(states == OPEN) < volume.case.k and doubt.any()
        if has_sites and doubt.max() > PARAMS.undecided:
            return -1, int(doubt.argmax())
        live = np.append(np.flatnonzero(states != CLOSED), len(states))
        options, shares = volume.options[live], volume.shares(live[:-1])
        options &= options.sum(axis=0) > 1
        if not options.any():
            return (-1, int(doubt.argmax())) if has_sites else None
        # Large clients decide most about what else fits.
        demands = self.relaxation.sacks.demands
        scores = (shares * (1.001 - shares) + 1e-9) * (demands + 0.1 * demands.mean() + 1e-290) * options
        option, client = np.unravel_index(scores.argmax(), scores.shape)
        return int(client), int(live[option])

    def _consider(self, found: Solution | None) -> None:
        if found:
            self.bracket.offer_upper(found.cost, found)

    def _offer(self, bound: float, top: Vertex[_Step]) -> None:
        evidence = partial(_evidence, top, self.relaxation)
        method = "branch and bound with knapsacks" if top.children else "the Lagrangian bound with knapsacks"
        self.bracket.offer_lower(min(bound, self.bracket.upper, self.ceiling), evidence, method)


def _halves(node: _Node, client: int, option: int, twins: Ints) -> tuple[_Node, ...]:
    if client >= 0:
        return tuple(
            node._replace(splits=(*node.splits, Split(client, option, uses))) for uses in (True, False)
        )
    opened, closed = node.states.copy(), node.states.copy()
    opened[option], closed[option], closed[twins] = OPEN, CLOSED, CLOSED
    return node._replace(states=opened), node._replace(states=closed)


def _evidence(top: Vertex[_Step], relaxation: Relaxation) -> KnapsackEvidence:
    steps = [vertex.record or _Step() for vertex in top.preorder()]
    table = np.array(
        [(step.digits is not None, len(step.closed), len(step.opened), *step.branch, 0) for step in steps]
    )
    table[:, 5] = [len(vertex.children) for vertex in top.preorder()]
    table[:, 3] -= [len(step.members) for step in steps]
    lists = [part for step in steps for part in (step.closed, step.opened, step.members)]
    rows, n = [step.digits[0] for step in steps if step.digits is not None], relaxation.costs.shape[1]
    return KnapsackEvidence(
        table,
        np.stack([row[:n] for row in rows]),
        np.concatenate(lists).astype(np.int32),
        np.array([relaxation.exponent, relaxation.greatest]),
        np.array([relaxation.grid]),
        np.concatenate([row[n:] for row in rows]),
    )
