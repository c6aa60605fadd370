"""From the state in which the algorithms stopped to results in the user's terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from certify.problem.conditions import has_loads
from certify.problem.instance import Centers, Instance
from certify.proof.checker.clustering import least_cost, upper_bound
from certify.proof.checker.sphere import embedded
from certify.proof.statement import checker_problem
from certify.results.certificate import Certificate, Grounds, Status
from certify.results.clustering import Clustering
from certify.results.comparison import proved_saving
from certify.solver.conditions import without_left_out
from certify.solver.presolve import Presolved, has_wide_rows, unit_costs
from certify.solver.status import is_beaten, status_of
from certify.solver.unit_rows import unit_rows
from certify_lp.bracket import Bracket, Snapshot, target_for
from certify_lp.evidence import Evidence
from certify_lp.geometry.counted_set import Assignment
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import EPSILON, Floats, Ints

_FEW_PAIRS = 1_000_000  # So few need no search by boxes, which takes seconds to compile on a first run.


def clustering_at(instance: Instance, centres: Ints | Floats, labels: Ints | None = None) -> Clustering:
    """The clustering at these centres: the user's candidate indices, or coordinates if centres are free.

    Without `labels`, each client goes to its nearest centre.
    """
    cost = None
    if labels is None:
        labels, cost = _nearest(instance, centres)
    if len(instance.dropped):
        labels = labels.copy()
        labels[instance.dropped] = -1
    cost = cost or upper_bound(checker_problem(instance), len(centres), labels, centres)
    if instance.centers is Centers.ANYWHERE:
        return Clustering(instance, cost, labels, centres.astype(np.float64), None)
    indices = centres.astype(np.int64)
    return Clustering(
        instance, cost, labels, None if instance.sites is None else instance.sites[indices], indices
    )


def nearest_labels(instance: Instance, centres: Ints | Floats) -> Ints:
    """Each client's nearest centre, or -1 if none can serve it or it is best left out. Loads play no part."""
    if not len(centres):
        return np.full(instance.n_clients, -1)
    is_plain = instance.metric is Metric.EUCLIDEAN and not instance.conditions
    if centres.ndim == 2 and is_plain and instance.n_clients * len(centres) <= _FEW_PAIRS:
        assert instance.points is not None
        points = PointSet(np.array(instance.points, order="C"), instance.weights, instance.power)
        return points.fit(np.array(centres, np.float64, order="C")).labels
    nearest = unit_costs(instance, centres).nearest(np.arange(len(centres)))
    return (
        without_left_out(instance, nearest.position, nearest.first)
        if instance.conditions
        else nearest.position
    )


def _nearest(instance: Instance, centres: Ints | Floats) -> tuple[Ints, float | None]:
    """The labels and, where the checker would take longer than the search did, a cost no lower than its own."""
    if instance.rows is None or not (instance.is_spherical or has_wide_rows(instance)):
        return nearest_labels(instance, centres), None
    weights, error = instance.weights, 8 * (centres.shape[1] + 64) * EPSILON
    if instance.is_spherical:
        fit = WideSet(unit_rows(instance.rows), weights / 2, True).fit(centres.astype(np.float64))
        # Scaling moves both ends of each chord, which only long chords can bear.
        cost = (math.sqrt(fit.cost) + 2 * error * math.sqrt(weights.sum())) ** 2 * (1 + error)
        return fit.labels, cost if cost < fit.cost * (1 + 1e-10) and cost > 1e-200 else None
    fit = WideSet(instance.rows, weights).fit(centres.astype(np.float64))
    return fit.labels, fit.cost * (1 + error) if fit.cost > 1e-200 * max(weights.sum(), 1) else None


def _without_empty_clusters(clustering: Clustering) -> Clustering:
    """Free centres that serve no one move to the points that lie farthest from theirs."""
    instance, weights = clustering.instance, clustering.instance.weights
    served = np.flatnonzero(weights > 0)
    while clustering.cost > 0:
        sizes = np.bincount(clustering.labels[served] + 1, minlength=clustering.k + 1)[1:]
        if not len(empty := np.flatnonzero(sizes == 0)):
            break
        assert instance.rows is not None
        centres = clustering.solution.astype(np.float64)
        rows = embedded(instance.rows[served].astype(np.float64), instance.metric)
        far = np.square(rows - centres[clustering.labels[served]]).sum(axis=1) * weights[served]
        dearest = np.argsort(-far)[: min(len(empty), np.count_nonzero(far))]
        centres[empty[: len(dearest)]] = rows[dearest]
        if not (filled := clustering_at(instance, centres)).cost < clustering.cost:
            break
        clustering = filled
    return clustering


def audit_target(given: float, gap: float, integral: bool, best: float) -> float:
    """The bound that puts the given cost within the gap or, once that is beaten, the best one."""
    if is_beaten(given, best, gap, integral):
        return target_for(best, gap, integral)
    return min(target_for(given, gap, integral), target_for(best, 0, integral))


def postsolve(
    presolved: Presolved, k: int, bracket: Bracket[Any], stop: Status, given: Clustering | None = None
) -> Certificate:
    """`stop` is the status if the gap was not reached. With `given`, the certificate is about that."""
    best = _clustering_of(presolved, k, bracket.solution)
    upper, seconds = best.cost if best else math.inf, bracket.deadline.elapsed
    status = _status(presolved, bracket.lower, upper, bracket.gap, stop)
    grounds = Grounds(bracket.evidence(), presolved.client_groups, presolved.candidate_groups)
    history = [
        Snapshot(past.seconds, past.lower_bound, max(past.upper_bound, upper)) for past in bracket.history
    ]
    history.append(Snapshot(seconds, bracket.lower, upper))
    found = Certificate(
        presolved.instance, k, best, bracket.lower, status, bracket.method, grounds, tuple(history), seconds
    )
    return found if given is None else _audited(found, given, bracket, presolved, stop)


def without_solution(presolved: Presolved, k: int) -> Certificate:
    """For a k that is proved to have no solution."""
    grounds = Grounds(Evidence(), presolved.client_groups, presolved.candidate_groups)
    return Certificate(
        presolved.instance, k, None, math.inf, Status.INFEASIBLE, "no solution exists", grounds, (), 0.0
    )


def with_clustering(
    certificate: Certificate, clustering: Clustering, gap: float, presolved: Presolved
) -> Certificate:
    """The same lower bound with a clustering that is no dearer, and the status that is true of it."""
    status = _status(presolved, certificate.lower_bound, clustering.cost, gap, certificate.status)
    return replace(certificate, clustering=clustering, status=status)


def _clustering_of(presolved: Presolved, k: int, solution: Any) -> Clustering | None:
    if solution is None or isinstance(solution, Clustering):
        return solution
    if isinstance(solution, Assignment):
        return _as_assigned(
            presolved, solution.centres[np.arange(k) % len(solution.centres)], solution.labels
        )
    if presolved.instance.centers is Centers.DATA:
        if has_loads(presolved.instance):
            centres = presolved.candidate_rows[solution.centres]
            ranks = np.append(np.argsort(np.argsort(centres)), -1)
            return _as_assigned(presolved, np.sort(centres), ranks[solution.nearest.position])
        return clustering_at(presolved.instance, presolved.user_centres(solution.centres, k))
    centres = solution[np.arange(k) % len(solution)]  # k may exceed the points
    return _without_empty_clusters(clustering_at(presolved.instance, centres))


def _as_assigned(presolved: Presolved, centres: Ints | Floats, merged_labels: Ints) -> Clustering:
    """With the solution's own assignment. Rows of weight 0 take no room, and go to their nearest centre."""
    groups = presolved.client_groups
    labels = merged_labels[groups]
    if groups.min() < 0:
        labels = np.where(groups < 0, nearest_labels(presolved.instance, centres), labels)
    return clustering_at(presolved.instance, centres, labels)


def _audited(
    found: Certificate, given: Clustering, bracket: Bracket[Any], presolved: Presolved, stop: Status
) -> Certificate:
    status = _status(presolved, found.lower_bound, given.cost, bracket.gap, stop)
    result = replace(found, clustering=given, status=status, audited=True)
    if status is Status.OPTIMAL or not proved_saving(given.cost, found.upper_bound):
        return result
    least = least_cost(checker_problem(given.instance), given.k, given.labels, given.solution)
    if least <= found.upper_bound:
        return result
    result = replace(result, better=found.clustering, least_cost=least)
    if is_beaten(least, found.upper_bound, bracket.gap, bracket.integral):
        return replace(result, status=Status.BEATEN, better_status=found.status)
    return result


def _status(presolved: Presolved, lower: float, upper: float, gap: float, otherwise: Status) -> Status:
    integral = presolved.instance.centers is Centers.DATA and presolved.costs.integral
    return status_of(lower, upper, gap, otherwise, integral)
