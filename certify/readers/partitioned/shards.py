"""Deals the rows out into shards that each resemble the whole, however the rows are sorted."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from certify.problem.partitioned import Partition, Result
from certify.readers.partitioned.dataset import Dataset
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline

MOST_VALUES = 2**25
"""In one shard."""
_VALUES_PER_WORKER = 2**23  # Of the shards that one pass collects. They are held twice for a moment.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def shard_of(rows: Ints, count: int) -> Ints:
    """Each run of `count` rows gives one to every shard, turned so that no period in the rows can match."""
    turns = (rows // count).astype(np.uint64) * _MIXER
    turns = ((turns ^ turns >> np.uint64(32)) * _MIXER) >> np.uint64(32)
    return np.asarray((rows + turns.astype(np.int64)) % count)


def waves(dataset: Dataset, count: int, numbers: Sequence[int]) -> Iterator[Sequence[int]]:
    """Splits these shards into as many at a time as the workers can hold."""
    values = sum(dataset.lengths()) * len(dataset.layout.columns) / count
    size = dataset.n_workers * max(1, int(_VALUES_PER_WORKER // values))
    return (numbers[head : head + size] for head in range(0, len(numbers), size))


def on_shards(
    dataset: Dataset,
    count: int,
    works: dict[int, Callable[[Floats, Floats], Result]],
    deadline: Deadline | None = None,
) -> list[Result]:
    """One pass, after which each work gets the points and weights of its shard, without those of weight 0."""
    dataset.lengths()
    return dataset.exchange(
        partial(_deal, count, list(works)), [partial(_joined, w) for w in works.values()], deadline
    )


def _deal(count: int, numbers: list[int], partition: Partition) -> list[Any]:
    hands, first = [list[Any]() for _ in numbers], partition.first_row
    for points, weights, *_ in partition:
        shards = np.where(weights > 0, shard_of(first + np.arange(len(points)), count), -1)
        for hand, number in zip(hands, numbers, strict=True):
            rows = np.flatnonzero(shards == number)
            hand.append((points[rows], weights[rows]))
        first += len(points)
    return hands


def _joined(work: Callable[[Floats, Floats], Result], hands: list[Any]) -> Result:
    points, weights = zip(*(part for hand in hands for part in hand), strict=True)
    with single_threaded_blas():
        return work(np.concatenate(points), np.concatenate(weights))
