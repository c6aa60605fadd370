"""Free k-means to a gap of 0.01%, also where the relaxation leaves more."""

import numpy as np

import certify
from reports.benchmarks.harness import Table, points_of, published, timed, timed_check


def nodes(result) -> int:
    evidence = result.grounds.evidence
    return len(evidence.steps) if evidence.kind == "regions" else 1


def against_published(step: int) -> Table:
    table = Table(
        "Against the faster of two published exact solvers, on their machine",
        ["data", "k", "gap", "nodes", "solve (s)", "published (s)", "faster"],
    )
    for row in published("published/sudoso_aloise_2025_times_small.csv")[::step]:
        theirs = min(float(row["Time_SOS_SDP (s)"]), float(row["Time_CG_DCA (s)"]))
        result, seconds = timed(certify.solve, points_of(row["Data"]), int(row["k"]), objective="kmeans")
        table.add(
            row["Data"],
            row["k"],
            f"{result.gap:.3%}",
            nodes(result),
            seconds,
            theirs,
            f"{theirs / seconds:,.0f}×",
        )
    return table


def uniform(count: int) -> Table:
    header = ["n", "dimensions", "k", "gap", "nodes", "solve (s)", "check (s)"]
    table, rng, runs = Table("Uniform points", header), np.random.default_rng(2027), []
    for _ in range(count):
        points, k = rng.random((rng.integers(80, 401), rng.integers(2, 4))), int(rng.integers(5, 26))
        result, seconds = timed(certify.solve, points, k, time_limit=15, objective="kmeans")
        runs.append((result.gap <= 1e-4, seconds))
        if nodes(result) > 1 or result.gap > 1e-4:
            table.add(
                *points.shape, k, f"{result.gap:.3%}", nodes(result), seconds, timed_check(result, points)[0]
            )
    closed, times = zip(*runs, strict=True)
    table.summary = f"{sum(closed)} of {count} reach 0.01% within 15 s, the slowest in {max(times):.1f} s."
    table.summary += " These needed more than the root."
    return table


def run(quick: bool) -> list[Table]:
    certify.solve(points_of("pr299"), 8, objective="kmeans")  # loads the kernels
    return [against_published(5 if quick else 1), uniform(10 if quick else 60)]
