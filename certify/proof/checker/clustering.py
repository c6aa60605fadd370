"""The cost of a clustering, which rounded up is the upper bound."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Problem, checked_array, checked_indices, directed_sum, require


def upper_bound(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any]) -> float:
    """`centres` holds coordinates if centres are free, and else indices of candidates."""
    return _cost(problem, k, labels, centres, side=+1)


def least_cost(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any]) -> float:
    """The same cost, rounded down."""
    return _cost(problem, k, labels, centres, side=-1)


def _cost(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any], side: int) -> float:
    require(centres.ndim > 0 and 0 < len(centres) <= k, f"the clustering doesn't have 1 to {k} centres")
    served = np.flatnonzero(problem.weights > 0)
    labels = checked_array(labels, "labels", "i", len(problem.weights))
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
    return directed_sum(costs, side)
