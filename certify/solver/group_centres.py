"""The best centre for each group of a given partition."""

import numpy as np

from certify.errors import InputError
from certify.problem.instance import Centers, Instance
from certify.proof.checker.sphere import embedded
from certify.solver.continuous.lloyd import centres_of
from certify_lp.costs.points import PointCosts, coordinates_of, embed
from certify_lp.geometry.metrics import ROUNDINGS, Metric
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_PAIRS_AT_ONCE = 2**21


def best_centres(instance: Instance, labels: Ints, k: int) -> Ints | Floats:
    """Coordinates if centres are free, and else indices of candidates. Rows labelled -1 take no part."""
    rows = np.flatnonzero(labels >= 0)
    # A group that weighs nothing still gets a sensible centre.
    is_weightless = np.bincount(labels[rows], instance.weights[rows], k) == 0
    weights = np.where(is_weightless[labels], 1.0, instance.weights)
    rows = rows[weights[rows] > 0]
    if instance.centers is Centers.ANYWHERE:
        assert instance.points is not None
        if instance.is_spherical:
            units = WideSet(embedded(instance.points[rows], "cosine"), weights[rows], is_spherical=True)
            return units.allowed(centres_of(units, labels[rows], Deadline()))
        return centres_of(
            PointSet(instance.points[rows], weights[rows], instance.power), labels[rows], Deadline()
        )
    sites = None if instance.sites is None else embed(instance.sites, instance.metric)
    ordered = rows[np.argsort(labels[rows], kind="stable")]
    centres, surcharges = np.empty(k, np.int64), np.empty((k, len(instance.fixed)))
    for group, members in enumerate(np.split(ordered, np.cumsum(np.bincount(labels[rows]))[:-1])):
        if sites is None:
            totals = _matrix_totals(instance, members, weights[members])
        else:
            totals = _point_totals(instance, members, weights[members], sites)
        centres[group] = totals.argmin()
        if is_weightless[group]:
            surcharges[group] = 0
        elif np.isinf(totals.min()):
            raise InputError(f"{instance.source.place(members[0])}: no candidate can serve its whole group")
        else:
            surcharges[group] = totals[instance.fixed] - totals.min()
    if len(instance.fixed):
        groups, chosen = _cheapest_hosts(surcharges)
        centres[groups] = instance.fixed[chosen]
    return centres


def _cheapest_hosts(surcharges: Floats) -> tuple[Ints, Ints]:
    from scipy.optimize import linear_sum_assignment

    try:
        groups, fixed = linear_sum_assignment(surcharges)
    except ValueError:
        raise InputError("the fixed centres can't each serve a whole group of their own") from None
    return groups, fixed


def _matrix_totals(instance: Instance, members: Ints, weights: Floats) -> Floats:
    """What the group costs at each candidate."""
    part = instance.matrix[members]
    if isinstance(part, np.ndarray):
        return np.asarray(np.einsum("i,ij->j", weights, part**instance.power))
    costs = np.repeat(weights, np.diff(part.indptr)) * part.data**instance.power
    serves_all = np.bincount(part.indices, minlength=part.shape[1]) == len(members)
    return np.where(serves_all, np.bincount(part.indices, costs, part.shape[1]), np.inf)


def _point_totals(instance: Instance, members: Ints, weights: Floats, sites: Floats) -> Floats:
    """What the group costs at the fixed candidates and all that may be best; inf at the others.

    Costs are convex, so merging cells of points into their means can only lower a total. Ever finer cells
    rule out most candidates cheaply.
    """
    assert instance.points is not None
    points, power = embed(instance.points[members], instance.metric), instance.power
    order = spatial_order(coordinates_of(points, instance.metric))
    points, weights = points[order], weights[order]
    exact = PointCosts(points, sites, weights, instance.metric, power, False)
    totals, alive, cells = np.full(len(sites), np.inf), np.arange(len(sites)), 1
    while len(alive) * len(points) > _PAIRS_AT_ONCE and 4 * cells < len(points):
        heads = np.arange(cells) * len(points) // cells
        masses = np.add.reduceat(weights, heads)
        origin = exact.points[0]
        means = origin + np.add.reduceat((exact.points - origin) * weights[:, None], heads) / masses[:, None]
        floors = _floors(exact, means, masses, alive)
        leaders = np.sort(alive[np.argpartition(floors, min(7, len(alive) - 1))[:8]])
        totals[leaders] = _totals(exact, leaders)
        if (instance.metric, power) in ((Metric.EUCLIDEAN, 2), (Metric.COSINE, 1)):
            alive = leaders  # these totals differ from their floors by a constant
            break
        # Rounding can take 1 from each true distance, and add 1 to each in the floor.
        typical = (totals.min() / masses.sum()) ** (1 / power) + 2 * (instance.metric in ROUNDINGS)
        alive, cells = alive[floors <= typical**power * masses.sum() * (1 + 1e-9)], 8 * cells
    alive = np.union1d(alive, instance.fixed)
    totals[alive] = _totals(exact, alive)
    return totals


def _floors(exact: PointCosts, means: Floats, masses: Floats, candidates: Ints) -> Floats:
    rows = np.pad(means, ((0, 0), (0, exact.point_rows.shape[1] - means.shape[1])))
    cells = PointCosts(rows, exact.site_rows, masses, exact.metric, exact.power, False)
    cells.short_chord = 0.0  # A mean is not on the sphere, so it has no details to refine a chord with.
    return _totals(cells, candidates)


def _totals(costs: PointCosts, candidates: Ints) -> Floats:
    parts = np.array_split(candidates, 1 + len(candidates) * costs.n_clients // _PAIRS_AT_ONCE)
    return np.concatenate([costs.dense(part).sum(axis=1) for part in parts])
