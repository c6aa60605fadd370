"""Many rows, in memory and in partitions.

One row alone, with any seed and a share of the rows: python -m reports.benchmarks.billion ROW [--seed S] [--scale X]
The files go to the folder that TMPDIR names, which needs 17 GB for a billion rows.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import certify
from reports.benchmarks.harness import Table, in_new_process, peak_megabytes, timed

HEADER = ["data", "n × d", "k", "asked", "gap", "solve (s)", "CPU (s)", "peak (MB)", "check (s)", "remark"]
Rows = Iterator[tuple[object, ...]]


def blobs(seed: int, part: int, rows: int, k: int) -> np.ndarray:
    """As scikit-learn's make_blobs draws them: centres in ±10 and unit noise, so that some clusters overlap."""
    centres, random = (
        np.random.default_rng(seed).uniform(-10, 10, (k, 2)),
        np.random.default_rng([seed, part]),
    )
    return centres.take(random.integers(k, size=rows), axis=0) + random.standard_normal((rows, 2))


def sorted_wide(seed: int, part: int, rows: int, spread: float) -> np.ndarray:
    """Two files for each of ten clusters, in their order. Centres lie about 11·spread apart, and the noise is 1."""
    centre = np.random.default_rng(seed).normal(scale=spread, size=(10, 64))[part // 2]
    return centre + np.random.default_rng([seed, part]).standard_normal((rows, 64))


def write_files(folder: Path, count: int, make: Callable[[int], np.ndarray]) -> Path:
    import pyarrow
    from pyarrow.parquet import write_table

    for part in range(count):
        table = pyarrow.table({f"x{at}": column for at, column in enumerate(make(part).T)})
        write_table(table, folder / f"part-{part}.parquet", use_dictionary=False)
    return folder


@contextmanager
def plane_folder(n: int, seed: int) -> Iterator[Path]:
    count = max(4, n // 5_000_000)
    with tempfile.TemporaryDirectory() as folder:
        yield write_files(Path(folder), count, lambda part: blobs(seed, part, n // count, 10))


def warm_up(dimensions: int, executor: object = None) -> None:
    """Loads the libraries and the compiled kernels, here and on the workers."""
    import dask.array

    points = np.random.default_rng(0).normal(size=(40_000, dimensions)) + 9 * (np.arange(40_000) % 3)[:, None]
    certify.solve(dask.array.from_array(points, (2000, -1)), 3, 0.01, objective="kmeans", executor=executor)


def measured(
    data: object, k: int, gap: float, limit: float, checks: bool = True, **keywords: object
) -> list[object]:
    start = time.process_time()
    found, seconds = timed(
        certify.solve, data, k, gap=gap, time_limit=limit, **{"objective": "kmeans", **keywords}
    )
    cpu, check = time.process_time() - start, "-"
    if checks:
        with tempfile.TemporaryDirectory() as folder:
            certify.save(found, Path(folder) / "rows.proof")
            verification, check = timed(certify.verify, Path(folder) / "rows.proof", data)
            assert verification.valid, verification.reason
    shape = f"{found.instance.n_clients:,} × {found.instance.dimensions}"
    return [shape, k, f"{gap:.1%}", f"{found.gap:.3%}", seconds, cpu, peak_megabytes(), check]


def on_folder(folder: Path, dimensions: int, gap: float, limit: float, checks: bool = True) -> list[object]:
    warm_up(dimensions)
    return measured(folder, 10, gap, limit, checks)


def in_memory(n: int, seed: int, objective: str, centers: str) -> list[object]:
    from sklearn.cluster import KMeans

    points, keywords = blobs(seed, 0, n, 20), {"objective": objective, "centers": centers}
    certify.solve(points[:400_000], 20, gap=0.02, **keywords)
    row = measured(points, 20, 1e-3, 120, **keywords)
    if objective != "kmeans":
        return [*row, ""]
    model, seconds = timed(KMeans(20, n_init=1, random_state=seed).fit, points)
    return [
        *row,
        f"{row[4] / seconds:.2f} of the {seconds:.3g} s of KMeans, which took {model.n_iter_} steps",
    ]


def on_workers(folder: Path, count: int) -> list[object]:
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=count, **options) as cluster, Client(cluster, set_as_default=False) as client:
        warm_up(2, client)
        return measured(folder, 10, 1e-3, 600, False, executor=client)


def billion(scale: float, seed: int) -> Rows:
    with plane_folder(int(1e8 * scale), seed) as folder:
        few = in_new_process(on_folder, folder, 2, 1e-3, 600)
    yield "Parquet files", *few, ""
    with plane_folder(int(1e9 * scale), seed) as folder:
        many = in_new_process(on_folder, folder, 2, 1e-3, 600)
    yield "ten times as many", *many, f"{many[4] / few[4]:.1f}× the time, {many[6] / few[6]:.2f}× the memory"


def memory(scale: float, seed: int) -> Rows:
    for objective, centers in (("kmeans", "anywhere"), ("kmedian", "anywhere")):
        yield (
            f"in memory, {objective}, {centers}",
            *in_new_process(in_memory, int(1e7 * scale), seed, objective, centers),
        )


def wide(scale: float, seed: int) -> Rows:
    for spread, limit in ((5.0, 300), (0.6, 300), (0.0, 30)):
        with tempfile.TemporaryDirectory() as name:
            folder = write_files(
                Path(name), 20, lambda part, s=spread: sorted_wide(seed, part, int(250_000 * scale), s)
            )
            remark = (
                f"centres {spread * 128**0.5:.0f} deviations apart"
                if spread
                else "pure noise, with a limit of 30 s"
            )
            yield "sorted Parquet files", *in_new_process(on_folder, folder, 64, 0.03, limit), remark


def workers(scale: float, seed: int) -> Rows:
    with plane_folder(int(3e8 * scale), seed) as folder:
        one, two = (in_new_process(on_workers, folder, count) for count in (1, 2))
    yield "one worker process", *one, "CPU and memory are the client's"
    yield "two worker processes", *two, f"{one[4] / two[4]:.2f}× as fast"


ROWS = {row.__name__: row for row in (billion, memory, wide, workers)}


def table_of(names: list[str], scale: float, seed: int) -> Table:
    summary = (
        "Each in a process of its own, with the kernels loaded. The peak covers the solve and the check."
    )
    table = Table("Many rows", HEADER, summary=summary)
    for name in names:
        for row in ROWS[name](scale, seed):
            table.add(*row)
    return table


def run(quick: bool) -> list[Table]:
    return [table_of(["billion", "wide"], 0.01, 0) if quick else table_of(list(ROWS), 1, 0)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run some rows of this topic, and write nothing.")
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    options = parser.parse_args()
    table_of(options.rows, options.scale, options.seed)
