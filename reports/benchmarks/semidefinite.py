"""Free centres in many dimensions: the gap that is proved, and what checking it takes."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

import certify
from certify_lp.runtime.arrays import Floats
from reports.benchmarks.harness import Table, data_path, timed, timed_check


def _uci(*names: str, skip: int = 0) -> Floats:
    parts = [np.loadtxt(data_path(f"uci/{name}"), delimiter=",", skiprows=skip) for name in names]
    return np.vstack(parts)[:, :-1]


def _gaussians(n: int, d: int, k: int, spacing: float) -> Floats:
    """Unit variance, around means whose coordinates have the deviation `spacing`."""
    rng = np.random.default_rng(2027)
    return spacing * rng.normal(size=(k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))


def _bounds(quick: bool) -> Table:
    cases = [
        ("libras", _uci("movement_libras.data"), 15, 0.062, 10),
        ("well-separated Gaussians", _gaussians(20_000, 40, 10, 3.0), 10, 0.01, 25),
    ]
    if not quick:
        cases += [
            ("digits", load_digits().data, 10, 0.026, 20),
            ("pendigits", _uci("pendigits.tra", "pendigits.tes", skip=1), 10, 0.05, 40),
            ("overlapping Gaussians", _gaussians(20_000, 40, 10, 0.8), 10, 0.01, 25),
        ]
    header = ["data", "n × d", "k", "target", "reached after s", "gap", "s", "status", "check s", "proof MB"]
    table = Table(
        "Proved gaps in many dimensions",
        [*header, "cost / KMeans(n_init=10)", "its s"],
        summary="One run each with the default gap and the target's time limit. KMeans proves no bound.",
    )
    for name, points, k, gap, limit in cases:
        result, seconds = timed(certify.solve, points, k, time_limit=limit, objective="kmeans")
        reached = next((past.seconds for past in result.history if past.gap <= gap), "missed")
        checking, size = timed_check(result, points)
        peer, peer_seconds = timed(KMeans(k, n_init=10, random_state=0).fit, points)
        problem = name, "{:,} × {}".format(*points.shape), k, f"{gap:.1%} in {limit} s"
        outcome = reached, f"{100 * result.gap:.2g}%", seconds, result.status, checking, size / 1e6
        table.add(*problem, *outcome, f"{result.upper_bound / peer.inertia_:.5f}", peer_seconds)
    return table


def _medians(quick: bool) -> Table:
    cases = [
        ("libras", _uci("movement_libras.data"), 15),
        ("digits", load_digits().data, 10),
        ("pendigits", _uci("pendigits.tra", "pendigits.tes", skip=1), 10),
        ("overlapping Gaussians", _gaussians(5000, 40, 10, 0.8), 10),
        ("noise", _gaussians(5000, 20, 1, 0), 8),
    ]
    table = Table(
        "k-median", ["data", "n × d", "k", "gap", "s", "method", "check s"], summary="The limit is 20 s."
    )
    for name, points, k in cases[: 1 if quick else None]:
        result, seconds = timed(certify.solve, points, k, time_limit=20, centers="anywhere")
        shape, checking = "{:,} × {}".format(*points.shape), timed_check(result, points)[0]
        table.add(name, shape, k, f"{result.gap:.1%}", seconds, result.method, checking)
    return table


def _first_cost(points: Floats, k: int, start: str, seed: int) -> float:
    if start.startswith("KMeans"):
        return KMeans(k, n_init=1, random_state=seed).fit(points).inertia_
    return certify.solve(points, k, gap=1, seed=seed, start=start, objective="kmeans").upper_bound


def _starts(quick: bool) -> Table:
    cases = [("libras", _uci("movement_libras.data"), 15)]
    if not quick:
        cases += [
            ("digits", load_digits().data, 10),
            ("2,000 × 500 Gaussians", _gaussians(2000, 500, 20, 0.25), 20),
        ]
    table = Table(
        "Starts from projections",
        ["data", "k", "start", "cost above the best seen", "s"],
        summary="The first clustering (`gap=1`), as a mean over five seeds.",
    )
    for name, points, k in cases:
        runs = {
            start: [timed(_first_cost, points, k, start, seed) for seed in range(5)]
            for start in ("KMeans(n_init=1)", "project", "spectral")
        }
        best = min(cost for trials in runs.values() for cost, _ in trials)
        for start, trials in runs.items():
            cost, seconds = np.mean(trials, axis=0)
            table.add(name, k, start, f"{cost / best - 1:.2%}", seconds)
    return table


def run(quick: bool) -> list[Table]:
    warm_up = _gaussians(600, 30, 3, 0.3)
    certify.solve(warm_up, 3, gap=0.002, objective="kmeans", start="spectral")
    certify.solve(warm_up, 3, centers="anywhere")
    return [_bounds(quick), _medians(quick), _starts(quick)]
