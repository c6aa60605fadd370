"""Chooses a grid from a sample: the fewest cells with which spreading the points loses little enough.

A cell of side h loses about risk·h², where the risk is high near the boundaries between clusters and, for
k-median, wherever the points are dense. The cheapest such grid gives each tile cells whose side falls as
risk^(−1/(d + 2)).
"""

import math
from typing import NamedTuple

import numpy as np

from certify.proof.checker.streamed.grid import DEEPEST, LARGEST_EXPONENT, MOST_SUMS, Grid
from certify.proof.checker.streamed.row_index import distinct_rows, summed_by_row
from certify.solver.streamed.costing import nearest_centres
from certify.solver.streamed.sampling import Sample
from certify_lp.runtime.arrays import Floats, Ints


class GridPlanParams(NamedTuple):
    tile: tuple[float, ...] = (
        0.25,
        0.4,
        0.6,
        0.8,
        1.0,
    )  # Its side by dimension, in typical distances to a centre.
    few_tiles: int = 1000  # Where the points crowd into fewer, smaller tiles follow them better,
    most_shrinking: int = 6  # but each becomes at most 2 to this power of them.
    few_values: int = 2**17  # So few distinct points each get a tile of their own,
    repeated_share: float = 0.9  # if the sample shows that this share of the rows repeat,
    pinpoint: int = 16  # and that tile is halved so many times.
    shifting: float = (
        0.3  # The optimum's boundaries may lie elsewhere, so all points bear this share of the mean risk,
    )
    least_risk: float = 0.003  # and at least this, for k-means.
    overestimate: float = 1.5  # What k-median's proved spreading cost loses, as measured against its model.
    turns: int = 8


PARAMS = GridPlanParams()


class Plan(NamedTuple):
    grid: Grid
    loss: float
    """An estimate."""

    @property
    def n_cells(self) -> int:
        return int(self.grid.starts[-1])


class Planner:
    def __init__(self, sample: Sample, n_rows: int, centres: Floats, power: int) -> None:
        points, weights, dimensions = sample.points, sample.weights, sample.points.shape[1]
        labels = nearest_centres(points, centres)
        distances = np.linalg.norm(points - centres[labels], axis=1)
        self.cost = float(weights @ distances**power)
        """Of the centres, as the sample has it."""
        typical = (self.cost / weights.sum()) ** (1 / power)
        exponent = _tile_exponent(points, n_rows, min(max(typical, 1e-130), 1e130))
        self.is_in_range = abs(exponent) <= LARGEST_EXPONENT and min(self.cost, weights.mean()) > 1e-200
        self._exponent = int(np.clip(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        side = math.ldexp(1, self._exponent)
        band = max(side, typical / 4) / 2
        risks = _boundary_risks(points, centres, labels, band)
        if power == 1:
            risks /= 2 * np.maximum(distances, band)
        risks += PARAMS.shifting * float(weights @ risks / weights.sum()) + PARAMS.least_risk * (power == 2)
        tiles, (masses, risks) = summed_by_row(
            np.floor(points.T / side), np.array([weights, weights * risks])
        )
        self._tiles, self._losses = tiles.T, risks * side * side
        if power == 1:
            self._losses += _spreading_losses(masses, self._losses, len(centres), dimensions, side)

    def plan(self, allowed: float, most_cells: int) -> Plan:
        """The coarsest grid that loses no more than allowed, or else the finest with so many cells."""
        dimensions = self._tiles.shape[1]
        most_cells = min(most_cells, MOST_SUMS // (2**dimensions + 1))
        levels = np.log2(self._losses + 1e-320) / (dimensions + 2)

        def depths_at(shift: float) -> Ints:
            return np.asarray(np.clip(np.floor(levels - levels.max() + shift), 0, DEEPEST), np.int64)

        depths = depths_at(0)
        for shift in np.arange(1, DEEPEST + 1, 1 / 16):
            finer = depths_at(shift)
            if self._losses @ 0.25**depths <= allowed or (2.0 ** (finer * dimensions)).sum() > most_cells:
                break
            depths = finer
        grid = Grid(dimensions, np.array([self._exponent]), self._tiles, depths)
        return Plan(grid, float(self._losses @ 0.25**depths))


def _spreading_losses(masses: Floats, others: Floats, k: int, dimensions: int, side: float) -> Floats:
    """For k-median, of tiles that are one cell each.

    The proof lets the tiles with the most variance lie nearest to the centres. Which those are depends on how
    finely they are cut, and that on these losses, so the losses are averaged over several turns.
    """
    losses, variances = np.zeros(len(masses)), masses
    for turn in range(1, PARAMS.turns + 1):
        ranks = np.argsort(np.argsort(-variances)) / k
        reach = np.maximum(ranks ** (1 / dimensions), 0.5) / 2
        losses += (PARAMS.overestimate * masses * dimensions / 12 * side / reach - losses) / turn
        variances = masses * (losses + others + 1e-300) ** (-2 / (dimensions + 2))
    return losses


def _tile_exponent(points: Floats, n_rows: int, typical: float) -> int:
    (size, dimensions), counts = points.shape, np.bincount(distinct_rows(points.T)[1])
    exponent, singles = round(math.log2(PARAMS.tile[dimensions - 1] * typical)), np.count_nonzero(counts == 1)
    # By Good and Turing, the share of the rows with values that the sample lacks is that of its singles.
    is_few = (len(counts) + (singles + 1) / size * n_rows) * 2**dimensions <= PARAMS.few_values * 4
    if is_few and singles <= (1 - PARAMS.repeated_share) * size:
        return exponent - PARAMS.pinpoint
    tiles = np.floor(points.T / math.ldexp(1, exponent))
    for _ in range(PARAMS.most_shrinking // dimensions):
        if distinct_rows(tiles)[0].shape[1] >= PARAMS.few_tiles:
            break
        exponent -= 1
        tiles = np.floor(points.T / math.ldexp(1, exponent))
    return exponent


def _boundary_risks(points: Floats, centres: Floats, labels: Ints, band: float) -> Floats:
    """For a unit of weight under k-means, from the points so near to a boundary.

    The cost has a kink there of twice the centres' distance, and spreading has the variance h²/6 across it.
    """
    risks = np.zeros(len(points))
    for label in np.unique(labels).tolist():
        own, axes = np.flatnonzero(labels == label), centres - centres[label]
        lengths = np.linalg.norm(axes, axis=1)
        axes, lengths = axes[lengths > 0], lengths[lengths > 0]
        is_near = (points[own] - centres[label]) @ (axes / lengths[:, None]).T > lengths / 2 - band
        risks[own] = is_near @ lengths / (12 * band)
    return risks
