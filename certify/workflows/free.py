"""Centres anywhere: chooses and combines the search and the bounds."""

from concurrent.futures import Executor

from certify.model.reduction import Reduction
from certify.search.lloyd import Cloud
from certify.search.relocation import FreeSearch
from certify_lp.arrays import Floats
from certify_lp.bracket import Bracket
from certify_lp.costs.points import PointCosts


def solve_free(
    reduction: Reduction,
    k: int,
    bracket: Bracket[Floats],
    seed: int,
    start: Floats | None = None,
    executor: Executor | None = None,
) -> None:
    """Leave in the bracket up to k centres, and a lower bound with its evidence."""
    costs = reduction.costs
    assert isinstance(costs, PointCosts)
    if k >= costs.n_clients:
        bracket.offer_upper(0.0, costs.points)
        return
    search = FreeSearch(Cloud(costs.points, costs.weights, costs.power), k, bracket, seed)
    search.begin(start)
    search.improve(100)
