"""The two ends: many tiny problems against scikit-learn, and long solves on one core against two."""

import os
from functools import partial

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
    from sklearn.datasets import make_blobs

    header = ["data", "k", "problem", "within 0.01%", "certify (s)", "KMeans (s)", "faster"]
    table = Table(f"{count} problems of 50 points", header, summary="`solve` against `KMeans(n_init=10)`.")
    families = [
        (f"{d}-d blobs", 3, [make_blobs(50, d, random_state=seed)[0] for seed in range(count)])
        for d in (2, 5)
    ]
    for name, k, problems in [*families, ("2-d uniform", 5, np.random.default_rng(0).random((count, 50, 2)))]:
        KMeans(k).fit(problems[0])
        theirs = sum(timed(KMeans(k, n_init=10, random_state=0).fit, points)[1] for points in problems)
        for objective, centers in (("kmedian", "data"), ("kmeans", "data"), ("kmeans", "anywhere")):
            solve = partial(certify.solve, k=k, objective=objective, centers=centers)
            for _ in range(2):  # the first pass loads the kernels
                results, seconds = zip(*(timed(solve, points) for points in problems), strict=True)
            certified, ours = sum(result.gap <= 1e-4 for result in results), sum(seconds)
            table.add(name, k, f"{objective}, {centers}", certified, ours, theirs, f"{theirs / ours:.1f}×")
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
