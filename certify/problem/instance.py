"""The problem as the user stated it, after validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np

from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints


class Objective(StrEnum):
    KMEDIAN = "kmedian"
    KMEANS = "kmeans"


class Centers(StrEnum):
    DATA = "data"
    ANYWHERE = "anywhere"


@dataclass(frozen=True, eq=False)
class Source:
    """Where the numbers came from and what the user calls them. No algorithm reads this."""

    name: str | None = None
    columns: tuple[str, ...] = ()
    client_names: Any = None
    """None, or a sequence with one identifier a client."""
    candidate_names: Any = None
    layout: Floats | None = None
    """Coordinates for drawing the clients of a matrix."""
    k: int | None = None
    """The number of centres, where the file states it."""
    notes: tuple[str, ...] = ()
    """Sentences on what was left out or assumed in reading, for a summary to show."""
    files: tuple[str, ...] = ()
    """The files that were read, which no output may replace."""
    lines: Any = None
    """For each client, its line in the file."""
    table: Any = None
    """The table whose rows are the clients, with the columns that aren't clustered."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The keywords with which the same data gives the same numbers again."""
    scaling: tuple[Floats, Floats] | None = None
    """The means and deviations of the columns, if they were standardized."""
    client_ids: Any = None
    """The column that `id` names."""
    is_network: bool = False
    """Whether the rows are nodes, of which only those with a weight are clients."""

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def place(self, row: int, column: int | None = None) -> str:
        """A row or cell, in the words of an error message."""
        parts = [self.name or "data", f"row {row}" if self.lines is None else f"line {self.lines[row]}"]
        if column is not None:
            parts.append(
                f"column {self.columns[column]!r}" if column < len(self.columns) else f"column {column}"
            )
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class Instance:
    """Has `points`, or with the precomputed metric a `matrix`. Arrays are float64 and in the user's order."""

    objective: Objective
    centers: Centers
    metric: Metric
    weights: Floats
    fixed: Ints
    points: Floats | None = None
    candidates: Floats | None = None
    """None where the candidates are the points themselves."""
    matrix: Any = None
    """Clients by candidates: a dense array where inf can't serve, or a canonical CSR array without inf."""
    source: Source = field(default_factory=Source)
    dropped: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows with a missing value. Each has the weight 0 and the numbers of `first_kept`, so it changes no cost."""
    conditions: Mapping[str, Any] = field(default_factory=dict)
    """The side conditions that were stated, by keyword."""

    @property
    def first_kept(self) -> int:
        return int(np.count_nonzero(self.dropped == np.arange(len(self.dropped))))

    @property
    def dropped_candidates(self) -> Ints:
        return self.dropped if self.points is not None and self.candidates is None else self.dropped[:0]

    @property
    def power(self) -> int:
        return 2 if self.objective is Objective.KMEANS else 1

    @property
    def sites(self) -> Floats | None:
        """The coordinates of the candidates."""
        return self.points if self.candidates is None else self.candidates

    @property
    def n_clients(self) -> int:
        return len(self.weights)

    @property
    def n_candidates(self) -> int:
        return int(self.matrix.shape[1]) if self.sites is None else len(self.sites)

    @property
    def dimensions(self) -> int | None:
        return None if self.points is None else int(self.points.shape[1])
