"""Points seen along other axes, and what a bound for those says about the points themselves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.problem import EPSILON, Floats, Problem, checked_array, require


def euclidean_points(problem: Problem) -> Floats:
    assert problem.points is not None
    require(len(problem.points), "no client has any weight")
    require(max(problem.points.max(), -problem.points.min()) < 1e150, "a point is too far out")
    return problem.points


class Frame:
    """`points` holds (x − origin)·axis for each row of `axes`, or with no rows the points as they are."""

    def __init__(
        self, points: Floats, weights: Floats, power: int, origin: NDArray[Any], axes: NDArray[Any]
    ) -> None:
        dimensions = points.shape[1]
        origin = checked_array(origin, "origin", "f", dimensions)
        axes = checked_array(axes, "axes", "f", None, dimensions)
        require(len(axes) <= min(dimensions, 64), "there are too many axes")
        require(
            np.abs(origin).max() < 1e150 and np.abs(axes).max(initial=0) <= 2, "the frame is out of range"
        )
        self.points, self._power, self._stretch, self._blur = points, power, 1.0, 0.0
        if not len(axes):
            return
        # Column by column, so that every machine rounds alike.
        turned, lengths = np.zeros((len(axes), len(points))), np.zeros(len(points))
        for column in range(dimensions):
            offsets = points[:, column] - origin[column]
            turned += axes[:, column, None] * offsets
            lengths += offsets * offsets
        self.points = np.ascontiguousarray(turned.T)
        # No eigenvalue of axes·axesᵀ exceeds its greatest row sum.
        error = 4 * len(axes) * (dimensions + 8) * EPSILON
        overlap = max(math.fsum(abs(math.fsum(row * other)) for other in axes) for row in axes)
        self._stretch = math.sqrt(max(overlap, 1.0)) * (1 + error)
        moved = error * self._stretch * np.sqrt(lengths) + 1e-145
        with np.errstate(over="ignore"):
            self._blur = (math.fsum((weights * moved**power).tolist()) + 1e-300) ** (1 / power)

    def original_bound(self, bound: float) -> float:
        """The p-th root of a cost is a norm, so moving the points changes it by at most the norm of the moves."""
        if not self._blur:
            return max(bound, 0.0)
        root = max(bound, 0.0) ** (1 / self._power) * (1 - 4 * EPSILON) - self._blur
        return float((max(root, 0.0) / self._stretch) ** self._power * (1 - 8 * EPSILON))
