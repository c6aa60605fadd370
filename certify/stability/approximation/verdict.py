"""The verdict: stable with a proof, unstable with a rival, or unknown."""

from dataclasses import replace

from certify.errors import InputError
from certify.problem.options import number_between
from certify.problem.validation import check_search_options
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate
from certify.stability.approximation.study import Study
from certify.stability.common import checked_certificate, checked_eps
from certify_lp.runtime.deadline import Deadline

EPS, MAX_MOVED = 0.01, 0.1


def approximation_stability(
    certificate: Certificate,
    eps: float = EPS,
    max_moved: float = MAX_MOVED,
    time_limit: float | None = 60,
    seed: int = 0,
) -> ApproximationStability:
    """Bracket the greatest share of the weight that a solution within a factor 1 + `eps` of the best regroups.

    The verdict is "stable" if that is proved to be at most `max_moved`, "unstable" if a rival moves more, and
    else "unknown". In an audit, it is about the user's labels.
    """
    certificate, eps, max_moved = (
        checked_certificate(certificate),
        checked_eps(eps),
        checked_max_moved(max_moved),
    )
    check_search_options(time_limit=time_limit, seed=seed)
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        return measure_approximation(certificate, eps, max_moved, seed, deadline)


def measure_approximation(
    certificate: Certificate, eps: float, max_moved: float, seed: int, deadline: Deadline
) -> ApproximationStability:
    if study := study_of(certificate, seed, deadline):
        study.decide(eps, max_moved, deadline)
    return verdict_from(study, certificate, eps, max_moved, deadline.has_cut_work)


def study_of(certificate: Certificate, seed: int, deadline: Deadline) -> Study | None:
    """None without a clustering, or without time. One cluster takes no time."""
    has_time = certificate.k == 1 or not deadline.expired
    return Study(certificate, seed) if certificate.clustering and has_time else None


def verdict_from(
    study: Study | None, certificate: Certificate, eps: float, max_moved: float, was_cut_short: bool
) -> ApproximationStability:
    found = study.result(eps, max_moved) if study else ApproximationStability(certificate, eps, max_moved)
    return replace(found, was_cut_short=was_cut_short)


def checked_max_moved(max_moved: object) -> float:
    if (share := number_between("max_moved", max_moved, 0, 1)) == 1:
        raise InputError("max_moved must be below 1, as no clustering can move more than all of the points")
    return share
