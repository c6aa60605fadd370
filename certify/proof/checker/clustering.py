"""The cost of a clustering, which rounded up is the upper bound."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker import conditions
from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import (
    Floats,
    Ints,
    Problem,
    checked_array,
    checked_indices,
    directed_sum,
    require,
)


def upper_bound(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any]) -> float:
    """`centres` holds coordinates if centres are free, and else indices of candidates."""
    return _cost(problem, k, labels, centres, side=+1)


def least_cost(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any]) -> float:
    """The same cost, rounded down."""
    return _cost(problem, k, labels, centres, side=-1)


def _cost(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any], side: int) -> float:
    least = 0 if problem.conditions else 1  # Leaving everyone out may be cheapest.
    require(centres.ndim > 0 and least <= len(centres) <= k, f"the clustering doesn't have 1 to {k} centres")
    served = np.flatnonzero(problem.weights > 0)
    labels, extras = checked_array(labels, "labels", "i", len(problem.weights)), np.empty(0)
    if problem.conditions:
        served, extras = _under_conditions(problem, k, labels, centres, side)
        if not len(served):
            require(np.isin(problem.fixed, centres).all(), "a fixed centre is not open")
            return directed_sum(extras, side)
    chosen = checked_indices(labels[served], "labels", len(centres))
    if problem.free and problem.points is not None and problem.sites is not None:
        sites = checked_array(centres, "centres", "f", None, problem.points.shape[1])
        require(np.abs(sites).max() < 1e110, "a centre is too far out")
        require(problem.metric != "cosine" or sites.any(axis=1).all(), "a centre has no direction")
        is_open = [(sites == problem.sites[j]).all(axis=1).any() for j in problem.fixed]
        problem = replace(problem, sites=sites)
    else:
        indices = checked_indices(centres, "centres", problem.n_candidates)
        is_open = [set(problem.fixed.tolist()) <= set(indices.tolist())]
        chosen = indices[chosen]
    require(all(is_open), "a fixed centre is not open")
    # Rows of weight 0 are left out, so that they don't make whole costs look inexact.
    if problem.points is None:
        problem, chosen = replace(problem, matrix=problem.entries(served, chosen)[:, None]), 0 * chosen
    elif len(served) < len(labels):
        problem = replace(problem, points=problem.points[served])
    distances = Distances(replace(problem, weights=problem.weights[served]))
    costs = distances.costs(np.arange(len(served)), chosen, side)
    require(np.isfinite(costs).all(), "a client is assigned to a centre that can't serve it")
    return directed_sum(np.append(costs, extras), side)


def _under_conditions(
    problem: Problem, k: int, labels: Ints, centres: NDArray[Any], side: int
) -> tuple[Ints, Floats]:
    """The clients that are served, and the penalties and opening costs."""
    is_client = problem.weights > 0
    if problem.free:
        require(
            problem.conditions.keys() <= conditions.COUNTS,
            "a side condition needs centres among the candidates",
        )
        centres = np.arange(len(centres))
    indices = checked_indices(centres, "centres", problem.n_candidates)
    served, opened = np.flatnonzero(is_client & (labels != -1)), np.unique(indices)
    if problem.conditions.keys() & conditions.LOADS:
        chosen = indices[checked_indices(labels[served], "labels", len(indices))]
        conditions.check_loads(problem, k, opened, served, chosen)
    penalties = conditions.left_out_costs(
        replace(problem, weights=problem.weights[is_client & (labels == -1)]), side
    )
    require(np.isfinite(penalties).all(), "more clients are left out than the problem allows")
    return served, np.append(penalties, conditions.opening_costs(problem)[opened])
