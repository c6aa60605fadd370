"""Distribution stability (Definition 4.1)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from certify.problem.instance import Instance
from certify.problem.options import number_between
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import client_name
from certify.solver.presolve import unit_costs
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated, Subject, checked_certificate, with_noun
from certify.stability.distribution.kernels import keep_least_margins
from certify.text.numbers import about, interval
from certify_lp.costs.base import Costs
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline, OutOfTime

_FEW_CENTRES = 48
_SHARE_TOLERANCE = 1e-12
"""So that δ = 0.29 excuses 29 of 100 points, though 0.29·100 < 29 in floats."""


@dataclass(frozen=True, eq=False, repr=False)
class Beta(Stated):
    """Distribution stability. Where the condition is vacuous, every β meets it, and the figures are inf."""

    subject: Subject
    delta: float
    value: float | None
    """M over this clustering's cost; None if there is no clustering, or no time was left."""
    low: float
    high: float
    """M over the optimal cost lies between these."""
    applies: bool
    margin: float
    """M, the least of the margins that are kept."""
    by_cluster: Floats
    """`value` for each cluster's points alone."""
    limiting: Ints
    """For each cluster, the row that sets its figure, or -1."""
    margins: Floats
    """For each client, the least |C_j|·cost(x, c_j) over the other clusters; inf for weight 0."""
    rivals: Ints
    """For each client, the cluster that sets its margin, or -1."""
    kept: Mask
    """The clients that δ doesn't excuse."""
    certificate: Certificate

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """(deltas, values): `value` is values[t] from deltas[t] up to the next δ, or up to 1."""
        return beta_curve(self)


def beta(certificate: Certificate, delta: float = 0) -> Beta:
    """The greatest β at which all but a share `delta` of each cluster cost β·OPT/|C_j| at each other centre.

    It describes the certificate's clustering, and so the optimum only if that is proved optimal.
    """
    return measure_beta(
        checked_certificate(certificate, takes_conditions=True),
        number_between("delta", delta, 0, 1),
        Deadline(),
    )


def measure_beta(certificate: Certificate, delta: float, deadline: Deadline) -> Beta:
    clustering = certificate.clustering
    if certificate.instance.conditions:
        statement = "β does not apply: it is not defined under side conditions."
        return replace(_unknown(certificate, delta, ""), statement=statement)
    if clustering is None:
        return _unknown(certificate, delta, NO_CLUSTERING)
    sizes, weights = cluster_sizes(clustering), certificate.instance.weights
    try:
        margins, rivals, costs = _margins(clustering, sizes, deadline)
    except OutOfTime:
        return _unknown(certificate, delta, NO_TIME)
    kept = weights > 0
    if delta > 0:
        kept &= _shares(clustering, margins) > delta * (1 + _SHARE_TOLERANCE)
    least, limiting = _least_by_cluster(np.flatnonzero(kept), clustering.labels, margins, len(sizes))
    margin, best = float(least.min()), certificate.optimum.high
    # The sizes are sums of weights, each added with one rounding.
    error = costs.relative_error + (len(weights) + 8) * EPSILON
    doubt = costs.absolute_error * float(sizes.max())
    reason = _why_vacuous(len(sizes), best, delta, margin)
    result = Beta(
        statement=f"β does not apply: {reason}, so every β meets the condition.",
        subject=Subject.of(certificate),
        delta=delta,
        value=_over(margin, clustering.cost),
        low=_over(max(margin * (1 - error) - doubt, 0.0), best),
        high=_over(margin * (1 + error) + doubt, certificate.lower_bound),
        applies=reason is None,
        margin=margin,
        by_cluster=np.array([_over(each, clustering.cost) for each in least.tolist()]),
        limiting=limiting,
        margins=margins,
        rivals=rivals,
        kept=kept,
        certificate=certificate,
    )
    return result if reason else replace(result, statement=_statement(result, sizes))


def beta_curve(result: Beta) -> tuple[Floats, Floats]:
    clustering = result.certificate.clustering
    if clustering is None or result.value is None:
        return np.empty(0), np.empty(0)
    if clustering.cost == 0:
        return np.zeros(1), np.full(1, np.inf)
    served = np.flatnonzero(clustering.instance.weights > 0)
    order = served[np.argsort(result.margins[served], kind="stable")]
    # A point sets β once δ excuses all those with smaller margins, unless it is excused by then too.
    excused_at = np.maximum.accumulate(_shares(clustering, result.margins)[order])
    deltas = np.append(0.0, excused_at[:-1])
    steps = excused_at > deltas
    return deltas[steps], result.margins[order][steps] / clustering.cost


def cluster_sizes(clustering: Clustering) -> Floats:
    weights = clustering.instance.weights
    return np.bincount(np.maximum(clustering.labels, 0), weights, clustering.k).astype(float)


def _margins(clustering: Clustering, sizes: Floats, deadline: Deadline) -> tuple[Floats, Ints, Costs]:
    instance, labels, k = clustering.instance, clustering.labels.astype(np.int64), len(sizes)
    weightless, order, rounds = instance.weights == 0, None, [np.arange(k)]
    deadline.check()
    if k > _FEW_CENTRES and instance.points is not None:
        # With each cluster's points side by side, a sample of the centres rules out most of the others.
        order = np.argsort(labels)
        instance, labels = _reordered(instance, order), labels[order]
        size_class = np.frexp(sizes)[1] // 3
        rounds = [np.arange(0, k, int(k**0.5) // 2)]
        rounds += [np.flatnonzero(size_class == each) for each in np.unique(size_class)]
    costs = unit_costs(instance, clustering.solution)
    margins, rivals = np.full(len(labels), np.inf), np.full(len(labels), -1)
    for clusters in rounds:
        smallest, done = sizes[clusters].min(), 0
        radii = margins / smallest * (1 + 1e-9) if smallest else np.full(len(labels), np.inf)
        for columns in costs.finder(radii)(clusters):
            deadline.check()
            keep_least_margins(*columns, clusters[done:], sizes, labels, margins, rivals)
            done += len(columns.start)
    if order is not None:
        margins[order], rivals[order] = margins.copy(), rivals.copy()
    margins[weightless], rivals[weightless] = np.inf, -1
    return margins, rivals, costs


def _reordered(instance: Instance, order: Ints) -> Instance:
    assert instance.points is not None
    return replace(instance, rows=instance.points.take(order, axis=0), candidates=instance.sites)


def _shares(clustering: Clustering, margins: Floats) -> Floats:
    """For each client, the δ that excuses it: the share of its cluster with margins up to its own."""
    weights, labels = clustering.instance.weights, clustering.labels
    served = np.flatnonzero(weights > 0)
    order = served[np.argsort(labels[served], kind="stable")]
    shares = np.zeros(len(weights))
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        ranked = members[np.argsort(margins[members])]
        running = _running_sums(weights[ranked])
        shares[ranked] = running / running[-1]
    return shares


def _running_sums(values: Floats) -> Floats:
    """Off by two roundings at most: multiples of one unit add exactly, and the remainders are tiny."""
    unit = np.spacing(4 * values.sum())
    coarse = np.floor(values / unit) * unit
    return np.asarray(coarse.cumsum() + (values - coarse).cumsum())


def _least_by_cluster(rows: Ints, labels: Ints, margins: Floats, k: int) -> tuple[Floats, Ints]:
    least, limiting = np.full(k, np.inf), np.full(k, len(labels))
    np.minimum.at(least, labels[rows], margins[rows])
    rows = rows[margins[rows] == least[labels[rows]]]
    np.minimum.at(limiting, labels[rows], rows)
    return least, np.where(least < np.inf, limiting, -1)


def _over(margin: float, cost: float) -> float:
    return margin / cost if cost > 0 else math.inf


def _why_vacuous(k: int, best_cost: float, delta: float, margin: float) -> str | None:
    if k == 1:
        return "there is only one cluster"
    if best_cost == 0:
        return "the optimal cost is 0"
    if delta * (1 + _SHARE_TOLERANCE) >= 1:
        return "δ = 1 excuses every point"
    return "no point can reach another cluster's centre" if margin == math.inf else None


def _statement(result: Beta, sizes: Floats) -> str:
    excused = f" with δ = {result.delta:g}" if result.delta else ""
    text = f"β = {about(result.value or 0)}{excused} for {result.subject}."
    if result.subject is not Subject.OPTIMUM and result.margin > 0:
        text += f" Measured against the optimal cost, it is {interval(result.low, result.high)}."
    cluster = int(result.by_cluster.argmin())
    row = int(result.limiting[cluster])
    rival = result.rivals[row]
    if sizes[rival] == 0:
        return f"{text} The centre of cluster {rival} serves no one."
    point = with_noun("point", client_name(result.certificate.instance, row))
    return f"{text} It is limited by {point}, which is in cluster {cluster} and near cluster {rival}."


def _unknown(certificate: Certificate, delta: float, reason: str) -> Beta:
    floats, ints = np.empty(0), np.empty(0, np.int64)
    return Beta(
        statement=f"β is unknown: {reason}.",
        subject=Subject.of(certificate),
        delta=delta,
        value=None,
        low=0.0,
        high=math.inf,
        applies=False,
        margin=0.0,
        by_cluster=floats,
        limiting=ints,
        margins=floats,
        rivals=ints,
        kept=np.empty(0, bool),
        certificate=certificate,
    )
