"""From the state in which the algorithms stopped to results in the user's terms."""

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
    gap = relative_gap(bracket.lower, upper)
    if gap <= (0 if bracket.integral and upper < 2.0**53 else ROUNDING_ALLOWANCE):
        status = Status.OPTIMAL
    elif best and gap <= bracket.gap:
        status = Status.WITHIN_GAP
    elif bracket.deadline.expired:
        status = Status.INTERRUPTED if bracket.deadline.interrupted else Status.TIME_LIMIT
    else:
        status = Status.STALLED
    grounds = Grounds(bracket.evidence(), reduction.client_groups, reduction.candidate_groups)
    seconds = bracket.deadline.elapsed
    history = [
        Snapshot(past.seconds, past.lower_bound, max(past.upper_bound, upper)) for past in bracket.history
    ]
    history.append(Snapshot(seconds, bracket.lower, upper))
    return Certificate(
        reduction.instance, k, best, bracket.lower, status, bracket.method, grounds, tuple(history), seconds
    )
