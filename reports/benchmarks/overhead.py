"""The two ends: many tiny problems against scikit-learn, and long solves on one core against two."""

import os

import numpy as np

import certify
from reports.benchmarks.harness import Table, data_path, in_new_process, timed

LONG_SOLVES = {
    "fl3795, k = 150, proved": ("tsplib/fl3795.tsp", 150, {"gap": 0, "metric": "euclidean-floor"}),
    "rl5934, k = 20, proved": ("tsplib/rl5934.tsp", 20, {"gap": 0, "metric": "euclidean-floor"}),
    "letter, k = 26, to 0.5%": ("uci/letter-recognition.data", 26, {"gap": 0.005}),
    "birch1, free k-means, k = 100, to 0.1%": (
        "sipu/birch1.data.gz",
        100,
        {"gap": 0.001, "objective": "kmeans"},
    ),
    "pendigits, free k-means, k = 10, to 1%": (
        "uci/pendigits.tra",
        10,
        {"gap": 0.01, "objective": "kmeans", "columns": list(range(16))},
    ),
}


def many_tiny(count: int) -> Table:
    from sklearn.cluster import KMeans

    table = Table(
        f"{count} problems of 50 points, k = 3",
        ["problem", "d", "certified", "certify (s)", "KMeans (s)", "faster"],
    )
    table.summary = (
        "`solve` with its default gap, against `KMeans(n_init=10)`. Each has three overlapping groups."
    )
    for d in (2, 5):
        rng = np.random.default_rng(d)
        problems = rng.normal(size=(count, 50, d)) + rng.uniform(-4, 4, (count, 3, d))[:, np.arange(50) % 3]
        KMeans(3).fit(problems[0])
        theirs = sum(timed(KMeans(3, n_init=10, random_state=0).fit, points)[1] for points in problems)
        for objective, centers in (("kmedian", "data"), ("kmeans", "data"), ("kmeans", "anywhere")):
            for _ in range(2):  # the first pass loads the kernels
                runs = [
                    timed(certify.solve, points, 3, objective=objective, centers=centers)
                    for points in problems
                ]
            ours, certified = (
                sum(seconds for _, seconds in runs),
                sum(result.gap <= 1e-4 for result, _ in runs),
            )
            table.add(f"{objective}, {centers}", d, certified, ours, theirs, f"{theirs / ours:.1f}×")
    return table


def long_solve(name: str, cores: int) -> tuple[float, float]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])  # before numba counts them
    file, k, keywords = LONG_SOLVES[name]
    certify.solve(data_path(file), k, **{**keywords, "time_limit": 1})
    result, seconds = timed(certify.solve, data_path(file), k, time_limit=200, **keywords)
    return seconds, result.upper_bound


def run(quick: bool) -> list[Table]:
    if quick:
        return [many_tiny(30)]
    table = Table("Two cores against one", ["solve", "one (s)", "two (s)", "faster", "same cost"])
    for name in LONG_SOLVES:
        (one, first), (two, second) = (in_new_process(long_solve, name, cores) for cores in (1, 2))
        table.add(name, one, two, f"{one / two:.2f}×", "yes" if first == second else "no")
    return [many_tiny(300), table]
