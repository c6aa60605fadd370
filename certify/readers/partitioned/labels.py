"""The cluster of each row of a partition: the user's own, or that of the nearest centre."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from certify.errors import InputError, shown
from certify.problem.partitioned import Block, PartitionedInstance
from certify.results.partitioned import PartitionedClustering
from certify_lp.runtime.arrays import Floats, Ints

Groups = tuple[Any, ...]
"""The user's labels in ascending order: all whole numbers, or all text."""
Nearest = Callable[[Floats, Floats], Ints]
MOST_GROUPS = 10_000


def kept_rows(block: Block) -> Block:
    if block.dropped is None:
        return block
    return Block(block.points[~block.dropped], block.weights[~block.dropped], block.labels)


def block_labels(block: Block, centres: Floats, groups: Groups | None, nearest: Nearest) -> Ints:
    """For a block without dropped rows."""
    if groups is None:
        return nearest(block.points, centres)
    names = np.array(groups)
    if names.dtype.kind != block.labels.dtype.kind:
        raise InputError("some labels are numbers, and others are text")
    # A label that is new is an error of the pass, which names the partition.
    return np.asarray(np.minimum(names.searchsorted(block.labels), len(names) - 1), np.int64)


def partition_labels(
    centres: Floats, groups: Groups | None, nearest: Nearest, blocks: Iterable[Block]
) -> Ints:
    """A dropped row has the label -1."""
    parts = [np.empty(0, np.int64)]
    for block in blocks:
        parts.append(np.full(len(block.points), -1))
        if len((kept := kept_rows(block)).points):
            rows = slice(None) if block.dropped is None else ~block.dropped
            parts[-1][rows] = block_labels(kept, centres, groups, nearest)
    return np.concatenate(parts)


def groups_in(blocks: Iterable[Block]) -> Groups:
    found: Groups = ()
    for block in blocks:
        found = merged_groups([found, tuple(np.unique(block.labels).tolist())])
    return found


def merged_groups(parts: Sequence[Groups]) -> Groups:
    names = set().union(*parts)
    if len({type(name) for name in names}) > 1:
        raise InputError("some labels are numbers, and others are text")
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"the labels form more than {MOST_GROUPS:,} clusters, one of them {shown(min(names))}"
        )
    return tuple(sorted(names))


def lazy_clustering(
    instance: PartitionedInstance,
    centres: Floats,
    cost: float,
    sizes: Ints,
    groups: Groups | None,
    nearest: Nearest,
) -> PartitionedClustering:
    labels = instance.dataset.lazy(partial(partition_labels, centres, groups, nearest))
    return PartitionedClustering(cast(Any, instance), cost, labels, centres, None, groups, row_counts=sizes)
