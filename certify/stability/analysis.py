"""Every notion of stability that applies, under one time limit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.problem.options import number_between, whole_number
from certify.problem.validation import check_search_options
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.solver.continuous.lloyd import descend
from certify.solver.continuous.moves import kmeans_plusplus
from certify.solver.discrete.driver import search_discrete
from certify.solver.discrete.feasibility import serving_everyone
from certify.solver.discrete.local_search import locally_optimal
from certify.solver.presolve import presolve
from certify.stability.approximation.verdict import MAX_MOVED, checked_max_moved, study_of, verdict_from
from certify.stability.common import NO_CLUSTERING, NO_TIME, checked_certificate, checked_eps
from certify.stability.core.measure import Core, measure_core, nested
from certify.stability.cost_separation import CostSeparation, measure_cost_separation
from certify.stability.discrete import Discrete, made_up_to
from certify.stability.distribution.beta import Beta, measure_beta
from certify.stability.distribution.structure import LocalOptimum, Structure, measure_structure
from certify.stability.pairing.swaps import Pairing, build_pairing, pair_free_centres
from certify.stability.resilience.threshold import Resilience, measure_resilience
from certify.stability.schedule import Schedule
from certify.stability.spectral_separation import Separation, measure_separation
from certify.stability.tables import cluster_table, tolerance_table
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
    approximation: tuple[ApproximationStability, ...]
    """The verdict for each ε, ascending."""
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

    _brief = ("verdict", "core", "beta", "separation", "resilience")

    @property
    def core(self) -> Core:
        """The core whose ε is nearest to 1%."""
        return min(self.cores, key=lambda core: abs(core.eps - 0.01))

    @property
    def main(self) -> ApproximationStability:
        """The entry of `approximation` whose ε is nearest to 1%."""
        return min(self.approximation, key=lambda each: abs(each.eps - 0.01))

    @property
    def verdict(self) -> str:
        return self.main.verdict

    def sections(self) -> list[Section]:
        return [*self.verdict_sections(), self.paper_section()]

    def verdict_sections(self) -> list[Section]:
        interrupted = ["The analysis was interrupted; what it states holds all the same."] * self.interrupted
        sections = [Section(self.main.headline, [*self.main.details, *interrupted])]
        sections.append(
            Section(
                "Which points and clusters to trust", [self.core.statement], table=cluster_table(self.core)
            )
        )
        if len(self.cores) > 1:
            sections.append(
                Section("At each tolerance", table=tolerance_table(self.approximation, self.cores))
            )
        return sections

    def paper_section(self) -> Section:
        why_not = NO_TIME if self.certificate.clustering else NO_CLUSTERING
        facts = [
            ("distribution", self.beta.statement),
            ("inner rings", self.structure.statement),
            ("separation", self.separation.statement),
            ("one fewer", self.orss.statement),
            ("resilience", self.resilience.statement),
            ("pairing", self.pairing.statement if self.pairing else f"The pairing is unknown: {why_not}."),
            *((each.name, each.statement) for each in self.theorems),
        ]
        warning = "These are the conditions of Cohen-Addad and Schwiegelshohn. They don't tell structure from noise."
        return Section("For readers of the paper", [warning], facts)


def analyze(
    certificate: Certificate,
    time_limit: float | None = 60,
    eps: Any = (0.001, 0.01, 0.05),
    delta: float = 0,
    swap_size: int = 1,
    seed: int = 0,
    max_moved: float = MAX_MOVED,
) -> Analysis:
    """All the stability results for a certificate. What time or Ctrl-C leaves undecided is stated as unknown.

    `eps` is one tolerance for the verdict and the stable core, or several, and `max_moved` is the verdict's.
    `delta` is β's, and `swap_size` is for the local optimum that is paired with the best solution.
    """
    certificate, tolerances = checked_certificate(certificate), _checked_tolerances(eps)
    delta, swap_size = number_between("delta", delta, 0, 1), whole_number("swap_size", swap_size, 1)
    max_moved = checked_max_moved(max_moved)
    check_search_options(time_limit=time_limit, seed=seed)
    deadline, accuracy = Deadline(time_limit), min(_ACCURACY, 0.9 * (1 - delta))
    with deadline.catching_ctrl_c():
        beta, separation = (
            measure_beta(certificate, delta, deadline),
            measure_separation(certificate, deadline),
        )
        study = study_of(certificate, seed, deadline)
        discrete = study.discrete if study else None
        # Work on a large input can't stop at once, so each stage leaves time for that.
        schedule = Schedule(deadline, reserve=2 * deadline.elapsed)

        def decide(eps: float, time: Deadline) -> bool:
            if study:
                study.decide(eps, max_moved, time)
            return time.has_cut_work

        # The ε nearest to 1% leads the report, so it comes first and gets most of the time.
        ranked = sorted(tolerances, key=lambda each: abs(each - 0.01))
        cut = {ranked[0]: schedule.run(0.6, partial(decide, ranked[0]))}
        cores = {ranked[0]: schedule.run(0.4, partial(measure_core, certificate, study, ranked[0]))}
        metric = schedule.run(0.1, partial(is_metric, certificate.instance))
        local = schedule.run(0.2, partial(_local_optimum, certificate, discrete, swap_size, seed))
        resilience = schedule.run(0.25, partial(measure_resilience, certificate, discrete))
        orss = schedule.run(0.2, partial(measure_cost_separation, certificate, discrete, seed))
        for done, each in enumerate(ranked[1:]):
            share = 1 / (len(ranked) - done)
            cut[each] = schedule.run(share, partial(decide, each))
            cores[each] = schedule.run(share, partial(measure_core, certificate, study, each))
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
        approximation=tuple(
            verdict_from(study, certificate, each, max_moved, cut[each].result) for each in tolerances
        ),
        beta=beta,
        structure=structure.result,
        separation=separation,
        orss=orss.result,
        resilience=resilience.result,
        cores=nested([cores[each].result for each in tolerances]),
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
    found = serving_everyone(presolved, discrete.problem, first, deadline, rng)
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
