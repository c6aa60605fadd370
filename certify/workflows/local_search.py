"""Algorithm 1, for centres among the candidates."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import Centers, Instance, ProblemKeywords
from certify.model.options import choice, whole_number
from certify.model.reduction import Reduction, reduce_instance
from certify.model.results import Clustering
from certify.model.validation import checked_indices, checked_k
from certify.readers import read_instance
from certify.search.discrete_seeding import seed_centres
from certify.search.swaps import Solution, solution_at, swap_search
from certify.workflows.conclusion import clustering_at
from certify.workflows.coverage import serving_everyone
from certify_lp.arrays import Ints
from certify_lp.deadline import Deadline


def local_search(
    data: Any,
    k: int | None = None,
    swap_size: int = 1,
    start: Any = None,
    seed: int = 0,
    **keywords: Unpack[ProblemKeywords],
) -> Clustering:
    """Centres among the candidates that no swap of up to `swap_size` of them improves.

    `start` lists k candidates to begin with.
    """
    if whole_number("swap_size", swap_size, 1) > 1:
        raise InputError("swap_size must be 1")
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    instance = read_discrete(data, "local_search", **keywords)
    k = checked_k(instance, k)
    reduction = reduce_instance(instance)
    given = None if start is None else reduction.merged_centres(_checked_start(start, instance, k))
    found = swap_search(reduction.costs, feasible_start(reduction, k, rng, given), len(instance.fixed), rng)
    return clustering_at(instance, reduction.user_centres(found.centres, k))


def read_discrete(data: Any, call: str, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """The problem with its centres among the candidates, whatever the objective's default is."""
    if choice("centers", keywords.get("centers") or "data", Centers) is Centers.ANYWHERE:
        raise InputError(f'{call} takes its centres among the candidates; use solve for centers="anywhere"')
    keywords["centers"] = "data"
    return (
        replace(data, centers=Centers.DATA) if isinstance(data, Instance) else read_instance(data, **keywords)
    )


def feasible_start(
    reduction: Reduction, k: int, rng: np.random.Generator, given: Ints | None = None
) -> Solution:
    """Centres that serve everyone: the given merged candidates if they do, or else good ones."""
    costs, fixed = reduction.costs, reduction.fixed
    solution = solution_at(
        costs, seed_centres(costs, min(k, costs.n_candidates), fixed if given is None else given, rng)
    )
    if given is None:
        solution = swap_search(costs, solution, len(fixed), rng, exact=False)
    feasible = serving_everyone(reduction, solution, Deadline(), rng)
    if feasible is None:
        raise InputError(f"whether k = {k} centres can serve every client is too hard to decide")
    return feasible


def _checked_start(start: Any, instance: Instance, k: int) -> Ints:
    indices = checked_indices("start", start, instance.n_candidates)
    if len(indices) != k:
        raise InputError(f"start lists {len(indices)} centres, but k is {k}")
    if len(missing := np.setdiff1d(instance.fixed, indices)):
        raise InputError(f"start lacks the fixed centre {missing[0]}")
    return indices
