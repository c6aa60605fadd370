"""Every notion of stability that applies, under one time limit."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from certify.model.errors import InputError
from certify.model.options import number_between, whole_number
from certify.model.results import Certificate
from certify.model.validation import check_search_options
from certify.search.swaps import Solution
from certify.stability.beta import measure_beta
from certify.stability.core import checked_eps, measure_core, nested
from certify.stability.cost_separation import measure_cost_separation
from certify.stability.discrete import Discrete, discrete_instance, discrete_name, made_up_to, with_candidates
from certify.stability.pairing import build_pairing
from certify.stability.resilience import measure_resilience
from certify.stability.results import Analysis, Pairing
from certify.stability.separation import measure_separation
from certify.stability.structure import LocalOptimum, measure_structure
from certify.stability.theorems import is_metric, theorem_4_2, theorem_5_2, theorem_6_2
from certify.stability.wording import checked_certificate, with_caveat
from certify.workflows.coverage import serving_everyone
from certify.workflows.discrete import search_discrete
from certify.workflows.local_search import locally_optimal
from certify_lp.bracket import Bracket
from certify_lp.deadline import Deadline, OutOfTime

_ACCURACY = 0.3
"""The ε of Theorem 4.2 and Lemma 4.4. They need it below 1/3, and below 1 − δ."""


def analyze(
    certificate: Certificate,
    time_limit: float | None = 60,
    eps: Any = (0.001, 0.01, 0.05),
    delta: float = 0,
    swap_size: int = 1,
    seed: int = 0,
) -> Analysis:
    """All the stability results for a certificate. What time or Ctrl-C leaves undecided is stated as unknown.

    `eps` is one tolerance for the stable core, or several; `delta` is β's; `swap_size` is for the local
    optimum that is paired with the best solution.
    """
    certificate, tolerances = checked_certificate(certificate), _checked_tolerances(eps)
    delta, swap_size = number_between("delta", delta, 0, 1), whole_number("swap_size", swap_size, 1)
    check_search_options(time_limit=time_limit, seed=seed)
    deadline, accuracy = Deadline(time_limit), min(_ACCURACY, 0.9 * (1 - delta))
    with deadline.catching_ctrl_c():
        beta, separation = (
            measure_beta(certificate, delta, deadline),
            measure_separation(certificate, deadline),
        )
        discrete = discrete_instance(certificate, deadline)

        def stage(share: float) -> Deadline:
            """Work on a large input can't stop at once, so each stage leaves time for that."""
            reserve = 2 * discrete.seconds if discrete else 0.0
            return Deadline(max(deadline.remaining - reserve, 0) * share, deadline)

        local = _local_optimum(discrete, swap_size, seed, stage(0.2))
        structure = measure_structure(beta, local, accuracy, deadline)
        pairing = _pairing(certificate, discrete, local, swap_size, stage(0.3))
        metric = is_metric(certificate.instance, stage(0.1))
        resilience = measure_resilience(certificate, discrete, stage(0.4))
        orss = measure_cost_separation(certificate, discrete, seed, stage(0.3))
        cores = [
            measure_core(certificate, discrete, each, stage(min(1, 1.5 / (len(tolerances) - done))))
            for done, each in enumerate(tolerances)
        ]
    theorems = (
        theorem_4_2(beta, accuracy, metric),
        theorem_5_2(certificate, resilience, discrete.reduction if discrete else None, metric),
        theorem_6_2(certificate, separation),
    )
    return Analysis(
        certificate=certificate,
        beta=beta,
        structure=structure,
        separation=separation,
        orss=orss,
        resilience=resilience,
        cores=nested(cores, certificate.instance.weights),
        pairing=pairing,
        theorems=theorems,
        discrete=discrete_name(certificate),
        seconds=deadline.elapsed,
        interrupted=deadline.interrupted,
    )


def _checked_tolerances(eps: Any) -> list[float]:
    tolerances = sorted(
        set(map(checked_eps, eps if np.iterable(eps) and not isinstance(eps, str) else [eps]))
    )
    if not tolerances:
        raise InputError("eps is empty")
    return tolerances


def _local_optimum(
    discrete: Discrete | None, swap_size: int, seed: int, deadline: Deadline
) -> LocalOptimum | None:
    """Algorithm 1 from a fresh start, with no help from a bound."""
    if discrete is None or deadline.expired:
        return None
    reduction, rng = discrete.reduction, np.random.default_rng(seed)
    bracket: Bracket[Solution] = Bracket(0, deadline)
    first = search_discrete(reduction.costs, len(discrete.best.centres), reduction.fixed, bracket, rng)
    found = serving_everyone(reduction, first, deadline, rng)
    if found is None:
        return None
    if not discrete.is_too_large:
        found = locally_optimal(reduction, found, swap_size, 0, rng, deadline)
    served_by = reduction.candidate_rows[found.centres][found.nearest.position][reduction.client_groups]
    is_settled = not (discrete.is_too_large or deadline.expired)
    return LocalOptimum(reduction.user_centres(found.centres, discrete.k), served_by, is_settled)


def _pairing(
    certificate: Certificate,
    discrete: Discrete | None,
    local: LocalOptimum | None,
    swap_size: int,
    deadline: Deadline,
) -> Pairing | None:
    """The user's solution in an audit, and else the local optimum, against the best solution found."""
    if discrete is None or deadline.expired:
        return None
    instance, name = discrete.reduction.instance, discrete.name
    reference = discrete.reduction.user_centres(discrete.best.centres, discrete.k)
    if certificate.audited:
        centres, opening = reference, "The given centres are paired with the best found."
        if certificate.better and certificate.center_indices is not None:
            centres = made_up_to(np.unique(certificate.center_indices), discrete.k, instance.n_candidates)
        elif certificate.better and certificate.centers is not None:
            instance, centres = with_candidates(instance, certificate.centers, "given")
            centres = made_up_to(centres, discrete.k, instance.n_candidates)
            name = f"{name}, followed by the given centres"
    elif local:
        kind = "A local optimum" if local.is_settled else "The result of an unfinished local search"
        centres, opening = local.centres, f"{kind} is paired with the best solution found."
    else:
        return None
    with suppress(OutOfTime):
        result = build_pairing(instance, centres, reference, swap_size, deadline)
        return replace(result, statement=with_caveat(name, f"{opening} {result.statement}"), discrete=name)
    return None
