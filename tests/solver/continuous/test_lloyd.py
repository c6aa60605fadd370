"""The pruned descents, against distances computed in full."""

import numpy as np
import pytest

from certify.solver.continuous.lloyd import centres_of, descend, polish
from certify_lp.geometry.coreset import coreset_of
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.runtime.deadline import Deadline


def cloud_of(n, d, power, shift=0.0):
    rng = np.random.default_rng(n + d)
    points = rng.normal(size=(n, d)) + 5 * rng.integers(3, size=(n, d)) + shift
    return PointSet(points[spatial_order(points)], rng.uniform(0.5, 2, n), power)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("n", "d", "k", "shift"), [(700, 1, 5, 0), (3000, 2, 40, 1e9), (30_000, 9, 20, 0)])
def test_a_descent_ends_with_nearest_labels_and_level_centres(power, n, d, k, shift):
    cloud = cloud_of(n, d, power, shift)
    fit = descend(cloud, cloud.points[:: n // k][:k], Deadline())
    lengths = np.linalg.norm(cloud.points[:, None] - fit.centres, axis=2)
    assert np.allclose(fit.first, lengths.min(axis=1), rtol=1e-12)
    assert np.allclose(fit.first, lengths[np.arange(n), fit.labels], rtol=1e-12)
    assert (fit.second <= np.sort(lengths, axis=1)[:, 1] * (1 + 1e-12)).all()
    best = centres_of(cloud, fit.labels, Deadline())
    assert cloud.cost(cloud.distances(best, fit.labels)) == pytest.approx(fit.cost, rel=1e-7)


@pytest.mark.parametrize("power", [1, 2])
def test_no_cluster_stays_empty(power):
    cloud = cloud_of(200, 2, power)
    fit = descend(cloud, np.full((6, 2), 1e3), Deadline())
    assert np.bincount(fit.labels, minlength=6).all()


def test_medians_land_exactly_on_a_heavy_point_and_leave_a_light_one():
    corners, one_group = np.array([[0.0, 0], [2, 0], [1, 3**0.5]]), np.zeros(3, np.int64)
    assert centres_of(PointSet(corners, np.array([1, 1.8, 1]), 1), one_group, Deadline()).tolist() == [[2, 0]]
    middle = centres_of(PointSet(corners, np.ones(3), 1), one_group, Deadline(), corners[:1])
    assert middle == pytest.approx(corners.mean(axis=0, keepdims=True))


def test_transfers_leave_a_local_optimum_of_lloyd():
    cloud = PointSet(np.array([[0.0], [2], [3.2]]), np.ones(3), 2)
    stuck = descend(cloud, np.array([[1.0], [3.2]]), Deadline())
    assert stuck.cost == pytest.approx(2)
    assert polish(cloud, stuck, Deadline()).cost == pytest.approx(0.72)


def test_a_summary_keeps_weights_means_and_the_scatter_it_hides():
    cloud = cloud_of(5000, 3, 2)
    summary = coreset_of(cloud.points, cloud.weights, 300, Deadline())
    offsets = cloud.points - summary.points[summary.cell]
    assert len(summary.points) == 300
    assert summary.weights == pytest.approx(np.bincount(summary.cell, cloud.weights))
    assert np.bincount(summary.cell, cloud.weights * offsets[:, 0]) == pytest.approx(0, abs=1e-9)
    assert summary.scatter == pytest.approx(cloud.weights @ (offsets**2).sum(axis=1))
