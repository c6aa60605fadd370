"""What `solve` and `audit` return for partitioned data. Labels are lazy, and nothing else has a value for each row."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from certify.errors import InputError
from certify.problem.partitioned import NEEDS_MEMORY
from certify.results.certificate import Certificate, Grounds, Status, bounds_section, verdict_section
from certify.results.clustering import Clustering, centre_name, cluster_name
from certify.results.comparison import Interval
from certify.text.numbers import counted, listed, up
from certify.text.sections import Section
from certify_lp.bracket import Snapshot
from certify_lp.evidence import Evidence
from certify_lp.runtime.arrays import Ints

_MOST_CLUSTERS = 15
_ROUNDING = 1e-9  # Far above the relative error of the scatter's sums.


@dataclass(frozen=True, eq=False)
class SummedEvidence(Evidence):
    """Evidence of a kind that docs/partitioned-proofs.md lists."""

    name: str
    fields: dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedClustering(Clustering):
    """`labels` is a Dask array with the chunks of the data."""

    row_counts: Ints = field(kw_only=True)
    """Of each cluster."""

    def sections(self) -> list[Section]:
        title = f"A clustering with {counted(self.k, 'centre')} that costs {up(self.cost)}"
        return [self.table(title), problem_section(self.instance, self.k)]

    def table(self, title: str) -> Section:
        shown = sorted(np.argsort(-self.row_counts, kind="stable")[:_MOST_CLUSTERS].tolist())
        rows = [(cluster_name(self, at), f"{self.row_counts[at]:,}", centre_name(self, at)) for at in shown]
        ending = f"; the {len(shown)} largest of {self.k:,}" * (len(shown) < self.k)
        return Section(title + ending, table=[("cluster", "rows", "centre"), *rows])


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedCertificate(Certificate):
    """Its `instance` is a `PartitionedInstance`, so whatever needs the rows in memory raises InputError."""

    scatter: float = field(default=0.0, kw_only=True)
    """The rows' squared distances from their mean. A proof file doesn't keep it."""

    @classmethod
    def of(
        cls,
        clustering: PartitionedClustering,
        k: int,
        lower_bound: float,
        status: Status,
        method: str,
        evidence: SummedEvidence,
        history: tuple[Snapshot, ...],
        seconds: float,
    ) -> Self:
        grounds = Grounds(evidence, np.empty(0, np.int64), np.empty(0, np.int64))
        return cls(clustering.instance, k, clustering, lower_bound, status, method, grounds, history, seconds)

    def sections(self) -> list[Section]:
        assert isinstance(self.clustering, PartitionedClustering)
        clusters, problem = self.clustering.table("The clusters"), problem_section(self.instance, self.k)
        return [verdict_section(self), bounds_section(self), problem, clusters]

    @cached_property
    def explained_variance(self) -> Interval | None:
        if self.instance.power != 2 or not self.scatter > 1e-280:
            return None
        most, least = self.upper_bound * (1 + _ROUNDING), self.lower_bound * (1 - _ROUNDING)
        return Interval(1 - most / self.scatter, 1 - least / self.scatter)

    @cached_property
    def counterparts(self) -> Ints:
        raise InputError(NEEDS_MEMORY)

    @property
    def moved(self) -> Ints:
        raise InputError(
            "moved needs the data in memory; compare labels with better.labels, which are Dask arrays"
        )

    def predict(self, rows: Any) -> Ints:
        raise InputError(NEEDS_MEMORY)

    def as_record(self) -> dict[str, Any]:
        """Plain values for JSON."""
        assert isinstance(self.clustering, PartitionedClustering)
        shares, names = self.explained_variance, "k lower_bound upper_bound gap status method seconds"
        record = problem_record(self.instance) | {name: getattr(self, name) for name in names.split()}
        record["center_coordinates"] = self.clustering.solution.tolist()
        record["sizes"] = self.clustering.row_counts.tolist()
        record["explained_variance"] = shares and shares._asdict()
        if self.audited:
            record |= {"within": self.within, "passes": self.passes}
            for name in ("excess", "relative_excess"):
                ends = getattr(self, name)._asdict()
                record[name] = {end: value if value < np.inf else None for end, value in ends.items()}
            record["better"] = self.better and {
                "cost": self.better.cost,
                "center_coordinates": self.better.solution.tolist(),
            }
        return record


def problem_record(instance: Any) -> dict[str, Any]:
    return {
        "n": instance.n_clients,
        "d": instance.dimensions,
        **{name: getattr(instance, name) for name in ("objective", "centers", "metric")},
        "columns": instance.source.columns,
        "notes": _notes(instance),
        "standardized": False,
        "weighted": instance.dataset.is_weighted,
        "partitions": instance.dataset.n_partitions,
    }


def problem_section(instance: Any, k: int) -> Section:
    source, dataset, is_squared = instance.source, instance.dataset, instance.power == 2
    size = f"{counted(instance.n_clients, 'row')}, {counted(instance.dimensions, 'column')}"
    name = f"{Path(source.files[0]).name}: " if source.files else ""
    facts = [("data", f"{name}{size}, in {counted(dataset.n_partitions, 'partition')}")]
    if "columns" in source.recipe:
        facts.append(("columns", listed(source.recipe["columns"], 20)))
    facts += [("note", note) for note in _notes(instance)]
    cost = f"the {'weighted ' * dataset.is_weighted}sum of {'squared ' * is_squared}Euclidean distances"
    facts.append(("cost", f"{'k-means' if is_squared else 'k-median'}: {cost}"))
    if "weights" in source.recipe:
        facts.append(("weights", f"from {source.recipe['weights']!r}"))
    return Section("The problem", facts=[*facts, ("centres", f"{k}, placed anywhere")])


def _notes(instance: Any) -> list[str]:
    dropped = instance.dataset.digest.dropped
    note = f"Dropped {counted(dropped, 'row')} with a missing value; the label is -1."
    return [*instance.source.notes, *[note] * bool(dropped)]
