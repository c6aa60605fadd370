"""The searches for shortest paths that a network's costs are made of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from certify_lp.costs.base import Columns
from certify_lp.costs.heap_kernels import empty_heap
from certify_lp.costs.lane_kernels import LANES, Goals, Lanes, list_paths, new_lanes
from certify_lp.costs.path_kernels import nearest_sources, spread_reach
from certify_lp.geometry.graph import Arcs, Graph
from certify_lp.runtime.arrays import Floats, Indices, Ints


class _Spare(list[Lanes]):
    """Scratch space that no thread is using. It doesn't travel to other processes."""

    def __reduce__(self) -> Any:
        return _Spare, ()


@dataclass(frozen=True, eq=False)
class Paths:
    """The shortest paths of a graph. Those longer than `limit`, as added up from the candidate, are missing."""

    graph: Graph
    longest: float
    """No shortest path is longer."""
    error: float
    """The relative error of a path's length, added up in any order. It is 0 for whole lengths."""
    is_connected: bool
    """Whether every node reaches every other."""
    limit: float = math.inf
    _spare: _Spare = field(default_factory=_Spare)

    def goals(self, arcs: Arcs, nodes: Indices, radii: Floats, floor: float) -> Goals:
        """For searches against these arcs, which are to find the nodes (ascending) within their finite radii.

        No source has an allowance above -`floor`.
        """
        number, radius = np.zeros(self.graph.n_nodes, np.uint32), np.full(self.graph.n_nodes, -np.inf)
        number[nodes], radius[nodes] = np.arange(len(nodes)), radii
        reach = radius * (1 + 4 * self.error)  # What is left of a radius is rounded at each arc.
        spread_reach(arcs, reach, floor, empty_heap(len(reach)))
        return Goals(number, radius, reach)

    def listed(self, arcs: Arcs, goals: Goals, sources: Indices, allowances: Floats) -> Iterator[Columns]:
        """A column of distances for each source, in pieces that are valid until the next."""
        try:
            lanes = self._spare.pop()
        except IndexError:
            lanes = new_lanes(self.graph.n_nodes)
        done, span = 0, LANES
        while done < len(sources):
            start, end, span = list_paths(arcs, goals, sources[done:], allowances[done:], lanes, span)
            done += len(start)
            yield Columns(start, end, lanes.found[: end[-1]], lanes.distances[: end[-1]])
        self._spare.append(lanes)

    def nearest(self, sources: Indices, count: int) -> tuple[Floats, Ints]:
        """For each node, the distances to so many nearest sources, and their positions."""
        n = self.graph.n_nodes
        distance, position = np.full((n, count), np.inf), np.full((n, count), -1)
        nearest_sources(self.graph.backward, sources, self.limit, empty_heap(n), distance, position)
        return distance, position
