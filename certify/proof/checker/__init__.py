"""Derives both bounds from the data and the evidence, with numpy and the standard library alone."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.kinds import boxes, margins, medians, medoids, semidefinite, spectral, tree
from certify.proof.checker.problem import Problem, Rejected, merged, require

# Each kind of evidence has a function `(merged problem, k, **fields)`, which itself refuses problems that
# its argument doesn't cover.
KINDS: dict[str, Callable[..., float]] = {
    "boxes": boxes.lower_bound,
    "medoids": medoids.lower_bound,
    "margins": margins.lower_bound,
    "medians": medians.lower_bound,
    "semidefinite": semidefinite.lower_bound,
    "spectral": spectral.lower_bound,
    "tree": tree.lower_bound,
    "zero": lambda problem, k: 0.0,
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
    require(kind in KINDS, f"the kind of evidence {kind[:40]!r} is unknown")
    reduced = merged(problem, client_groups, candidate_groups)
    try:
        with np.errstate(all="ignore"):
            bound = float(KINDS[kind](reduced, k, **fields))
    except (ArithmeticError, LookupError, MemoryError, RecursionError, TypeError, ValueError) as error:
        raise Rejected(f"the evidence is malformed ({type(error).__name__})") from error
    require(not math.isnan(bound), "the evidence gives no number")
    return max(bound, 0.0)
