"""Large inputs with centres among the points."""

import certify
from reports.benchmarks.harness import (
    Table,
    data_path,
    in_new_process,
    peak_megabytes,
    points_of,
    published,
    timed,
    timed_check,
)


def measure(name: str, k: int, objective: str, gap: float) -> tuple[object, ...]:
    keywords = {"objective": objective, "centers": "data"}
    if name in ("usa13509", "sw24978"):
        data, keywords["metric"] = data_path(f"tsplib/{name}.tsp"), "euclidean-floor"
    else:
        data = points_of(name)
    result, seconds = timed(certify.solve, data, k, gap=gap, time_limit=120, **keywords)
    memory = peak_megabytes()
    shape = f"{result.instance.n_clients:,} × {result.instance.dimensions}"
    return (
        name,
        shape,
        k,
        objective,
        f"{gap:.1%}",
        f"{result.gap:.3%}",
        seconds,
        memory,
        timed_check(result, data)[0],
    )


def run(quick: bool) -> list[Table]:
    cases = [("letter", 26, "kmedian", 5e-3), ("birch1", 100, "kmeans", 1e-3)]
    if not quick:
        cases += [
            ("birch1", 100, "kmedian", 1e-3),
            ("birch2", 100, "kmeans", 1e-3),
            ("birch2", 100, "kmedian", 1e-3),
        ]
        cases += [
            ("shuttle", 7, "kmedian", 5e-3),
            ("16-d mixture", 20, "kmedian", 1e-3),
            ("2-d mixture", 10, "kmeans", 1e-3),
        ]
        rows = published("published/duran_mateluna_2023_tsplib.csv")
        cases += [
            (row["instance"], int(row["p"]), "kmedian", 1e-3)
            for row in rows
            if row["n"] in ("13509", "24978")
        ]
    header = ["data", "n × d", "k", "objective", "asked", "gap", "solve (s)", "peak (MB)", "check (s)"]
    table = Table(
        "Large inputs", header, summary="Each in a process of its own, so times include loading the kernels."
    )
    for case in cases:
        table.add(*in_new_process(measure, *case))
    return [table]
