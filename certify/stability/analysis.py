"""Every notion of stability that applies, under one time limit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.problem.options import number_between, whole_number
from certify.problem.validation import check_search_options
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.solver.continuous.lloyd import descend
from certify.solver.continuous.moves import kmeans_plusplus
from certify.solver.discrete.driver import search_discrete
from certify.solver.discrete.feasibility import serving_everyone
from certify.solver.discrete.local_search import locally_optimal
from certify.solver.presolve import presolve
from certify.stability.common import NO_CLUSTERING, NO_TIME, checked_certificate
from certify.stability.core.measure import Core, checked_eps, measure_core, nested
from certify.stability.cost_separation import CostSeparation, measure_cost_separation
from certify.stability.discrete import Discrete, discrete_instance, made_up_to
from certify.stability.distribution.beta import Beta, measure_beta
from certify.stability.distribution.structure import LocalOptimum, Structure, measure_structure
from certify.stability.pairing.swaps import Pairing, build_pairing, pair_free_centres
from certify.stability.resilience.threshold import Resilience, measure_resilience
from certify.stability.schedule import Schedule
from certify.stability.spectral_separation import Separation, measure_separation
from certify.stability.theorems import Theorem, is_metric, theorem_4_2, theorem_5_2, theorem_6_2
from certify.text.sections import Readable, Section
from certify_lp.bracket import Bracket
from certify_lp.problem import Solution
from certify_lp.runtime.deadline import Deadline, OutOfTime

_ACCURACY = 0.3
"""The ε of Theorem 4.2 and Lemma 4.4. They need it below 1/3, and below 1 − δ."""


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Readable):
    certificate: Certificate
    beta: Beta
    structure: Structure
    separation: Separation
    orss: CostSeparation
    resilience: Resilience
    cores: tuple[Core, ...]
    """By ascending ε."""
    pairing: Pairing | None
    """None without a clustering, or if no time was left."""
    theorems: tuple[Theorem, ...]
    """Theorems 4.2, 5.2 and 6.2."""
    seconds: float
    interrupted: bool

    _brief = ("beta", "separation", "resilience", "core")

    @property
    def core(self) -> Core:
        """The core whose ε is nearest to 1%."""
        return min(self.cores, key=lambda core: abs(core.eps - 0.01))

    def sections(self) -> list[Section]:
        return analysis_sections(self)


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
        # Work on a large input can't stop at once, so each stage leaves time for that.
        schedule = Schedule(deadline, reserve=2 * discrete.seconds if discrete else 0.0)
        metric = schedule.run(0.1, partial(is_metric, certificate.instance))
        local = schedule.run(0.2, partial(_local_optimum, certificate, discrete, swap_size, seed))
        resilience = schedule.run(0.4, partial(measure_resilience, certificate, discrete))
        orss = schedule.run(0.3, partial(measure_cost_separation, certificate, discrete, seed))
        cores = [
            schedule.run(
                min(0.9, 1.5 / (len(tolerances) - done)), partial(measure_core, certificate, discrete, each)
            )
            for done, each in enumerate(tolerances)
        ]
        pairing = schedule.run(0.5, lambda time: _pairing(certificate, local.result, swap_size, time))
        structure = schedule.run(
            1, lambda time: measure_structure(beta, local.result, accuracy, metric.result, time)
        )
        schedule.repeat_those_cut_short()
    theorems = (
        theorem_4_2(beta, accuracy, metric.result),
        theorem_5_2(certificate, resilience.result, discrete.presolved if discrete else None, metric.result),
        theorem_6_2(certificate, separation),
    )
    return Analysis(
        certificate=certificate,
        beta=beta,
        structure=structure.result,
        separation=separation,
        orss=orss.result,
        resilience=resilience.result,
        cores=nested([core.result for core in cores], certificate.instance.weights),
        pairing=pairing.result,
        theorems=theorems,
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
    certificate: Certificate, discrete: Discrete | None, swap_size: int, seed: int, deadline: Deadline
) -> LocalOptimum | None:
    """From a fresh start, with no help from a bound: Algorithm 1, or for free centres Lloyd's method."""
    rng = np.random.default_rng(seed)
    if certificate.best is None or deadline.expired:
        return None
    if certificate.best.center_indices is None:
        return _free_local_optimum(certificate.best, rng, deadline)
    if discrete is None:
        return None
    presolved = discrete.presolved
    bracket: Bracket[Solution] = Bracket(0, deadline)
    first = search_discrete(discrete.problem, bracket, rng)
    found = serving_everyone(presolved, first, deadline, rng)
    if found is None:
        return None
    if not discrete.is_too_large:
        found = locally_optimal(discrete.problem, found, swap_size, 0, rng, deadline)
    served_by = presolved.candidate_rows[found.centres][found.nearest.position][presolved.client_groups]
    is_settled = not (discrete.is_too_large or deadline.expired)
    return LocalOptimum(presolved.user_centres(found.centres, discrete.k), served_by, is_settled)


def _free_local_optimum(best: Clustering, rng: np.random.Generator, deadline: Deadline) -> LocalOptimum:
    presolved = presolve(best.instance)
    assert best.centers is not None
    cloud = presolved.point_set()
    fit = descend(cloud, kmeans_plusplus(cloud, best.k, rng, deadline), deadline)
    # A cluster that both solutions have is at the same centre, whatever rounding says.
    theirs = cloud.fit(best.centers).labels
    ours, twins = np.unique(np.column_stack([fit.labels, theirs]), axis=0).T
    is_shared = (np.bincount(ours)[ours] == 1) & (np.bincount(twins)[twins] == 1)
    fit.centres[ours[is_shared]] = best.centers[twins[is_shared]]
    return LocalOptimum(fit.centres, fit.labels[presolved.client_groups], not deadline.expired)


def _pairing(
    certificate: Certificate, local: LocalOptimum | None, swap_size: int, deadline: Deadline
) -> Pairing | None:
    """The user's solution in an audit, and else the local optimum, against the best solution found."""
    instance, given, best = certificate.instance, certificate.clustering, certificate.best
    if given is None or best is None or deadline.expired:
        return None
    if certificate.audited:
        centres, opening = given.solution, "The given centres are paired with the best found."
    elif local:
        kind = "A local optimum" if local.is_settled else "The result of an unfinished local search"
        centres, opening = local.centres, f"{kind} is paired with the best solution found."
    else:
        return None
    with suppress(OutOfTime):
        if best.centers is not None and best.center_indices is None:
            result = pair_free_centres(instance, centres.astype(float), best.centers, swap_size, deadline)
        else:
            sides = (np.unique(side).astype(np.int64) for side in (centres, best.solution))
            ours, theirs = (made_up_to(side, best.k, instance.n_candidates) for side in sides)
            result = build_pairing(instance, ours, theirs, swap_size, deadline)
        return replace(result, statement=f"{opening} {result.statement}")
    return None


def analysis_sections(analysis: Analysis) -> list[Section]:
    why_not = NO_TIME if analysis.certificate.clustering else NO_CLUSTERING
    of_the_clustering = [
        ("distribution", analysis.beta.statement),
        ("inner rings", analysis.structure.statement),
        ("separation", analysis.separation.statement),
        ("one fewer", analysis.orss.statement),
    ]
    of_other_solutions = [
        ("resilience", analysis.resilience.statement),
        *(("stable core", core.statement) for core in analysis.cores),
        (
            "pairing",
            analysis.pairing.statement if analysis.pairing else f"The pairing is unknown: {why_not}.",
        ),
    ]
    interrupted = "The analysis was interrupted; what it states holds all the same."
    return [
        Section("How well the clusters stand apart", [interrupted] * analysis.interrupted, of_the_clustering),
        Section("How the other solutions compare", facts=of_other_solutions),
        Section("What the theorems say", facts=[(each.name, each.statement) for each in analysis.theorems]),
    ]
