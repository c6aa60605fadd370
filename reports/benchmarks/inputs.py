"""Users' inputs: a siting problem against spopt, a large CSV, the command's start and time limits."""

import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

import certify
from certify.readers import read_instance
from reports.benchmarks.harness import Table, timed


def run(quick: bool) -> list[Table]:
    with tempfile.TemporaryDirectory() as folder:
        return [
            reading(Path(folder), 200_000 if quick else 1_000_000),
            start_up(Path(folder)),
            time_limits([1] if quick else [1, 5]),
            siting([(400, 40)] if quick else [(400, 40), (600, 60), (2000, 200)], patience=120),
        ]


def _fastest(call: Callable[[], Any], repeats: int = 5) -> float:
    return min(timed(call)[1] for _ in range(repeats))


def siting(sizes: list[tuple[int, int]], patience: float) -> Table:
    header = ["clients × sites", "optimum", "certify s", "spopt on HiGHS s", "times faster"]
    table = Table("Siting with weighted clients, k = 15, proved optimal", header)
    table.summary = (
        f"Both get the same matrix. spopt's optimum is the same, or it is stopped at {patience:g} s."
    )
    for n_clients, n_sites in sizes:
        rng = np.random.default_rng(0)
        distances = cdist(100 * rng.random((n_clients, 2)), 100 * rng.random((n_sites, 2)))
        weights = rng.integers(1, 100, n_clients)
        ours = partial(certify.solve, distances, 15, gap=0, metric="precomputed", weights=weights)
        certificate, seconds = ours(), _fastest(ours, 3)
        # HiGHS overruns its own time limit in presolve, so the peer gets a process that can be ended.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_load_spopt)
            try:
                value, theirs = pool.apply_async(timed, (_spopt, distances, weights)).get(patience)
            except multiprocessing.TimeoutError:
                value, theirs = None, patience
        if certificate.status != "optimal" or (
            value and not np.isclose(certificate.upper_bound, value, 1e-7)
        ):
            raise RuntimeError(f"certify found {certificate!r}, and spopt {value}")
        over, optimum = "" if value else "> ", f"{certificate.upper_bound:,.2f}"
        size = f"{n_clients:,} × {n_sites}"
        table.add(size, optimum, seconds, f"{over}{theirs:.3g}", f"{over}{theirs / seconds:,.0f}")
    return table


def _load_spopt() -> None:
    import_module("spopt.locate")


def _spopt(distances: Any, weights: Any) -> float:
    import pulp
    from spopt.locate import PMedian

    model = PMedian.from_cost_matrix(distances, weights, p_facilities=15)
    return float(model.solve(pulp.HiGHS(msg=False, gapRel=0), results=False).problem.objective.value())


def reading(folder: Path, n: int) -> Table:
    import pandas as pd

    header = ["columns", "certify s", "polars s", "ratio", "pandas s", "ratio"]
    table = Table(f"Reading a CSV of {n:,} rows", header)
    table.summary = "certify's time runs to the validated problem; the others are the bare `read_csv`."
    rng, path = np.random.default_rng(0), folder / "large.csv"
    names = pl.select(name=pl.format("home {}", pl.int_range(n)), id=pl.int_range(n))
    frames = {
        "2 numbers": pl.DataFrame(rng.normal(size=(n, 2))),
        "8 numbers": pl.DataFrame(rng.normal(size=(n, 8))),
        "name, id, 4 short numbers": names.hstack(pl.DataFrame(rng.normal(size=(n, 4)).round(3))),
        "400 numbers, in a fiftieth of the rows": pl.DataFrame(rng.normal(size=(n // 50, 400))),
    }
    for name, frame in frames.items():
        frame.write_csv(path)
        ours, bare = (_fastest(partial(read, path)) for read in (read_instance, pl.read_csv))
        usual = _fastest(partial(pd.read_csv, path), 1)
        table.add(name, ours, bare, ours / bare, usual, ours / usual)
    return table


def start_up(folder: Path) -> Table:
    from sklearn.datasets import load_iris

    path, proof = str(folder / "iris.csv"), str(folder / "iris.proof")
    pl.DataFrame(load_iris().data).write_csv(path)
    certify.save(certify.solve(path, 3), proof)
    table = Table(
        "The command on 150 rows, once compiled", ["command", "s", "against importing sklearn.cluster"]
    )

    def seconds(*arguments: str) -> float:
        return _fastest(
            partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 3
        )

    baseline = seconds("-c", "import sklearn.cluster")
    for name, arguments in {
        "solve": ["solve", path, "-k", "3"],
        "solve, k-means": ["solve", path, "-k", "3", "--objective", "kmeans"],
        "verify": ["verify", proof, path],
        "--help": ["--help"],
    }.items():
        taken = seconds("-m", "certify", *arguments)
        table.add(name, taken, taken / baseline)
    return table


def time_limits(limits: list[int]) -> Table:
    import networkx as nx
    from sklearn.neighbors import kneighbors_graph

    rng = np.random.default_rng(0)
    plane, matrix = rng.random((200_000, 2)), {"metric": "precomputed"}
    neighbours = kneighbors_graph(plane[:20_000], 60, mode="distance", include_self=True)
    problems: dict[str, tuple[Any, int, dict[str, Any]]] = {
        "200,000 points in the plane": (plane, 50, {}),
        "the same, k-means": (plane, 50, {"objective": "kmeans"}),
        "the same, haversine": (plane * 80, 50, {"metric": "haversine"}),
        "20,000 × 32, k-means": (rng.random((20_000, 32)), 20, {"objective": "kmeans"}),
        "20,000 × 32, cosine": (rng.normal(size=(20_000, 32)), 20, {"metric": "cosine"}),
        "20,000 × 32, Manhattan": (rng.random((20_000, 32)), 20, {"metric": "manhattan"}),
        "random matrix, 3,000²": (rng.random((3000, 3000)), 20, matrix),
        "60 neighbours of 20,000 points": (neighbours, 1000, matrix),
        "grid graph of 2,500 nodes": (nx.grid_2d_graph(50, 50), 40, {}),
    }
    table = Table("Time limits, with gap=0", ["input", "limit s", "taken s", "status"])
    for name, (data, k, keywords) in problems.items():
        certify.solve(data, k, gap=0, time_limit=limits[0], **keywords)  # compiles
        for limit in limits:
            certificate, seconds = timed(certify.solve, data, k, gap=0, time_limit=limit, **keywords)
            table.add(name, limit, seconds, certificate.status)
    return table
