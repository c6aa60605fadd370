"""The starts that a user can choose for the search."""

from certify.errors import InputError
from certify.problem.conditions import refuse_conditions
from certify.problem.instance import Centers
from certify.problem.options import choice
from certify.solver.continuous.projections import project_and_cluster, spectral_local_search
from certify.solver.presolve import Presolved
from certify.solver.snapping import nearest_sites
from certify_lp.costs.points import PointCosts
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

STARTS = {"project": project_and_cluster, "spectral": spectral_local_search}


def chosen_start(
    presolved: Presolved, name: str, k: int, seed: int, deadline: Deadline
) -> Ints | Floats | None:
    """Free centres, or the user's indices of the candidates nearest to them."""
    method, costs = STARTS[choice("start", name, STARTS)], presolved.costs
    refuse_conditions(presolved.instance, f"the start '{name}'")
    if not isinstance(costs, PointCosts):
        raise InputError(f"the start '{name}' projects coordinates, and the data has none")
    if k >= costs.n_clients or deadline.expired:
        return None
    centres = method(costs.points, costs.weights, k, seed, deadline.share(0.5))
    if presolved.instance.centers is Centers.ANYWHERE:
        return centres
    return presolved.candidate_rows[nearest_sites(centres, costs.sites)]
