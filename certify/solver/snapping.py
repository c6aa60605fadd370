"""For very many points: a bound for free centres also holds for centres among the candidates.

Dense candidates lie close to any free centre, so that bound is nearly as good, and it needs no pass over all
pairs. The free centres, moved to their nearest candidates, give the clustering.
"""

from concurrent.futures import Executor

import numpy as np

from certify.solver.continuous.driver import solve_continuous
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.lloyd import PointSet
from certify.solver.discrete.seeding import seed_centres
from certify.solver.discrete.swaps import Solution, solution_at
from certify.solver.presolve import Presolved
from certify_lp.bracket import Bracket
from certify_lp.costs.points import PointCosts
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats

_MANY_PAIRS = 2e9
_ENOUGH_PAIRS = 5e7


def snap_continuous_centres(
    presolved: Presolved, k: int, bracket: Bracket[Solution], seed: int, executor: Executor | None
) -> None:
    """Where candidates are dense, search with free centres; where a pass would take long, bound with them too."""
    costs = presolved.costs
    if not isinstance(costs, PointCosts) or costs.metric is Metric.MANHATTAN or len(presolved.fixed):
        return
    pairs, is_low = costs.n_clients * costs.n_candidates, len(costs.points.T) <= 6
    # In many dimensions the free bound is weak, and only serves where no pass would end in useful time.
    if costs.metric is Metric.EUCLIDEAN and pairs > _MANY_PAIRS * (k if is_low else 30):
        relaxed = bracket.relaxation(
            bracket.gap / 2,
            bracket.deadline.share(0.8),
            on_solution=lambda _, centres: _offer_snapped(bracket, costs, centres, k),
        )
        solve_continuous(presolved, k, relaxed, seed, executor=executor)
    elif is_low and pairs > _ENOUGH_PAIRS and min(costs.n_clients, costs.n_candidates) > 200 * k:
        free: Bracket[Floats] = Bracket(0, bracket.deadline.share(0.3))
        search = IteratedSearch(PointSet(costs.points, costs.weights, costs.power), k, free, seed)
        search.begin(None)
        search.improve(min(2 * k, 40))
        _offer_snapped(bracket, costs, search.best.centres, k)


def _offer_snapped(bracket: Bracket[Solution], costs: PointCosts, centres: Floats, k: int) -> None:
    towards = PointCosts(centres, costs.sites, np.ones(len(centres)), Metric.EUCLIDEAN, 2, True)
    nearest = np.unique(towards.closest_candidates(np.arange(len(centres))))
    snapped = solution_at(costs, seed_centres(costs, k, nearest, np.random.default_rng(0)))
    bracket.offer_upper(snapped.cost, snapped)
