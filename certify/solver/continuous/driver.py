"""Centres anywhere: a first clustering, and then each method that may help, the likeliest first."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from certify.solver.continuous import moves
from certify.solver.continuous.balancing import offer_balanced
from certify.solver.continuous.closed_forms import has_time_for_closed_forms, offer_closed_forms
from certify.solver.continuous.column_generation import ColumnGeneration
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.median_bounds import AmongPoints, offer_medians, offer_projection
from certify.solver.continuous.principal_axes import shape_of
from certify.solver.continuous.projections import project_and_cluster
from certify.solver.continuous.secant_bound import SecantBound
from certify_lp.bracket import Bracket, relative_gap
from certify_lp.geometry.counts import NO_COUNTS
from certify_lp.geometry.point_set import PointSet
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite.bound import LARGEST_UNSPLIT, offer_semidefinite
from certify_lp.stages import logged


class ContinuousParams(NamedTuple):
    cheap_dimensions: int = 3  # Up to here, column generation is as quick as the closed forms.
    easy_dimensions: int = 4  # Up to here, it beats the other bounds, so it gets all of the time.
    few_dimensions: int = 7  # Up to here, it is the first choice.
    most_dimensions: int = 10  # Beyond this, its boxes don't get anywhere.
    most_branched: int = 3000  # With more points, a node takes a good part of a second.
    boxes_share: float = 0.7  # Of the time, where the other bounds may do better.
    search_share: float = 0.5  # Of the time,
    search_seconds: float = 2.0  # or all of a time too short for a bound worth having.
    counted_share: float = (
        0.15  # Of both, under side conditions, whose steps are dear; as much goes to the first descent.
    )
    search_work: int = 300_000_000  # A search with no LP to guide it is patient for about this long,
    trials_per_centre: int = 12  # but no longer than so few centres can use.
    semidefinite_gap: float = 0.01  # That bound rarely gets nearer, unless it sees all points at once.
    median_gap: float = 0.05  # The bounds for k-median in many dimensions rarely get nearer.
    most_paired: int = 50_000  # With more points, a pass over all pairs takes longer than one of secants.
    secant_gap: float = 0.12  # About what the first pass of secants leaves.
    underflow: float = 1e-280  # With costs or weights below this, the ascent's step sizes overflow.


PARAMS = ContinuousParams()


def solve_continuous(
    cloud: PointSet,
    k: int,
    bracket: Bracket[Any],
    seed: int,
    start: NDArray[Any] | None = None,
    executor: Executor | None = None,
    without_sizes: Callable[[IteratedSearch], None] | None = None,
) -> None:
    """Leave in the bracket up to k centres, and a lower bound with its evidence.

    Only boxes know of sizes. In place of all other bounds, `without_sizes` offers those of the problem without them.
    """
    if k >= len(cloud.points):
        bracket.offer_upper(0.0, cloud.points)
        return
    search = IteratedSearch(cloud, k, bracket, seed)
    with logged("first clustering", bracket):
        search.set_deadline(_search_deadline(search) if cloud.counts != NO_COUNTS else bracket.deadline)
        search.begin(_projected_start(search) if start is None else start)
        search.set_deadline(bracket.deadline)
    _offer_closed_forms(search)
    if not search.has_choice or bracket.done or min(search.best.cost, cloud.weights.max()) < PARAMS.underflow:
        return
    for applies, run in _Methods(search, executor).in_order(without_sizes):
        if not bracket.done and applies():
            run()


class _Methods:
    def __init__(self, search: IteratedSearch, executor: Executor | None) -> None:
        self._search, self._bracket, self._executor = search, search.bracket, executor
        self._shape = shape_of(search.cloud, search.best)
        n, coordinates = search.cloud.points.shape
        self._is_branchable = coordinates <= PARAMS.easy_dimensions and n <= PARAMS.most_branched
        is_cheap = self._is_branchable and self._shape.dimensions <= PARAMS.cheap_dimensions
        self._is_tiny = is_cheap and moves.is_tiny(search.cloud, search.k)

    def in_order(
        self, without_sizes: Callable[[IteratedSearch], None] | None
    ) -> list[tuple[Callable[[], bool], Callable[[], None]]]:
        search, dimensions, n = self._search, self._shape.dimensions, len(self._search.cloud.points)
        is_low, is_squared = dimensions <= PARAMS.few_dimensions, search.cloud.power == 2
        is_unsplit = n <= LARGEST_UNSPLIT and dimensions > PARAMS.cheap_dimensions
        # Small clusters have many local optima, among which the LP is a better guide than chance.
        has_small_clusters = search.k >= 10 and n <= min(5000, 30 * search.k)

        def is_wider(gap: float) -> bool:
            return not is_low or relative_gap(self._bracket.lower, self._bracket.upper) > gap

        def needs_other_bounds() -> bool:
            if is_squared:
                return (is_unsplit and not without_sizes) or is_wider(PARAMS.semidefinite_gap)
            return is_wider(PARAMS.median_gap)

        other_bounds = self._semidefinite if is_squared else self._median_bounds
        return [
            (lambda: self._is_tiny, lambda: offer_balanced(search)),
            (lambda: True, self._search_first),
            (lambda: is_low, self._generate_columns_first),
            (lambda: self._is_branchable, lambda: self._columns.branch(search.deadline)),
            (lambda: dimensions > PARAMS.easy_dimensions and has_small_clusters, self._follow_the_lp),
            (needs_other_bounds, partial(without_sizes, search) if without_sizes else other_bounds),
            (
                lambda: dimensions <= PARAMS.most_dimensions and not self._columns.stop,
                self._generate_columns_last,
            ),
            (lambda: True, lambda: self._improve(self._patience(0), search.deadline)),
        ]

    @cached_property
    def _columns(self) -> ColumnGeneration:
        return ColumnGeneration(self._search, self._shape.view, self._shape.dimensions, self._is_tiny)

    def _search_first(self) -> None:
        """The better a bound can guide the search, the less thorough that has to be by itself."""
        search, before = self._search, self._search.best.cost
        guided = 2 if len(search.cloud.points) <= 64 else min(6 + 2 * search.k, 40)
        patience = guided if self._shape.dimensions <= PARAMS.few_dimensions else self._patience(20)
        deadline = _search_deadline(search)
        search.set_deadline(
            deadline if search.best.assignment else search.deadline
        )  # One descent can take long.
        self._improve(patience, deadline)
        search.set_deadline(self._bracket.deadline)
        if search.best.cost < before * (1 - 1e-6):
            _offer_closed_forms(search)

    def _improve(self, patience: int, deadline: Deadline) -> None:
        with logged("iterated local search", self._bracket, deadline) as stage:
            if self._search.best.assignment:  # The last stage's share may have ended in a descent.
                self._search.try_fit(self._search.best)
            self._search.improve(patience, deadline)
            stage.work["trials"], stage.reason = (
                self._search.trials,
                f"{patience} trials in a row gained nothing",
            )

    def _patience(self, least: int) -> int:
        k = self._search.k
        return max(least, min(PARAMS.trials_per_centre * k, PARAMS.search_work // self._search.cloud.work(k)))

    def _generate_columns_first(self) -> None:
        is_easy, deadline = self._shape.dimensions <= PARAMS.easy_dimensions, self._search.deadline
        self._columns.run(deadline if is_easy else deadline.share(PARAMS.boxes_share))

    def _generate_columns_last(self) -> None:
        self._columns.run(self._search.deadline)

    def _follow_the_lp(self) -> None:
        ColumnGeneration(self._search, self._shape.view, None).run(self._search.deadline)

    def _semidefinite(self) -> None:
        search, cloud = self._search, self._search.cloud
        labels, outliers = (search.best.assignment or search.best).labels, cloud.counts.outliers
        offer_semidefinite(
            cloud.points, cloud.weights, search.k, labels, self._bracket, self._executor, outliers
        )

    def _median_bounds(self) -> None:
        offer_projection(self._search, self._shape.principal)
        if self._bracket.done:
            return
        secants, among_points = SecantBound(self._search, self._executor), AmongPoints(self._search)
        if len(self._search.cloud.points) > PARAMS.most_paired or (
            secants.has_small_groups
            and relative_gap(among_points.promise, self._bracket.upper) > PARAMS.secant_gap
        ):
            secants.offer(1)
        among_points.offer()
        secants.offer()


def _search_deadline(search: IteratedSearch) -> Deadline:
    if search.cloud.counts == NO_COUNTS:
        return search.deadline.share(PARAMS.search_share, PARAMS.search_seconds)
    return search.deadline.share(PARAMS.counted_share, PARAMS.counted_share * PARAMS.search_seconds)


def _projected_start(search: IteratedSearch) -> Floats | None:
    """Noise in many dimensions misleads k-means++, and the leading directions have little of it."""
    cloud, k, (n, dimensions) = search.cloud, search.k, search.cloud.points.shape
    if (
        cloud.power == 2
        and k > 1
        and not cloud.counts.outliers
        and dimensions >= max(32, 3 * k)
        and 200 <= n <= 20_000
    ):
        return project_and_cluster(cloud.points, cloud.weights, k, search.seed, search.deadline)
    return None


def _offer_closed_forms(search: IteratedSearch) -> None:
    cloud = search.cloud
    is_wanted = search.k == 1 or cloud.points.shape[1] > PARAMS.cheap_dimensions
    if is_wanted and not cloud.counts.outliers and has_time_for_closed_forms(cloud.points, search.deadline):
        with logged("closed-form bounds", search.bracket):
            if cloud.power == 2:
                offer_closed_forms(cloud.points, cloud.weights, search.k, search.best.labels, search.bracket)
            else:
                offer_medians(search)
