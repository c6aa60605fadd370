"""What Theorems 4.2, 5.2 and 6.2 say about an instance, given its figures."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certify.problem.instance import Centers, Instance, Objective
from certify.results.certificate import Certificate
from certify.solver.presolve import Presolved
from certify.stability.common import Stated, Subject, Verdict
from certify.stability.distribution.beta import Beta
from certify.stability.distribution.structure import exceptions_allowed
from certify.stability.resilience.threshold import Resilience
from certify.stability.spectral_separation import Separation
from certify.text.numbers import about, down, up
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.deadline import Deadline

_MOST_TRIANGLES = 3e8
_NOT_METRIC = "It does not apply: it needs the triangle inequality, which these distances can break."
_UNCHECKED = "Whether it applies is unknown: it needs the triangle inequality, which was not checked here."


@dataclass(frozen=True, eq=False, repr=False)
class Theorem(Stated):
    name: str
    verdict: Verdict
    swap_size: int | None = None
    """The swap size that the theorem calls for, where it gives one."""


def is_metric(instance: Instance, deadline: Deadline) -> bool | None:
    """Whether the triangle inequality holds, up to rounding. None if a matrix is too large to check."""
    if instance.matrix is None:
        return instance.metric not in (Metric.COSINE, Metric.EUCLIDEAN_FLOOR, Metric.EUCLIDEAN_ROUND)
    if instance.network and instance.network.is_undirected:
        return True
    n, m = instance.matrix.shape
    if n * m * min(n, m) > _MOST_TRIANGLES:
        return None
    table = np.asarray(instance.network) if instance.network else instance.matrix
    if not isinstance(table, np.ndarray):
        entries, table = table.tocoo(), np.full((n, m), np.inf)
        table[entries.row, entries.col] = entries.data
    table = np.ascontiguousarray(table if n <= m else table.T)
    for row in table:
        if deadline.expired:
            return None
        # No way of three steps may be shorter than the direct one.
        to_rows = (table + row).min(axis=1)
        if ((table + to_rows[:, None]).min(axis=0) < row * (1 - 1e-9)).any():
            return False
    return True


def theorem_4_2(beta: Beta, eps: float, metric: bool | None) -> Theorem:
    name, k = "Theorem 4.2", beta.certificate.k
    if beta.value is None:
        return Theorem("Its swap size is unknown, because β is.", name, Verdict.UNKNOWN)
    if not beta.applies or beta.value == 0:
        return Theorem(
            "It does not apply: it needs a β that is positive and finite.", name, Verdict.DOES_NOT_APPLY
        )
    if metric is False:
        return Theorem(_NOT_METRIC, name, Verdict.DOES_NOT_APPLY)
    allowed, is_squared = exceptions_allowed(beta.value, eps), beta.certificate.instance.power == 2
    size = max(2, math.ceil(min(2 * allowed, 1e300)))
    text = f"At ε = {about(eps)}, this β calls for swaps of {'over ' * is_squared}{up(size, 3)} centres, out and in"
    if allowed >= k or size >= 2 * k:
        text += f". That is vacuous: with k = {k:,}, such swaps already reach every solution."
        return Theorem(text, name, Verdict.VACUOUS, size)
    if is_squared:
        text = "Its swap size is unknown: the paper gives the constants only for k-median."
        return Theorem(text, name, Verdict.UNKNOWN)
    if metric is None:
        return Theorem(_UNCHECKED, name, Verdict.UNKNOWN)
    text += f". Local search with those comes within a factor 1 + O(ε) of {beta.subject}."
    return Theorem(text, name, Verdict.HOLDS, size)


def theorem_5_2(
    certificate: Certificate, resilience: Resilience, presolved: Presolved | None, metric: bool | None
) -> Theorem:
    instance = certificate.instance
    result = Theorem("", "Theorem 5.2", Verdict.DOES_NOT_APPLY)
    if instance.objective is not Objective.KMEDIAN or instance.centers is not Centers.DATA:
        return replace(
            result, statement="It does not apply: it is about k-median with centres among candidates."
        )
    if metric is False:
        return replace(result, statement=_NOT_METRIC)
    if not resilience.applies and resilience.unique is not Verdict.UNKNOWN:
        return replace(result, statement="It does not apply, because resilience doesn't.")
    if resilience.low > 3 and metric is None:
        return replace(result, statement=_UNCHECKED, verdict=Verdict.UNKNOWN)
    if resilience.low > 3:
        size = max(1, math.ceil(2 / (resilience.low - 3)))
        text = (
            f"Its condition α > 3 holds, as α* is at least {down(resilience.low, 4)}. So centres that no "
            f"swap of up to {size:,} improves are the optimal ones."
        )
        return replace(result, statement=text, verdict=Verdict.HOLDS, swap_size=size)
    high = resilience.high
    if presolved and _is_at_most_2_resilient(presolved, certificate.k):
        high = min(high, 2.0)
    if high <= 3:
        text = f"Its condition α > 3 fails, as α* is at most {up(high, 4)}. So it promises nothing here."
        return replace(result, statement=text, verdict=Verdict.FAILS)
    return replace(result, statement="Whether its condition α > 3 holds is unknown.", verdict=Verdict.UNKNOWN)


def _is_at_most_2_resilient(presolved: Presolved, k: int) -> bool:
    """With equal weights on distinct points, the one nearest to its centre can replace it at α = 2."""
    instance, weights = presolved.instance, presolved.weights
    is_plain = instance.points is not None and instance.candidates is None and not len(instance.fixed)
    return is_plain and k < len(weights) == instance.n_clients and bool((weights == weights[0]).all())


def theorem_6_2(certificate: Certificate, separation: Separation) -> Theorem:
    instance, gamma, threshold = certificate.instance, separation.gamma, separation.threshold
    name, condition = "Theorem 6.2", f"condition γ > 3√k = {about(threshold)}"
    nothing = "So it promises nothing here."
    if instance.power != 2 or instance.centers is not Centers.ANYWHERE:
        return Theorem(
            "It does not apply: it is about Euclidean k-means with free centres.",
            name,
            Verdict.DOES_NOT_APPLY,
        )
    if gamma == math.inf:
        return Theorem("It does not apply, because γ doesn't.", name, Verdict.DOES_NOT_APPLY)
    if gamma is not None and separation.subject is Subject.OPTIMUM and abs(gamma / threshold - 1) > 1e-8:
        if gamma < threshold:
            return Theorem(f"Its {condition} fails for the proved optimum. {nothing}", name, Verdict.FAILS)
        follows = (
            "So the paper's Algorithm 3, with its full nets of candidates, is an approximation scheme here. "
            'The start "spectral" has fewer candidates, and is not one.'
        )
        return Theorem(f"Its {condition} holds for the proved optimum. {follows}", name, Verdict.HOLDS)
    if separation.ceiling <= threshold:
        reason = f"the lower bound leaves an optimum a γ of {up(separation.ceiling, 4)} at most"
        return Theorem(f"Its {condition} fails: {reason}. {nothing}", name, Verdict.FAILS)
    text = f"Whether the optimum meets its {condition} is unknown."
    if gamma is not None and separation.subject is not Subject.OPTIMUM:
        text += f" It is {'met' if gamma > threshold else 'not met'} by {separation.subject}."
    return Theorem(text, name, Verdict.UNKNOWN)
