"""`local_search` against FasterPAM, whose time includes building its distance matrix."""

import kmedoids
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances

import certify
from reports.benchmarks.harness import Table, timed

SEEDS = 4


def fasterpam(points: np.ndarray, k: int, seed: int) -> float:
    return kmedoids.fasterpam(pairwise_distances(points), k, random_state=seed).loss


def run(quick: bool) -> list[Table]:
    table = Table("Local search", ["n", "d", "k", "certify (s)", "FasterPAM (s)", "faster", "cost ratio"])
    certify.local_search(np.random.default_rng(0).random((3000, 2)), 5)
    speedups, ratios = [], []
    for n in (4000,) if quick else (4000, 10_000):
        for d in (2, 16, 64):
            for k in (10, 200) if quick else (10, 50, 200):
                seconds, ratio = np.zeros(2), 0.0
                for seed in range(SEEDS):
                    # From clearly separate clusters to one cloud.
                    points = make_blobs(
                        n, d, centers=30, cluster_std=3.0**seed / 2, random_state=n + d + seed
                    )[0]
                    ours, our_time = timed(certify.local_search, points, k, seed=seed)
                    theirs, their_time = timed(fasterpam, points, k, seed)
                    seconds, ratio = (
                        seconds + np.array([our_time, their_time]) / SEEDS,
                        ratio + ours.cost / theirs / SEEDS,
                    )
                speedups.append(seconds[1] / seconds[0])
                ratios.append(ratio)
                table.add(n, d, k, *seconds, f"{speedups[-1]:.1f}×", f"{ratio:.4f}")
    table.summary = (
        f"Means over {SEEDS} Gaussian mixtures each. {np.exp(np.log(speedups).mean()):.1f}× faster in geometric mean "
        f"and {min(speedups):.1f}× at least; the mean cost ratio is {np.mean(ratios):.4f}."
    )
    return [table]
