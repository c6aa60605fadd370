"""Derives both bounds from the data and the evidence, with numpy and the standard library alone."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.conditions import LOADS, NAMES
from certify.proof.checker.kinds import (
    boxes,
    grid,
    knapsacks,
    margins,
    medians,
    medoids,
    neighbours,
    parts,
    regions,
    secants,
    semidefinite,
    spectral,
    tree,
)
from certify.proof.checker.problem import Problem, Rejected, merged, require
from certify.proof.checker.spherical import on_the_sphere, spherical_bound


class Kind(NamedTuple):
    lower_bound: Callable[..., float]
    """Takes the merged problem, k, and the fields of the evidence."""
    supports: set[str]
    """The features that its argument covers. A problem with any other is refused."""


_ANY_CENTRES = {"free centres", "candidates", "fixed centres"}  # Restricting centres only raises the optimum,
_EUCLIDEAN = {"Euclidean distances", *_ANY_CENTRES, "size_min", "size_max"}  # and so do sizes.
_ANY_COSTS = {"k-median", "k-means", "Euclidean distances", "other distances"}
KINDS = {
    "boxes": Kind(boxes.lower_bound, _EUCLIDEAN | {"k-median", "k-means", "outliers"}),
    "grid": Kind(grid.lower_bound, {"Euclidean distances", *_ANY_CENTRES, "k-median", "k-means"}),
    "knapsacks": Kind(knapsacks.lower_bound, _ANY_COSTS | NAMES | LOADS | {"candidates", "fixed centres"}),
    "medoids": Kind(medoids.lower_bound, _EUCLIDEAN | {"k-median", "k-means", "outliers"}),
    "margins": Kind(margins.lower_bound, _EUCLIDEAN | {"k-means"}),
    "medians": Kind(medians.lower_bound, _EUCLIDEAN | {"k-median"}),
    "neighbours": Kind(neighbours.lower_bound, _EUCLIDEAN | {"k-means"}),
    "parts": Kind(parts.lower_bound, _ANY_COSTS | (NAMES - {"outliers"}) | {"candidates", "fixed centres"}),
    "regions": Kind(regions.lower_bound, _EUCLIDEAN | {"k-median", "k-means", "outliers"}),
    "secants": Kind(secants.lower_bound, _EUCLIDEAN | {"k-median", "outliers"}),
    "semidefinite": Kind(semidefinite.lower_bound, _EUCLIDEAN | {"k-means", "outliers"}),
    "spectral": Kind(spectral.lower_bound, _EUCLIDEAN | {"k-means"}),
    "tolls": Kind(boxes.lower_bound, _EUCLIDEAN | {"k-median", "k-means", "outliers"}),
    "tree": Kind(tree.lower_bound, _ANY_COSTS | NAMES | {"candidates", "fixed centres", "surcharges"}),
    "zero": Kind(lambda problem, k: 0.0, _ANY_COSTS | _ANY_CENTRES | NAMES | LOADS | {"surcharges"}),
}


def derived_lower_bound(
    problem: Problem,
    k: int,
    client_groups: NDArray[Any],
    candidate_groups: NDArray[Any],
    kind: str,
    fields: Mapping[str, NDArray[Any]],
) -> float:
    """A number that no clustering with k centres can beat. Raises Rejected if the evidence is malformed."""
    return evidence_bound(merged(problem, client_groups, candidate_groups), k, kind, fields)


def evidence_bound(problem: Problem, k: int, kind: str, fields: Mapping[str, NDArray[Any]]) -> float:
    """The same, for a problem whose equal rows are merged."""
    if problem.free and (problem.metric, problem.power) == ("cosine", 1):
        units = on_the_sphere(problem)
        return spherical_bound(evidence_bound(units, k, kind, fields), problem.weights, problem.points)
    require(kind in KINDS, f"the kind of evidence {kind[:40]!r} is unknown")
    uncovered = " and ".join(sorted(problem.features - KINDS[kind].supports))
    require(not uncovered, f"evidence of the kind {kind!r} doesn't hold for {uncovered}")
    try:
        with np.errstate(all="ignore"):
            bound = float(KINDS[kind].lower_bound(problem, k, **fields))
    except (ArithmeticError, LookupError, MemoryError, RecursionError, TypeError, ValueError) as error:
        raise Rejected(f"the evidence is malformed ({type(error).__name__})") from error
    require(not math.isnan(bound), "the evidence gives no number")
    return max(bound, 0.0)
