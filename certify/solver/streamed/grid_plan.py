"""Chooses a grid from a sample: the fewest cells with which spreading the points loses little enough.

A cell of side h loses about risk·h², where the risk is high near the boundaries between clusters and, for
k-median, near the centres. The cheapest such grid gives each tile cells whose side falls as risk^(−1/(d + 2)).
"""

import math
from typing import NamedTuple

import numpy as np

from certify.proof.checker.streamed.grid import DEEPEST, LARGEST_EXPONENT, MOST_SUMS, Grid
from certify.proof.checker.streamed.row_index import summed_by_row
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
    )  # A tile's side by dimension, in typical distances to a centre.
    shifting: float = (
        0.4  # The optimum's boundaries may lie elsewhere, so all points bear this share of the mean risk,
    )
    least_risk: float = 0.003  # and at least this, for k-means.
    looseness: float = (
        1.2  # What the bound on k-median's spreading cost exceeds the true one by, in multiples of that.
    )


PARAMS = GridPlanParams()


class Plan(NamedTuple):
    grid: Grid
    loss: float
    """An estimate."""

    @property
    def n_cells(self) -> int:
        return int(self.grid.starts[-1])


class Planner:
    def __init__(self, sample: Sample, centres: Floats, power: int) -> None:
        points, weights, self._dimensions = sample.points, sample.weights, sample.points.shape[1]
        labels = nearest_centres(points, centres)
        distances = np.linalg.norm(points - centres[labels], axis=1)
        self.cost = float(weights @ distances**power)
        """Of the centres, as the sample has it."""
        typical = (self.cost / weights.sum()) ** (1 / power)
        exponent = round(math.log2(max(PARAMS.tile[self._dimensions - 1] * typical, 1e-300)))
        self.is_in_range = abs(exponent) <= LARGEST_EXPONENT and self.cost > 1e-200
        self._exponent = int(np.clip(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        side = math.ldexp(1, self._exponent)
        risks = weights * _risks(points, weights, centres, labels, distances, power, side, typical)
        tiles, sums = summed_by_row(np.floor(points.T / side), risks[None])
        self._tiles, self._losses = tiles.T, sums[0] * side * side

    def plan(self, allowed: float, most_cells: int) -> Plan:
        """The coarsest grid that loses no more than allowed, or else the finest with so many cells."""
        most_cells = min(most_cells, MOST_SUMS // (2**self._dimensions + 1))
        levels = np.log2(self._losses + 1e-320) / (self._dimensions + 2)

        def depths_at(shift: float) -> Ints:
            return np.asarray(np.clip(np.floor(levels - levels.max() + shift), 0, DEEPEST), np.int64)

        depths = depths_at(0)
        for shift in np.arange(1, DEEPEST + 1, 1 / 16):
            finer = depths_at(shift)
            if (
                self._losses @ 0.25**depths <= allowed
                or (2.0 ** (finer * self._dimensions)).sum() > most_cells
            ):
                break
            depths = finer
        grid = Grid(self._dimensions, np.array([self._exponent]), self._tiles, depths)
        return Plan(grid, float(self._losses @ 0.25**depths))


def _risks(
    points: Floats,
    weights: Floats,
    centres: Floats,
    labels: Ints,
    distances: Floats,
    power: int,
    side: float,
    typical: float,
) -> Floats:
    """For a unit of weight. Spreading has the variance h²/6 along any direction."""
    kinks, band = np.zeros(len(points)), side / 2
    for label in np.unique(labels).tolist():
        own, axes = np.flatnonzero(labels == label), centres - centres[label]
        lengths = np.linalg.norm(axes, axis=1)
        axes, lengths = axes[lengths > 0], lengths[lengths > 0]
        is_near = (points[own] - centres[label]) @ (axes / lengths[:, None]).T > lengths / 2 - band
        kinks[own] = is_near @ lengths / (12 * band)
    reach = np.maximum(distances, band)
    if power == 1:
        kinks /= 2 * reach
    kinks += PARAMS.shifting * float(weights @ kinks / weights.sum())
    if power == 2:
        return kinks + PARAMS.least_risk
    return np.asarray(kinks + PARAMS.looseness * points.shape[1] / 24 * (1 / reach + 1 / max(typical, side)))
