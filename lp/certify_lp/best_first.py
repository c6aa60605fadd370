"""The search tree of every method that branches: best bound first, with some nodes under way at once."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Generic, NamedTuple, Protocol, TypeVar

from certify_lp.runtime.threads import submit

MOST_BYTES = 1 << 30
"""Of evidence and open nodes. A larger proof is of no use to anyone."""
IN_FLIGHT = 8
"""Nodes under way at once. It is the same on any number of threads, and so is the tree."""


class Bounded(Protocol):
    @property
    def bound(self) -> float: ...


Node = TypeVar("Node", bound=Bounded)
Record = TypeVar("Record")
News = TypeVar("News")


@dataclass(eq=False, slots=True)
class Vertex(Generic[Record]):
    """A node as it will stand in the proof. Until it has a record, it has its parent's bound."""

    record: Record | None = None
    children: tuple["Vertex[Record]", ...] = ()

    def preorder(self) -> Iterator["Vertex[Record]"]:
        stack = [self]
        while stack:
            yield (vertex := stack.pop())
            stack.extend(reversed(vertex.children))


class Outcome(NamedTuple, Generic[Node, Record, News]):
    record: Record | None
    settled: float
    """A bound on the part of the node that needs no more work."""
    news: News
    """What else the work found, for the caller."""
    children: tuple[Node, ...] = ()
    value: float = 0.0
    """The node's bound before any rounding up, which orders its children among others of equal bound."""


class BestFirst(Generic[Node, Record]):
    def __init__(self, first: Node, in_flight: int = IN_FLIGHT) -> None:
        self.top: Vertex[Record] = Vertex()
        self.settled, self.n_started = math.inf, 0
        self._in_flight, self._numbers = in_flight, count()
        self.waiting = [(first.bound, 0.0, next(self._numbers), self.top, first)]
        self._running: deque[float] = deque()

    @property
    def n_open(self) -> int:
        return len(self.waiting) + len(self._running)

    @property
    def bound(self) -> float:
        return min([self.settled, *self._running, *(entry[0] for entry in self.waiting[:1])])

    def outcomes(
        self,
        task: Callable[[Node, int], Callable[[], Outcome[Node, Record, News]]],
        wants: Callable[[float], bool],
    ) -> Iterator[Outcome[Node, Record, News]]:
        """Work on nodes for as long as `wants` accepts the least bound of those that wait.

        `task` is given a node and its number, and returns the work, which may run on any thread.
        """
        results: deque[tuple[Vertex[Record], Callable[[], Outcome[Node, Record, News]]]] = deque()
        while True:
            while self.waiting and len(results) < self._in_flight and wants(self.waiting[0][0]):
                bound, _, number, vertex, node = heapq.heappop(self.waiting)
                work = task(node, number)
                results.append((vertex, submit(work).result if self._in_flight > 1 else work))
                self._running.append(bound)
                self.n_started += 1
            if not results:
                return
            vertex, result = results.popleft()
            outcome = result()
            vertex.record, vertex.children = outcome.record, tuple(Vertex() for _ in outcome.children)
            for child, node in zip(vertex.children, outcome.children, strict=True):
                heapq.heappush(self.waiting, (node.bound, outcome.value, next(self._numbers), child, node))
            self.settled = min(self.settled, outcome.settled)
            self._running.popleft()
            yield outcome
