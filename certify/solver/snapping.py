"""For very many points: a bound for free centres also holds for centres among the candidates.

Dense candidates lie close to any free centre, so that bound is nearly as good, and it needs no pass over all
pairs. The free centres, snapped to their nearest candidates, give the clustering.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from certify.solver.continuous.driver import solve_continuous
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.discrete.seeding import seed_solution
from certify_lp.bracket import Bracket
from certify_lp.costs.points import PointCosts
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.point_set import PointSet
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.stages import logged


class SnappingParams(NamedTuple):
    few_dimensions: int = 6  # Up to here, many candidates are dense.
    bound_pairs: float = 2e9  # With so many for each centre, a pass over the pairs takes seconds.
    hopeless_pairs: float = (
        6e10  # In many dimensions the free bound is weak, and serves only if no pass would end.
    )
    search_pairs: float = 5e7  # From here on, Lloyd's method finds a good solution sooner than swaps do,
    search_density: int = 200  # if a cluster has so many candidates that snapping loses little.
    bound_share: float = 0.8  # Of the time; the rest lets the LP mend the snapped solution.
    search_share: float = 0.3  # Of the time; the LP needs most of it.
    patience: int = 40  # Trials without a gain, at most; two for each centre find what the LP would miss.


PARAMS = SnappingParams()


def snap_continuous_centres(
    problem: LocationProblem, bracket: Bracket[Solution], seed: int, executor: Executor | None
) -> None:
    """Where candidates are dense, search with free centres; where a pass would take long, bound with them too."""
    costs, k = problem.costs, problem.k
    if not isinstance(costs, PointCosts) or costs.metric is Metric.MANHATTAN or problem.n_fixed:
        return
    if (
        costs.limit < np.inf or problem.terms.outliers
    ):  # Snapped centres may be no solution, or free ones no bound.
        return

    def offer(_: float, centres: Floats) -> None:
        snapped = seed_solution(
            problem, np.random.default_rng(0), np.unique(nearest_sites(centres, costs.sites))
        )
        bracket.offer_upper(snapped.cost, snapped)

    pairs, is_low = costs.n_clients * costs.n_candidates, len(costs.points.T) <= PARAMS.few_dimensions
    is_dense = is_low and min(costs.n_clients, costs.n_candidates) > PARAMS.search_density * k
    if costs.metric is Metric.EUCLIDEAN and pairs > (
        PARAMS.bound_pairs * k if is_low else PARAMS.hopeless_pairs
    ):
        relaxed = bracket.relaxation(
            bracket.gap / 2, bracket.deadline.share(PARAMS.bound_share), on_solution=offer
        )
        solve_continuous(
            PointSet(costs.points, costs.weights, costs.power), k, relaxed, seed, executor=executor
        )
    elif is_dense and pairs > PARAMS.search_pairs:
        free: Bracket[Floats] = Bracket(0, bracket.deadline.share(PARAMS.search_share))
        with logged("search with free centres", bracket, free.deadline) as stage:
            search = IteratedSearch(PointSet(costs.points, costs.weights, costs.power), k, free, seed)
            search.begin()
            search.improve(min(2 * k, PARAMS.patience))
            offer(free.upper, search.best.centres)
            stage.work["trials"] = search.trials


def nearest_sites(centres: Floats, sites: Floats) -> Ints:
    towards = PointCosts(centres, sites, np.ones(len(centres)), Metric.EUCLIDEAN, 2, True)
    return towards.closest_candidates(np.arange(len(centres)))
