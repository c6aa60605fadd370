"""Passes over partitions as graphs of Dask tasks. Only what the workers make of their rows comes back."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.errors import InputError, UnreadableFile
from certify.problem.partitioned import Block, Partition, Result, chained
from certify.readers.partitioned.blocks import Layout, Scan, Ticket
from certify.readers.partitioned.digest import Digest, joined
from certify.readers.partitioned.scheduling import Graph, computed, worker_count
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.runtime.executors import TravellingDeadline

_FAN_IN = 4  # Of the tree that merges results. Few results wait in it, and it is still shallow.


class Chunks(NamedTuple):
    """A Dask graph, and the key of each partition in it."""

    graph: Graph
    keys: list[Any]
    collection: Any = None
    """A cluster keeps persisted chunks only as long as this lives."""


def chunks_of(collection: Any) -> Chunks:
    parts = collection.to_delayed() if hasattr(collection, "divisions") else collection.to_delayed().ravel()
    keys = [part.key for part in parts]
    # Persisted chunks have no task. An alias of itself makes Dask take such a key for a key, and not for a value.
    return Chunks({key: key for key in keys} | dict(parts[0].dask), keys, collection)


@dataclass(eq=False)
class Dataset:
    """The first pass records a digest of each partition, which every later one must find again."""

    chunks: Chunks
    names: list[str]
    executor: Any
    known_lengths: list[int] | None
    layout: Layout = field(default_factory=lambda: Layout(()))
    beside: dict[str, Any] = field(default_factory=dict)
    """Weights and labels that aren't columns, as Dask arrays with the chunks of the data."""
    digests: list[Digest] | None = None

    @property
    def n_partitions(self) -> int:
        return len(self.names)

    @property
    def n_workers(self) -> int:
        return worker_count(self.executor)

    @property
    def is_weighted(self) -> bool:
        return self.layout.weights is not None or "weights" in self.beside

    @property
    def digest(self) -> Digest:
        assert self.digests is not None
        return joined(self.digests)

    def lengths(self) -> list[int]:
        if self.known_lengths is None:
            self.known_lengths = self.peek(len, range(self.n_partitions))
        return self.known_lengths

    def peek(self, function: Callable[[Any], Result], numbers: Sequence[int]) -> list[Result]:
        """Apply a function to some partitions as they come."""
        graph, name = dict(self.chunks.graph), _fresh("peek")
        graph |= {(name, at): (function, self.chunks.keys[at]) for at in numbers}
        graph[name] = (list, [(name, at) for at in numbers])
        return list(self._computed(graph, name, {at: (name, at) for at in numbers}))

    def reduce(
        self,
        work: Callable[[Partition], Result],
        merge: Callable[[Sequence[Result]], Result],
        deadline: Deadline | None = None,
    ) -> Result:
        graph, leaves = self.mapped(partial(_with_digest, work, _travelling(deadline)))
        keys = leaves
        while len(keys) > 1:
            name = _fresh("merge")
            runs = [keys[head : head + _FAN_IN] for head in range(0, len(keys), _FAN_IN)]
            keys = [(name, at) for at in range(len(runs))]
            graph |= {key: (partial(_merged, merge), *run) for key, run in zip(keys, runs, strict=True)}
        result: Result
        result, self.digests = self._computed(graph, keys[0], dict(enumerate(leaves)), deadline)
        self.known_lengths = [digest.rows for digest in self.digests]
        return result

    def exchange(
        self,
        deal: Callable[[Partition], list[Any]],
        works: Sequence[Callable[[list[Any]], Result]],
        deadline: Deadline | None = None,
    ) -> list[Result]:
        """Each partition deals a hand for each of the works, which then gets its hands from all partitions."""
        graph, leaves = self.mapped(partial(_with_digest, deal, _travelling(deadline)))
        hand, name = _fresh("hand"), _fresh("shard")
        for at, work in enumerate(works):
            hands = {(hand, at, number): (partial(_hand, at), leaf) for number, leaf in enumerate(leaves)}
            graph |= hands
            graph[name, at] = (_Work(work), list(hands))
        graph[name] = (list, [(name, at) for at in range(len(works))])
        return list(self._computed(graph, name, dict(enumerate(leaves)), deadline))

    def lazy(self, work: Callable[[Partition], Any]) -> Any:
        """A Dask array of the whole numbers that the work gives, one a row."""
        from dask.array.core import Array

        graph, leaves = self.mapped(partial(_without_digest, work))
        return Array(graph, leaves[0][0], (tuple(self.lengths()),), meta=np.empty(0, np.int64))

    def mapped(self, work: Callable[[Scan], Any]) -> tuple[Graph, list[Any]]:
        """A graph with a task for each partition, and their keys."""
        graph, name, shared = dict(self.chunks.graph), _fresh("pass"), _fresh("work")
        graph[shared] = _Work(partial(_scanned, work, self.layout))  # so that it is sent once
        inputs = [self.chunks.keys]
        for role in ("weights", "labels"):
            chunks = (
                chunks_of(self.beside[role])
                if role in self.beside
                else Chunks({}, [None] * self.n_partitions)
            )
            graph |= chunks.graph
            inputs.append(chunks.keys)
        firsts = itertools.accumulate(self.known_lengths or [0] * self.n_partitions, initial=0)
        for at, (first, *keys) in enumerate(zip(firsts, *inputs, strict=False)):
            ticket = Ticket(at, self.names[at], first, self.digests[at] if self.digests else None)
            graph[name, at] = (partial(_called, ticket), shared, *keys)
        return graph, [(name, at) for at in range(self.n_partitions)]

    def with_beside(self, role: str, values: Any) -> "Dataset":
        """With weights or labels that come as an array or a series, in memory or of Dask."""
        from dask.array.core import from_array

        if hasattr(values, "to_dask_array"):
            values = values.to_dask_array(lengths=True)
        elif not hasattr(values, "chunks"):
            values = from_array(np.asarray(values), -1, name=False)
        if np.isnan(values.shape).any():
            values = values.copy().compute_chunk_sizes()
        if values.shape != (sum(self.lengths()),):
            raise InputError(
                f"{role} needs one value for each of the {sum(self.lengths()):,} rows, not the shape {values.shape}"
            )
        return replace(self, beside=self.beside | {role: values.rechunk((tuple(self.lengths()),))})

    def _computed(
        self, graph: Graph, key: Any, leaves: dict[int, Any], deadline: Deadline | None = None
    ) -> Any:
        try:
            return computed(graph, key, self.executor, deadline)
        except (InputError, OutOfTime, MemoryError):
            raise
        except Exception as error:
            number = _killer(error, leaves)
            if number is None and (number := self._first_failing(list(leaves))) is None:
                raise
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            raise UnreadableFile(f"{self.names[number]} can't be read: {cause}") from error

    def _first_failing(self, numbers: list[int]) -> int | None:
        """The user's own tasks don't say which partition they were for, so it is found by bisection."""
        graph, name = dict(self.chunks.graph), _fresh("probe")
        graph |= {(name, at): (len, self.chunks.keys[at]) for at in numbers}
        try:
            computed(graph | {name: (sum, [(name, at) for at in numbers])}, name, self.executor)
        except Exception:
            if len(numbers) == 1:
                return numbers[0]
            found = self._first_failing(numbers[: len(numbers) // 2])
            return self._first_failing(numbers[len(numbers) // 2 :]) if found is None else found
        return None


class _Work:
    """A function that Dask knows by name. It would otherwise hash its arguments, and a deadline has no hash."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._token = function, _fresh("token")

    def __call__(self, *inputs: Any) -> Any:
        return self._function(*inputs)

    def __dask_tokenize__(self) -> str:
        return self._token


class _Watched:
    """A partition whose reading ends at a deadline."""

    def __init__(self, scan: Scan, deadline: Deadline) -> None:
        self.number, self.first_row, self._scan, self._deadline = scan.number, scan.first_row, scan, deadline

    def __iter__(self) -> Iterator[Block]:
        for block in self._scan:
            self._deadline.check()
            yield block


def _killer(error: Exception, leaves: dict[int, Any]) -> int | None:
    """The partition whose task Dask has given up, because every worker died of it."""
    return next((at for at, key in leaves.items() if key == getattr(error, "task", None)), None)


def _fresh(stage: str) -> str:
    return f"certify-{stage}-{uuid.uuid4().hex}"


def _travelling(deadline: Deadline | None) -> Deadline:
    return TravellingDeadline(parent=deadline)


def _called(ticket: Ticket, work: Callable[..., Any], *inputs: Any) -> Any:
    return work(ticket, *inputs)


def _scanned(work: Callable[[Scan], Any], layout: Layout, ticket: Ticket, *inputs: Any) -> Any:
    with single_threaded_blas(), np.errstate(all="ignore"):
        return work(Scan(ticket, layout, *inputs))


def _with_digest(
    work: Callable[[Partition], Result], deadline: Deadline, scan: Scan
) -> tuple[Result, list[Digest]]:
    return work(_Watched(scan, deadline)), [scan.finish()]


def _without_digest(work: Callable[[Partition], Result], scan: Scan) -> Result:
    return _with_digest(work, Deadline(), scan)[0]


def _merged(merge: Callable[[Sequence[Result]], Result], *parts: Any) -> tuple[Result, list[Digest]]:
    results, digests = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        return merge(results), chained(digests)


def _hand(at: int, dealt: tuple[list[Any], Any]) -> Any:
    return dealt[0][at]
