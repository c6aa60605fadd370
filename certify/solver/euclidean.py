"""k-means with free centres on bare arrays, by the methods that suit their shape."""

from concurrent.futures import Executor
from typing import Any

from numpy.typing import NDArray

from certify.solver.continuous.driver import solve_continuous
from certify.solver.wide.driver import solve_wide
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.wide_set import WideSet, is_wide
from certify_lp.runtime.arrays import Floats


def solve_kmeans(
    points: Any,
    weights: Floats,
    k: int,
    bracket: Bracket[Floats],
    seed: int,
    start: NDArray[Any] | None = None,
    executor: Executor | None = None,
) -> None:
    if is_wide(points):
        solve_wide(WideSet(points, weights), k, bracket, seed, start, executor)
    else:
        solve_continuous(PointSet(points, weights, 2), k, bracket, seed, start, executor)
