"""A network whose matrix of distances is worked out only when something needs it."""

import time
from typing import Any

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime

_NODES_PER_CALL = 500_000  # About 0.1 s of searches, so that deadlines and Ctrl-C are noticed.
_AFTERWARDS = 1.3  # Presolve and a first search on the matrix add about this much to its time.


class Network:
    def __init__(self, backward: Any, targets: Ints | None = None) -> None:
        """`backward` is a CSR array with the arcs reversed. Without `targets`, all nodes are candidates."""
        self.backward, n = backward, backward.shape[0]
        self._targets = np.arange(n) if targets is None else targets
        self.shape, self._matrix = (n, len(self._targets)), np.empty((0, 0))

    @property
    def has_matrix(self) -> bool:
        return bool(self._matrix.size)

    def matrix(self, deadline: Deadline | None = None) -> Floats:
        """Nodes by targets. Raises OutOfTime as soon as it is clear that the deadline leaves no time to use it."""
        from scipy.sparse.csgraph import dijkstra

        if not self.has_matrix:
            columns, began, (n, m) = np.empty(self.shape[::-1]), time.perf_counter(), self.shape
            for head in range(0, m, size := 1 + _NODES_PER_CALL // n):
                needed = (time.perf_counter() - began) * (_AFTERWARDS * m / head - 1) if head else 0
                if deadline and not deadline.allows(needed):
                    raise OutOfTime
                columns[head : head + size] = dijkstra(
                    self.backward, indices=self._targets[head : head + size]
                )
            self._matrix = columns.T
        return self._matrix


class MatrixField:
    """A dataclass field that may be given a Network, and then reads as its matrix."""

    def __get__(self, owner: Any, _: type) -> Any:
        stated = None if owner is None else vars(owner)["matrix"]
        return stated.matrix() if isinstance(stated, Network) else stated

    def __set__(self, owner: Any, stated: Any) -> None:
        vars(owner)["matrix"] = stated
