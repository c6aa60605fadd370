"""The stability analyses and exact multi-swap search. No other tool computes these, so there are no peers."""

import tracemalloc

import numpy as np
from sklearn.datasets import load_digits, load_iris

import certify
from reports.benchmarks.harness import Table, timed


def run(quick: bool) -> list[Table]:
    rng = np.random.default_rng(0)
    for metric in ("euclidean", "precomputed"):  # compiles
        certify.analyze(certify.solve(rng.random((40, 40)), 6, metric=metric), swap_size=2)
    return [_analyses(), _brackets(quick), _multi_swaps(quick), _growth(quick), _time_limits(quick)]


def _mixture(n: int, d: int, k: int, spread: float, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return rng.random((k, d))[rng.integers(0, k, n)] + spread * rng.normal(size=(n, d))


def _analyses() -> Table:
    table = Table(
        "The whole stability analysis",
        ["data", "k", "α* from", "α* to", "core at 0.1%", "at 1%", "at 5%", "seconds"],
        summary="Squared costs, centres among the points. In brackets: the share that is left undecided.",
    )
    for name, points, k in (("iris", load_iris().data, 3), ("digits", load_digits().data, 10)):
        analysis, seconds = timed(
            certify.analyze, certify.solve(points, k, objective="kmeans", centers="data")
        )
        cores = [f"{core.fraction:.1%} ({np.mean(~core.mask & ~core.moved):.1%})" for core in analysis.cores]
        table.add(
            name, k, f"{analysis.resilience.low:.5f}", f"{analysis.resilience.high:.5f}", *cores, seconds
        )
    return table


def _brackets(quick: bool) -> Table:
    table = Table(
        "The bracket on α*",
        ["points", "k", "instances", "greatest α*", "widest bracket", "slowest, seconds"],
        summary="Weighted mixtures in 3 dimensions, with both objectives.",
    )
    count = 6 if quick else 40
    for n, k in ((15, 4), (100, 5), (500, 20)):
        runs = []
        for seed in range(count):
            weights = np.random.default_rng(seed).pareto(1, n) + 1
            problem = {"objective": ["kmedian", "kmeans"][seed % 2], "centers": "data", "weights": weights}
            runs.append(timed(certify.resilience, certify.solve(_mixture(n, 3, k, 0.05, seed), k, **problem)))
        widest = max(result.high / result.low - 1 for result, _ in runs)
        table.add(
            n, k, count, max(result.high for result, _ in runs), f"{widest:.2%}", max(s for _, s in runs)
        )
    return table


def _multi_swaps(quick: bool) -> Table:
    table = Table(
        "Exact multi-swap search", ["data", "n", "k", "swap size", "gain over single swaps", "seconds"]
    )
    rng = np.random.default_rng(1)
    cases = [
        ("uniform, d = 2", rng.random((1000, 2)), 10, 2),
        ("uniform, d = 10", rng.random((1000, 10)), 10, 2),
        ("digits", load_digits().data[:1000], 10, 2),
        ("random matrix", rng.random((1000, 1000)), 10, 2),
        ("uniform, d = 2", rng.random((2000, 2)), 50, 3),
        ("uniform, d = 2", rng.random((5000, 2)), 100, 2),
    ]
    for name, data, k, size in cases[: 3 if quick else None]:
        metric = "precomputed" if "matrix" in name else "euclidean"
        found, seconds = timed(certify.local_search, data, k, size, metric=metric)
        gain = 1 - found.cost / certify.local_search(data, k, metric=metric).cost
        table.add(name, len(data), k, size, f"{gain:.2%}", seconds)
    return table


def _growth(quick: bool) -> Table:
    table = Table("β and γ as n grows", ["n", "d", "k", "β, seconds", "γ, seconds", "peak, MB"])
    for n, k in ((10_000, 20), (100_000, 20), (1_000_000, 20), (1_000_000, 1000))[: 2 if quick else None]:
        certificate = certify.solve(_mixture(n, 8, k, 0.02), k, gap=1, time_limit=2, objective="kmeans")
        seconds = [timed(measure, certificate)[1] for measure in (certify.beta, certify.separation)]
        tracemalloc.start()
        certify.beta(certificate)
        certify.separation(certificate)
        table.add(n, 8, k, *seconds, round(tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    return table


def _time_limits(quick: bool) -> Table:
    table = Table("The analysis under a time limit", ["n", "centres", "limit", "seconds", "what is known"])
    for n, limit in ((20_000, 3), (1_000_000, 1), (1_000_000, 10))[: 1 if quick else None]:
        for centers in ("data", "anywhere"):
            problem = {"objective": "kmeans", "centers": centers}
            certificate = certify.solve(_mixture(n, 2, 20, 0.02), 20, time_limit=3, **problem)
            analysis, seconds = timed(certify.analyze, certificate, limit)
            known = {
                "β": analysis.beta.applies,
                "γ": analysis.separation.applies,
                "rings": analysis.structure.applies,
                "pairing": analysis.pairing,
                "a rival": analysis.resilience.witness,
                "ORSS": analysis.orss.applies,
                "a core": analysis.cores[0].fraction,
            }
            table.add(n, centers, limit, seconds, ", ".join(name for name, value in known.items() if value))
    return table
