"""The upper bound: the cost of a clustering, rounded up."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Problem, checked_array, checked_indices, require


def upper_bound(problem: Problem, k: int, labels: NDArray[Any], centres: NDArray[Any]) -> float:
    """`centres` holds coordinates if centres are free, and else indices of candidates."""
    require(centres.ndim > 0 and 0 < len(centres) <= k, f"the clustering doesn't have 1 to {k} centres")
    served = np.flatnonzero(problem.weights > 0)
    labels = checked_array(labels, "labels", "i", len(problem.weights))
    chosen = checked_indices(labels[served], "labels", len(centres))
    if problem.free and problem.points is not None and problem.sites is not None:
        sites = checked_array(centres, "centres", "f", None, problem.points.shape[1])
        require(np.abs(sites).max() < 1e150, "a centre is too far out")
        is_open = [(sites == problem.sites[j]).all(axis=1).any() for j in problem.fixed]
        problem = replace(problem, sites=sites)
    else:
        indices = checked_indices(centres, "centres", problem.n_candidates)
        is_open = [set(problem.fixed.tolist()) <= set(indices.tolist())]
        chosen = indices[chosen]
    require(all(is_open), "a fixed centre is not open")
    costs = Distances(problem).costs(served, chosen, side=+1)
    require(np.isfinite(costs).all(), "a client is assigned to a centre that can't serve it")
    terms = costs.tolist()
    total = math.fsum(terms)
    return math.nextafter(total, math.inf) if math.fsum([*terms, -total]) > 0 else total
