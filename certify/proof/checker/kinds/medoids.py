"""Moving each centre to its cluster's best member at most doubles a sum of squares, or a sum's square."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.kinds import tree
from certify.proof.checker.problem import Problem, require

ROOT_OF_TWO = 1.4142135623731
"""Rounded up by more than a division can lose."""


def lower_bound(problem: Problem, k: int, **fields: NDArray[Any]) -> float:
    points = euclidean_points(problem)
    require(k <= len(points), "there are fewer clients than centres")
    conditions = {"outliers": problem.conditions["outliers"]} if "outliers" in problem.conditions else {}
    among_points = replace(problem, free=False, sites=points, fixed=problem.fixed[:0], conditions=conditions)
    bound = tree.lower_bound(among_points, k, **fields)
    return bound / (2 if problem.power == 2 else ROOT_OF_TWO) if bound > 1e-300 else 0.0
