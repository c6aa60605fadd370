"""Branch and price for free centres. docs/evidence-regions.md has the argument."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify_lp.best_first import BestFirst, Outcome, Vertex
from certify_lp.bracket import Bracket
from certify_lp.column_generation.boxes import Cover, cover
from certify_lp.column_generation.branching import Branch, branches
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.evidence import RegionEvidence
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage


class TreeParams(NamedTuple):
    least_turns: int = 2  # Before these, a child's master lacks the columns that evade its branch.
    usual_turns: int = (
        14  # By then, or by twice that if the node may be settled, branching gains more than turns.
    )
    most_turns: int = 80  # For a node whose centres are all decided, so that it has no branch.
    most_unsolved: int = 5  # Branches at nodes that may be settled; with more, the ascent is what fails.
    settled: float = 0.5  # A node is solved to this share of what it lacks.
    in_reach: float = (
        0.1  # Of the allowed gap; with less to spare, a cover can't be expected to settle a node.
    )
    cover_period: int = 3  # Turns; climbs miss many peaks on the regions' faces.
    most_covers: int = 6  # In a row.
    slack: float = 0.3  # Of the estimate's error, for a cover that only seeks peaks,
    above_price: float = 0.3  # and this share of the slack is left to peaks that aren't worth seeking.
    candidates: int = 3  # Branches whose children are tried with one ascent each.
    most_work: float = 3e8  # Of one cover; the proof would otherwise be too slow to check.
    most_multipliers: int = 4_000_000  # In all nodes, for the same reason.
    patience: int = 16  # Nodes. Each doubling from there on has to close a share of what the LPs lacked,
    least_gain: float = 0.1  # which grows by this much each time, or the tree gives up.


PARAMS = TreeParams()


class _Node(NamedTuple):
    master: RestrictedMaster
    bound: float = 0.0
    value: float = 0.0
    """About the value of its parent's LP."""


@dataclass(eq=False)
class _Step:
    bound: float
    proof: Cover | None = None
    """If it proves more than the parent's."""
    branch: Branch | None = None


def branch_and_price(
    master: RestrictedMaster,
    bracket: Bracket[Any],
    search: Callable[[RestrictedMaster], object],
    random: np.random.Generator,
    deadline: Deadline,
    stage: Stage,
) -> None:
    """`search` looks for a clustering near a master's solution. Raises OutOfTime."""
    tree: BestFirst[_Node, _Step] = BestFirst(_Node(master), in_flight=1)  # Each cover uses all cores itself.
    solver, checked = _NodeSolver(bracket, search, random, deadline), -math.inf
    evidence = partial(_evidence, tree.top, master.pricing.corners)
    stage.reason = "no node was left"
    for outcome in tree.outcomes(
        lambda node, _: partial(solver.solve, node),
        lambda _: not bracket.done and tree.settled > bracket.lower,
    ):
        bracket.offer_lower(min(tree.bound, bracket.upper), evidence, "branch and price on regions")
        stage.work["nodes"] = count = tree.n_started
        if count & (count - 1) == 0:
            value = min((entry[-1].value for entry in tree.waiting), default=outcome.value)
            wanted = PARAMS.least_gain * math.log2(count / PARAMS.patience) * (bracket.target - checked)
            is_slow, checked = count > PARAMS.patience and value - checked < wanted, value
            if is_slow or 2 * count * len(master.duals) > PARAMS.most_multipliers:
                stage.reason = "the tree grew too fast"
                return


class _NodeSolver:
    def __init__(
        self,
        bracket: Bracket[Any],
        search: Callable[[RestrictedMaster], object],
        random: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        self._bracket, self._search, self._random, self._deadline = bracket, search, random, deadline
        self._n_unsolved = 0

    def solve(self, node: _Node) -> Outcome[_Node, _Step, None]:
        """Settle it or give it children, as far as that is possible."""
        master, bracket, step = node.master, self._bracket, _Step(node.bound)
        halves: tuple[RestrictedMaster, ...] = ()
        for turn in range(PARAMS.most_turns):
            master.price_out(False, self._deadline)
            lack = bracket.target - master.value
            is_short = turn >= PARAMS.least_turns and master.value - master.estimate < PARAMS.settled * lack
            is_overdue = turn == 2 * PARAMS.usual_turns or (turn == PARAMS.usual_turns and lack > 0)
            is_due = (is_short and not master.is_confined) or is_overdue
            if is_due or turn % PARAMS.cover_period == 0 or self._spare(master) > 0:
                self._price(step, master, is_due)
            if is_due and step.bound < bracket.target:
                self._search(master)
                self._n_unsolved += lack < 0
                if step.bound < bracket.target and self._n_unsolved <= PARAMS.most_unsolved:
                    step.branch, halves = self._branch(master)
            if step.bound >= bracket.target or halves:
                break
            master.ascend(self._deadline)
        value = max(node.value, master.estimate)
        children = tuple(_Node(half, step.bound, value) for half in halves)
        return Outcome(step, math.inf if halves else step.bound, None, children, value)

    def _spare(self, master: RestrictedMaster) -> float:
        """How far the estimate lies above the target, or 0 if a cover can't be expected to settle the node."""
        spare = master.estimate - self._bracket.target
        return spare if spare > PARAMS.in_reach * (self._bracket.upper - self._bracket.target) else 0.0

    def _price(self, step: _Step, master: RestrictedMaster, is_last: bool) -> None:
        """Cover, and again with the peaks that were found, for as long as that may settle the node.

        Before a branch, that goes on until the bound is near the estimate, as the children may never be solved.
        """
        target = self._bracket.target
        for attempt in range(PARAMS.most_covers):
            spare = self._spare(master)
            is_loose = is_last and master.estimate - step.bound > PARAMS.slack * (target - master.estimate)
            if step.bound >= target or (attempt and not (spare or is_loose)):
                return
            error = max(
                master.value - master.estimate, (target - master.estimate) / 3, self._bracket.upper - target
            )
            share = (0.9 * spare or PARAMS.slack * error) / master.pricing.k
            level = master.price + PARAMS.above_price * share
            found = cover(
                master.pricing,
                master.flat,
                master.regions,
                level,
                master.price + share - level,
                PARAMS.most_work,
                self._deadline,
            )
            if found.bound > step.bound:
                step.bound, step.proof = found.bound, found
            if step.bound < target:
                master.add_columns(found.peaks[found.peaks[:, -1] > master.price, :-1], self._deadline)

    def _branch(self, master: RestrictedMaster) -> tuple[Branch | None, tuple[RestrictedMaster, ...]]:
        """Strong branching."""
        best, lack = (
            0.0,
            max(self._bracket.target - master.primal, self._bracket.upper - self._bracket.target),
        )
        chosen: tuple[Branch | None, tuple[RestrictedMaster, ...]] = None, ()
        for branch in branches(master, self._random, PARAMS.candidates):
            pair = (
                master.branched(branch.corners, -1, branch.most),
                master.branched(branch.corners, 1, branch.most + 1),
            )
            for child in pair:
                child.ascend(self._deadline)
            score = math.prod(min(max(child.value - master.value, 0.02 * lack), 1.5 * lack) for child in pair)
            if score > best:
                best, chosen = score, (branch, pair)
        return chosen


def _evidence(top: Vertex[_Step], root_corners: Any) -> RegionEvidence:
    steps, corners, proofs = [], [], []
    for vertex in top.preorder():
        step, n_boxes = vertex.record or _Step(0.0), 0
        below = min((child.record.bound if child.record else 0.0 for child in vertex.children), default=0.0)
        if step.proof and below <= step.bound:
            proofs.append((step.proof.evidence(np.empty(0), np.empty(0)), step.proof.regions.bonuses))
            n_boxes = len(proofs[-1][0].splits)
        steps.append((n_boxes, step.branch.most if step.branch else -1))
        corners += [np.clip(step.branch.corners, *root_corners)] if step.branch else []
    return RegionEvidence(
        np.array(steps, np.int64),
        np.array(corners).reshape(-1, *root_corners.shape),
        np.array([boxes.multipliers for boxes, _ in proofs]),
        np.concatenate([boxes.splits for boxes, _ in proofs]),
        np.concatenate([getattr(boxes, "tolls", np.empty(0)) for boxes, _ in proofs]),
        np.concatenate([bonuses for _, bonuses in proofs]),
    )
