"""Centres anywhere: chooses and combines the search and the bounds."""

from concurrent.futures import Executor

from certify.solver.continuous.closed_forms import offer_closed_forms
from certify.solver.continuous.column_generation import follow_master, offer_boxes
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.lloyd import PointSet
from certify.solver.continuous.median_bounds import offer_among_points, offer_medians, offer_projection
from certify.solver.continuous.principal_axes import Shape, shape_of
from certify.solver.continuous.projections import project_and_cluster
from certify.solver.presolve import Presolved
from certify_lp.bracket import Bracket, relative_gap
from certify_lp.costs.points import PointCosts
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_FEW_DIMENSIONS = 7
"""Up to here, boxes are the first choice."""
_MOST_DIMENSIONS = 10
"""Beyond this, they don't get anywhere."""
_UNDERFLOW = 1e-280
"""With costs or weights below this, the ascent's step sizes overflow."""
_VALUES_PER_SECOND = 2e7
"""About how fast the bounds go that need no search. They can't be cut short."""


def solve_continuous(
    presolved: Presolved,
    k: int,
    bracket: Bracket[Floats],
    seed: int,
    start: Floats | None = None,
    executor: Executor | None = None,
) -> None:
    """Leave in the bracket up to k centres, and a lower bound with its evidence."""
    costs = presolved.costs
    assert isinstance(costs, PointCosts)
    if k >= costs.n_clients:
        bracket.offer_upper(0.0, costs.points)
        return
    search = IteratedSearch(PointSet(costs.points, costs.weights, costs.power), k, bracket, seed)
    search.begin(_projected_start(search) if start is None else start)
    (n, dimensions), first = costs.points.shape, search.best
    if k == 1 or dimensions > 3:
        _offer_at_once(search)
    if k == 1 or bracket.done or min(first.cost, costs.weights.max()) < _UNDERFLOW:
        return
    shape = shape_of(search.cloud, first)
    # The better the bound can guide the search, the less thorough that has to be by itself.
    guided = 2 if n <= 64 else min(6 + 2 * k, 40)
    patience = guided if shape.dimensions <= _FEW_DIMENSIONS else _patience(search, 20)
    search.improve(patience, _searching_time(bracket.deadline))
    if search.best.cost < first.cost * (1 - 1e-6) and dimensions > 3:
        _offer_at_once(search)
    _raise_bound(search, shape, executor)
    if not bracket.done:
        search.improve(_patience(search, 0))


def _projected_start(search: IteratedSearch) -> Floats | None:
    """Noise in many dimensions misleads k-means++, and the leading directions have little of it."""
    cloud, k = search.cloud, search.k
    n, dimensions = cloud.points.shape
    if cloud.power == 2 and k > 1 and dimensions >= max(32, 3 * k) and 200 <= n <= 20_000:
        return project_and_cluster(cloud.points, cloud.weights, k, search.seed, search.deadline)
    return None


def _raise_bound(search: IteratedSearch, shape: Shape, executor: Executor | None) -> None:
    """Try each method that may help, the likeliest first."""
    bracket, deadline, (n, _) = search.bracket, search.deadline, search.cloud.points.shape
    is_low = shape.dimensions <= _FEW_DIMENSIONS
    if is_low and not bracket.done:
        offer_boxes(
            search, shape.view, shape.dimensions, deadline.share(0.7) if shape.dimensions > 4 else deadline
        )
    if shape.dimensions > 4 and search.k >= 10 and n <= min(5000, 30 * search.k) and not bracket.done:
        # Small clusters have many local optima, among which the LP is a better guide than chance.
        follow_master(search, shape.view)
    if search.cloud.power == 2:
        _offer_semidefinite(search, shape.dimensions, executor)
    elif not is_low or relative_gap(bracket.lower, bracket.upper) > 0.05:
        offer_projection(search, shape.principal)
        offer_among_points(search)
    if not bracket.done and not is_low and shape.dimensions <= _MOST_DIMENSIONS:
        offer_boxes(search, shape.view, shape.dimensions, deadline)


def _offer_at_once(search: IteratedSearch) -> None:
    cloud = search.cloud
    if not search.deadline.allows(cloud.points.size / _VALUES_PER_SECOND - 0.1):
        return
    if cloud.power == 2:
        offer_closed_forms(cloud.points, cloud.weights, search.k, search.best.labels, search.bracket)
    else:
        offer_medians(search)


def _patience(search: IteratedSearch, least: int) -> int:
    """As many trials as take a moment, but no more than so few centres can use."""
    return max(least, min(12 * search.k, 300_000_000 // search.cloud.work(search.k)))


def _searching_time(deadline: Deadline) -> Deadline:
    """Half of the time, or all of a time too short for a bound worth having."""
    return deadline.share(0.5, at_least=2.0)


def _offer_semidefinite(search: IteratedSearch, dimensions: int, executor: Executor | None) -> None:
    cloud, bracket = search.cloud, search.bracket
    # The semidefinite bound rarely gets nearer than a percent, unless it sees all points at once.
    is_small = len(cloud.points) <= 512 and dimensions > 3
    is_far = relative_gap(bracket.lower, bracket.upper) > 0.01
    if not bracket.done and (is_small or is_far or dimensions > _FEW_DIMENSIONS):
        from certify_lp.semidefinite.bound import offer_semidefinite

        offer_semidefinite(cloud.points, cloud.weights, search.k, search.best.labels, bracket, executor)
