"""The tree as it will stand in the proof."""

from typing import NamedTuple

import numpy as np

from certify_lp.best_first import Vertex
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.evidence import TreeEvidence
from certify_lp.lagrangian.bound import FixedPoint
from certify_lp.runtime.arrays import Ints

_NONE = np.empty(0, np.int64)


class Step(NamedTuple):
    """One node. Without multipliers it has its parent's bound. Candidates have their own numbers here."""

    multipliers: FixedPoint | None = None
    closed: Ints = _NONE
    opened: Ints = _NONE
    branch: Ints = _NONE
    """With two children, it holds a centre in the first and is closed in the second."""

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return 1000 + self.closed.nbytes + (self.multipliers.digits.nbytes if self.multipliers else 0)


def tree_evidence(
    root: Step | None, top: Vertex[Step] | None = None, lp: CutLp | None = None, candidates: Ints = _NONE
) -> TreeEvidence:
    """`top` is the root's child. `lp` holds the cuts from there on, and `candidates` names its sites."""
    vertices = list(Vertex(root, (top,) if top else ()).preorder()) if root else []
    steps = [vertex.record or Step() for vertex in vertices]
    table = np.zeros((len(steps), 6), np.int64)
    digits = [np.empty(0, np.float32)]
    for row, step, vertex in zip(table, steps, vertices, strict=True):
        row[2:] = len(step.closed), len(step.opened), len(step.branch), len(vertex.children)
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
