"""Points cost at least what the corners of their cells do, less the cost of spreading them there.

docs/evidence-grid.md defines the evidence and has the argument.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.kinds import boxes
from certify.proof.checker.parallel import in_parallel
from certify.proof.checker.problem import Problem, checked_array, require
from certify.proof.checker.streamed.grid import Grid, Tally, merged_tallies
from certify.proof.checker.streamed.row_index import RowIndex
from certify.proof.checker.streamed.spreading import bound_for_points, relative_error, spreading_cost

LEAST_WEIGHT = 1e-250
"""Of a corner. Underflow in the tally is nothing beside it."""
_MOST_PARTS = 4


def lower_bound(
    problem: Problem, k: int, exponent: NDArray[Any], tiles: NDArray[Any], depths: NDArray[Any], **fields: Any
) -> float:
    points = euclidean_points(problem)
    grid, count = Grid(points.shape[1], exponent, tiles, depths), min(_MOST_PARTS, 1 + len(points) // 2**16)
    parts = zip(np.array_split(points, count), np.array_split(problem.weights, count), strict=True)
    tally = merged_tallies(in_parallel(grid.tally, [[part] for part in parts]))
    return tallied_bound(grid, tally, k, problem.power, **fields)


def tallied_bound(
    grid: Grid, tally: Tally, k: int, power: int, corners: NDArray[Any], weights: NDArray[Any], **fields: Any
) -> float:
    """`fields` are the evidence of the kind `boxes` for the weighted corners."""
    corners = checked_array(corners, "corners", "f", None, len(grid.tiles))
    weights = checked_array(weights, "weights", "f", len(corners))
    require(len(corners) and weights.min() >= LEAST_WEIGHT, "a corner has no weight")
    cells = grid.cells(tally)
    places, derived = cells.corners()
    found, error = RowIndex(places).find(corners.T), relative_error(cells)
    require(found.min() >= 0, "no point lies near one of the corners")
    require(np.bincount(found).max() == 1, "a corner is listed twice")
    require(
        (weights <= derived[found] * (1 - error)).all(), "a corner has more weight than the points give it"
    )
    weighted = Problem("euclidean", power, True, weights, np.empty(0, np.int64), corners, corners)
    corner_bound = boxes.lower_bound(weighted, k, **fields)
    return bound_for_points(corner_bound, spreading_cost(cells, k, power, error), cells, grid.side, power)
