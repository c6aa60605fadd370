"""Algorithm 1, for centres among the candidates."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import Centers, Instance, ProblemKeywords
from certify.model.options import choice, number_between, whole_number
from certify.model.reduction import Reduction, reduce_instance
from certify.model.results import Clustering
from certify.model.validation import checked_k
from certify.readers import read_instance
from certify.readers.names import candidate_indices
from certify.search.discrete_seeding import seed_centres
from certify.search.guided import thorough_search
from certify.search.multi_swaps import multi_swap_search
from certify.search.swaps import Solution, solution_at, swap_search
from certify.workflows.conclusion import clustering_at
from certify.workflows.coverage import serving_everyone
from certify.workflows.discrete import bound_discrete
from certify_lp.arrays import Ints
from certify_lp.bracket import Bracket
from certify_lp.deadline import Deadline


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
    k = checked_k(instance, k)
    reduction = reduce_instance(instance)
    given = None if start is None else reduction.merged_centres(_checked_start(start, instance, k))
    found = feasible_start(reduction, k, rng, given)
    is_unrestricted = given is None and not eps
    if is_unrestricted:
        found = thorough_search(reduction.costs, found, reduction.fixed, rng)
    if swap_size > 1 or not is_unrestricted:
        found = locally_optimal(reduction, found, swap_size, eps / instance.n_clients, rng, Deadline())
    return clustering_at(instance, reduction.user_centres(found.centres, k))


def locally_optimal(
    reduction: Reduction,
    start: Solution,
    swap_size: int,
    least_gain: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Solution:
    """Algorithm 1 from `start`, or the best so far when time runs out."""
    costs, fixed, k = reduction.costs, reduction.fixed, len(start.centres)
    if swap_size > 3 and swap_size >= min(k - len(fixed), costs.n_candidates - k):
        # Every solution is one swap away, and the solver finds the best much sooner.
        bracket: Bracket[Solution] = Bracket(0, deadline, integral=costs.integral)
        bracket.offer_upper(start.cost, start)
        bound_discrete(costs, k, fixed, bracket, rng)
        if bracket.solution and bracket.upper <= start.cost * (1 - least_gain):
            start = bracket.solution
        if bracket.closed:
            return start
    return multi_swap_search(costs, start, len(fixed), swap_size, least_gain, rng, deadline)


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


def checked_centres(name: str, centres: Any, instance: Instance) -> Ints:
    """A solution that the user gives as indices or names of candidates."""
    indices = candidate_indices(name, centres, instance)
    if not len(indices):
        raise InputError(f"{name} lists no centres")
    if len(missing := np.setdiff1d(instance.fixed, indices)):
        raise InputError(f"{name} lacks the fixed centre {missing[0]}")
    return indices


def _checked_start(start: Any, instance: Instance, k: int) -> Ints:
    indices = candidate_indices("start", start, instance)
    if len(indices) != k:
        raise InputError(f"start lists {len(indices)} centres, but k is {k}")
    return checked_centres("start", indices, instance)
