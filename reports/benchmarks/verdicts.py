"""The verdict on stability. No other tool proves one, so there are no peers."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

import certify
from reports.benchmarks.harness import Table, points_of, timed, timed_check


def run(quick: bool) -> list[Table]:
    certify.analyze(certify.solve(load_wine().data, 3, objective="kmeans"))  # compiles
    return [_verdicts(quick), _shortlists(quick)]


def _cases() -> list[tuple]:
    rng = np.random.default_rng(0)
    gaussians = rng.random((8, 40))[rng.integers(8, size=2000)] + 0.4 * rng.normal(size=(2000, 40))
    places = 12 * np.indices((4, 3)).reshape(2, -1).T + rng.normal(size=(12, 2))
    mixture = make_blobs(100_000, centers=places, random_state=0)[0]
    return [
        ("iris", load_iris().data, 3, 0.01, {}),
        ("wine, standardized", scale(load_wine().data), 3, 0.01, {}),
        ("breast cancer, standardized", scale(load_breast_cancer().data), 2, 0.01, {}),
        *((name, points_of(name), 15, 0.01, {}) for name in ("s1", "s2")),
        *((name, points_of(name), 15, 0.001, {}) for name in ("s3", "s4")),
        *(("2,000 × 40, eight Gaussians", gaussians, 8, eps, {}) for eps in (0.01, 0.001)),
        *((f"2,000 × {d} uniform noise", rng.random((2000, d)), 5, 0.01, {}) for d in (10, 20)),
        *((f"2,000 × {d} Gaussian noise", rng.normal(size=(2000, d)), 5, 0.01, {}) for d in (10, 20)),
        ("digits", points_of("digits"), 10, 0.01, {}),
        ("embeddings", points_of("embeddings"), 20, 0.01, {}),
        ("100,000 × 2 mixture", mixture, 12, 0.01, {}),
        ("the same among the points", mixture, 12, 0.01, {"centers": "data"}),
        ("the same, k-median", mixture, 12, 0.01, {"objective": "kmedian"}),
    ]


def _verdicts(quick: bool) -> Table:
    table = Table(
        "Verdicts",
        ["data", "k", "ε", "verdict", "low", "high", "seconds", "check, seconds", "core", "core, seconds"],
        summary="k-means with free centres unless stated, after a solve to a gap of 0.1% or for 2 s. The check "
        "includes that solve's proof. The core is sought for small stable data, with a limit of 10 s.",
    )
    for name, points, k, eps, problem in _cases()[: 3 if quick else None]:
        certificate = certify.solve(points, k, gap=1e-3, time_limit=2, **{"objective": "kmeans"} | problem)
        found, seconds = timed(certify.approximation_stability, certificate, eps)
        cells = ["", ""]
        if found.verdict == "stable" and points.size < 20_000:
            core, core_seconds = timed(certify.stable_core, certificate, eps, 10)
            cells = [f"{core.fraction:.1%}", core_seconds]
        ends = f"{found.low:.1%}", f"{found.high:.1%}"
        table.add(name, k, f"{eps:.1%}", found.verdict, *ends, seconds, timed_check(found, points)[0], *cells)
    return table


def _shortlists(quick: bool) -> Table:
    table = Table(
        "Five planted segments of 1,000 points in 5 dimensions",
        ["seed", "shortlist for k = 2..10", "seconds"],
        summary="Sweeps to a gap of 1%, with 3 s for each k.",
    )
    for seed in range(1 if quick else 3):
        points = make_blobs(1000, 5, centers=5, cluster_std=1.5, random_state=seed)[0]
        options = {"objective": "kmeans", "gap": 0.01, "time_limit": 3, "stability": True}
        sweep, seconds = timed(certify.sweep, points, range(2, 11), **options)
        table.add(seed, sweep.shortlist, seconds)
    return table
