"""The secant bound for k-median, against all partitions and against known optima."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_digits

import certify
from certify.proof.checker import evidence_bound
from certify.proof.checker.kinds import secants
from certify.proof.checker.problem import Problem, Rejected
from tests.brute_force import assert_proof_holds


def free_problem(points, weights, **conditions):
    plain = Problem("euclidean", 1, True, weights, np.empty(0, np.int64), points, points)
    return replace(plain, conditions=conditions)


def one_group(n, slopes, toll):
    return {
        "members": np.arange(n),
        "sizes": np.array([n]),
        "units": np.array([0.01]),
        "caps": np.zeros(n * (n - 1) // 2, np.int64),
        "cut_counts": np.zeros(1, np.int64),
        "cuts": np.empty((0, 3), np.int64),
        "multipliers": np.empty(0),
        "slopes": slopes,
        "tolls": np.array([toll]),
    }


def best_two_clusters(points, weights, outliers):
    """Over all partitions, each part at the centre that Weiszfeld's steps reach. So never below the optimum."""
    n = len(points)
    masses = (np.arange(1, 2**n)[:, None] >> np.arange(n) & 1) * weights
    shares = masses
    for _ in range(60):
        apart = np.linalg.norm((shares @ points / shares.sum(axis=1)[:, None])[:, None] - points, axis=2)
        shares = masses / (apart + 1e-12)
    costs, parts = np.append(0, (masses * apart).sum(axis=1)), np.arange(2**n)
    served = (2**n - 1 - sum(1 << i for i in left) for left in combinations(range(n), outliers))
    return min((costs[parts & rows] + costs[~parts & rows]).min() for rows in served)


@pytest.mark.parametrize("outliers", [0, 1])
def test_no_slopes_or_tolls_prove_more_than_the_best_partition(outliers):
    ratios = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(7, rng.choice([1, 3, 30]))) * rng.choice([1, 1, 1, 0.01], (7, 1)) ** (
            seed % 2
        )
        weights = rng.uniform(1, rng.choice([1.1, 9]), 7)
        optimum, size = best_two_clusters(points, weights, outliers), points.shape[1] ** 0.5
        problem = free_problem(points, weights, **({"outliers": outliers} if outliers else {}))
        for _ in range(8):
            slopes, toll = (
                weights / size * rng.uniform(0.2, 1.5) * rng.uniform(0.9, 1.1, 7),
                rng.random() * size,
            )
            ratios.append(evidence_bound(problem, 2, "secants", one_group(7, slopes, toll)) / optimum)
    assert 0.75 < max(ratios) <= 1


def test_no_centre_is_deep_within_more_clearances_than_the_toll_pays_for():
    """The middle of a regular simplex attains the limit."""
    radii = secants.clearances(np.eye(9), 0.1)
    assert (1 - (8 / 9) / radii**2).sum() == pytest.approx(1)
    assert (radii <= 1).all()


def simplex_optimum(n):
    return min((size * (size - 1)) ** 0.5 + ((n - size) * (n - size - 1)) ** 0.5 for size in range(1, n))


@pytest.mark.parametrize("scale", [1, 2.0**-200, 2.0**200])
def test_a_regular_simplex_is_bounded_closely_at_any_scale(scale, tmp_path):
    points = (np.eye(40) + 1000) * scale
    found = certify.solve(points, 2, centers="anywhere")
    assert "secants" in found.method
    assert 0.98 * simplex_optimum(40) < found.lower_bound / scale <= simplex_optimum(40)
    assert_proof_holds(found, points, tmp_path / "p")


@pytest.mark.parametrize(("n", "outliers", "gap"), [(200, 0, 0.08), (300, 3, 0.12)])
def test_digits_get_a_gap_far_below_that_of_medoids(n, outliers, gap, tmp_path):
    points, weights = load_digits().data[:n], np.random.default_rng(0).uniform(1, 2, n)
    found = certify.solve(
        points, 10, gap, None, centers="anywhere", weights=weights, outliers=outliers or None
    )
    assert found.gap <= gap
    assert "secants" in found.method
    assert_proof_holds(found, points, tmp_path / "p")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"slopes": np.array([1.0, 0, 1, 1])}, "not positive"),
        ({"slopes": np.ones(3)}, "shape"),
        ({"tolls": np.array([-1.0])}, "negative"),
        ({"tolls": np.array([np.inf])}, "not finite"),
        ({"tolls": np.ones(2)}, "shape"),
    ],
)
def test_malformed_secants_are_rejected(change, reason):
    with pytest.raises(Rejected, match=reason):
        evidence_bound(
            free_problem(np.eye(4), np.ones(4)), 2, "secants", one_group(4, np.ones(4), 0.5) | change
        )


def test_secants_are_refused_for_kmeans():
    with pytest.raises(Rejected, match="k-means"):
        evidence_bound(replace(free_problem(np.eye(4), np.ones(4)), power=2), 2, "secants", {})
