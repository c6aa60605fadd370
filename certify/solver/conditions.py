"""The side conditions as the engine takes them, and who is left out under them."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from certify.problem.conditions import has_loads, opening_costs, unit_penalty
from certify.problem.instance import Instance, Objective
from certify.problem.matrices import is_sparse
from certify.proof.checker.conditions import are_whole, loads, size_limits
from certify.proof.statement import checker_problem
from certify.solver.equal_rows import first_equal_rows
from certify_lp.costs.base import Costs
from certify_lp.costs.coverage import CoverageCosts
from certify_lp.costs.priced import PricedCosts
from certify_lp.geometry.counts import Sizes
from certify_lp.problem import Loads, Terms
from certify_lp.runtime.arrays import Floats, Ints, Mask, dearest


def limit_of(instance: Instance) -> float:
    return float(instance.conditions.get("max_distance", math.inf))


def priced_costs(
    instance: Instance, make_costs: Callable[[], Costs], weights: Floats, whole_weights: bool
) -> Costs:
    """The costs of the merged clients, each with its price for going without a centre."""
    costs, penalty, opening = make_costs(), unit_penalty(instance), opening_costs(instance)
    if penalty is None and not len(opening):
        return costs
    big_m = costs.big_m + 2 * opening.sum()  # It has to outweigh the opening costs too.
    prices = np.full(len(weights), big_m) if penalty is None else penalty * weights
    merged = replace(checker_problem(instance), weights=weights, whole_weights=whole_weights)
    is_coverage = instance.objective is Objective.COVERAGE
    return PricedCosts(CoverageCosts(costs) if is_coverage else costs, prices, are_whole(merged, 2.0**52))


def terms_of(instance: Instance, candidates: Ints, n_clients: int) -> Terms:
    """For these of the user's candidates, and so many clients with a weight."""
    return Terms(opening_costs(instance), min(instance.conditions.get("outliers", 0), n_clients)).of(
        candidates
    )


def loads_of(instance: Instance, client_groups: Ints, candidates: Ints) -> Loads | None:
    """In the engine's order of the clients, which aren't merged."""
    if not has_loads(instance):
        return None
    demands, capacities = loads(checker_problem(instance))
    rows = np.argsort(client_groups)[np.count_nonzero(client_groups < 0) :]
    loads_by_row = Loads(demands, capacities, sizes_of(instance, len(rows)), _twins(instance, capacities))
    return loads_by_row.of(rows, candidates)


def _twins(instance: Instance, capacities: Floats) -> Ints | None:
    if instance.network or is_sparse(instance.matrix):
        return None
    places = first_equal_rows(instance.matrix.T if instance.sites is None else instance.sites)
    opening = instance.conditions.get("opening_costs", 0.0)
    return first_equal_rows(np.column_stack(np.broadcast_arrays(places, capacities, opening)))


def sizes_of(instance: Instance, n_clients: int) -> Sizes | None:
    """None if they rule out nothing."""
    sizes = Sizes(*size_limits(instance.conditions, n_clients))
    return sizes if sizes != (0, n_clients) else None


def unit_charges(instance: Instance, unit_costs: Floats) -> tuple[Floats, Mask]:
    """What a unit of weight pays, given its cost at the nearest centre or inf, and whether it is served."""
    penalty = unit_penalty(instance)
    if instance.objective is Objective.COVERAGE:
        unit_costs = np.where(unit_costs < np.inf, 0.0, np.inf)
    paid = unit_costs if penalty is None else np.minimum(unit_costs, penalty)
    return paid, (unit_costs <= paid) & (unit_costs < np.inf)


def without_left_out(instance: Instance, labels: Ints, unit_costs: Floats) -> Ints:
    """The labels, with -1 for the clients that are best left out."""
    paid, is_served = unit_charges(instance, np.where(labels < 0, np.inf, unit_costs))
    rows = np.flatnonzero((instance.weights > 0) & (paid > 0))
    outliers = dearest(paid[rows] * instance.weights[rows], instance.conditions.get("outliers", 0))
    is_served[rows[outliers]] = False
    return np.where(is_served, labels, -1)
