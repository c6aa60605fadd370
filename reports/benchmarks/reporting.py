"""The time and size of a report on a million points, of describing a result, and the time of the paper's Table 1."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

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
    return [table, _handing_on(quick), _table1(quick)]


def _handing_on(quick: bool) -> Table:
    n = 10_000 if quick else 100_000
    table = Table(f"Describing a result on {n:,} rows", ["data", "k", "call", "seconds"])
    table.summary = "The target is under 1 s for each call that writes no file."
    rng = np.random.default_rng(0)
    names, kinds = [f"customer {row}" for row in range(n)], rng.choice(list("ABCDE"), n)
    places = pd.DataFrame(
        {"name": names, "kind": kinds, "lat": rng.uniform(30, 50, n), "lon": rng.uniform(0, 30, n)}
    )
    customers = pd.DataFrame(rng.normal(size=(n, 10)), columns=list("abcdefghij")).assign(
        name=names, kind=kinds
    )
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list("abcdefghij")), (OneHotEncoder(), ["kind"])
    )
    pipeline = make_pipeline(steps, KMeans(8, n_init=1, random_state=0)).fit(customers)
    audit, seconds = timed(certify.audit, customers, pipeline, time_limit=0)
    table.add("a pipeline", 8, "audit without a search", seconds)
    cases = [("a pipeline", customers, audit)]
    for k in (25, 300):
        cases.append(("places", places, certify.solve(places, k, time_limit=2)))
        cases.append(("10 columns", customers, certify.solve(customers, k, objective="kmeans", time_limit=2)))
    for name, data, result in cases:
        with TemporaryDirectory() as folder:
            calls = {
                "assignments": certify.assignments,
                "profiles": certify.profiles,
                "predict": lambda found, data=data: found.predict(data),
                "print": str,
                "a notebook's cell": lambda found: found._repr_html_(),
            }
            for suffix in ("csv", "xlsx", "geojson")[: 2 + (name == "places")]:
                calls[f"writing .{suffix}"] = partial(
                    certify.write_assignments, path=Path(folder) / f"rows.{suffix}"
                )
            for call, function in calls.items():
                # A copy of the clustering has nothing remembered from the call before.
                fresh = replace(result, clustering=replace(result.clustering))
                table.add(name, result.k, call, timed(function, fresh)[1])
    return table


def _table1(quick: bool) -> Table:
    table = Table("The paper's Table 1", ["data", "seconds"])
    table.summary = (
        "The target is under 30 s in all, here with ten runs of Algorithm 1 and the proved optimum."
    )
    for name, points, classes in table1.datasets():
        if not quick or len(points) < 500:
            table.add(name, timed(table1.column, points, classes)[1])
    return table
