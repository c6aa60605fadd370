"""k-means on embeddings and images, against faiss and scikit-learn."""

import numpy as np

import certify
from reports.benchmarks.harness import Table, in_new_process, peak_megabytes, points_of, timed, timed_check

KMEANS = {"objective": "kmeans"}
GAPS = [
    ("Fashion-MNIST", 10, "euclidean", 5),
    ("embeddings", 20, "euclidean", 10),
    ("32-d mixture", 50, "euclidean", 5),
    ("embeddings", 1000, "euclidean", 20),
    ("Fashion-MNIST", 10, "euclidean", 60),
    ("embeddings", 20, "euclidean", 60),
    ("embeddings", 20, "cosine", 60),
    ("embeddings", 100, "euclidean", 60),
]


def run(quick: bool) -> list[Table]:
    for kind in "fd":  # compiles
        certify.solve(points_of("embeddings")[:2000].astype(kind), 20, gap=0.05, **KMEANS)
    return [_searches(quick), _gaps(quick), _limits(quick)]


def _searches(quick: bool) -> Table:
    import faiss
    from sklearn.cluster import KMeans

    table = Table(
        "Reaching the cost of faiss",
        ["data", "k", "faiss, seconds", "certify, seconds", "share", "cost over KMeans(n_init=10)"],
        summary="faiss runs 25 iterations on all rows. The last column is for a limit of 8 s, and k up to 20.",
    )
    cases = [(name, k) for name in ("embeddings", "Fashion-MNIST") for k in (10, 20, 100, 1000)]
    for name, k in cases[: 1 if quick else None]:
        points, ratio = points_of(name), ""
        model = faiss.Kmeans(
            points.shape[1], k, niter=25, max_points_per_centroid=10**9, min_points_per_centroid=1
        )
        seconds = timed(model.train, points)[1]
        cost = model.index.search(points, 1)[0].sum(dtype=float)
        result = certify.solve(points, k, time_limit=8 if k <= 20 else max(seconds * 0.6, 1), **KMEANS)
        reached = next((past.seconds for past in result.history if past.upper_bound <= cost), np.inf)
        if k <= 20:
            ratio = (
                f"{result.upper_bound / -KMeans(k, n_init=10, random_state=0).fit(points).score(points):.4f}"
            )
        table.add(name, k, seconds, reached, reached / seconds, ratio)
    return table


def _bounded(name: str, k: int, metric: str, limit: float) -> tuple:
    points = points_of(name)
    certify.solve(points[:9000], 5, gap=0.9, metric=metric, **KMEANS)  # loads the compiled code
    result = certify.solve(points, k, metric=metric, time_limit=limit, **KMEANS)
    first, peak = next(past.seconds for past in result.history if past.lower_bound > 0), peak_megabytes()
    seconds, size = timed_check(result, points)
    return result.seconds, f"{result.gap:.2%}", first, peak, seconds, size / 1e6


def _gaps(quick: bool) -> Table:
    header = ["data", "k", "metric", "limit", "seconds", "gap", "first bound, seconds", "peak, MB"]
    table = Table("Gaps", [*header, "check, seconds", "proof, MB"], summary="Each row has its own process.")
    for case in GAPS[: 1 if quick else None]:
        table.add(*case, *in_new_process(_bounded, *case))
    return table


def _limits(quick: bool) -> Table:
    table = Table("Short limits", ["data", "k", "limit", "seconds", "empty clusters"])
    cases = [
        (name, k, limit) for name in ("embeddings", "Fashion-MNIST") for k in (100, 5000) for limit in (1, 5)
    ]
    for name, k, limit in cases[: 1 if quick else None]:
        result, seconds = timed(certify.solve, points_of(name), k, time_limit=limit, **KMEANS)
        table.add(name, k, limit, seconds, k - len(np.unique(result.labels)))
    return table
