"""Perturbation resilience (Definition 5.1): a proved bracket on the threshold α*."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from certify.problem.instance import Centers
from certify.problem.validation import check_search_options
from certify.results.certificate import Certificate
from certify.solver.discrete.driver import optimized
from certify.stability.common import (
    NO_CLUSTERING,
    NO_TIME,
    Stated,
    Subject,
    Verdict,
    checked_certificate,
    named,
)
from certify.stability.discrete import Discrete, discrete_instance
from certify.stability.resilience.uniqueness import stays_unique
from certify.stability.resilience.witnesses import Rivals
from certify.text.numbers import down, up
from certify_lp.problem import solution_at
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime

_WITHIN_ROUNDING = 1 + 1e-9
_HIGHEST_TRIED = 1e6  # No reader cares how far beyond this α* is.
_EFFORTS = (200, 2_000, 20_000)  # Nodes for each factor, so that easy factors are settled before hard ones.


@dataclass(frozen=True, eq=False)
class Witness:
    """Raise each client's cost at every one of the analysed centres to at least `alpha` times what it pays
    now, and leave the other candidates alone. Then the rival `centers` cost no more than those do."""

    alpha: float
    centers: Ints
    leaving: Ints
    entering: Ints
    floors: Floats
    """For each client, the unweighted cost that it is raised to."""
    cost: float
    rival_cost: float
    """Both after the perturbation."""


@dataclass(frozen=True, eq=False, repr=False)
class Resilience(Stated):
    """α* lies between `low` and `high`. Unless `centers` are proved optimal, those are 1 and inf, and the
    witness only speaks of `centers`."""

    subject: Subject
    low: float
    high: float
    applies: bool
    unique: Verdict
    """Whether the optimal centres are unique, with duplicate candidates counted as one."""
    centers: Ints
    """The best centres known, which may be better than the certificate's."""
    witness: Witness | None


def resilience(certificate: Certificate, time_limit: float | None = 60) -> Resilience:
    """Bracket the greatest factor by which costs can each be raised while the optimal centres stay the same.

    It is a notion for centres among candidates, and does not apply to free ones.
    """
    check_search_options(time_limit=time_limit)
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        discrete = discrete_instance(checked_certificate(certificate), deadline)
        return measure_resilience(certificate, discrete, deadline)


def measure_resilience(certificate: Certificate, discrete: Discrete | None, deadline: Deadline) -> Resilience:
    if certificate.instance.centers is Centers.ANYWHERE:
        reason = "does not apply: any change to the costs moves free centres"
        return _blank(certificate, None, reason, Verdict.DOES_NOT_APPLY)
    if discrete is None or deadline.expired:
        reason = NO_TIME if certificate.clustering else NO_CLUSTERING
        return _blank(certificate, discrete, f"is unknown: {reason}", Verdict.UNKNOWN)
    if discrete.cost == 0:
        return _blank(certificate, discrete, "does not apply: the cost is 0", Verdict.DOES_NOT_APPLY)
    rivals = Rivals(discrete.presolved, discrete.best)
    if not discrete.has_choice or not len(rivals.others()):
        reason = "does not apply: there is only one way to choose the centres"
        return _blank(certificate, discrete, reason, Verdict.HOLDS)
    low, is_optimal = 1.0, discrete.is_optimal
    with suppress(OutOfTime):
        if discrete.is_too_large:
            rivals.try_single_swaps(_near_the_centres(rivals), deadline)
        else:
            if not is_optimal:
                rivals.try_single_swaps(_near_the_centres(rivals), deadline)
                best, is_optimal = optimized(
                    discrete.problem, discrete.best, np.random.default_rng(0), deadline
                )
                if best.cost < rivals.best.cost:
                    rivals = Rivals(discrete.presolved, best)
            rivals.try_single_swaps(rivals.others(), deadline)
            low = _proved_low(rivals, deadline) if is_optimal else 1.0
    return _result(discrete, rivals, low, is_optimal, deadline.expired)


def _near_the_centres(rivals: Rivals) -> Ints:
    """A few candidates, close to the clients that pay least for their weight."""
    paid = rivals.best.nearest.first / rivals.presolved.weights
    count = min(32, len(paid) - 1)
    clients = np.sort(np.argpartition(np.where(paid > 0, paid, np.inf), count)[: count + 1])
    return np.unique(rivals.costs.closest_candidates(clients))


def _proved_low(rivals: Rivals, deadline: Deadline) -> float:
    """Try just below the least factor that has a rival. Where that stays undecided, bisect."""
    low = 1.0
    for effort in _EFFORTS:
        undecided, failures = math.inf, 0
        while failures < 4 and not deadline.expired and rivals.best.cost > 0:
            high, best = rivals.high, rivals.best
            alpha = _next_factor(low, high, undecided)
            if alpha <= max(low, _WITHIN_ROUNDING):
                break
            if stays_unique(rivals, alpha, effort, deadline.share(0.5 if deadline.remaining > 0.5 else 1)):
                low = alpha
            elif rivals.best is not best:
                rivals.try_single_swaps(rivals.others(), deadline)
            elif rivals.high > alpha:
                undecided, failures = alpha, failures + 1
        if undecided >= rivals.high or (low > 1 and rivals.high <= 1.005 * low):
            break
    return low


def _next_factor(low: float, high: float, undecided: float) -> float:
    """`low` itself, or less, if there is nothing more to gain."""
    if undecided < high:
        return math.sqrt(low * undecided) if low == 1 or undecided > 1.002 * low else low
    if high > 100 * low:
        return min(10 * low, _HIGHEST_TRIED)
    return high - min(0.001 * high, 0.05 * (high - 1))


def _result(discrete: Discrete, rivals: Rivals, low: float, is_optimal: bool, is_late: bool) -> Resilience:
    centers = discrete.presolved.user_centres(rivals.best.centres, discrete.k)
    witness = None if rivals.rival is None else _witness(discrete, rivals, rivals.rival, centers)
    unique = (
        Verdict.HOLDS if low > 1 else Verdict.FAILS if is_optimal and rivals.high == 1 else Verdict.UNKNOWN
    )
    sentences = [_bracket_in_words(low, rivals.high, is_optimal, is_late and not discrete.is_too_large)]
    if witness:
        instance = discrete.presolved.instance
        condition = "Unperturbed" if witness.alpha == 1 else f"At a factor of {_factor(witness.alpha, up)}"
        sentences.append(
            f"{condition}, {named(instance, witness.entering)} can replace "
            f"{named(instance, witness.leaving)} at no greater cost."
        )
    if set(rivals.best.centres.tolist()) != set(discrete.best.centres.tolist()):
        sentences.append(
            f"This is about centres that beat the certificate's, at a cost of {up(rivals.best.cost)}."
        )
    subject = Subject.OPTIMUM if is_optimal else Subject.FOUND
    high = rivals.high if is_optimal else math.inf
    return Resilience(" ".join(sentences), subject, low, high, True, unique, centers, witness)


def _bracket_in_words(low: float, high: float, is_optimal: bool, is_late: bool) -> str:
    least, most = _factor(low, down), _factor(high, up)
    if low > 1:
        bracket = f"between {least} and {most}" if high < math.inf else f"at least {least}"
        return (
            f"α* is {bracket}: the proved optimum stays the only one if each cost is multiplied by its own "
            f"factor between 1 and {least}."
        )
    if not is_optimal:
        cause = "there was too little time" if is_late else "the problem is too large"
        limit = f" For the best found, it is at most {most}." if high < math.inf else ""
        return f"α* is unknown: {cause} to prove any centres optimal.{limit}"
    if high == 1:
        return "α* is 1: the proved optimum is not unique."
    if high <= _WITHIN_ROUNDING:
        return "α* is 1 up to rounding, which leaves it unknown whether the proved optimum is unique."
    bracket = f"between 1 and {most}" if high < math.inf else "at least 1"
    return f"α* is {bracket}. Whether the proved optimum is unique is unknown."


def _witness(discrete: Discrete, rivals: Rivals, rival: Ints, centers: Ints) -> Witness:
    presolved, costs, paid = discrete.presolved, rivals.perturbed(rivals.high), rivals.best.nearest.first
    others, groups = presolved.user_centres(rival, discrete.k), presolved.client_groups
    return Witness(
        alpha=rivals.high,
        centers=others,
        leaving=np.setdiff1d(centers, others),
        entering=np.setdiff1d(others, centers),
        floors=np.where(groups < 0, 0.0, (rivals.high * paid / presolved.weights)[groups]),
        cost=rivals.high * float(paid.sum()),
        rival_cost=float(solution_at(costs, rival).nearest.first.sum()),
    )


def _blank(certificate: Certificate, discrete: Discrete | None, reason: str, unique: Verdict) -> Resilience:
    centers = np.empty(0, np.int64)
    if discrete:
        centers = discrete.presolved.user_centres(discrete.best.centres, discrete.k)
    low = math.inf if unique is Verdict.HOLDS else 1.0
    statement = f"Resilience {reason}."
    return Resilience(statement, Subject.of(certificate), low, math.inf, False, unique, centers, None)


def _factor(value: float, rounded: Callable[[float, int], str]) -> str:
    """With enough digits to tell it from 1."""
    return rounded(value, min(max(4, 2 - math.floor(math.log10(value - 1))), 13) if 1 < value < 2 else 4)
