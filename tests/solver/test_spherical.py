"""Spherical k-means against all partitions, and the older meaning of its keywords."""

import os
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import certify
from tests.brute_force import assert_proof_holds

SPHERICAL = {"objective": "kmeans", "metric": "cosine"}
IRIS = load_iris().data


def least_cost(points, weights, k):
    members = np.array(list(product([0], *[range(k)] * (len(points) - 1))))[:, None] == np.arange(k)[:, None]
    sums = (members * weights) @ (points / np.linalg.norm(points, axis=1, keepdims=True))
    return weights.sum() - np.linalg.norm(sums, axis=2).sum(axis=1).max()


def test_the_bounds_enclose_the_best_partition(tmp_path):
    found = []
    for seed in range(int(os.environ.get("CERTIFY_SEEDS", "30"))):
        rng, k = np.random.default_rng(seed), 1 + seed % 3
        points = rng.normal(rng.choice([0, 3]), size=(8, rng.choice([1, 2, 3, 9])))
        points[0] = points[1] * rng.choice([1, -1, 3])
        points *= 10.0 ** rng.integers(-20, 20, (8, 1))
        weights = rng.choice([0.0, 0.3, 1, 5], 8) + np.eye(8)[2]
        result, best = (
            certify.solve(points, k, weights=weights, gap=0.02, **SPHERICAL),
            least_cost(points, weights, k),
        )
        assert result.lower_bound - 1e-13 <= best <= result.upper_bound + 1e-13
        assert result.upper_bound == pytest.approx(
            weights @ cdist(points, result.centers, "cosine").min(axis=1)
        )
        assert_proof_holds(result, points, tmp_path / "proof")
        found.append(result.upper_bound <= 1.02 * best + 1e-13)
    assert np.mean(found) > 0.9


@pytest.mark.quick
def test_iris_is_proved_within_the_default_gap():
    result = certify.solve(IRIS, 3, **SPHERICAL)
    assert (result.status, result.explained_variance) == ("within_gap", None)
    np.testing.assert_allclose(np.linalg.norm(result.centers, axis=1), 1)
    assert certify.audit(IRIS, result.labels, **SPHERICAL).upper_bound == pytest.approx(result.upper_bound)
    among = certify.solve(IRIS, 3, centers="data", gap=0, **SPHERICAL)
    assert among.upper_bound == certify.solve(IRIS, 3, metric="cosine", gap=0).upper_bound


def test_a_rival_is_costed_on_the_sphere():
    points = np.random.default_rng(0).normal(size=(300, 10))
    certificate = certify.solve(points, 5, gap=0.5, **SPHERICAL)
    found = certify.approximation_stability(certificate)
    assert found.verdict == "unstable"
    assert cdist(points, found.rival.centers, "cosine").min(axis=1).sum() <= 1.01 * certificate.upper_bound


def test_a_proof_of_version_1_keeps_its_squared_distances(tmp_path):
    loaded = certify.load(Path(__file__).parents[1] / "proof" / "version-1-cosine.proof", IRIS)
    assert loaded.upper_bound == pytest.approx((cdist(IRIS, loaded.centers, "cosine").min(axis=1) ** 2).sum())
    assert "squared cosine distances" in str(loaded)
    assert_proof_holds(loaded, IRIS, tmp_path / "proof")


@pytest.mark.parametrize("shift", [0, 1e4])
def test_wide_rows_of_any_length(shift, tmp_path):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(2100, 128)) + shift) * rng.uniform(0.1, 9, (2100, 1))
    result = certify.solve(points, 6, time_limit=0.5, **SPHERICAL)
    assert result.upper_bound == pytest.approx(cdist(points, result.centers, "cosine").min(axis=1).sum())
    assert_proof_holds(result, points, tmp_path / "proof")
    assert certify.beta(result).applies
