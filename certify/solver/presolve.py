"""The smaller problem that the algorithms see, and the way back to the user's rows.

Clients of weight 0 are dropped, equal rows are merged, and points are put in spatial order.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from certify.problem.conditions import unit_penalty
from certify.problem.instance import Centers, Instance
from certify.problem.matrices import is_sparse
from certify.problem.network import Network
from certify.solver.conditions import limit_of, loads_of, priced_costs, terms_of
from certify.solver.equal_rows import first_equal_rows
from certify.solver.network import ordered_network, unit_network_costs
from certify.solver.unit_rows import unit_rows
from certify_lp.costs.base import Costs
from certify_lp.costs.points import PointCosts, coordinates_of, embed
from certify_lp.costs.subset import SomeCandidates
from certify_lp.costs.tables import table_costs
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.geometry.wide_set import WideSet, is_wide
from certify_lp.problem import LocationProblem
from certify_lp.runtime.arrays import Floats, Ints, Rows

GRID_ROWS = 150_000  # With fewer, the points themselves are bounded as quickly,
GRID_DIMENSIONS = 4  # and with more, a grid has about a corner for each point.


class Merging(NamedTuple):
    """A step that lets one row stand for all that equal it."""

    conditions: tuple[str, ...] = ()
    """The side conditions under which that keeps the optimum. With any other, the step is skipped."""

    def accepts(self, instance: Instance) -> bool:
        return not is_sparse(instance.matrix) and set(instance.conditions) <= set(self.conditions)


MERGE_CLIENTS = Merging(("max_distance", "penalty", "opening_costs"))
MERGE_CANDIDATES = Merging(("max_distance", "penalty", "outliers"))


class Reduction(NamedTuple):
    make_costs: Callable[[], Costs]
    weights: Floats
    client_groups: Ints
    candidate_groups: Ints
    candidate_rows: Ints
    wide_rows: Rows | None = None


class Presolved:
    """Without a `reduction`, a grid is tried first, and the rows are reduced only if they are asked for."""

    def __init__(self, instance: Instance, reduction: Reduction | None) -> None:
        self.instance, self._ready, self.suits_grid = instance, reduction, reduction is None

    @cached_property
    def _reduction(self) -> Reduction:
        return self._ready or _reduced(self.instance)

    @cached_property
    def costs(self) -> Costs:
        return self._reduction.make_costs()

    @property
    def weights(self) -> Floats:
        """Of the merged clients."""
        return self._reduction.weights

    @property
    def client_groups(self) -> Ints:
        """For each of the user's clients, its merged client; -1 for weight 0."""
        return self._reduction.client_groups

    @property
    def candidate_groups(self) -> Ints:
        """For each of the user's candidates, its merged candidate."""
        return self._reduction.candidate_groups

    @property
    def candidate_rows(self) -> Ints:
        """For each merged candidate, the first of the user's that it stands for."""
        return self._reduction.candidate_rows

    @property
    def wide_rows(self) -> Rows | None:
        """The merged points in the user's order and precision, if matrix products are to cluster them."""
        return self._reduction.wide_rows

    @property
    def fixed(self) -> Ints:
        return self.candidate_groups[self.instance.fixed]

    def problem(self, k: int) -> LocationProblem:
        instance, rows = self.instance, self.candidate_rows
        return LocationProblem(
            self.costs,
            min(k, self.costs.n_candidates),
            self.fixed,
            unit_penalty(instance) is not None,
            terms_of(instance, rows, self.costs.n_clients),
            loads_of(instance, self.client_groups, rows),
        )

    def point_set(self) -> PointSet:
        """For free centres. Its costs are the problem's."""
        if self.wide_rows is not None and self.instance.is_spherical:
            return WideSet(unit_rows(self.wide_rows), self.weights / 2, is_spherical=True)
        if self.wide_rows is not None:
            return WideSet(self.wide_rows.astype(np.float64, copy=False), self.weights)
        assert isinstance(self.costs, PointCosts)
        if self.instance.is_spherical:
            return WideSet(self.costs.points, self.weights / 2, is_spherical=True)
        return PointSet(self.costs.points, self.weights, self.costs.power)

    def merged_centres(self, indices: Ints) -> Ints:
        """The fixed centres, and then the other merged candidates that these of the user's belong to."""
        return np.append(self.fixed, np.setdiff1d(self.candidate_groups[indices], self.fixed))

    def user_centres(self, centres: Ints, k: int) -> Ints:
        """The user's indices of merged centres, ascending, and made up to k if that costs nothing."""
        rows = np.unique(self.candidate_rows[centres])
        if len(rows) < k and "opening_costs" not in self.instance.conditions:
            unused = np.setdiff1d(
                np.arange(self.instance.n_candidates), [*rows, *self.instance.dropped_candidates]
            )
            rows = np.concatenate([rows, unused[: k - len(rows)]])
        return np.sort(rows)

    def without(self, candidate: int) -> "Presolved":
        """With this merged candidate forbidden."""
        kept, groups = np.delete(np.arange(self.costs.n_candidates), candidate), self.candidate_groups
        fewer = self._reduction._replace(
            make_costs=partial(SomeCandidates, self.costs, kept),
            candidate_groups=np.minimum(groups - (groups > candidate), len(kept) - 1),
            candidate_rows=self.candidate_rows[kept],
        )
        return Presolved(self.instance, fewer)


def _suits_grid(instance: Instance) -> bool:
    is_plain = instance.candidates is None and not len(instance.fixed) and not instance.conditions
    is_low = instance.metric is Metric.EUCLIDEAN and (instance.dimensions or np.inf) <= GRID_DIMENSIONS
    return is_plain and is_low and instance.n_clients >= GRID_ROWS


def presolve(instance: Instance) -> Presolved:
    return Presolved(instance, None if _suits_grid(instance) else _reduced(instance))


def unmerged(instance: Instance) -> Presolved:
    """For points that are their own candidates, and evidence that needs them in no order."""
    points, served, rows = instance.points, instance.weights > 0, np.arange(instance.n_clients)
    assert points is not None
    groups, weights = rows, instance.weights
    if not served.all():
        groups, weights = np.where(served, np.cumsum(served) - 1, -1), weights[served]

    def costs() -> Costs:
        clients = points if groups is rows else points[served]
        return PointCosts(
            clients, points, weights, instance.metric, instance.power, has_whole_weights(instance)
        )

    return Presolved(instance, Reduction(costs, weights, groups, rows, rows))


def _reduced(instance: Instance) -> Reduction:
    if instance.network:
        return _reduced_network(instance, instance.network)
    served = np.flatnonzero(instance.weights > 0)
    everyone = len(served) == instance.n_clients
    if instance.rows is not None and has_wide_rows(instance):
        return _reduced_wide(instance, instance.rows, served)
    if instance.points is None:
        rows, columns = instance.matrix if everyone else instance.matrix[served], instance.matrix.T
    else:
        rows = instance.points if everyone else instance.points[served]
        columns = instance.sites
    client_rows, groups, points = _merged(rows, instance.fixed[:0], instance, MERGE_CLIENTS)
    are_merged_alike = MERGE_CLIENTS.accepts(instance) == MERGE_CANDIDATES.accepts(instance)
    if columns is rows and not len(instance.fixed) and are_merged_alike:
        candidate_rows, candidate_groups, sites = client_rows, groups, points
    else:
        candidate_rows, candidate_groups, sites = _merged(columns, instance.fixed, instance, MERGE_CANDIDATES)
    client_groups = np.full(instance.n_clients, -1)
    client_groups[served] = groups
    weights, whole = _merged_weights(instance.weights[served], groups), has_whole_weights(instance)
    if points is not None and sites is not None:
        costs: Callable[[], Costs] = partial(
            PointCosts, points, sites, weights, instance.metric, instance.power, whole, limit_of(instance)
        )
    else:
        if len(client_rows) < rows.shape[0]:
            rows = rows[client_rows]
        if len(candidate_rows) < rows.shape[1]:
            rows = rows[:, candidate_rows]
        costs = partial(table_costs, rows, weights, instance.power, whole, limit_of(instance))
    if instance.conditions:
        costs = partial(priced_costs, instance, costs, weights, whole)
    # A dropped row holds the coordinates of another, which is then the one to name as the centre.
    candidate_rows = np.where(
        np.isin(candidate_rows, instance.dropped_candidates), instance.first_kept, candidate_rows
    )
    return Reduction(costs, weights, client_groups, candidate_groups, candidate_rows)


def _reduced_network(instance: Instance, network: Network) -> Reduction:
    costs, client_groups, rows = ordered_network(instance, network, whole := has_whole_weights(instance))
    priced = partial(priced_costs, instance, partial(copy, costs), costs.weights, whole)
    return Reduction(priced, costs.weights, client_groups, np.argsort(rows), rows)


def has_wide_rows(instance: Instance) -> bool:
    is_squared = instance.power == 2 or instance.is_spherical
    is_free_kmeans = instance.centers is Centers.ANYWHERE and is_squared and not instance.conditions
    return is_free_kmeans and instance.rows is not None and is_wide(instance.rows)


def _reduced_wide(instance: Instance, rows: Rows, served: Ints) -> Reduction:
    """Spatial order gains nothing here, so rows are copied only if some have to go."""
    leader = first_equal_rows(rows, instance.fixed)
    candidate_rows, candidate_groups = np.unique(leader, return_inverse=True)
    client_rows, groups = np.unique(leader[served], return_inverse=True)
    client_groups = np.full(len(rows), -1)
    client_groups[served] = groups
    weights = _merged_weights(instance.weights[served], groups)
    kept = rows if len(client_rows) == len(rows) else rows[client_rows]
    costs = partial(_wide_costs, instance, kept, candidate_rows, weights)
    return Reduction(costs, weights, client_groups, candidate_groups, candidate_rows, kept)


def _wide_costs(instance: Instance, rows: Rows, candidate_rows: Ints, weights: Floats) -> Costs:
    assert instance.sites is not None
    points, sites = (
        embed(each, instance.metric)
        for each in (rows.astype(np.float64, copy=False), instance.sites[candidate_rows])
    )
    return PointCosts(points, sites, weights, instance.metric, instance.power, has_whole_weights(instance))


def unit_costs(instance: Instance, centres: Ints | Floats) -> Costs:
    """Unweighted costs from the user's clients to centres, as indices or as coordinates, within `max_distance`."""
    if instance.network:
        return unit_network_costs(instance, instance.network, centres.astype(np.int64))
    ones = np.ones(instance.n_clients)
    if instance.points is None or instance.sites is None:
        return table_costs(instance.matrix[:, centres], ones, instance.power, True, limit_of(instance))
    sites: Any = centres if centres.ndim == 2 else instance.sites[centres.astype(np.int64)]
    points = embed(instance.points, instance.metric)
    return PointCosts(
        points, embed(sites, instance.metric), ones, instance.metric, instance.power, True, limit_of(instance)
    )


def has_whole_weights(instance: Instance) -> bool:
    weights = instance.weights
    return bool(np.array_equal(weights, np.floor(weights)) and weights.sum() < 2.0**53)


def _merged_weights(weights: Floats, groups: Ints) -> Floats:
    """Sums that are off by two roundings at most, however many rows a group has."""
    totals = np.bincount(groups, weights).astype(np.float64)
    if len(totals) == len(weights):
        return totals
    # Multiples of a group's unit add without error, and the remainders are too small to matter.
    unit = np.spacing(4 * totals)[groups]
    coarse = np.floor(weights / unit) * unit
    return np.add(np.bincount(groups, coarse), np.bincount(groups, weights - coarse), dtype=np.float64)


def _merged(rows: Any, apart: Ints, instance: Instance, step: Merging) -> tuple[Ints, Ints, Floats | None]:
    """The first row of each group of equal rows, each row's group, and the groups' points if any."""
    leader = first_equal_rows(rows, apart) if step.accepts(instance) else np.arange(rows.shape[0])
    firsts = np.flatnonzero(leader == np.arange(len(leader)))
    points = None
    if instance.points is not None:
        points = embed(rows.take(firsts, axis=0), instance.metric)
        order = spatial_order(coordinates_of(points, instance.metric))
        firsts, points = firsts[order], points.take(order, axis=0)
    group_of_leader = np.empty(len(leader), np.int64)
    group_of_leader[firsts] = np.arange(len(firsts))
    return firsts, group_of_leader[leader], points
