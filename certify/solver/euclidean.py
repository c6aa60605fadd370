"""Free centres in Euclidean space, by the methods that suit the points' shape and the side conditions."""

from concurrent.futures import Executor
from typing import Any

from numpy.typing import NDArray

from certify.solver.continuous.driver import solve_continuous
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.wide.driver import solve_wide
from certify_lp.bracket import Bracket
from certify_lp.geometry.counted_set import Assignment, CountedSet
from certify_lp.geometry.counts import NO_COUNTS, Counts
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.wide_set import WideSet, is_wide
from certify_lp.runtime.arrays import Floats

_UNSIZED_SHARE = 0.8  # Of the time, for the problem without sizes; its centres are then tried with them.


def solve_kmeans(
    points: Any,
    weights: Floats,
    k: int,
    bracket: Bracket[Any],
    seed: int,
    start: NDArray[Any] | None = None,
    executor: Executor | None = None,
    counts: Counts = NO_COUNTS,
) -> None:
    cloud = WideSet(points, weights) if is_wide(points) else PointSet(points, weights, 2)
    solve_free(
        cloud if counts == NO_COUNTS else CountedSet(cloud, k, counts, bracket.deadline),
        k,
        bracket,
        seed,
        start,
        executor,
    )


def solve_free(
    cloud: PointSet,
    k: int,
    bracket: Bracket[Any],
    seed: int,
    start: NDArray[Any] | None,
    executor: Executor | None,
) -> None:
    """The bracket's solution is the centres or, for a `CountedSet`, an `Assignment`."""

    def without_sizes(search: IteratedSearch) -> None:
        assert isinstance(cloud, CountedSet)
        inner = bracket.relaxation(bracket.gap, bracket.deadline.share(_UNSIZED_SHARE))
        solve_free(cloud.without_sizes(), k, inner, seed, search.best.centres, executor)
        if inner.solution is not None and not bracket.done:
            search.try_start(centres_in(inner.solution))

    if isinstance(cloud, WideSet):
        solve_wide(cloud, k, bracket, seed, start, executor)
    elif isinstance(cloud, CountedSet) and k >= len(cloud.points):
        bracket.offer_upper(0.0, cloud.each_alone())
    else:
        solve_continuous(
            cloud, k, bracket, seed, start, executor, without_sizes if cloud.counts.sizes else None
        )


def centres_in(solution: Floats | Assignment) -> Floats:
    return solution.centres if isinstance(solution, Assignment) else solution
