"""Branch and price for free centres, best bound first. docs/evidence-regions.md has the argument."""

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify_lp.bracket import Bracket
from certify_lp.column_generation.boxes import Cover, cover
from certify_lp.column_generation.branching import Branch, branches
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.evidence import RegionEvidence
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import Stage


class TreeParams(NamedTuple):
    least_turns: int = 2  # Before these, a child's master lacks the columns that evade its branch.
    most_turns: int = 14  # By then, branching gains more than further turns.
    settled: float = 0.5  # A node is solved to this share of what it lacks.
    in_reach: float = (
        0.1  # Of the allowed gap; with less to spare, a cover can't be expected to settle a node.
    )
    candidates: int = 4  # Branches whose children are tried with one ascent each.
    most_work: float = 3e8  # Of one cover; the proof would otherwise be too slow to check.
    most_multipliers: int = 4_000_000  # In all nodes, for the same reason.
    patience: int = 200  # Nodes. From then on, the tree gives up if doubling them
    least_gain: float = 0.1  # has closed less than this share of what was lacking.


PARAMS = TreeParams()


@dataclass(eq=False)
class _Node:
    bound: float
    master: RestrictedMaster | None
    proof: Cover | None = None
    """If it proves more than the parent's."""
    branch: Branch | None = None
    children: tuple["_Node", ...] = ()


def branch_and_price(
    master: RestrictedMaster,
    bracket: Bracket[Any],
    search: Callable[[RestrictedMaster], object],
    random: np.random.Generator,
    deadline: Deadline,
    stage: Stage,
) -> None:
    """`search` looks for a clustering near a master's solution. Raises OutOfTime."""
    root, numbers, settled, checked = _Node(0.0, master), itertools.count(), math.inf, -math.inf
    waiting, tree = [(0.0, next(numbers), root)], _Tree(bracket, search, random, deadline)
    while waiting and not bracket.done and waiting[0][0] < bracket.target:
        node = heapq.heappop(waiting)[2]
        tree.solve(node)
        for child in node.children:
            heapq.heappush(waiting, (child.bound, next(numbers), child))
        settled = settled if node.children else min(settled, node.bound)
        least = min([settled, bracket.upper, *(entry[0] for entry in waiting[:1])])
        bracket.offer_lower(
            least, partial(_evidence, root, master.pricing.corners), "branch and price on regions"
        )
        stage.work["nodes"] = count = stage.work["nodes"] + 1
        is_doubled = count & (count - 1) == 0
        is_slow = count >= PARAMS.patience and least - checked < PARAMS.least_gain * (
            bracket.target - checked
        )
        if (is_doubled and is_slow) or count * len(master.duals) > PARAMS.most_multipliers:
            stage.reason = "the tree grew too fast"
            return
        checked = least if is_doubled else checked
    stage.reason = "no node was left"


class _Tree:
    def __init__(
        self,
        bracket: Bracket[Any],
        search: Callable[[RestrictedMaster], object],
        random: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        self._bracket, self._search, self._random, self._deadline = bracket, search, random, deadline

    def solve(self, node: _Node) -> None:
        """Settle it, or give it children. It has neither only if no branch is left."""
        master, bracket = node.master, self._bracket
        assert master is not None
        for turn in range(4 * PARAMS.most_turns):
            master.price_out(False, self._deadline)
            self._price(node, master)
            lack = bracket.target - master.primal
            is_short = master.primal - node.bound < PARAMS.settled * lack and not master.is_confined
            if node.bound < bracket.target and (
                (is_short and turn >= PARAMS.least_turns) or turn >= PARAMS.most_turns
            ):
                self._search(master)
                if node.bound < bracket.target:
                    self._branch(node, master)
            if node.bound >= bracket.target or node.children:
                break
            master.ascend(self._deadline)
        node.master = None

    def _price(self, node: _Node, master: RestrictedMaster) -> None:
        """Cover once, and again while that may settle the node."""
        target, allowed = self._bracket.target, self._bracket.upper - self._bracket.target
        for attempt in range(6):
            spare = master.estimate - target
            is_in_reach = spare > PARAMS.in_reach * allowed
            if attempt and not is_in_reach:
                return
            slack = (
                0.9 * spare
                if is_in_reach
                else 0.3 * max(abs(min(master.primal, target) - master.estimate), allowed, -0.3 * spare)
            )
            share = slack / master.pricing.k
            found = cover(
                master.pricing,
                master.flat,
                master.regions,
                master.price + 0.3 * share,
                0.7 * share,
                PARAMS.most_work,
                self._deadline,
            )
            if found.bound > node.bound:
                node.bound, node.proof = found.bound, found
            if node.bound >= target:
                return
            master.add_columns(found.peaks[found.peaks[:, -1] > master.price, :-1], self._deadline)

    def _branch(self, node: _Node, master: RestrictedMaster) -> None:
        """Strong branching."""
        best, lack = (
            0.0,
            max(self._bracket.target - master.primal, self._bracket.upper - self._bracket.target),
        )
        for branch in branches(master, self._random, PARAMS.candidates):
            pair = (
                master.branched(branch.corners, -1, branch.count),
                master.branched(branch.corners, 1, branch.count + 1),
            )
            for child in pair:
                child.ascend(self._deadline)
            score = math.prod(min(max(child.value - master.value, 0.02 * lack), 1.5 * lack) for child in pair)
            if score > best:
                best, node.branch, node.children = (
                    score,
                    branch,
                    tuple(_Node(node.bound, child) for child in pair),
                )


def _evidence(root: _Node, root_corners: Any) -> RegionEvidence:
    steps, corners, proofs, stack = [], [], [], [root]
    while stack:
        node = stack.pop()
        is_needed = not node.children or min(child.bound for child in node.children) <= node.bound
        n_boxes = 0
        if node.proof and is_needed:
            proofs.append((node.proof.evidence(np.empty(0), np.empty(0)), node.proof.regions.bonuses))
            n_boxes = len(proofs[-1][0].splits)
        steps.append((n_boxes, node.branch.count if node.branch else -1))
        corners += [np.clip(node.branch.corners, *root_corners)] if node.branch else []
        stack.extend(reversed(node.children))
    return RegionEvidence(
        np.array(steps, np.int64),
        np.array(corners).reshape(-1, *root_corners.shape),
        np.array([boxes.multipliers for boxes, _ in proofs]),
        np.concatenate([boxes.splits for boxes, _ in proofs]),
        np.concatenate([getattr(boxes, "tolls", np.empty(0)) for boxes, _ in proofs]),
        np.concatenate([bonuses for _, bonuses in proofs]),
    )
