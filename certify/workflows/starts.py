"""The starts that a user can choose for the search."""

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import Centers
from certify.model.options import choice
from certify.model.reduction import Reduction
from certify.search.projections import project_and_cluster, spectral_local_search
from certify_lp.arrays import Floats, Ints
from certify_lp.costs.points import PointCosts
from certify_lp.deadline import Deadline
from certify_lp.metrics import Metric

STARTS = {"project": project_and_cluster, "spectral": spectral_local_search}


def chosen_start(
    reduction: Reduction, name: str, k: int, seed: int, deadline: Deadline
) -> Ints | Floats | None:
    """Free centres, or the user's indices of the candidates nearest to them."""
    method, costs = STARTS[choice("start", name, STARTS)], reduction.costs
    if not isinstance(costs, PointCosts):
        raise InputError(f"the start '{name}' projects coordinates, and the data has none")
    if k >= costs.n_clients or deadline.expired:
        return None
    centres = method(costs.points, costs.weights, k, seed, deadline.share(0.5))
    if reduction.instance.centers is Centers.ANYWHERE:
        return centres
    to_sites = PointCosts(centres, costs.sites, np.ones(len(centres)), Metric.EUCLIDEAN, 2, True)
    return reduction.candidate_rows[to_sites.nearest(np.arange(costs.n_candidates)).position]
