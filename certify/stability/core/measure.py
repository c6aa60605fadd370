"""The stable core: the clients that every solution within ε of the best groups in the same way."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from certify.problem.validation import check_search_options
from certify.results.certificate import Certificate
from certify.results.comparison import matched_clusters
from certify.stability.approximation.study import Study
from certify.stability.approximation.verdict import study_of
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated, checked_certificate, checked_eps
from certify.stability.core.contenders import TooLarge
from certify.stability.core.search import CoreSearch
from certify.stability.discrete import Discrete
from certify.text.numbers import percent, percent_down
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
    certificate: Certificate

    @property
    def firmness(self) -> NDArray[np.str_]:
        """For each row, "firm", "movable" or "undecided"."""
        return np.where(self.mask, "firm", np.where(self.moved, "movable", "undecided"))

    @property
    def by_cluster(self) -> Floats:
        """A row for each cluster, with the shares of its weight that are firm, movable and undecided."""
        labels, weights, k = self.certificate.labels, self.certificate.instance.weights, self.certificate.k
        if labels is None:
            return np.empty((0, 3))
        kinds = (self.mask, self.moved, ~self.mask & ~self.moved)
        table = np.column_stack([np.bincount(np.maximum(labels, 0), weights * kind, k) for kind in kinds])
        return np.asarray(table / np.maximum(table.sum(axis=1, keepdims=True), 5e-324))


def stable_core(
    certificate: Certificate, eps: float = 0.01, time_limit: float | None = 60, seed: int = 0
) -> Core:
    """Sort the points into those that all solutions within a factor 1 + `eps` of the best group as the certificate
    does, those that one of them moves, and the undecided."""
    certificate, eps = checked_certificate(certificate), checked_eps(eps)
    check_search_options(time_limit=time_limit, seed=seed)
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        return measure_core(certificate, study_of(certificate, seed, deadline), eps, deadline)


def measure_core(certificate: Certificate, study: Study | None, eps: float, deadline: Deadline) -> Core:
    threshold, nobody = (1 + eps) * certificate.optimum.high, np.zeros(certificate.instance.n_clients, bool)
    core = Core("", eps, threshold, nobody, 0.0, nobody, False, False, certificate)
    if study is None:
        reason = NO_TIME if certificate.clustering else NO_CLUSTERING
        return replace(core, statement=f"The core at ε = {percent(eps, 6)} is unknown: {reason}.")
    if certificate.k == 1:
        statement = "The core does not apply: with one cluster, all points are always together."
        return replace(
            core, statement=statement, mask=certificate.instance.weights > 0, fraction=1.0, finished=True
        )
    if threshold == 0:
        return replace(core, statement="The core does not apply: the cost is 0.", finished=True)
    firm, moved, finished = nobody, nobody, False
    if (discrete := study.discrete) and not (
        discrete.is_too_large or (study.can_push and study.has_many_pairs)
    ):
        firm, moved, finished = _probed(
            certificate, discrete, threshold, deadline.share(0.8 if study.can_push else 1)
        )
    if not finished:
        study.prove_core(eps, deadline)
        firm = max(firm, study.known(eps).firm, key=np.count_nonzero)
        finished = not deadline.has_cut_work and (study.can_push or not discrete)
    moved = (moved | study.movable(eps)) & ~firm
    return _worded(replace(core, mask=firm, moved=moved, applies=True, finished=finished))


def nested(cores: list[Core]) -> tuple[Core, ...]:
    """Of cores by ascending ε, each keeps what a later one keeps, and moves what an earlier one moves."""
    masks = np.logical_or.accumulate([core.mask for core in reversed(cores)])[::-1]
    moves = np.logical_or.accumulate([core.moved for core in cores])
    return tuple(
        _worded(replace(core, mask=mask, moved=moved)) if core.applies else core
        for core, mask, moved in zip(cores, masks, moves, strict=True)
    )


def _probed(
    certificate: Certificate, discrete: Discrete, threshold: float, deadline: Deadline
) -> tuple[Mask, Mask, bool]:
    """The firm and the movable rows, and whether the probing of the candidates came to its end."""
    search, finished = CoreSearch(discrete, deadline), False
    limit = max(threshold * (1 + 4 * EPSILON), discrete.best.cost)  # A bound above this rules a solution out.
    with suppress(OutOfTime, TooLarge):
        deadline.check()
        search.run(float(math.floor(limit)) if discrete.presolved.costs.integral else limit)
        finished = True
    # The search speaks of the best centres, which in an audit may group the points otherwise.
    groups, labels, weights = (
        discrete.presolved.client_groups,
        certificate.labels,
        certificate.instance.weights,
    )
    assert labels is not None
    best = np.where(groups < 0, -1, discrete.best.nearest.position[groups])
    agrees = matched_clusters(labels, best, certificate.k, weights)[best] == labels
    return (
        search.core[groups] & agrees & (groups >= 0),
        (search.moved[groups] | ~agrees) & (groups >= 0),
        finished,
    )


def _worded(core: Core) -> Core:
    weights = core.certificate.instance.weights
    mask = core.mask.copy()
    mask[core.certificate.moved] = False  # With weights, an audit may match its clusters in another way.
    fraction, moving = (float(weights[each].sum() / weights.sum()) for each in (mask, core.moved))
    near = f"every solution within {percent(core.eps, 6)} of the best cost found, with each point at its nearest centre"
    whole = "the weight" if core.certificate.instance.has_unequal_weights else "the points"
    text = f"No point is proved to keep its cluster in {near}."
    if fraction > 0:
        share = "All" if mask[weights > 0].all() else f"At least {percent_down(fraction)}"
        text = f"{share} of {whole} will be grouped as here in {near}."
    if moving > 0:
        text += f" At least {percent_down(moving)} of {whole} can change cluster in one or another of them."
    if not core.finished:
        text += " More may hold: a limit on time or size ended the work."
    return replace(core, statement=text, mask=mask, fraction=min(fraction, 1.0))
