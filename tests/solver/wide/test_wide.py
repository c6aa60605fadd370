"""k-means by matrix products: exact labels, true bounds, and the strength of search and bounds."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import certify
from certify.proof.archive import read_archive, write_archive
from certify.proof.checker.kinds.neighbours import NeighbourGroup
from certify.solver.wide.neighbours import neighbour_dual
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.deadline import Deadline
from tests.brute_force import assert_proof_holds

SEEDS = int(os.environ.get("CERTIFY_SEEDS", "40"))
NOISE = np.random.default_rng(0).normal(size=(2100, 128)).astype(np.float32)


def awkward(seed, n, d):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(4, d))[rng.integers(4, size=n)] * rng.choice([0, 3, 1e5]) + rng.normal(
        size=(n, d)
    )
    points = points.round() if seed % 3 == 0 else points
    points[rng.integers(n)] *= rng.choice([1, 1, 1e25])
    points = (points + rng.choice([0, 1e9])) * rng.choice([1, 1e-60, 1e40])
    return points, rng.choice([0.01, 1, 7], n) if seed % 2 else np.ones(n)


def least_cost(points, weights, k):
    """Over all partitions, from differences alone."""
    members = np.array(list(product([0], *[range(k)] * (len(points) - 1))))[:, None] == np.arange(k)[:, None]
    masses, pairs = members * weights, cdist(points, points, "sqeuclidean") / 2
    return (
        (((masses @ pairs) * masses).sum(axis=2) / np.maximum(masses.sum(axis=2), 1e-300)).sum(axis=1).min()
    )


def test_labels_are_the_nearest_at_any_scale():
    for seed in range(SEEDS):
        points, weights = awkward(seed, 300, 40)
        centres = points[:9] + np.random.default_rng(seed).choice([0, 1e-9], (9, 1)) * points[9:18]
        fit, squares = WideSet(points, weights).fit(centres), cdist(points, centres, "sqeuclidean")
        np.testing.assert_allclose(squares[np.arange(300), fit.labels], squares.min(axis=1), rtol=1e-12)
        assert (fit.second**2 <= np.sort(squares, axis=1)[:, 1] * (1 + 1e-12)).all()


def test_no_prices_give_a_false_neighbour_bound():
    shares = []
    for seed in range(2 * SEEDS):
        (points, weights), k, rng = awkward(seed, 8, 5), 2 + seed % 2, np.random.default_rng(seed)
        best, dual = (
            least_cost(points, weights, k),
            neighbour_dual(points, weights, k, np.zeros(8), Deadline()),
        )
        dual = neighbour_dual(points, weights, k, dual.next_potentials, Deadline())
        group = NeighbourGroup(points, weights)
        for spread in (0, 0.01, 0.3):
            levels, potentials = group.in_units(dual.prices * rng.normal(1, spread, (8, 2))).T
            derived = group.bound(k, levels, potentials, group.savings(0, levels, potentials))
            assert dual.bound * (spread == 0) <= derived <= best
        shares.append(dual.bound / (best or 1))
    assert np.quantile(shares, 0.7) > 0.85


@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_awkward_data_gets_true_bounds_and_no_empty_cluster(time_limit, tmp_path):
    for seed in range(SEEDS // 5):
        (points, weights), k = awkward(seed, 2100, 128), [1, 3, 40, 300][seed % 4]
        points[100:200], weights[:5] = points[200:300], 0
        result = certify.solve(points, k, objective="kmeans", weights=weights, time_limit=time_limit)
        assert_proof_holds(result, points, tmp_path / "proof")
        assert result.upper_bound == pytest.approx(
            weights @ cdist(points, result.centers, "sqeuclidean").min(axis=1), 1e-9, 0
        )
        assert len(np.unique(result.labels[5:])) == k


@pytest.mark.quick
def test_single_precision_is_kept_and_means_the_same(tmp_path):
    single, double = (certify.solve(NOISE.astype(kind), 200, objective="kmeans", gap=0.3) for kind in "fd")
    assert single.instance.rows.dtype == np.float32
    assert "points" not in vars(single.instance)
    assert (single.upper_bound, single.lower_bound) == (double.upper_bound, double.lower_bound)
    assert_proof_holds(single, NOISE.astype(float), tmp_path / "proof")
    with pytest.raises(certify.InputError, match=r"row 3, column 5.*infinite"):
        certify.solve(np.where(NOISE[3, 5] == NOISE, np.float32("inf"), NOISE), 8, objective="kmeans")


def test_planted_clusters_are_found_in_rows_sorted_by_cluster():
    points, planted = make_blobs(13_000, 32, centers=40, cluster_std=4, shuffle=False, random_state=1)
    result = certify.solve(points, 40, objective="kmeans", gap=0.06, time_limit=None)
    assert result.status == "within_gap"
    assert len(np.unique(np.c_[planted, result.labels], axis=0)) < 50


@pytest.mark.thorough
def test_the_search_beats_lloyd_and_the_bounds_are_near(tmp_path):
    many = certify.solve(NOISE, 200, objective="kmeans", gap=0.25, time_limit=None)
    assert (many.status, many.grounds.evidence.kind) == ("within_gap", "neighbours")
    assert many.upper_bound < 0.99 * KMeans(200, random_state=0).fit(NOISE).inertia_
    flat = NOISE[:, :14] @ NOISE[:14]  # on which the spectral bound is 0
    with ThreadPoolExecutor(1) as executor:
        few = certify.solve(flat, 20, objective="kmeans", gap=0.13, time_limit=None, executor=executor)
    assert (few.status, few.method) == ("within_gap", "semidefinite relaxation")
    assert_proof_holds(many, NOISE, tmp_path / "proof")
    assert_proof_holds(few, flat, tmp_path / "proof")


def test_a_point_may_not_count_in_two_groups(tmp_path):
    certify.save(certify.solve(NOISE, 200, objective="kmeans", gap=0.3), tmp_path / "proof")
    header, arrays = read_archive(tmp_path / "proof")
    arrays["evidence/rows"][0] = arrays["evidence/rows"][-1]
    write_archive(tmp_path / "edited", header, arrays)
    assert "two groups" in certify.verify(tmp_path / "edited", NOISE).reason


def test_ctrl_c_at_the_first_bound_keeps_it(tmp_path):
    raised = []

    def interrupt(now):
        if now.lower_bound > 0 and not raised:
            raised.append(signal.raise_signal(signal.SIGINT))

    result = certify.solve(NOISE, 8, objective="kmeans", progress=interrupt)
    assert (result.status, result.lower_bound > 0) == ("interrupted", True)
    assert_proof_holds(result, NOISE, tmp_path / "proof")


def test_fewer_distinct_rows_than_centres_cost_nothing():
    result = certify.solve(np.repeat(NOISE[:70], 30, axis=0), 80, objective="kmeans")
    assert (result.upper_bound, result.status) == (0, "optimal")


def test_noise_is_unstable_and_an_audit_beats_lloyd():
    audited = certify.audit(NOISE, KMeans(6, random_state=0).fit(NOISE), gap=0.5)
    assert audited.better.cost < audited.upper_bound
    assert certify.approximation_stability(audited).verdict == "unstable"


@pytest.mark.parametrize("seed", range(4))
def test_groups_are_joined_in_the_best_way_from_the_start(seed):
    """Nine groups that lie apart make four clusters. Every way to join them is tried here."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(100, 500, 9)
    groups = [rng.uniform(-4, 4, 160) + rng.normal(size=(size, 160)) for size in sizes]
    means, ways = np.array([group.mean(axis=0) for group in groups]), np.array([*product(range(4), repeat=8)])
    members = (np.c_[ways, np.zeros(len(ways))][:, None] == np.arange(4)[:, None]) * sizes
    explained = (members @ (means @ means.T) * members).sum(axis=2) / np.maximum(members.sum(axis=2), 1)
    optimum = sum(np.square(group).sum() for group in groups) - explained.sum(axis=1).max()
    first = certify.solve(np.vstack(groups), 4, objective="kmeans", gap=1, time_limit=None)
    assert first.upper_bound == pytest.approx(optimum, rel=1e-6)
