"""The problem as the user stated it, after validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from certify.errors import shown
from certify.problem.network import Network
from certify.text.numbers import listed
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints, Rows

_MOST_NAMED = 10


class Objective(StrEnum):
    KMEDIAN = "kmedian"
    KMEANS = "kmeans"
    COVERAGE = "coverage"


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
    is_geographic: bool = False
    """Whether `layout` holds longitudes and latitudes."""
    links: Ints | None = None
    """The two nodes of each edge of a network that has a `layout`."""
    transform: Any = None
    """What a pipeline does to the user's rows to give the points."""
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

    @property
    def client_keys(self) -> Any:
        """What other tables know the clients by, if anything."""
        return self.client_names if self.client_ids is None else self.client_ids

    def in_user_units(self, places: Any) -> Any:
        """Undoes the standardizing."""
        return places * self.scaling[1] + self.scaling[0] if self.scaling else places

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def rows_in_words(self, rows: Sequence[int]) -> str:
        """The first few of these clients, for an error message."""
        names = self.client_names
        words = [f"row {row}" if names is None else shown(names[row]) for row in rows[:_MOST_NAMED]]
        return listed([*words, *rows[_MOST_NAMED:]], _MOST_NAMED)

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
    rows: Rows | None = None
    """The points as they are kept, which for wide data that came in single precision is float32."""
    candidates: Floats | None = None
    """None where the candidates are the points themselves."""
    matrix: Any = None
    """Clients by candidates: a dense array where inf can't serve, a canonical CSR array without inf, or a Network."""
    source: Source = field(default_factory=Source)
    dropped: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows with a missing value. Each has the weight 0 and the numbers of `first_kept`, so it changes no cost."""
    conditions: Mapping[str, Any] = field(default_factory=dict)
    """The side conditions that were stated, by keyword."""
    squares_cosines: bool = False
    """k-means with the cosine metric had this meaning in proofs of format version 1."""

    @cached_property
    def points(self) -> Floats | None:
        return None if self.rows is None else self.rows.astype(np.float64, copy=False)

    @property
    def network(self) -> Network | None:
        """The matrix, if it is a large network whose distances are searched for and not stored."""
        return self.matrix if isinstance(self.matrix, Network) else None

    @property
    def is_spherical(self) -> bool:
        """Whether the centres are directions."""
        return self.metric is Metric.COSINE and self.centers is Centers.ANYWHERE

    @property
    def has_unequal_weights(self) -> bool:
        """Whether a share of the weight is something else than a share of the clients."""
        return not np.isin(self.weights, (0, 1)).all()

    @property
    def first_kept(self) -> int:
        return int(np.count_nonzero(self.dropped == np.arange(len(self.dropped))))

    @property
    def dropped_candidates(self) -> Ints:
        return self.dropped if self.rows is not None and self.candidates is None else self.dropped[:0]

    @property
    def power(self) -> int:
        is_squared_already = self.metric is Metric.COSINE and not self.squares_cosines  # half a squared chord
        return 2 if self.objective is Objective.KMEANS and not is_squared_already else 1

    @property
    def sites(self) -> Floats | None:
        """The coordinates of the candidates."""
        return self.points if self.candidates is None else self.candidates

    @property
    def n_clients(self) -> int:
        return len(self.weights)

    @property
    def n_candidates(self) -> int:
        if self.rows is None:
            return int(self.matrix.shape[1])
        return len(self.rows if self.candidates is None else self.candidates)

    @property
    def dimensions(self) -> int | None:
        return None if self.rows is None else int(self.rows.shape[1])
