"""Centres anywhere: gaps, published optima, and scikit-learn's KMeans side by side."""

import numpy as np
from sklearn.cluster import KMeans

import certify
from reports.benchmarks.harness import (
    Table,
    in_new_process,
    peak_megabytes,
    points_of,
    published,
    timed,
    timed_check,
)


def measure(name: str, k: int, objective: str, gap: float) -> tuple[object, ...]:
    points = points_of(name)
    keywords = {"objective": objective, "centers": "anywhere", "time_limit": 120}
    result, seconds = timed(certify.solve, points, k, gap=gap, **keywords)
    size, cost = f"{len(points):,}", f"{result.upper_bound:.7g}"
    return (
        name,
        size,
        k,
        objective,
        cost,
        f"{gap:.2%}",
        f"{result.gap:.4%}",
        seconds,
        timed_check(result, points)[0],
    )


def measure_with_memory(*case: object) -> tuple[object, ...]:
    return *measure(*case), peak_megabytes()


def gaps(quick: bool) -> list[Table]:
    cases = [("gr666", k, "kmeans", 2e-4) for k in range(2, 11)]
    cases += [("u1060", k, "kmeans", 1e-3) for k in range(10, 60, 10)]
    cases += [(f"s{number}", 15, "kmedian", 1e-3) for number in range(1, 5)]
    cases += [
        (name, 100, objective, 1e-3) for name in ("birch1", "birch2") for objective in ("kmeans", "kmedian")
    ]
    cases += [] if quick else [("rl5934", k, "kmeans", 3e-3) for k in range(60, 100, 10)]
    header = ["data", "n", "k", "objective", "cost", "asked", "gap", "solve (s)", "check (s)"]
    table = Table("Free centres in the plane", header)
    for case in cases:
        table.add(*measure(*case))
    large = Table(
        "A million points in the plane", [*header, "peak (MB)"], summary="Each in a process of its own."
    )
    for name in ["mixture"] if quick else ["mixture", "uniform"]:
        large.add(*in_new_process(measure_with_memory, name, 10, "kmeans", 1e-3))
    return [table, large]


def optima(quick: bool) -> Table:
    header = ["data", "k", "published", "cost", "gap", "method", "solve (s)"]
    table = Table(
        "Published k-means optima", header, summary="Default options. Published costs have six digits."
    )
    rows = [row for row in published("optima.csv") if row["centers"] == "anywhere"]
    for row in rows[:: 5 if quick else 1]:
        result, seconds = timed(certify.solve, points_of(row["instance"]), int(row["k"]), objective="kmeans")
        assert result.lower_bound <= float(row["value"]) * (1 + 1e-5)
        cost, gap = f"{result.upper_bound:.7g}", f"{result.gap:.4%}"
        table.add(row["instance"], row["k"], row["value"], cost, gap, result.method, seconds)
    return table


def against_kmeans(quick: bool) -> Table:
    header = ["data", "k", "KMeans (s)", "ours (s)", "mean difference", "worst difference"]
    summary = (
        "Our cost against that of `KMeans(n_init=10)`, with its running time as our time limit, over seeds."
    )
    table = Table("Cost in the time that KMeans takes", header, summary=summary)
    cases = [
        ("iris", 10),
        ("gr666", 10),
        ("u1060", 50),
        ("rl5934", 80),
        ("s4", 15),
        ("glass", 30),
        ("digits", 10),
    ]
    for name, k in cases + ([] if quick else [("letter", 26), ("birch1", 100), ("mixture", 10)]):
        points, runs = points_of(name), []
        for seed in range(2 if quick else 5):
            model, limit = timed(KMeans(k, n_init=10, random_state=seed).fit, points)
            result, seconds = timed(certify.solve, points, k, objective="kmeans", time_limit=limit, seed=seed)
            runs.append((limit, seconds, result.upper_bound / model.inertia_ - 1))
        limits, times, differences = np.array(runs).T
        table.add(
            name, k, limits.mean(), times.mean(), f"{differences.mean():+.3%}", f"{differences.max():+.3%}"
        )
    return table


def run(quick: bool) -> list[Table]:
    for name, k in (("u1060", 20), ("s4", 15), ("iris", 3)):  # loads the kernels
        certify.solve(points_of(name), k, objective="kmeans")
    KMeans(3).fit(points_of("iris"))
    return [*gaps(quick), optima(quick), against_kmeans(quick)]
