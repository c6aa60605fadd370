"""TSPLIB with distances rounded down: the cases that took a published Benders solver hours, or that it left open."""

import certify
from reports.benchmarks.harness import Table, data_path, published, timed, timed_check
from reports.benchmarks.tsplib import METRIC

CASES = [
    ("fl1400", 400),
    ("u1432", 400),
    ("fl1400", 500),
    ("ch71009", 20_000),
    ("sw24978", 75),
    ("sw24978", 100),
    ("sw24978", 250),
    ("sw24978", 500),
    ("ch71009", 10_000),
]


def run(quick: bool) -> list[Table]:
    rows = {
        (row["instance"], int(row["p"])): row for row in published("published/duran_mateluna_2023_tsplib.csv")
    }
    header = ["instance", "k", "status", "cost", "certify (s)", "check (s)", "proof (MB)", "evidence"]
    table = Table("`gap=0` and `time_limit=1800`", [*header, "published cost", "published (s)"])
    table.summary = "A published run of 36,000 s ended at its time limit, without a proof."
    certify.solve(data_path("tsplib/rl1304.tsp"), 10, gap=0, metric=METRIC)
    for name, k in CASES[:1] if quick else CASES:
        path, theirs = data_path(f"tsplib/{name}.tsp"), rows.get((name, k), {})
        result, seconds = timed(certify.solve, path, k, gap=0, time_limit=1800, metric=METRIC)
        check_seconds, size = timed_check(result, path)
        ours = (
            result.status,
            int(result.upper_bound),
            seconds,
            check_seconds,
            size / 1e6,
            result.grounds.evidence.kind,
        )
        table.add(name, k, *ours, theirs.get("opt_or_best_known", ""), theirs.get("benders_seconds", ""))
    return [table]
