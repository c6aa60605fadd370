"""The LP's value by `relaxation`, against HiGHS on the whole LP."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs

import certify
from reports.benchmarks.harness import Table, timed


def run(quick: bool) -> list[Table]:
    rng, digits = np.random.default_rng(11), load_digits().data
    cases = [
        ("digits", digits[1000:1400], 10, "kmeans"),
        ("uniform square", rng.random((400, 2)), 20, "kmedian"),
        ("digits", digits[1297:], 10, "kmedian"),
        ("uniform square", rng.random((500, 2)), 8, "kmeans"),
        ("breast cancer", load_breast_cancer().data[:450], 5, "kmedian"),
        ("mixture, d = 8", make_blobs(500, 8, centers=12, cluster_std=3, random_state=5)[0], 12, "kmeans"),
        ("Gaussian, d = 5", rng.normal(size=(400, 5)), 40, "kmedian"),
        ("digits", digits[:1000], 10, "kmeans"),
    ]
    table = Table(
        "The LP's value", ["data", "n", "k", "objective", "certify (s)", "HiGHS (s)", "faster", "difference"]
    )
    for method in ("auto", "full"):
        certify.relaxation(rng.random((100, 2)), 5, method)
    speedups = []
    for name, points, k, objective in cases[:2] if quick else cases:
        ours, our_time = timed(certify.relaxation, points, k, objective=objective)
        whole, whole_time = timed(certify.relaxation, points, k, "full", objective=objective)
        difference = f"{1 - ours.lower_bound / whole.lower_bound:.0e}"
        table.add(
            name,
            len(points),
            k,
            objective,
            our_time,
            whole_time,
            f"{whole_time / our_time:,.0f}×",
            difference,
        )
        if len(points) <= 500:
            speedups.append(whole_time / our_time)
    table.summary = f"At n = 400–500, {np.exp(np.log(speedups).mean()):,.0f}× faster in geometric mean."
    return [table]
