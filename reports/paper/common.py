"""What the paper's experiments share: squared costs, the points as candidates, and a true clustering."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from certify import Certificate
from certify.reporting.plots.style import STYLE
from certify.solver.postsolve import clustering_at
from certify_lp.runtime.arrays import Floats, Ints
from reports.benchmarks.harness import Table

RESULTS = Path(__file__).parent / "results"
PROBLEM: dict[str, Any] = {"objective": "kmeans", "centers": "data"}


def true_clustering(points: Floats, classes: Ints, solved: Certificate) -> Certificate:
    """The classes 0, 1, …, each with its best medoid, beside the bounds that are already known."""
    medoids = np.array([_medoid(points, np.flatnonzero(classes == each)) for each in range(solved.k)])
    truth = clustering_at(solved.instance, np.sort(medoids), medoids.argsort().argsort()[classes])
    better = solved.clustering if solved.upper_bound < truth.cost else None
    return replace(solved, clustering=truth, better=better, audited=True)


def _medoid(points: Floats, members: Ints) -> int:
    """Under squared costs, the best member is the one nearest to the mean."""
    return int(members[((points[members] - points[members].mean(axis=0)) ** 2).sum(axis=1).argmin()])


def write_table(path: Path, title: str, header: list[str], rows: list[list[str]], summary: str = "") -> None:
    page = Table(title, header, rows, summary).markdown()
    path.write_text(page + "\n", encoding="utf-8")
    print(page + "\n")


@contextmanager
def figure_at(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.style.context(["default", STYLE]):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path, dpi=130)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)
