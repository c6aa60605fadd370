"""How far each row lies from its centre, and from the next best one."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from certify.problem.instance import Instance
from certify.proof.checker.distances import Distances
from certify.proof.statement import checker_problem
from certify.results.clustering import Clustering
from certify.solver.presolve import unit_costs
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import WIDE, Floats, Ints, Rows

Result = TypeVar("Result")

_VALUES_AT_ONCE, _CACHED_VALUES = 2**18, 2**15
_PERCENTILE = 0.9


class Reach(NamedTuple):
    """The distances of the clients that are served, by weight. NaN where there are none."""

    mean: Any
    p90: Any
    """The least distance within which nine tenths of the weight are served."""
    worst: Any


class RunnersUp(NamedTuple):
    clusters: Ints
    """For each row, the nearest other centre that can serve it, or -1."""
    distances: Floats


def remembered(function: Callable[[Clustering], Result]) -> Callable[[Clustering], Result]:
    """Keeps the result for as long as the clustering lives, as each part of a report asks for it."""
    known: WeakKeyDictionary[Clustering, Result] = WeakKeyDictionary()

    @wraps(function)
    def remembering(clustering: Clustering) -> Result:
        if clustering not in known:
            known[clustering] = function(clustering)
        return known[clustering]

    return remembering


@remembered
def own_distances(clustering: Clustering) -> Floats:
    """Unweighted and unsquared; NaN for a row without a centre."""
    return _distances_to(clustering, clustering.labels)


@remembered
def runners_up(clustering: Clustering) -> RunnersUp:
    instance, labels, distinct = clustering.instance, clustering.labels, clustering.distinct
    found = np.full(len(labels), -1)
    if len(distinct) > 1:
        search = (
            _by_products if _is_wide(instance) and "max_distance" not in instance.conditions else _by_pairs
        )
        others = search(clustering, distinct)
        found = np.where((labels >= 0) & (others >= 0), distinct[others], -1)
    return RunnersUp(found, _distances_to(clustering, found))


def reach(clustering: Clustering) -> Reach:
    whole = _reach_of_groups(clustering, np.minimum(clustering.labels, 0), 1)
    return Reach(*(float(figure[0]) for figure in whole))


@remembered
def reach_by_cluster(clustering: Clustering) -> Reach:
    return _reach_of_groups(clustering, clustering.labels, clustering.k)


def _reach_of_groups(clustering: Clustering, groups: Ints, count: int) -> Reach:
    weights, distances = clustering.instance.weights, own_distances(clustering)
    rows = np.flatnonzero((groups >= 0) & (weights > 0) & np.isfinite(distances))
    rows = rows[np.lexsort((distances[rows], groups[rows]))]
    figures = np.full((3, count), np.nan)
    for group, members in enumerate(np.split(rows, np.searchsorted(groups[rows], np.arange(1, count)))):
        if len(members):
            far, served = distances[members], weights[members].cumsum()
            within = np.searchsorted(served, served[-1] * _PERCENTILE * (1 - 1e-12))
            figures[:, group] = weights[members] @ far / served[-1], far[within], far[-1]
    return Reach(*figures[:, :count])


def _distances_to(clustering: Clustering, positions: Ints) -> Floats:
    instance, rows = clustering.instance, np.flatnonzero(positions >= 0)
    distances = np.full(len(positions), np.nan)
    if not len(rows):
        return distances
    if _is_wide(instance):
        return np.where(positions >= 0, _wide_distances(clustering, positions), np.nan)
    problem = checker_problem(instance)
    if clustering.centers is None:
        distances[rows] = problem.entries(rows, clustering.solution.astype(np.int64)[positions[rows]])
    else:
        plain = replace(
            problem, sites=clustering.centers, weights=np.ones(len(positions)), power=1, conditions={}
        )
        distances[rows] = Distances(plain).costs(rows, positions[rows], side=+1)
    return distances


def _is_wide(instance: Instance) -> bool:
    return (instance.dimensions or 0) >= WIDE and instance.metric in (Metric.EUCLIDEAN, Metric.COSINE)


def _wide_distances(clustering: Clustering, positions: Ints) -> Floats:
    """A cache's worth of rows at a time, where the checker would copy them all."""
    rows, centres, is_cosine = (
        clustering.instance.rows,
        clustering.centers,
        clustering.instance.metric is Metric.COSINE,
    )
    assert rows is not None
    assert centres is not None
    centres, squares = _directions(centres) if is_cosine else centres, np.empty(len(rows))
    for head in range(0, len(rows), size := 1 + _CACHED_VALUES // rows.shape[1]):
        part = slice(head, head + size)
        steps = centres[positions[part]]
        steps -= _directions(rows[part]) if is_cosine else rows[part]
        squares[part] = np.einsum("ij,ij->i", steps, steps)
    return squares / 2 if is_cosine else np.sqrt(squares)


def _directions(rows: Rows) -> Floats:
    scaled = rows.astype(np.float64)
    if rows.dtype == np.float64:  # The squares of its least numbers vanish.
        scaled /= np.abs(scaled).max(axis=1, keepdims=True)
    scaled /= np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None]
    return scaled


def _by_pairs(clustering: Clustering, distinct: Ints) -> Ints:
    costs, all_of = unit_costs(clustering.instance, clustering.solution[distinct]), np.arange(len(distinct))
    pairs = costs.gather(np.nextafter(costs.nearest(all_of).second, np.inf), all_of)
    centres = np.repeat(all_of, pairs.end - pairs.start)
    others = np.flatnonzero(distinct[centres] != clustering.labels[pairs.client])
    others = others[np.argsort(pairs.cost[others], kind="stable")]
    rows, firsts = np.unique(pairs.client[others], return_index=True)
    found = np.full(costs.n_clients, -1)
    found[rows] = centres[others[firsts]]
    return found


def _by_products(clustering: Clustering, distinct: Ints) -> Ints:
    rows, centres = clustering.instance.rows, clustering.centers
    assert rows is not None
    assert centres is not None
    centres, origin, offsets = centres[distinct], np.zeros(centres.shape[1]), np.zeros(len(distinct))
    if clustering.instance.metric is Metric.COSINE:
        centres = _directions(centres)
    else:
        origin = centres.mean(axis=0)  # Products keep their digits only near the origin.
        centres = centres - origin
        offsets = np.square(centres).sum(axis=1) / 2
    found, size = np.empty(len(rows), np.int64), 1 + _VALUES_AT_ONCE // max(centres.shape)
    for head in range(0, len(rows), size):
        part = slice(head, head + size)
        closeness = (rows[part] - origin) @ centres.T - offsets
        closeness[clustering.labels[part, None] == distinct] = -np.inf
        found[part] = closeness.argmax(axis=1)
    return found
