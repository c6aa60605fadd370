"""The stable core: the clients that every solution within ε of the best groups in the same way."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from certify.problem.instance import Centers
from certify.problem.options import number_between
from certify.problem.validation import check_search_options
from certify.results.certificate import Certificate
from certify.results.comparison import matched_clusters
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated, checked_certificate
from certify.stability.core.contenders import TooLarge
from certify.stability.core.search import CoreSearch
from certify.stability.discrete import Discrete, discrete_instance
from certify.text.numbers import percent, percent_down, up
from certify_lp.runtime.arrays import EPSILON, Floats, Mask
from certify_lp.runtime.deadline import Deadline, OutOfTime


@dataclass(frozen=True, eq=False, repr=False)
class Core(Stated):
    eps: float
    threshold: float
    """The solutions in question cost at most this."""
    mask: Mask
    """The clients that are proved to be grouped in all of them as in the certificate."""
    fraction: float
    """Their share of the weight."""
    moved: Mask
    """The clients that one of these solutions is known to move, or to tie. The rest are undecided."""
    applies: bool
    finished: bool
    """False if the time or a size limit ended the work."""


def stable_core(certificate: Certificate, eps: float = 0.01, time_limit: float | None = 60) -> Core:
    """The points that all solutions within a factor 1 + `eps` of the best group as the certificate does."""
    eps = checked_eps(eps)
    check_search_options(time_limit=time_limit)
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        discrete = discrete_instance(checked_certificate(certificate), deadline)
        return measure_core(certificate, discrete, eps, deadline)


def checked_eps(eps: object) -> float:
    return number_between("eps", eps, 0, 1e6)


def measure_core(certificate: Certificate, discrete: Discrete | None, eps: float, deadline: Deadline) -> Core:
    instance, threshold = certificate.instance, (1 + eps) * certificate.optimum.high
    nobody = np.zeros(instance.n_clients, bool)

    def blank(reason: str, finished: bool = False) -> Core:
        statement = f"The core at ε = {percent(eps, 6)} {reason}."
        return Core(statement, eps, threshold, nobody, 0.0, nobody, False, finished)

    if certificate.labels is None:
        return blank(f"is unknown: {NO_CLUSTERING}")
    if certificate.k == 1:
        statement = "The core does not apply: with one cluster, all points are always together."
        return Core(statement, eps, threshold, ~nobody, 1.0, nobody, False, True)
    if threshold == 0:
        return blank("does not apply: the cost is 0", finished=True)
    if instance.centers is Centers.ANYWHERE:
        return blank("is unknown: no method here proves it for free centres")
    if discrete is None or deadline.expired:
        return blank(f"is unknown: {NO_TIME}")
    if discrete.is_too_large:
        return blank("is unknown: the problem is too large")
    search, finished = CoreSearch(discrete, deadline), False
    with suppress(OutOfTime, TooLarge):
        search.run(_limit(discrete, threshold))
        finished = True
    # The search speaks of the best centres, which in an audit may group the points otherwise.
    groups = discrete.presolved.client_groups
    best = np.where(groups < 0, -1, discrete.best.nearest.position[groups])
    agrees = matched_clusters(certificate.labels, best, certificate.k)[best] == certificate.labels
    agrees[certificate.moved] = False
    mask, moved = (
        search.core[groups] & agrees & (groups >= 0),
        (search.moved[groups] | ~agrees) & (groups >= 0),
    )
    return _worded(Core("", eps, threshold, mask, 0.0, moved, True, finished), instance.weights)


def nested(cores: list[Core], weights: Floats) -> tuple[Core, ...]:
    """Of cores by ascending ε, each keeps what a later one keeps, and moves what an earlier one moves."""
    masks = np.logical_or.accumulate([core.mask for core in reversed(cores)])[::-1]
    moves = np.logical_or.accumulate([core.moved for core in cores])
    return tuple(
        _worded(replace(core, mask=mask, moved=moved), weights) if core.applies else core
        for core, mask, moved in zip(cores, masks, moves, strict=True)
    )


def _limit(discrete: Discrete, threshold: float) -> float:
    """A bound above this rules a solution out."""
    limit = max(threshold * (1 + 4 * EPSILON), discrete.best.cost)
    return float(math.floor(limit)) if discrete.presolved.costs.integral else limit


def _worded(core: Core, weights: Floats) -> Core:
    fraction, moving = (float(weights[each].sum() / weights.sum()) for each in (core.mask, core.moved))
    near = f"within {percent(core.eps, 6)} of the best cost found"
    solutions = f"every solution {near}, with each point at its nearest centre"
    whole = "the weight" if (weights != 1).any() else "the points"
    text = f"No point is proved to keep its cluster in {solutions}."
    if fraction > 0:
        share = "All" if core.mask[weights > 0].all() else f"At least {percent_down(fraction)}"
        text = (
            f"{share} of {whole} will be grouped as here in {solutions}. That "
            f"proves ({1 + core.eps:.10g}, {up(max(1 - fraction - 1e-15, 0), 3)})-approximation stability."
        )
    if moving > 0:
        text += f" At least {percent_down(moving)} of {whole} can change cluster."
    if not core.finished:
        text += " More may hold: time or a limit on memory ended the work."
    return replace(core, statement=text, fraction=min(fraction, 1.0))
