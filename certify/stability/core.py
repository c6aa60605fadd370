"""The stable core: the clients that every solution within ε of the best groups in the same way."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from certify.model.digits import percent, percent_down, up
from certify.model.options import number_between
from certify.model.results import Certificate
from certify.model.validation import check_search_options
from certify.stability.contenders import TooLarge
from certify.stability.core_search import CoreSearch
from certify.stability.discrete import Discrete, discrete_instance, discrete_name
from certify.stability.results import Core
from certify.stability.wording import NO_CLUSTERING, NO_TIME, checked_certificate, with_caveat
from certify_lp.arrays import EPSILON, Floats
from certify_lp.deadline import Deadline, OutOfTime


def stable_core(certificate: Certificate, eps: float = 0.01, time_limit: float | None = 60) -> Core:
    """The points that are proved to be grouped alike in all solutions within a factor 1 + `eps` of the best.

    For free centres, the result is about the discrete instance that it names.
    """
    eps = checked_eps(eps)
    check_search_options(time_limit=time_limit)
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        discrete = discrete_instance(checked_certificate(certificate), deadline)
        return measure_core(certificate, discrete, eps, deadline)


def checked_eps(eps: object) -> float:
    return number_between("eps", eps, 0, 1e6)


def measure_core(certificate: Certificate, discrete: Discrete | None, eps: float, deadline: Deadline) -> Core:
    instance, name = certificate.instance, discrete_name(certificate)
    threshold = (1 + eps) * certificate.optimum.high
    nobody = np.zeros(instance.n_clients, bool)

    def blank(reason: str, finished: bool = False) -> Core:
        statement = with_caveat(name, f"The core at ε = {percent(eps, 6)} {reason}.")
        return Core(statement, eps, threshold, nobody, 0.0, nobody, False, finished, name)

    if discrete is None or deadline.expired:
        return blank(f"is unknown: {NO_TIME if certificate.clustering else NO_CLUSTERING}")
    if discrete.k == 1:
        statement = with_caveat(
            name, "The core does not apply: with one cluster, all points are always together."
        )
        return Core(statement, eps, threshold, ~nobody, 1.0, nobody, False, True, name)
    if discrete.cost == 0:
        return blank("does not apply: the cost is 0", finished=True)
    if discrete.is_too_large:
        return blank("is unknown: the problem is too large")
    search, finished = CoreSearch(discrete, deadline), False
    with suppress(OutOfTime, TooLarge):
        search.run(_limit(discrete, threshold))
        finished = True
    groups = discrete.reduction.client_groups
    mask, moved = search.core[groups] & (groups >= 0), search.moved[groups] & (groups >= 0)
    return _worded(Core("", eps, threshold, mask, 0.0, moved, True, finished, name), instance.weights)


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
    return float(math.floor(limit)) if discrete.reduction.costs.integral else limit


def _worded(core: Core, weights: Floats) -> Core:
    fraction, moving = (float(weights[each].sum() / weights.sum()) for each in (core.mask, core.moved))
    solutions = f"every solution within {percent(core.eps, 6)} of the best cost found"
    whole = "the weight" if (weights != 1).any() else "the points"
    text = f"No point is proved to be grouped alike in {solutions}."
    if fraction > 0:
        share = "All" if core.mask[weights > 0].all() else f"At least {percent_down(fraction)}"
        text = (
            f"{share} of {whole} will be grouped alike in {solutions}, which "
            f"proves ({1 + core.eps:.10g}, {up(max(1 - fraction - 1e-15, 0), 3)})-approximation stability."
        )
    if moving > 0:
        text += f" At least {percent_down(moving)} of {whole} can change cluster."
    if not core.finished:
        text += " More may hold: time or a limit on memory ended the work."
    return replace(core, statement=with_caveat(core.discrete, text), fraction=min(fraction, 1.0))
