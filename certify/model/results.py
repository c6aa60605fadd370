"""What the calls return."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from certify.model import wording
from certify.model.comparison import Interval, difference, matched_clusters, quotient
from certify.model.display import Readable, Section
from certify.model.instance import Instance
from certify_lp.arrays import Floats, Ints
from certify_lp.bracket import Snapshot, relative_gap
from certify_lp.evidence import Evidence


class Status(StrEnum):
    OPTIMAL = "optimal"
    WITHIN_GAP = "within_gap"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    STALLED = "stalled"
    BEATEN = "beaten"


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Readable):
    instance: Instance
    cost: float
    """The cost of `labels` at these centres, rounded up."""
    labels: Ints
    """Each client's position among the centres; -1 for a client of weight 0 that none can reach."""
    centers: Floats | None
    """None for a matrix."""
    center_indices: Ints | None
    """Rows of the candidates: ascending, but in the order of its groups if audited. None for free centres."""
    group_names: tuple[Any, ...] | None = None
    """In an audit of labels, the user's label of each cluster."""

    _brief = ("k", "cost")

    def sections(self) -> list[Section]:
        return wording.clustering_sections(self)

    @property
    def solution(self) -> Ints | Floats:
        """The centres as the algorithms take them: indices of candidates, or coordinates if they are free."""
        centres = self.centers if self.center_indices is None else self.center_indices
        assert centres is not None
        return centres

    @property
    def k(self) -> int:
        return len(self.solution)

    @property
    def center_names(self) -> list[Any] | None:
        """What the user calls the centres, where the candidates have names."""
        names = self.instance.source.candidate_names
        if names is None or self.center_indices is None:
            return None
        return [names[index] for index in self.center_indices.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Readable):
    """The LP relaxation of the problem with centres among the candidates."""

    instance: Instance
    k: int
    lower_bound: float
    y: Floats
    """The fractional opening of each candidate."""

    _brief = ("k", "lower_bound")

    def sections(self) -> list[Section]:
        return wording.relaxation_sections(self)


@dataclass(frozen=True, eq=False)
class Grounds:
    """What the checker needs to derive the lower bound. The evidence speaks of merged rows."""

    evidence: Evidence
    client_groups: Ints
    """For each client, the merged client that it is part of; -1 for weight 0."""
    candidate_groups: Ints
    """For each candidate, the merged candidate that stands for it."""


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Readable):
    """A clustering, and an interval that contains the optimal cost."""

    instance: Instance
    k: int
    clustering: Clustering | None
    """None if time ran out before any centres were found that serve everyone."""
    lower_bound: float
    status: Status
    method: str
    """What gave the lower bound, in words."""
    grounds: Grounds
    history: tuple[Snapshot, ...]
    seconds: float
    audited: bool = False
    """Whether `clustering` is the user's own."""
    better: Clustering | None = None
    """In an audit, a cheaper clustering if one was found."""
    least_cost: float = 0.0
    """Where there is a `better` one, the cost of `clustering` rounded down."""
    better_status: Status | None = None
    """Where the user's clustering is beaten, the status of `better`. A proof file doesn't keep it."""

    _brief = ("k", "lower_bound", "upper_bound", "gap", "status")

    def sections(self) -> list[Section]:
        return wording.certificate_sections(self)

    @property
    def upper_bound(self) -> float:
        return self.clustering.cost if self.clustering else float("inf")

    @property
    def gap(self) -> float:
        return relative_gap(self.lower_bound, self.upper_bound)

    @property
    def labels(self) -> Ints | None:
        return self.clustering.labels if self.clustering else None

    @property
    def centers(self) -> Floats | None:
        return self.clustering.centers if self.clustering else None

    @property
    def center_indices(self) -> Ints | None:
        return self.clustering.center_indices if self.clustering else None

    @property
    def center_names(self) -> list[Any] | None:
        return self.clustering.center_names if self.clustering else None

    @property
    def best(self) -> Clustering | None:
        """The cheapest clustering known."""
        return self.better or self.clustering

    @property
    def optimum(self) -> Interval:
        """Contains the optimal cost. In an audit it ends at the cost of `better`."""
        return Interval(self.lower_bound, self.better.cost if self.better else self.upper_bound)

    @property
    def excess(self) -> Interval:
        """Contains the amount by which the clustering costs more than the optimum."""
        return difference(Interval(self.least_cost if self.better else 0.0, self.upper_bound), self.optimum)

    @property
    def relative_excess(self) -> Interval:
        """The excess as a part of the optimal cost."""
        return quotient(self.excess, self.optimum)

    @cached_property
    def counterparts(self) -> Ints:
        """For each cluster of `better`, that of `clustering` under the matching that moves fewest rows."""
        if self.clustering is None or self.better is None:
            return np.arange(self.k)
        return matched_clusters(self.clustering.labels, self.better.labels, self.k)

    @property
    def moved(self) -> Ints:
        """The rows that `better` puts in another cluster."""
        if self.clustering is None or self.better is None:
            return np.empty(0, np.int64)
        before, after = self.clustering.labels, self.better.labels
        return np.flatnonzero((before >= 0) & (after >= 0) & (self.counterparts[after] != before))
