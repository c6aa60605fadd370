"""The bound Σλ − k·sup ρ, with the supremum bounded by splitting boxes. docs/evidence-boxes.md has the details."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from certify_lp.column_generation import box_kernels
from certify_lp.column_generation.box_kernels import DEEPEST, POSTPONED
from certify_lp.column_generation.pricing import PricingFunction
from certify_lp.column_generation.regions import Regions
from certify_lp.evidence import BoxEvidence, TolledBoxEvidence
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
    tolls: Floats = field(init=False)
    parts: list["_Part"] = field(init=False)

    def preorder(self) -> list[tuple[NDArray[np.int16], Floats]]:
        pieces, head = [], 0
        for at, part in zip(np.flatnonzero(self.nodes[:, 1] == POSTPONED), self.parts, strict=True):
            pieces += [(self.nodes[head:at], self.tolls[head:at]), *part.preorder()]
            head = int(at) + 1
        return [*pieces, (self.nodes[head:], self.tolls[head:])]


@dataclass(frozen=True, eq=False)
class Cover:
    multipliers: Floats
    regions: Regions
    bound: float
    """Safe against rounding; -inf if the work ran out."""
    peaks: Floats
    """Places where ρ is high, each followed by ρ there."""
    work: int
    root: _Part

    def evidence(self, origin: Floats, axes: Floats) -> BoxEvidence:
        nodes, tolls = map(np.concatenate, zip(*self.root.preorder(), strict=True))
        by_level = np.argsort(nodes[:, 0], kind="stable")
        fields = self.multipliers, nodes[by_level, 1].astype(np.int8), origin, axes
        return (
            TolledBoxEvidence(*fields, tolls[by_level][fields[1] < 0]) if len(tolls) else BoxEvidence(*fields)
        )


def cover(
    pricing: PricingFunction,
    multipliers: Floats,
    regions: Regions,
    level: float,
    slack: float,
    most_work: float,
    deadline: Deadline,
) -> Cover:
    """Bound ρ by `level` + `slack` if it stays below `level`, and else loosely. Raises OutOfTime."""
    (n, dimensions), power = pricing.points.shape, pricing.power
    sizes, floor = pricing.counts.sizes, -math.inf if pricing.counts.has_least else 0.0
    margin = 32 * (n + dimensions + DEEPEST) * EPSILON  # four times the checker's
    terms, budget = pricing.terms(multipliers + margin * np.abs(multipliers)), _WORK_PER_TASK + 30 * n

    bonuses = regions.bonuses

    def explore(part: _Part) -> tuple[int, float, Floats]:
        deadline.check()
        nodes, postponed = np.empty((1 << 15, 2), np.int16), np.empty((DEEPEST + 2, 2, dimensions))
        peaks, tolls = np.full((64, dimensions + 1), -np.inf), np.empty(len(nodes) * bool(sizes))
        task = part.corners, part.depth, level, slack, part.excess, budget
        count, work, greatest, excess = box_kernels.explore(
            terms, power, margin, *task, nodes, postponed, peaks, sizes, tolls, regions.corners, bonuses
        )
        part.nodes, part.tolls = nodes[:count].copy(), tolls[:count].copy()
        depths = part.nodes[part.nodes[:, 1] == POSTPONED, 0].tolist()
        part.parts = [_Part(postponed[at].copy(), depth, excess) for at, depth in enumerate(depths)]
        return work, greatest, peaks[peaks[:, -1] > floor]

    corners = pricing.corners
    root = _Part(corners, 0, 0.0)
    waiting, spent, n_nodes, highest, found = [root], 0, 0, floor, []
    while waiting and spent < most_work and n_nodes < _MOST_NODES:
        batch, waiting = waiting[:64], waiting[64:]
        for part, (work, greatest, peaks) in zip(batch, parallel_map(explore, batch), strict=True):
            spent, n_nodes, highest = spent + work, n_nodes + len(part.nodes), max(highest, greatest)
            waiting += part.parts
            found.append(peaks)
    widest = float(np.square(corners[1] - corners[0]).sum())
    underflow = 4e-145**power * float(pricing.weights.sum()) + 4e-310 * n * (1 + widest)
    total = pricing.total(multipliers) - 80 * EPSILON * float(np.abs(multipliers).sum())
    if len(bonuses):
        total += regions.constant - 64 * pricing.k * (len(bonuses) + 1) * EPSILON * float(
            regions.multipliers.sum()
        )
    saved = pricing.k * (highest + underflow + 16 * EPSILON * (abs(highest) + underflow))
    bound = -math.inf if waiting else total - saved
    return Cover(multipliers, regions, bound, np.concatenate(found), spent, root)
