"""TSPLIB with distances rounded down, against the published runs of a Benders solver on another machine."""

import numpy as np

import certify
from reports.benchmarks.harness import Table, data_path, published, timed, timed_check

METRIC = "euclidean-floor"


def proofs(title: str, rows: list[dict[str, str]]) -> Table:
    header = ["instance", "k", "status", "certify (s)", "published (s)", "faster", "check (s)", "proof (MB)"]
    table, speedups, proved = Table(title, header), [], 0
    for row in rows:
        path, theirs = data_path(f"tsplib/{row['instance']}.tsp"), float(row["benders_seconds"])
        limit = 60 if theirs <= 100 else theirs / 2
        result, seconds = timed(certify.solve, path, int(row["p"]), gap=0, time_limit=limit, metric=METRIC)
        assert result.lower_bound <= int(row["opt_or_best_known"]) <= result.upper_bound
        check_seconds, size = timed_check(result, path)
        speedups.append(theirs / seconds)
        proved += result.status == "optimal"
        figures = seconds, row["benders_seconds"], f"{speedups[-1]:.1f}×", check_seconds, size / 1e6
        table.add(row["instance"], row["p"], result.status, *figures)
    table.summary = (
        f"{proved} of {len(rows)} proved; {np.exp(np.log(speedups).mean()):.0f}× faster in geometric mean."
    )
    return table


def defaults(rows: list[dict[str, str]]) -> Table:
    header = ["instance", "k", "relaxation (s)", "below the published LP", "solve (s)", "above the optimum"]
    table, figures = Table("The LP bound, and `solve` with its default gap", header), []
    for row in rows:
        path, k = data_path(f"tsplib/{row['instance']}.tsp"), int(row["p"])
        relaxed, lp_seconds = timed(certify.relaxation, path, k, metric=METRIC)
        result, seconds = timed(certify.solve, path, k, time_limit=30, metric=METRIC)
        # The published bounds are rounded up to whole numbers.
        below = 1 - np.ceil(relaxed.lower_bound) / float(row["phase1_lp_bound"])
        figures.append((lp_seconds, below, seconds, result.upper_bound / int(row["opt_or_best_known"]) - 1))
        table.add(row["instance"], k, lp_seconds, f"{below:.0e}", seconds, f"{figures[-1][3]:.4%}")
    table.summary = "At worst: {:.1f} s, {:.1e} below, {:.1f} s, {:.4%} above.".format(
        *np.max(figures, axis=0)
    )
    return table


def run(quick: bool) -> list[Table]:
    rows = [row for row in published("published/duran_mateluna_2023_tsplib.csv") if int(row["n"]) <= 71009]
    rows = rows[:9] if quick else rows
    certify.solve(data_path("tsplib/rl1304.tsp"), 10, gap=0, metric=METRIC)
    easy = [row for row in rows if float(row["benders_seconds"]) <= 100]
    hard = [row for row in rows if 100 < float(row["benders_seconds"]) <= 600]
    tables = [
        proofs("Published within 100 s", easy),
        defaults([row for row in rows if int(row["n"]) <= 6000]),
    ]
    return [*tables, proofs("Published in 100 to 600 s", hard)] if hard else tables
