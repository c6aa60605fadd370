"""The tree as it will stand in the proof."""

from dataclasses import dataclass, field

import numpy as np

from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.evidence import TreeEvidence
from certify_lp.lagrangian.bound import FixedPoint
from certify_lp.runtime.arrays import Ints

_NONE = np.empty(0, np.int64)


@dataclass(eq=False, slots=True)
class Step:
    """One node. Without multipliers it has its parent's bound. Candidates have their own numbers here."""

    multipliers: FixedPoint | None = None
    closed: Ints = field(default_factory=lambda: _NONE)
    opened: Ints = field(default_factory=lambda: _NONE)
    branch: Ints = field(default_factory=lambda: _NONE)
    children: tuple["Step", ...] = ()
    """None, or one that carries on, or two: `branch` holds a centre in the first and is closed in the second."""

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return 1000 + self.closed.nbytes + (self.multipliers.digits.nbytes if self.multipliers else 0)

    def take_over(self, worked: "Step", n_children: int) -> None:
        self.multipliers, self.closed, self.opened = worked.multipliers, worked.closed, worked.opened
        self.branch, self.children = worked.branch, tuple(Step() for _ in range(n_children))


def tree_evidence(root: Step | None, lp: CutLp | None = None, candidates: Ints = _NONE) -> TreeEvidence:
    """`lp` holds the cuts of the steps below the root, and `candidates` names its sites."""
    steps, stack = [], [root] if root else []
    while stack:
        steps.append(stack.pop())
        stack.extend(reversed(steps[-1].children))
    table = np.zeros((len(steps), 6), np.int64)
    digits = [np.empty(0, np.float32)]
    for row, step in zip(table, steps, strict=True):
        row[2:] = len(step.closed), len(step.opened), len(step.branch), len(step.children)
        if step.multipliers:
            row[:2] = len(step.multipliers.digits), step.multipliers.exponent
            digits.append(step.multipliers.digits.ravel())
    sites = np.concatenate(
        [_NONE, *(part for step in steps for part in (step.closed, step.opened, step.branch))]
    )
    return TreeEvidence(table, np.concatenate(digits), sites.astype(np.int32), *_cut_arrays(lp, candidates))


def _cut_arrays(lp: CutLp | None, candidates: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    if not (lp and lp.cuts):
        return _NONE, np.empty((0, 4), np.int64), _NONE, np.empty((0, 3), np.int64)
    members = [lp.member_cut, lp.client[lp.member_split], lp.member_share, np.bincount(lp.pair_member)]
    cut, site, share = lp.complemented
    member_sites = candidates[lp.rows.site[lp.member_pairs]]
    return lp.moduli, np.column_stack(members), member_sites, np.column_stack([cut, candidates[site], share])
