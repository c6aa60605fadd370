"""Side conditions among candidates: against the plain problem, and against published values."""

import numpy as np

import certify
from certify.readers import read_instance
from reports.benchmarks.harness import Table, data_path, published, timed, timed_check

LIMIT = 15
"""Seconds for each TSPLIB case."""


def against_plain(cases: list[tuple[str, int]]) -> Table:
    table = Table(
        f"TSPLIB, to a gap of 0.01% or for {LIMIT} s",
        ["instance", "k", "condition", "gap", "seconds", "times the plain"],
    )
    for name, k in cases:
        points = read_instance(data_path(f"tsplib/{name}.tsp")).points
        plain, base = timed(certify.solve, points, k, time_limit=LIMIT)
        table.add(name, k, "none", f"{plain.gap:.3%}", base, 1.0)
        lengths = np.linalg.norm(points - plain.centers[plain.labels], axis=1)
        conditions = {
            "2% of outliers": {"outliers": 0.02},
            "a penalty that 5% exceed": {"penalty": np.quantile(lengths, 0.95)},
            "a limit of 0.9 of the longest": {"max_distance": 0.9 * lengths.max()},
        }
        for words, keywords in conditions.items():
            result, seconds = timed(certify.solve, points, k, time_limit=LIMIT, **keywords)
            table.add(name, k, words, f"{result.gap:.3%}", seconds, seconds / base)
    return table


def against_published(title: str, files: list[str], gap: float, limit: float, peer=None) -> Table:
    """`peer` takes our result, and gives HiGHS's cell and its seconds."""
    header = ["instance", "published", "cost", "gap", "certify (s)", "check (s)", *["HiGHS (s)"] * bool(peer)]
    table, ours, theirs, reached = Table(title, header), 0, 0, 0
    values = {row["file"]: row["value"] for row in published("published/location.csv")}
    for file in files:
        path = data_path(file)
        metric = "euclidean-floor" if path.name.startswith("cpmp") else None
        result, seconds = timed(certify.solve, path, gap=gap, time_limit=limit, metric=metric)
        cells = [f"{result.upper_bound:.2f}", f"{result.gap:.2%}", seconds, timed_check(result, path)[0]]
        if peer:
            cell, taken = peer(result)
            cells, theirs = [*cells, cell], theirs + taken
        table.add(path.name, values.get(file, "none"), *cells)
        ours, reached = ours + seconds, reached + (result.status in ("optimal", "within_gap"))
    aim = f"reach {gap:.1%}" if gap else "are proved"
    table.summary = f"{reached} of {len(files)} {aim} within {limit} s each, in {ours:.1f} s in all."
    if peer:
        table.summary += f" HiGHS takes {theirs:.0f} s, or {theirs / ours:.1f} times as long."
    return table


def files_of(folder: str, *patterns: str) -> list[str]:
    return [
        f"{folder}/{path.name}" for pattern in patterns for path in sorted(data_path(folder).glob(pattern))
    ]


def warm_up() -> None:
    for file in ("uflp/D1.1", "cpmp/cpmp10.txt", "cpmp/SJC1.dat"):
        certify.solve(data_path(file), gap=0)
    points = np.random.default_rng(0).random((1500, 2))
    certify.solve(points, 5, max_distance=0.4, outliers=3)
    certify.solve(points, 5, 0.01, objective="coverage", max_distance=0.15)


def run(quick: bool) -> list[Table]:
    warm_up()
    if quick:
        return [against_plain([("rl1304", 10)]), against_published("Weak LPs", ["uflp/MO1"], 0, 60)]
    return [
        against_plain(
            [
                ("rl1304", 10),
                ("rl1304", 100),
                ("pcb3038", 10),
                ("pcb3038", 100),
                ("rl5934", 10),
                ("rl5934", 500),
            ]
        ),
        against_published("Opening costs with weak LPs", files_of("uflp", "M*"), 0, 60),
        against_published("Capacities, São José dos Campos", files_of("cpmp", "SJC*"), 0, 120),
        against_published("Capacities, to 724 points", files_of("cpmp", "lin*", "u7*"), 0.01, 30),
        against_published("Capacities, 3,038 points", files_of("cpmp", "p3038_600*"), 0.02, 120),
    ]
