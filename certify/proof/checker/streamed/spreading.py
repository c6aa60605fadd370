"""How much more the corners of a grid can cost than the points that were spread over them, at any k centres.

docs/evidence-grid.md has the argument.
"""

import math
from functools import cache

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, Ints
from certify.proof.checker.streamed.grid import Cells
from certify.proof.checker.streamed.row_index import distinct_rows

_WIDTHS = (*range(1, 9), *[*range(9, 17)] * 40)
"""The diameters of ever larger balls, in blocks. After each 16, the blocks double in size."""


def relative_error(cells: Cells) -> float:
    """Of a sum of the tally, and of any sum of those over cells."""
    return (cells.additions + len(cells.sides) + 256) * EPSILON


def spreading_cost(cells: Cells, k: int, power: int, error: float) -> float:
    """Rounded up, for sums with this relative error."""
    masses, scatters = cells.sums[:-1].sum(axis=0) + 1e-300, cells.sums[-1] + 1e-300
    if power == 2:
        return float((scatters * cells.sides**2).sum() * (1 + 2 * error) + 1e-290)
    deviations = np.sqrt(scatters) / np.sqrt(masses) * cells.sides

    def costs_at(radius: float) -> Floats:
        """W·(√(r² + σ²) − r), which no cell exceeds whose points are all at least r from the centres."""
        return np.asarray(
            masses * deviations * (deviations / (np.hypot(radius, deviations) + radius + 1e-300))
        )

    total, inner = 0.0, masses * deviations
    worst, side = float(inner.sum()), float(cells.sides.min())
    # Blocks are the cubes of this side, except that a larger cell is one block.
    blocks, own = np.vstack([cells.lows, cells.sides]), np.arange(len(masses))
    for width in _WIDTHS:
        if width in (1, 9):
            sizes = np.unique(blocks[-1]).tolist()
            by_size = [np.flatnonzero(blocks[-1] == size) for size in sizes]
        reached = k * most_met(width, len(cells.lows))
        if reached < blocks.shape[1]:
            outer = costs_at(width * side / 2)
            steps = np.asarray(np.bincount(own, np.maximum(inner - outer, 0)), np.float64)
            # Balls meet fewer of the larger blocks, so each size is thinned out first.
            met = [k * most_met(math.ceil(width * side / size), len(cells.lows)) for size in sizes]
            steps = np.concatenate(
                [_greatest(steps[each], most) for each, most in zip(by_size, met, strict=True)]
            )
            total, inner = total + float(_greatest(steps, reached).sum()), outer
        elif width <= 9:
            break
        if width == 16:
            side *= 2
            blocks, parents = _doubled(blocks, side)
            own = parents[own]
    return (total + float(inner.sum())) * (1 + 4 * error) + 1024 * EPSILON * worst + 1e-290


@cache
def most_met(width: int, dimensions: int) -> int:
    """The most unit cubes of a lattice that an open ball of this diameter meets.

    Along an axis, the cubes lie at least 0, 0, 1, 2, 3, … half sides from any place.
    """
    along, by_square = np.bincount(np.square([0, *range(width)])), np.ones(1, np.int64)
    for _ in range(dimensions):
        by_square = np.convolve(by_square, along)
    return int(by_square[: width * width].sum())


def _greatest(values: Floats, count: int) -> Floats:
    return values if count >= len(values) else np.partition(values, -count)[-count:]


def _doubled(blocks: Floats, side: float) -> tuple[Floats, Ints]:
    """The blocks of this side, and the one that holds each of the former."""
    sides = np.maximum(blocks[-1], side)
    return distinct_rows(np.vstack([np.floor(blocks[:-1] / sides) * sides, sides]))


def bound_for_points(corner_bound: float, spreading: float, cells: Cells, side: float, power: int) -> float:
    """Locating a point moves it by a rounding, and that changes the p-th root of a cost by the norm of the moves."""
    weight = float(cells.sums[:-1].sum()) + 1e-300
    moved = 4 * EPSILON * side * weight ** (1 / power)
    root = max(corner_bound * (1 - 4 * EPSILON) - spreading, 0.0) ** (1 / power) * (1 - 4 * EPSILON) - moved
    return float(max(root, 0.0) ** power * (1 - 8 * EPSILON)) if root > 1e-140 else 0.0
