"""What all benchmarks share: the data, the stopwatch and the tables."""

import csv
import gzip
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

import certify

Result = TypeVar("Result")


def data_path(name: str) -> Path:
    if "CERTIFY_DATA" not in os.environ:
        raise SystemExit("Set CERTIFY_DATA to the folder of public data that docs/benchmarks.md describes.")
    return Path(os.environ["CERTIFY_DATA"]) / name


def points_of(name: str) -> np.ndarray:
    """A generated or public set of points. scikit-learn loads late, as `wide` measures memory without it."""
    from sklearn.datasets import load_digits, make_blobs

    if name in ("mixture", "2-d mixture"):
        return make_blobs(1_000_000, 2, centers=10, random_state=3)[0]
    if name == "16-d mixture":
        return make_blobs(100_000, 16, centers=20, cluster_std=3, random_state=3)[0]
    if name == "32-d mixture":
        return make_blobs(20_000, 32, centers=50, cluster_std=4, random_state=3)[0]
    if name == "uniform":
        return np.random.default_rng(0).random((1_000_000, 2))
    if name == "digits":
        return load_digits().data
    if name == "embeddings":
        rows = np.load(data_path("embeddings/glosses.npy")).astype(np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
    if name == "Fashion-MNIST":  # from Debian's dataset-fashion-mnist
        with gzip.open("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784).astype(np.float32)
    if name == "glass":
        return np.loadtxt(data_path("uci/glass.data"), delimiter=",", usecols=range(1, 10))
    if name == "glass_scaled":
        return np.loadtxt(data_path("mssc/glass.txt"), skiprows=1)
    if name == "letter":
        return np.loadtxt(data_path("uci/letter-recognition.data"), delimiter=",", usecols=range(1, 17))
    if name == "shuttle":
        parts = [data_path(f"uci/shuttle.{part}") for part in ("trn", "tst")]
        return np.vstack([np.loadtxt(part, delimiter=",", usecols=range(9)) for part in parts])
    if (path := data_path(f"sipu/{name}.data.gz")).exists():
        return np.loadtxt(path)
    return np.loadtxt(data_path(f"mssc/{name}.txt"), skiprows=1)


def published(name: str) -> list[dict[str, str]]:
    with data_path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def timed(call: Callable[..., Result], *args: object, **keywords: object) -> tuple[Result, float]:
    start = time.perf_counter()
    result = call(*args, **keywords)
    return result, time.perf_counter() - start


def timed_check(certificate: "certify.Certificate", data: object) -> tuple[float, int]:
    """The seconds that `verify` takes to accept the saved proof, and the proof's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "benchmark.proof"
        certify.save(certificate, path)
        verdict, seconds = timed(certify.verify, path, data)
        assert verdict.valid, verdict.reason
        return seconds, path.stat().st_size


def in_new_process(call: Callable[..., Result], *args: object) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *args).result()


def peak_megabytes() -> int:
    """The most memory that this process has held, as Linux reports it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


@dataclass
class Table:
    """Prints its rows as they come, so that a long run shows progress."""

    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    summary: str = ""

    def add(self, *cells: object) -> None:
        self.rows.append([f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells])
        print(self.title, "|", " | ".join(self.rows[-1]), flush=True)

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        table = "\n".join("| " + " | ".join(line) + " |" for line in lines)
        return "\n\n".join(filter(None, [f"## {self.title}", self.summary, table]))
