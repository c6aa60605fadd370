"""From the state in which the algorithms stopped to results in the user's terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from certify.model.instance import Centers, Instance
from certify.model.reduction import Reduction, unit_costs
from certify.model.results import Certificate, Clustering, Grounds, Status
from certify.proof.checker.clustering import upper_bound
from certify.proof.statement import checker_problem
from certify_lp.arrays import Floats, Ints
from certify_lp.bracket import ROUNDING_ALLOWANCE, Bracket, Snapshot, relative_gap


def clustering_at(instance: Instance, centres: Ints | Floats, labels: Ints | None = None) -> Clustering:
    """The clustering at these centres: the user's candidate indices, or coordinates if centres are free.

    Without `labels`, each client goes to its nearest centre.
    """
    if labels is None:
        labels = unit_costs(instance, centres).nearest(np.arange(len(centres))).position
    cost = upper_bound(checker_problem(instance), len(centres), labels, centres)
    if instance.centers is Centers.ANYWHERE:
        return Clustering(instance, cost, labels, centres.astype(np.float64), None)
    indices = centres.astype(np.int64)
    return Clustering(
        instance, cost, labels, None if instance.sites is None else instance.sites[indices], indices
    )


def conclude(reduction: Reduction, k: int, bracket: Bracket[Any], best: Clustering | None) -> Certificate:
    upper = best.cost if best else float("inf")
    stop = Status.STALLED
    if bracket.deadline.expired:
        stop = Status.INTERRUPTED if bracket.deadline.interrupted else Status.TIME_LIMIT
    status = _status(reduction, bracket.lower, upper, bracket.gap, stop)
    grounds = Grounds(bracket.evidence(), reduction.client_groups, reduction.candidate_groups)
    seconds = bracket.deadline.elapsed
    history = [
        Snapshot(past.seconds, past.lower_bound, max(past.upper_bound, upper)) for past in bracket.history
    ]
    history.append(Snapshot(seconds, bracket.lower, upper))
    return Certificate(
        reduction.instance, k, best, bracket.lower, status, bracket.method, grounds, tuple(history), seconds
    )


def with_clustering(
    certificate: Certificate, clustering: Clustering, gap: float, reduction: Reduction
) -> Certificate:
    """The same lower bound, with the status that is true of this clustering for the requested `gap`."""
    was_cut_short = certificate.status in (Status.TIME_LIMIT, Status.INTERRUPTED)
    stop = certificate.status if was_cut_short else Status.STALLED
    status = _status(reduction, certificate.lower_bound, clustering.cost, gap, stop)
    return replace(certificate, clustering=clustering, status=status)


def _status(reduction: Reduction, lower: float, upper: float, gap: float, otherwise: Status) -> Status:
    is_exact = reduction.instance.centers is Centers.DATA and reduction.costs.integral and upper < 2.0**53
    reached = relative_gap(lower, upper)
    if reached <= (0 if is_exact else ROUNDING_ALLOWANCE):
        return Status.OPTIMAL
    return Status.WITHIN_GAP if reached <= gap and upper < math.inf else otherwise
