"""Algorithms 2 and 3 of the paper: cluster a projection of the points, and lift the groups back.

Both return up to k centroids in the original space, from which a search goes on.
"""

import math

import numpy as np

from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import swap_search
from certify_lp.bracket import Bracket
from certify_lp.costs.points import PointCosts
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.pca import principal_axes
from certify_lp.geometry.point_set import PointSet, cluster_means
from certify_lp.problem import LocationProblem
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline

ACCURACY = 0.5
"""The paper's ε."""
_SAMPLE, _BALL_CENTRES, _RADII = 2048, 256, 8  # Some 4,000 candidates, among which swaps take under a second.


def project_and_cluster(points: Floats, weights: Floats, k: int, seed: int, deadline: Deadline) -> Floats:
    """Algorithm 2: k-means in the best subspace of rank k. Needs more than k points."""
    view = _leading_coordinates(points, weights, k, np.random.default_rng(seed))
    search = IteratedSearch(PointSet(view, weights, 2), k, Bracket(0, deadline), seed)
    search.begin()
    search.improve(8)
    return _centroids(points, weights, search.best.labels)


def spectral_local_search(points: Floats, weights: Floats, k: int, seed: int, deadline: Deadline) -> Floats:
    """Algorithm 3: swaps among candidate centres, in a random image of the best subspace of rank k/ε."""
    rng = np.random.default_rng(seed)
    view = _leading_coordinates(points, weights, math.ceil(k / ACCURACY), rng)
    kept = math.ceil(4 * math.log(len(points)) / ACCURACY**2)
    with single_threaded_blas():
        if kept < view.shape[1]:
            view = view @ np.linalg.qr(rng.normal(size=(view.shape[1], kept)))[0]
        sites = ball_candidates(view, weights, k, rng)
    problem = LocationProblem(PointCosts(view, sites, weights, Metric.EUCLIDEAN, 2, False), k)
    return _centroids(
        points, weights, swap_search(problem, seed_solution(problem, rng), rng, deadline).nearest.position
    )


def ball_candidates(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Appendix B on a budget: the points, and for balls of growing radius around some, the centroid in each.

    The appendix lays a net over every ball, which takes exponentially many candidates in the dimension.
    """
    sample = rng.permutation(len(points))[: max(_SAMPLE, 2 * k)]
    places, masses = points[sample], weights[sample]
    norms = np.square(places).sum(axis=1)
    squares = norms[:_BALL_CENTRES, None] + norms - 2 * places[:_BALL_CENTRES] @ places.T
    ranked = np.sort(squares, axis=1)
    # From the nearest neighbour's distance to one that takes in a few clusters' worth of points.
    ends = np.maximum(ranked[:, [1, min(len(sample) - 1, 1 + 3 * len(sample) // k)]], 1e-12)
    candidates = [places]
    for limit in np.geomspace(ends[:, 0], ends[:, 1], _RADII):
        inside = (squares <= limit[:, None] + 1e-9) * masses
        candidates.append(inside @ places / inside.sum(axis=1, keepdims=True))
    return np.concatenate(candidates)


def _leading_coordinates(points: Floats, weights: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """The points in about their best subspace of this rank, by power iteration, and scaled to about 1."""
    offsets = points - points[0]
    offsets -= np.average(offsets, axis=0, weights=weights)
    offsets /= np.abs(offsets).max() or 1.0
    if rank >= min(points.shape):
        return np.asarray(offsets)
    axes = principal_axes(offsets * np.sqrt(weights / weights.max())[:, None], rank, rng)
    with single_threaded_blas():
        return np.asarray(offsets @ axes.T)


def _centroids(points: Floats, weights: Floats, labels: Ints) -> Floats:
    groups = np.unique(labels, return_inverse=True)[1]
    return np.asarray(points[0] + cluster_means(points - points[0], weights, groups))
