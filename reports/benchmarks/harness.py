"""What all benchmarks share: the data folder, the stopwatch and the tables."""

import csv
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def data_path(name: str) -> Path:
    if "CERTIFY_DATA" not in os.environ:
        raise SystemExit("Set CERTIFY_DATA to the folder of public data that docs/benchmarks.md describes.")
    return Path(os.environ["CERTIFY_DATA"]) / name


def published(name: str) -> list[dict[str, str]]:
    with data_path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def timed(call: Callable[..., Result], *args: object, **keywords: object) -> tuple[Result, float]:
    start = time.perf_counter()
    result = call(*args, **keywords)
    return result, time.perf_counter() - start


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
