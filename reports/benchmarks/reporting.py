"""The time and size of a report on a million points, and the time of the paper's Table 1."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import certify
from reports.benchmarks.harness import Table, timed
from reports.paper import table1


def run(quick: bool) -> list[Table]:
    n = 50_000 if quick else 1_000_000
    table = Table(f"A report on {n:,} points", ["columns", "k", "result", "format", "seconds", "MB"])
    table.summary = "The target is under 10 s and under 5 MB."
    rng = np.random.default_rng(0)
    for d, k in ((2, 200), (10, 12)):
        groups = rng.integers(k, size=n)
        points = rng.normal(size=(n, d)) + (k * rng.random((k, d)))[groups]
        results: dict[str, Any] = {
            "certificate": certify.solve(points, k, objective="kmeans", time_limit=2),
            "audit": certify.audit(points, points[:k] + 0.5, objective="kmeans", time_limit=2),
        }
        results["analysis"] = certify.analyze(results["certificate"], time_limit=2)
        for name, result in results.items():
            for suffix in ("pdf", "png", "svg"):
                with TemporaryDirectory() as folder:
                    path = Path(folder) / f"report.{suffix}"
                    _, seconds = timed(certify.report, result, path)
                    table.add(d, k, name, suffix, seconds, path.stat().st_size / 1e6)
    return [table, _table1(quick)]


def _table1(quick: bool) -> Table:
    table = Table("The paper's Table 1", ["data", "seconds"])
    table.summary = (
        "The target is under 30 s in all, here with ten runs of Algorithm 1 and the proved optimum."
    )
    for name, points, classes in table1.datasets():
        if not quick or len(points) < 500:
            table.add(name, timed(table1.column, points, classes)[1])
    return table
