"""Free centres end to end, against enumeration of all partitions and published optima."""

import csv
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from sklearn.cluster import KMeans

import certify
from certify_lp.runtime import threads
from tests.brute_force import assert_proof_holds


def best_partition(costs, n, k):
    """The least total of `costs[subset]` over partitions into at most k subsets, which are bit masks."""

    @cache
    def best(left, parts):
        if parts == 1 or not left:
            return costs[left]
        lowest = left & -left
        groups = (group for group in range(1, left + 1) if group & left == group and group & lowest)
        return min(costs[group] + best(left ^ group, parts - 1) for group in groups)

    return best(2**n - 1, k)


def subsets(n):
    return [[i for i in range(n) if mask >> i & 1] for mask in range(2**n)]


def exact_kmeans(points, weights, k):
    rows = [[Fraction(x) for x in row] for row in points.tolist()]
    shares = [Fraction(w) for w in weights.tolist()]
    apart = [[sum((a - b) ** 2 for a, b in zip(p, q, strict=True)) for q in rows] for p in rows]
    costs = [
        sum(shares[i] * shares[j] * apart[i][j] for i in group for j in group if i < j)
        / (sum(shares[i] for i in group) or Fraction(1))
        for group in subsets(len(rows))
    ]
    return best_partition(costs, len(rows), k)


def nearly_exact_kmedian(points, weights, k):
    """Just above the optimum: each subset at its best member, or where plain Weiszfeld steps lead."""
    n = len(points)
    shares = (np.arange(2**n)[:, None] >> np.arange(n) & 1) * weights
    points = points - points[0]
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    lengths = np.ones(shares.shape)
    for _ in range(300):
        pulls = shares / np.maximum(lengths, 1e-14 * apart.max() + 1e-100)
        centres = pulls @ points / np.maximum(pulls.sum(axis=1, keepdims=True), 1e-200)
        lengths = np.linalg.norm(centres[:, None] - points, axis=2)
    costs = np.minimum((shares * lengths).sum(axis=1), (shares @ apart).min(axis=1))
    return best_partition(costs.tolist(), n, k) * (1 + 1e-13)


def awkward_problem(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(2, 9)), int(rng.choice([1, 2, 2, 3, 5, 12, 30]))
    points = rng.normal(size=(n, d)) * rng.choice([1, 1, 0.1, 0], d) + 4 * rng.integers(2, size=(n, 1))
    if rng.random() < 0.3:
        points = np.round(points)
    if rng.random() < 0.3:
        points = points[rng.integers(n, size=n)]
    points = points * rng.choice([1, 1, 1e-9, 1e11]) + rng.choice([0, 0, 0, 1e9])
    if rng.random() < 0.1:
        points = points.astype(np.float32).astype(np.float64)
    weights = [np.ones(n), rng.integers(3, size=n) * 1.0, 10 ** rng.uniform(-6, 6, n)][rng.integers(3)]
    weights[0] += not weights.any()
    options = {"gap": rng.choice([0, 1e-4, 1e-4]), "time_limit": rng.choice([1e-3, 0.3, 0.3])}
    return (
        points,
        weights,
        int(rng.integers(1, n + 1) if rng.random() < 0.3 else min(n, 2 + seed % 2)),
        options,
    )


def assert_verifies(certificate, points, folder):
    certify.save(certificate, folder / "proof")
    checked = certify.verify(folder / "proof", points)
    assert checked.valid, checked.reason
    assert certificate.lower_bound <= checked.lower_bound
    return checked.lower_bound


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
@pytest.mark.parametrize("seed", range(40))
def test_bounds_contain_the_optimum_over_all_partitions(objective, seed, tmp_path):
    points, weights, k, options = awkward_problem(seed)
    found = certify.solve(points, k, objective=objective, centers="anywhere", weights=weights, **options)
    derived = assert_verifies(found, points, tmp_path)
    if objective == "kmeans":
        optimum = exact_kmeans(points, weights, k)
        assert optimum <= Fraction(found.upper_bound)
    else:
        optimum = nearly_exact_kmedian(points, weights, k)
    assert Fraction(derived) <= optimum
    if found.status == "optimal":
        assert found.upper_bound <= optimum * (1 + 2e-9)


def test_published_optima_are_reached_and_never_passed(data_dir):
    with (data_dir / "optima.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["instance"] in ("gr666", "iris")]
    for row in rows:
        if row["centers"] == "anywhere":
            points = np.loadtxt(data_dir / row["file"], skiprows=1)
            found = certify.solve(points, int(row["k"]), objective="kmeans", gap=2e-4)
            assert found.upper_bound == pytest.approx(float(row["value"]), rel=1e-5)
            assert found.lower_bound <= float(row["value"]) * (1 + 1e-5)
            assert found.gap <= 2e-3


@pytest.mark.thorough
def test_the_pool_finds_the_published_optimum_among_tiny_clusters(data_dir):
    points = np.loadtxt(data_dir / "uci/glass.data", delimiter=",", usecols=range(1, 10))
    assert certify.solve(points, 45, objective="kmeans", gap=0.02).upper_bound == pytest.approx(
        32.0395, rel=1e-5
    )


@pytest.mark.parametrize("seed", [24, 63, 173, 326, 455, 1012])
def test_points_alone_in_their_clusters_do_not_stall_the_bound(seed):
    points, weights, k, _ = awkward_problem(seed)
    assert certify.solve(points, k, centers="anywhere", weights=weights).gap <= 1e-4


def blobs(n, d, k, spread, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + spread * rng.normal(size=(k, d))[rng.integers(k, size=n)]


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.thorough
def test_many_points_are_certified_through_summaries(objective, shift, tmp_path):
    points = blobs(25_000, 2, 6, 3) + shift
    weights = np.random.default_rng(1).uniform(0.1, 2, len(points))
    found = certify.solve(points, 6, objective=objective, centers="anywhere", weights=weights, gap=1e-3)
    assert found.gap <= 1e-3
    assert_verifies(found, points, tmp_path)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_a_plane_in_many_dimensions_is_solved_as_the_plane(objective, tmp_path):
    flat = blobs(300, 2, 4, 2)
    points = flat @ np.linalg.qr(np.random.default_rng(0).normal(size=(200, 2)))[0].T
    found = certify.solve(points, 4, objective=objective, centers="anywhere")
    assert found.gap <= 1e-4
    assert found.lower_bound <= certify.solve(flat, 4, objective=objective, centers="anywhere").upper_bound
    assert_verifies(found, points, tmp_path)


@pytest.mark.parametrize(
    ("points", "method", "gap"),
    [
        (blobs(400, 40, 4, 10), "margins", 1e-6),
        (blobs(200, 40, 4, 0.3), "secants", 0.04),
        (blobs(16, 40, 4, 0.3), "among the points", 0.2),
        (blobs(200, 40, 4, 1) * np.r_[np.ones(3), np.full(37, 0.12)], "principal axes", 0.2),
    ],
)
def test_kmedian_in_many_dimensions_gets_the_bound_that_suits_it(points, method, gap, tmp_path):
    found = certify.solve(points, 4, gap, centers="anywhere")
    assert method in found.method
    assert found.gap <= gap
    assert found.status != "time_limit"
    assert_verifies(found, points, tmp_path)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_one_centre_is_proved_optimal_in_any_dimension(objective):
    found = certify.solve(blobs(300, 50, 3, 2), 1, objective=objective, centers="anywhere", gap=0)
    assert found.status == "optimal"


@pytest.mark.thorough
def test_a_gap_that_the_relaxation_cannot_reach_stalls():
    points = np.random.default_rng(0).random((1500, 2))
    found = certify.solve(points, 10, objective="kmeans", gap=0, time_limit=None)
    assert found.status in ("stalled", "optimal")
    assert found.gap < 0.01


@pytest.mark.parametrize(("d", "k"), [(2, 30), (20, 8)])
def test_no_dearer_than_ten_restarts_of_scikit_learn(d, k):
    points = blobs(600, d, 12, 1.5)
    found = certify.solve(points, k, objective="kmeans", gap=0.05)
    assert found.upper_bound <= KMeans(k, n_init=10, random_state=0).fit(points).inertia_ * (1 + 1e-4)


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    points = blobs(12_000, 2, 20, 4)
    several = certify.solve(points, 14, objective="kmeans", gap=3e-3)
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    one = certify.solve(points, 14, objective="kmeans", gap=3e-3)
    assert np.array_equal(several.centers, one.centers)
    assert several.lower_bound == one.lower_bound


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
@pytest.mark.parametrize("weight", [1e-270, 1e-300, 1e-310])
@pytest.mark.parametrize("dimensions", [2, 5])
def test_weights_near_underflow_get_an_answer(objective, weight, dimensions, tmp_path):
    points = np.random.default_rng(0).random((30, dimensions))
    keywords = {"objective": objective, "centers": "anywhere", "gap": 0.3}
    plain = certify.solve(points, 3, **keywords)
    tiny = certify.solve(points, 3, weights=np.full(30, weight), **keywords)
    assert tiny.lower_bound <= plain.upper_bound * weight
    assert tiny.upper_bound >= plain.lower_bound * weight
    assert_proof_holds(tiny, points, tmp_path / "proof")
