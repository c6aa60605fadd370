"""The checker's passes over partitioned data, with one function for each kind of evidence."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.problem.partitioned import Block, PartitionedInstance, weighted
from certify.proof.archive import Arrays, in_folder
from certify.proof.checker import derived_lower_bound
from certify.proof.checker.kinds.grid import tallied_bound
from certify.proof.checker.problem import Floats, Problem, Rejected, checked_array, require
from certify.proof.checker.streamed.grid import Grid, merged_tallies
from certify.proof.checker.streamed.moments import Features, merged_moments, moment_bound
from certify.readers.partitioned.shards import MOST_VALUES, on_shards, waves


class Sums(NamedTuple):
    """What to add up in the pass that also costs the clusterings, and the bound that follows."""

    of_blocks: Callable[[Iterable[Block]], Any]
    merged: Callable[[Sequence[Any]], Any]
    bound: Callable[[Any], float]


def sums_for(instance: PartitionedInstance, k: int, kind: str, fields: Arrays) -> Sums:
    require(kind in _KINDS, f"the kind of evidence {kind[:40]!r} is unknown for partitioned data")
    return _KINDS[kind](instance, k, **fields)


def _zero(instance: PartitionedInstance, k: int) -> Sums:
    return Sums(_nothing, _nothing, lambda _: 0.0)


def _grid(
    instance: PartitionedInstance, k: int, exponent: Any, tiles: Any, depths: Any, **fields: Any
) -> Sums:
    grid = Grid(instance.dimensions, exponent, tiles, depths)
    return Sums(
        partial(_summed, grid.tally),
        merged_tallies,
        lambda tally: tallied_bound(grid, tally, k, instance.power, **fields),
    )


def _moments(instance: PartitionedInstance, k: int, prices: Any, **fields: Any) -> Sums:
    require(instance.power == 2, "evidence of the kind 'moments' doesn't hold for k-median")
    features = Features(instance.dimensions, **fields)
    return Sums(
        partial(_summed, features.moments),
        merged_moments,
        lambda sums: moment_bound(features, sums, k, prices),
    )


def _shards(instance: PartitionedInstance, k: int, count: Any, **fields: Any) -> Sums:
    count, by_shard = int(checked_array(count, "count", "i", 1)[0]), dict[int, Arrays]()
    for name, array in fields.items():
        number, _, rest = name.partition("/")
        require(number == str(int(number)) and 0 <= int(number) < count, "a shard's number is out of range")
        by_shard.setdefault(int(number), {})[rest] = array

    def bound(_: None) -> float:
        require(0 < count <= instance.n_clients, "the number of shards is out of range")
        require(instance.n_clients * instance.dimensions <= count * MOST_VALUES, "the shards are too large")
        bounds = []
        for wave in waves(instance.dataset, count, sorted(by_shard)):
            works: Any = {at: partial(_shard_bound, instance.power, k, by_shard[at]) for at in wave}
            bounds += on_shards(instance.dataset, count, works)
        require(not (refusals := [each for each in bounds if isinstance(each, str)]), "".join(refusals[:1]))
        return math.nextafter(math.fsum(bounds), 0)

    return Sums(_nothing, _nothing, bound)


def _shard_bound(power: int, k: int, fields: Arrays, points: Floats, weights: Floats) -> float | str:
    """The bound, or the reason why there is none."""
    kinds = {name.partition("/")[0] for name in fields} - {"groups"}
    problem = Problem("euclidean", power, True, weights, np.empty(0, np.int64), points, points)
    try:
        require(len(kinds) == 1 and "groups" in fields and len(points), "its evidence is malformed")
        (kind,), groups = kinds, fields["groups"]
        return derived_lower_bound(problem, k, groups, groups, kind, in_folder(fields, kind))
    except Rejected as refusal:
        return f"in a shard, {refusal}"


def _summed(add_up: Callable[[Iterable[tuple[Floats, Floats]]], Any], blocks: Iterable[Block]) -> Any:
    return add_up(weighted(blocks))


def _nothing(items: Iterable[Any]) -> None:
    for _ in items:
        pass


_KINDS: dict[str, Callable[..., Sums]] = {
    "zero": _zero,
    "grid": _grid,
    "moments": _moments,
    "shards": _shards,
}
"""None has to refuse a side condition, as partitioned data can't be opened with one."""
