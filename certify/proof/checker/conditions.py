"""What the side conditions add to a problem's costs. docs/conditions.md defines them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, Ints, Problem, require

NAMES = {"max_distance", "penalty", "outliers", "opening_costs", "coverage"}
LOADS = {"capacities", "demands", "size_min", "size_max"}
COUNTS = {"outliers", "size_min", "size_max"}
"""Those that free centres allow."""
LOAD_TOLERANCE = 1e-12
"""A load may exceed its capacity by this part, as 0.1 + 0.2 does 0.3."""
_COUNTED_WITHIN = 1e-12
"""A lower bound covers the solutions in which distances between points exceed the limit by this part."""
_ACCEPTED_WITHIN = 1e-9
"""A clustering may exceed it by this part, which is more than any program's rounding."""


def unit_price(conditions: Mapping[str, Any]) -> float:
    """What it costs to leave out a unit of weight."""
    return float(conditions.get("penalty", 1.0 if "coverage" in conditions else math.inf))


def prices(problem: Problem, side: int) -> Floats:
    """What it costs to leave out each client, rounded down (side -1) or up (+1). Weights are positive."""
    price, weights = unit_price(problem.conditions), problem.weights
    products = price * weights
    if price in (0, 1, math.inf) or _has_whole_prices(problem, 2.0**53):
        return products
    return np.maximum(products * (1 + side * 2 * EPSILON) + side * 1e-305, 0)


def left_out_costs(problem: Problem, side: int) -> Floats:
    """What the clients pay if all are left out. The dearest are the outliers."""
    costs = prices(problem, side)
    costs[np.argsort(-costs, kind="stable")[: problem.conditions.get("outliers", 0)]] = 0
    return costs


def opening_costs(problem: Problem) -> Floats:
    return np.broadcast_to(problem.conditions.get("opening_costs", 0.0), problem.n_candidates)


def loads(problem: Problem) -> tuple[Floats, Floats]:
    """Each client's demand and each candidate's capacity. Without capacities, those are 1 and inf."""
    stated = problem.conditions
    demands = stated.get("demands", problem.weights) if "capacities" in stated else 1.0
    return (
        np.full(len(problem.weights), demands, np.float64),
        np.full(problem.n_candidates, stated.get("capacities", math.inf), np.float64),
    )


def size_limits(conditions: Mapping[str, Any], n_clients: int) -> tuple[int, int]:
    return conditions.get("size_min", 0), min(conditions.get("size_max", n_clients), n_clients)


def check_loads(problem: Problem, k: int, centres: Ints, clients: Ints, chosen: Ints) -> None:
    """These clients go to the `chosen` candidates. `centres` has no repeats."""
    (demands, capacities), (least, most) = loads(problem), size_limits(problem.conditions, len(clients))
    require(
        len(centres) == k or not opens_exactly_k(problem),
        f"the clustering doesn't have {k} different centres",
    )
    order = np.argsort(chosen, kind="stable")
    groups = np.split(demands[clients[order]], np.searchsorted(chosen[order], centres[1:]))
    kind = "cluster" if problem.free else "candidate"
    for centre, group in zip(centres.tolist(), groups, strict=False):
        load = math.fsum(group.tolist())
        is_within = load <= capacities[centre] * (1 + LOAD_TOLERANCE)
        require(is_within, f"{kind} {centre} serves {load:.12g}, which is more than its capacity")
        require(len(group) <= most, f"{kind} {centre} serves {len(group):,}, which is more than size_max")
        require(len(group) >= least, f"{kind} {centre} serves {len(group):,}, which is less than size_min")


def opens_exactly_k(problem: Problem) -> bool:
    return "size_min" in problem.conditions and "opening_costs" not in problem.conditions


def are_whole(problem: Problem, below: float) -> bool:
    """Whether the prices and the opening costs are whole numbers below this."""
    opening = np.asarray(problem.conditions.get("opening_costs", 0.0))
    has_prices = unit_price(problem.conditions) < math.inf
    return bool(np.all(opening == np.floor(opening)) and opening.max() < below) and (
        not has_prices or _has_whole_prices(problem, below)
    )


def _has_whole_prices(problem: Problem, below: float) -> bool:
    price, weights = unit_price(problem.conditions), problem.weights
    is_whole = price.is_integer() and problem.whole_weights and np.array_equal(weights, np.floor(weights))
    return bool(is_whole and price * weights.max(initial=0) < below)


def tolerant_limit(problem: Problem, side: int) -> float:
    """The limit on computed distances between points: for a lower bound (side -1), or for a clustering (+1)."""
    limit = float(problem.conditions["max_distance"])
    if side < 0:
        return limit * (1 + _COUNTED_WITHIN)
    return limit * (1 + _ACCEPTED_WITHIN) + (1e-30 if problem.metric == "cosine" else 1e-130)


def without_outliers(problem: Problem, multipliers: Floats) -> float:
    """The sum of the multipliers, less the greatest positive ones that outliers don't pay. Rounded down."""
    ranked, count = np.sort(multipliers)[::-1], problem.conditions.get("outliers", 0)
    total = math.fsum(np.append(np.minimum(ranked[:count], 0), ranked[count:]).tolist())
    return total - 4 * EPSILON * abs(total)
