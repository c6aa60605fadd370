"""Algorithm 1, for centres among the candidates."""

from typing import Any, Unpack

import numpy as np

from certify.errors import InputError
from certify.problem.conditions import refuse_conditions
from certify.problem.instance import Instance
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import number_between, whole_number
from certify.problem.validation import checked_k
from certify.readers import read_discrete
from certify.readers.names import candidate_indices, checked_centres
from certify.results.clustering import Clustering
from certify.solver.discrete.local_search import feasible_start, locally_optimal, thorough_search
from certify.solver.postsolve import clustering_at
from certify.solver.presolve import presolve
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline


def local_search(
    data: Any,
    k: int | None = None,
    swap_size: int = 1,
    start: Any = None,
    seed: int = 0,
    eps: float = 0,
    **keywords: Unpack[ProblemKeywords],
) -> Clustering:
    """Centres among the candidates that no swap of up to `swap_size` of them improves.

    `start` lists k candidates to begin with. With `eps`, the paper's rule applies: a swap is only made if it
    lowers the cost to (1 − eps/n) times what it is, or less.
    """
    swap_size, eps = whole_number("swap_size", swap_size, 1), number_between("eps", eps, 0, 1)
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    instance = read_discrete(data, "local_search", **keywords)
    refuse_conditions(instance, "local_search", "; solve with gap=1 also returns after its first search")
    k = checked_k(instance, k)
    presolved = presolve(instance)
    given = None if start is None else presolved.merged_centres(_checked_start(start, instance, k))
    found = feasible_start(presolved, k, rng, given)
    is_unrestricted = given is None and not eps
    if is_unrestricted:
        found = thorough_search(presolved.problem(k), found, rng)
    if swap_size > 1 or not is_unrestricted:
        found = locally_optimal(
            presolved.problem(k), found, swap_size, eps / instance.n_clients, rng, Deadline()
        )
    return clustering_at(instance, presolved.user_centres(found.centres, k))


def _checked_start(start: Any, instance: Instance, k: int) -> Ints:
    indices = candidate_indices("start", start, instance)
    if len(indices) != k:
        raise InputError(f"start lists {len(indices)} centres, but k is {k}")
    return checked_centres("start", indices, instance)
