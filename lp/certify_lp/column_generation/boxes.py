"""The bound Σλ − k·sup ρ, with the supremum bounded by splitting boxes. docs/evidence-boxes.md has the details."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from certify_lp.column_generation import box_kernels
from certify_lp.column_generation.box_kernels import DEEPEST, POSTPONED
from certify_lp.column_generation.pricing import PricingFunction
from certify_lp.runtime.arrays import EPSILON, Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

_WORK_PER_TASK = 2_000_000  # A few milliseconds, which outweighs handing it to a thread.
_MOST_NODES = 4_000_000  # Half of what the checker accepts.


@dataclass(eq=False)
class _Part:
    """A subtree. Its postponed boxes become parts of their own."""

    corners: Floats
    depth: int
    excess: float
    nodes: NDArray[np.int16] = field(init=False)
    parts: list["_Part"] = field(init=False)

    def preorder(self) -> list[NDArray[np.int16]]:
        pieces, head = [], 0
        for at, part in zip(np.flatnonzero(self.nodes[:, 1] == POSTPONED), self.parts, strict=True):
            pieces += [self.nodes[head:at], *part.preorder()]
            head = int(at) + 1
        return [*pieces, self.nodes[head:]]


@dataclass(frozen=True, eq=False)
class Cover:
    multipliers: Floats
    bound: float
    """Safe against rounding; -inf if the work ran out."""
    peaks: Floats
    """Places where ρ is high, each followed by ρ there."""
    work: int
    root: _Part

    def splits(self) -> NDArray[np.int8]:
        """Each node's axis, or -1 for a leaf, level by level."""
        depths, axes = np.concatenate(self.root.preorder()).T
        return np.asarray(axes[np.argsort(depths, kind="stable")], np.int8)


def cover(
    pricing: PricingFunction,
    multipliers: Floats,
    level: float,
    slack: float,
    most_work: float,
    deadline: Deadline,
) -> Cover:
    """Bound ρ by `level` + `slack` if it stays below `level`, and else loosely. Raises OutOfTime."""
    (n, dimensions), power = pricing.points.shape, pricing.power
    margin = 32 * (n + dimensions + DEEPEST) * EPSILON  # four times the checker's
    terms, budget = pricing.terms(multipliers * (1 + margin)), _WORK_PER_TASK + 30 * n

    def explore(part: _Part) -> tuple[int, float, Floats]:
        deadline.check()
        nodes, postponed = np.empty((1 << 15, 2), np.int16), np.empty((DEEPEST + 2, 2, dimensions))
        peaks = np.zeros((64, dimensions + 1))
        task = part.corners, part.depth, level, slack, part.excess, budget
        count, work, greatest, excess = box_kernels.explore(
            terms, power, margin, *task, nodes, postponed, peaks
        )
        part.nodes = nodes[:count].copy()
        depths = part.nodes[part.nodes[:, 1] == POSTPONED, 0].tolist()
        part.parts = [_Part(postponed[at].copy(), depth, excess) for at, depth in enumerate(depths)]
        return work, greatest, peaks[peaks[:, -1] > 0]

    corners = np.array([pricing.runs[:, 0].min(axis=0), pricing.runs[:, 1].max(axis=0)])
    root = _Part(corners, 0, 0.0)
    waiting, spent, n_nodes, highest, found = [root], 0, 0, 0.0, []
    while waiting and spent < most_work and n_nodes < _MOST_NODES:
        batch, waiting = waiting[:64], waiting[64:]
        for part, (work, greatest, peaks) in zip(batch, parallel_map(explore, batch), strict=True):
            spent, n_nodes, highest = spent + work, n_nodes + len(part.nodes), max(highest, greatest)
            waiting += part.parts
            found.append(peaks)
    widest = float(np.square(corners[1] - corners[0]).sum())
    underflow = 4e-145**power * float(pricing.weights.sum()) + 4e-310 * n * (1 + widest)
    total = float(multipliers.sum()) * (1 - 80 * EPSILON)
    bound = -math.inf if waiting else total - pricing.k * (highest + underflow) * (1 + 16 * EPSILON)
    return Cover(multipliers, bound, np.concatenate(found), spent, root)
