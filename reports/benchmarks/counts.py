"""Outliers and sizes with free centres, against k-means-constrained and in many dimensions."""

import math

import numpy as np

import certify
from reports.benchmarks.harness import Table, data_path, in_new_process, points_of, timed, timed_check


def by_peer(points, k, sizes) -> tuple[float, float]:
    """In a process of its own, as its OR-Tools and highspy each bring a HiGHS."""
    from joblib.externals.loky import get_reusable_executor
    from k_means_constrained import KMeansConstrained

    model, seconds = timed(KMeansConstrained(k, **sizes, n_init=2, random_state=0, n_jobs=2).fit, points)
    get_reusable_executor().shutdown()  # Its idle workers would keep this process for minutes.
    return float(np.square(points - model.cluster_centers_[model.labels_]).sum()), seconds


def against_peer(n: int) -> Table:
    from sklearn.datasets import make_blobs

    table = Table(
        f"{n:,} points in the plane, k = 20, sizes within 10% of equal, to a gap of 1% or for 30 s",
        [
            "points",
            "k-means-constrained (s)",
            "its cost reached (s)",
            "cost ratio",
            "gap",
            "seconds",
            "check (s)",
        ],
    )
    table.summary = "k-means-constrained makes one start on each core, where its default is ten in all."
    rng, sizes = np.random.default_rng(7), {"size_min": n * 9 // 200, "size_max": n * 11 // 200}
    for name, points in {
        "uniform": rng.random((n, 2)),
        "20 Gaussians": make_blobs(n, centers=20, random_state=7)[0],
        "12 Gaussians": make_blobs(n, centers=12, random_state=7)[0],
    }.items():
        cost, theirs = in_new_process(by_peer, points, 20, sizes)
        result, seconds = timed(certify.solve, points, 20, 0.01, 30, objective="kmeans", **sizes)
        reached = min((past.seconds for past in result.history if past.upper_bound <= cost), default=math.inf)
        ratio = f"{result.upper_bound / cost:.5f}"
        table.add(name, theirs, reached, ratio, f"{result.gap:.2%}", seconds, timed_check(result, points)[0])
    return table


def by_themselves(is_quick: bool) -> Table:
    from sklearn.datasets import load_iris

    table = Table(
        "k-means, to a gap of 0.1% or for 10 s", ["points", "k", "conditions", "gap", "seconds", "check (s)"]
    )
    s1, digits = points_of("s1"), points_of("digits")
    scattered = np.vstack([s1, np.random.default_rng(7).uniform(-5e5, 1.5e6, (100, 2))])
    cases = [
        ("iris", load_iris().data, 3, {"size_min": 50, "size_max": 50}),
        ("s1 and 100 scattered points", scattered, 15, {"outliers": 100}),
    ]
    if not is_quick:
        cases += [
            ("digits", digits, 10, {"size_min": 179, "size_max": 180}),
            ("digits", digits, 10, {"outliers": 0.02}),
            ("embeddings", points_of("embeddings"), 20, {"size_min": 1350, "size_max": 1650}),
            ("embeddings", points_of("embeddings"), 20, {"outliers": 0.02}),
        ]
    for name, points, k, stated in cases:
        result, seconds = timed(certify.solve, points, k, 1e-3, 10, objective="kmeans", **stated)
        words = ", ".join(f"{keyword} = {value}" for keyword, value in stated.items())
        table.add(name, k, words, f"{result.gap:.2%}", seconds, timed_check(result, points)[0])
        if points is scattered:
            truth = np.loadtxt(data_path("sipu/s1.labels0.gz"))
            means = np.array([s1[truth == label].mean(axis=0) for label in np.unique(truth)])
            found = len(set(np.square(means[:, None] - result.centers).sum(axis=2).argmin(axis=1)))
            table.summary = f"{found} of s1's 15 published clusters get a centre of their own."
    return table


def run(quick: bool) -> list[Table]:
    warm_up = np.random.default_rng(0).random((8000, 2))
    for stated in ({"outliers": 9}, {"size_min": 1900}):
        certify.solve(warm_up, 4, 0.01, objective="kmeans", **stated)
    certify.solve(warm_up[:400].reshape(-1, 4), 4, 1e-3, 5, objective="kmeans", size_min=50)
    return [by_themselves(quick), against_peer(1000 if quick else 20_000)]
