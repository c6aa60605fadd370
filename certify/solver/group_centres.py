"""The best centre for each group of a given partition."""

import math

import numpy as np

from certify.errors import InputError
from certify.problem.conditions import condition_names, has_loads, opening_costs
from certify.problem.instance import Centers, Instance, Objective
from certify.problem.matrices import tabulated
from certify.proof.checker.conditions import LOAD_TOLERANCE, loads
from certify.proof.statement import checker_problem
from certify.solver.continuous.lloyd import centres_of
from certify.solver.network_groups import network_totals
from certify.solver.presolve import unit_costs
from certify.solver.unit_rows import unit_rows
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
            units = WideSet(unit_rows(instance.points[rows]), weights[rows], is_spherical=True)
            return units.allowed(centres_of(units, labels[rows], Deadline()))
        return centres_of(
            PointSet(instance.points[rows], weights[rows], instance.power), labels[rows], Deadline()
        )
    if instance.conditions:
        return _under_conditions(tabulated(instance) if has_loads(instance) else instance, labels, k)
    sites = None if instance.sites is None else embed(instance.sites, instance.metric)
    ordered = rows[np.argsort(labels[rows], kind="stable")]
    centres, surcharges = np.empty(k, np.int64), np.empty((k, len(instance.fixed)))
    parts = np.split(ordered, np.cumsum(np.bincount(labels[rows]))[:-1])
    searched = instance.network and network_totals(instance, parts, weights)
    for group, members in enumerate(parts):
        if searched:
            totals = next(searched)
        elif sites is None:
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
    return _with_fixed(centres, instance.fixed, surcharges)


def _under_conditions(instance: Instance, labels: Ints, k: int) -> Ints:
    """With opening costs or loads, each group gets a candidate of its own."""
    from scipy.optimize import linear_sum_assignment

    m, opening = instance.n_candidates, opening_costs(instance)
    costs, totals = unit_costs(instance, np.arange(m)), np.zeros((k, m))
    groups = [np.flatnonzero((labels == group) & (instance.weights > 0)) for group in range(k)]
    searched = instance.network and network_totals(instance, groups, instance.weights)
    for row, members in zip(totals, groups, strict=True):
        if searched:
            row[:] = next(searched)
            continue
        parts = np.array_split(np.arange(m), min(m, 1 + m * len(members) // _PAIRS_AT_ONCE))
        own = costs.of_clients(members) if len(members) else costs
        for part in parts if len(members) else ():
            block = own.dense(part)
            paid = 0.0 if instance.objective is Objective.COVERAGE else block @ instance.weights[members]
            row[part] = np.where((block < own.big_m).all(axis=1), paid, np.inf)
    if has_loads(instance):
        demands, capacities = loads(checker_problem(instance))
        carried = np.array([math.fsum(demands[members]) for members in groups])
        totals[carried[:, None] > capacities * (1 + LOAD_TOLERANCE)] = np.inf
    if len(stranded := np.flatnonzero(np.isinf(totals).all(axis=1))):
        place = instance.source.place(groups[stranded[0]][0])
        raise InputError(f"{place}: no candidate can serve its whole group under {condition_names(instance)}")
    if not (len(opening) or has_loads(instance)):
        surcharges = totals[:, instance.fixed] - totals.min(axis=1, keepdims=True)
        return _with_fixed(totals.argmin(axis=1), instance.fixed, surcharges)
    totals += opening if len(opening) else 0
    # A discount that outweighs all costs gets each fixed centre a group.
    totals[:, instance.fixed] -= 2 * totals.max(axis=1, initial=0, where=totals < np.inf).sum() or 1
    try:
        return np.asarray(linear_sum_assignment(totals)[1], np.int64)
    except ValueError:
        raise InputError("the groups can't each be served by a candidate of their own") from None


def _with_fixed(centres: Ints, fixed: Ints, surcharges: Floats) -> Ints:
    """Each fixed centre takes the place of a group's own, where that costs least in all."""
    if not len(fixed):
        return centres
    from scipy.optimize import linear_sum_assignment

    try:
        groups, chosen = linear_sum_assignment(surcharges)
    except ValueError:
        raise InputError("the fixed centres can't each serve a whole group of their own") from None
    centres[groups] = fixed[chosen]
    return centres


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
