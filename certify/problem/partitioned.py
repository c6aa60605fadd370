"""A problem whose rows are never in one place, and the passes by which they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from certify.errors import InputError
from certify.problem.instance import Centers, Instance, Objective, Source
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline

Result = TypeVar("Result")
NEEDS_MEMORY = (
    "this needs the data in memory. A Dask array, a Dask DataFrame or a folder of Parquet files works only in "
    "solve, audit, save, load and verify"
)


class Block(NamedTuple):
    """Consecutive rows, which have been checked. There is at least one."""

    points: Floats
    weights: Floats
    labels: Any = None
    """The user's own, as they came."""
    dropped: Mask | None = None
    """Rows with a missing value. They have the coordinates 0 and the weight 0."""


class Partition(Protocol):
    number: int
    first_row: int
    """Among all rows. It is known from the second pass on."""

    def __iter__(self) -> Iterator[Block]: ...


class Passes(Protocol):
    @property
    def n_partitions(self) -> int: ...

    def reduce(
        self,
        work: Callable[[Partition], Result],
        merge: Callable[[Sequence[Result]], Result],
        deadline: Deadline | None = None,
    ) -> Result:
        """Do the work on each partition, and merge neighbouring results in a fixed order. Raises OutOfTime."""


def weighted(blocks: Iterable[Block]) -> Iterator[tuple[Floats, Floats]]:
    return ((block.points, block.weights) for block in blocks)


def chained(lists: Sequence[list[Result]]) -> list[Result]:
    return [item for items in lists for item in items]


@dataclass(frozen=True, eq=False)
class PartitionedInstance:
    """Stands in for an Instance. Whatever asks it for an array of all rows gets an error that says so."""

    objective: Objective
    dimensions: int
    source: Source
    dataset: Any
    """The `Dataset` that reads the partitions."""
    centers = Centers.ANYWHERE
    metric = Metric.EUCLIDEAN

    @property
    def power(self) -> int:
        return 2 if self.objective is Objective.KMEANS else 1

    @property
    def n_clients(self) -> int:
        return int(sum(self.dataset.lengths()))

    @property
    def fixed(self) -> Ints:
        return np.empty(0, np.int64)

    @property
    def conditions(self) -> dict[str, Any]:
        return {}

    def __getattr__(self, name: str) -> Any:
        is_known = name in Instance.__annotations__ or hasattr(Instance, name)
        if is_known and not name.startswith("_") and name not in PartitionedInstance.__annotations__:
            raise InputError(NEEDS_MEMORY)
        raise AttributeError(name)
