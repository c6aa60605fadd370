"""Free centres under outliers and sizes: the points as the search and the bounds see them."""

from certify.errors import InputError
from certify.solver.conditions import sizes_of
from certify.solver.discrete.feasibility import check_sizes
from certify.solver.presolve import Presolved
from certify_lp.geometry.counted_set import CountedSet
from certify_lp.geometry.counts import NO_COUNTS, Counts
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.wide_set import WideSet, is_wide
from certify_lp.runtime.deadline import Deadline

MOST_SIZED_PAIRS = 100_000_000
"""An assignment under sizes keeps the cost of each row at each centre, which then takes 800 MB a thread."""


def counted(presolved: Presolved, k: int, deadline: Deadline) -> PointSet:
    """Raises NoSolution if k clusters can't have the sizes."""
    cloud, instance = presolved.point_set(), presolved.instance
    n = len(cloud.points)
    counts = Counts(min(instance.conditions.get("outliers", 0), n), sizes_of(instance, n))
    if counts.sizes:
        check_sizes(n, k, k, counts.sizes, counts.outliers)
    if counts == NO_COUNTS:
        return cloud
    if counts.sizes and n * k > MOST_SIZED_PAIRS:
        raise InputError(
            f"sizes allow at most {MOST_SIZED_PAIRS:,} pairs of a row and a cluster, not {n * k:,}"
        )
    if cloud.power == 2 and not cloud.is_spherical and is_wide(cloud.points):
        cloud = WideSet(cloud.points, cloud.weights)
    return CountedSet(cloud, k, counts, deadline)
