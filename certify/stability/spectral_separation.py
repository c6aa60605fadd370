"""Spectral separation (Definition 6.1). A weight counts as that many copies of a point."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certify.problem.instance import Centers, Objective
from certify.results.certificate import Certificate
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated, Subject, checked_certificate
from certify.text.numbers import about
from certify_lp.geometry.metrics import ROUNDINGS, Metric
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime

_CELLS_PER_BLOCK = 2_000_000
_LARGEST_GRAM = 400


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Stated):
    subject: Subject
    gamma: float | None
    """None without Euclidean coordinates or a clustering; inf where the condition is vacuous."""
    threshold: float
    applies: bool
    closest: tuple[int, int] | None = None
    """The two clusters that set γ."""
    spectral_norm: float | None = None
    ceiling: float = np.inf
    """For k-means with free centres, no optimal clustering has a greater γ."""


def separation(certificate: Certificate) -> Separation:
    """How far apart the clusters' means are, in units of the spectral norm of the points' residuals."""
    return measure_separation(checked_certificate(certificate), Deadline())


def measure_separation(certificate: Certificate, deadline: Deadline) -> Separation:
    instance, labels = certificate.instance, certificate.labels
    blank = Separation("", Subject.of(certificate), None, 3 * math.sqrt(certificate.k), applies=False)
    if instance.points is None or instance.metric not in (Metric.EUCLIDEAN, *ROUNDINGS):
        return replace(blank, statement="γ does not apply: it needs points in Euclidean space.")
    if labels is None:
        return replace(blank, statement=f"γ is unknown: {NO_CLUSTERING}.")
    try:
        deadline.check()
        served = np.flatnonzero(instance.weights > 0)
        points = instance.points.take(served, axis=0)
        return _measured(certificate, blank, points, instance.weights[served], labels[served], deadline)
    except OutOfTime:
        return replace(blank, statement=f"γ is unknown: {NO_TIME}.")


def _measured(
    certificate: Certificate,
    blank: Separation,
    points: Floats,
    weights: Floats,
    labels: Ints,
    deadline: Deadline,
) -> Separation:
    """Turns `points` into their weighted residuals."""
    in_use = np.bincount(labels) > 0
    clusters, labels = np.flatnonzero(in_use), (in_use.cumsum() - 1)[labels]
    if len(clusters) == 1:
        return replace(blank, statement="γ does not apply: there is only one cluster.", gamma=math.inf)
    sizes = np.bincount(labels, weights).astype(np.float64)
    means = _subtract_means(points, weights, labels, sizes, deadline)
    points *= np.sqrt(weights)[:, None]
    norm = _spectral_norm(points, deadline)
    if norm == 0:
        return replace(blank, statement="γ does not apply: each cluster is a single point.", gamma=math.inf)
    least, first, second = _closest_pair(means, sizes, deadline)
    gamma, closest = least / norm, (int(clusters[first]), int(clusters[second]))
    between = float(sizes @ np.square(means - sizes @ means / sizes.sum()).sum(axis=1))
    return replace(
        blank,
        statement=(
            f"γ = {about(gamma)} for {blank.subject}. "
            f"That is {'' if gamma > blank.threshold else 'not '}above 3√k = {about(blank.threshold)}. "
            f"It is limited by clusters {closest[0]} and {closest[1]}."
        ),
        gamma=gamma,
        applies=True,
        closest=closest,
        spectral_norm=norm,
        ceiling=_ceiling(certificate, between + float(np.vdot(points, points)), min(points.shape)),
    )


def _subtract_means(
    points: Floats, weights: Floats, labels: Ints, sizes: Floats, deadline: Deadline
) -> Floats:
    """Returns the means, relative to one point. A cluster is measured from a member, to keep digits."""
    from scipy.sparse import csc_array

    n = len(points)
    members = np.empty(len(sizes), np.int64)
    members[labels] = np.arange(n)
    anchors = points[members]
    points -= anchors.take(labels, axis=0)
    deadline.check()
    offsets = csc_array((weights / sizes[labels], labels, np.arange(n + 1)), (len(sizes), n)) @ points
    points -= offsets.take(labels, axis=0)
    return np.asarray(anchors - anchors[0] + offsets)


def _spectral_norm(matrix: Floats, deadline: Deadline) -> float:
    tall = matrix if len(matrix) >= matrix.shape[1] else matrix.T
    width, scale = tall.shape[1], max(float(tall.max()), -float(tall.min()))
    if scale == 0:
        return 0.0
    if width > _LARGEST_GRAM:
        return _by_lanczos(tall, scale, deadline)
    gram, step = np.zeros((width, width)), _CELLS_PER_BLOCK // width
    for at in range(0, len(tall), step):
        deadline.check()
        block = tall[at : at + step] / scale
        gram += block.T @ block
    return scale * math.sqrt(np.linalg.eigvalsh(gram)[-1])


def _by_lanczos(tall: Floats, scale: float, deadline: Deadline) -> float:
    from scipy.sparse.linalg import LinearOperator, eigsh

    def product(vector: Floats) -> Floats:
        deadline.check()
        return tall.T @ (tall @ vector / scale) / scale

    width = tall.shape[1]
    start = np.random.default_rng(0).normal(size=width)
    gram = LinearOperator((width, width), product, dtype=np.float64)
    return scale * math.sqrt(eigsh(gram, 1, v0=start, tol=1e-10, return_eigenvectors=False)[0])


def _closest_pair(means: Floats, sizes: Floats, deadline: Deadline) -> tuple[float, int, int]:
    from scipy.spatial.distance import cdist

    reach, best = sizes**-0.5, (math.inf, 0, 1)
    step = 1 + 10 * _CELLS_PER_BLOCK // (means.size + 10 * len(means))
    for at in range(0, len(means), step):
        deadline.check()
        ratios = cdist(means[at : at + step], means[at:]) / (reach[at : at + step, None] + reach[at:])
        np.fill_diagonal(ratios, np.inf)
        row, column = divmod(int(ratios.argmin()), ratios.shape[1])
        best = min(best, (float(ratios[row, column]), at + row, at + column))
    return best


def _ceiling(certificate: Certificate, scatter: float, rank: int) -> float:
    """Merging an optimum's clusters, cheapest first, adds scatter − OPT in k − 1 rising steps. The first
    step is at least (γ·‖A − C‖₂)², and ‖A − C‖₂² is at least OPT/rank."""
    instance, lower = certificate.instance, certificate.lower_bound
    if instance.objective is not Objective.KMEANS or instance.centers is not Centers.ANYWHERE or lower <= 0:
        return math.inf
    return math.sqrt((scatter * (1 + 1e-6) - lower) / (certificate.k - 1) * rank / lower)
