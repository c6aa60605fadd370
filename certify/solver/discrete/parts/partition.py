"""Draws the borders between the parts, through places where the LP's solution is whole and agrees with the best one.

A *cell* holds the candidates around one centre of the best solution. Cells are *hot* where the LP differs
from that solution. Connected hot cells and a margin around them make a part, as in CombiLP (Savchynskyy et al.).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats, Ints, Mask


class PartitionParams(NamedTuple):
    margin: int = 2  # Cells. Closing a gap moves the centres around it, and seldom those farther out.
    calm_cells: int = (
        400  # In a part without a hot cell. More would slow its LP, and fewer lengthen the borders.
    )


PARAMS = PartitionParams()


class Partition(NamedTuple):
    labels: Ints
    """Each candidate's part."""
    caps: Floats
    """No part counts a client's cost above this. Between parts, it is the client's multiplier."""


class Cells:
    def __init__(
        self, rows: Rows, n_sites: int, multipliers: Floats, centres: Ints, bonds: tuple[Ints, Ints]
    ) -> None:
        """`bonds` holds pairs of a cut and a candidate of it. No border may cross a cut."""
        self.rows, self.multipliers = rows, multipliers
        self.client = np.repeat(np.arange(len(rows.cap), dtype=np.int32), np.diff(rows.start))
        cell = self._cells(n_sites, centres)
        cut, site = bonds
        shared = _incidence(cut, cell[site], int(cut.max(initial=0)) + 1, len(centres))
        n_blocks, block = connected_components(shared.T @ shared, directed=False)
        self._block, self._sizes = block[cell], np.bincount(block)
        """A block is the cells that cuts bind together."""
        self._neighbours = self._linked(rows.cost <= multipliers[self.client])
        self._is_hot = np.zeros(n_blocks, bool)

    def heat(self, sites: Ints) -> None:
        self._is_hot[self._block[sites]] = True

    def partition(self, centres: Ints) -> Partition:
        labels = self._labels()
        of_pairs, (start, site, _, _) = labels[self.rows.site], self.rows
        is_open = np.isin(np.arange(len(labels)), centres)[site]
        first = self._least(is_open)
        serving = self._first_pairs(is_open)
        home = np.append(of_pairs, -1)[np.where(serving < start[1:], serving, start[:-1])]
        is_abroad = of_pairs != home[self.client]
        # Between these limits, the solution costs as much in the parts as it does in the whole.
        shared = np.clip(self.multipliers, first, self._least(is_open & is_abroad))
        return Partition(labels, np.maximum(shared, self._least(is_abroad)))

    def mend(self, partition: Partition, centres: Ints) -> None:
        """Join and heat the cells around each client that pays more for these centres than the parts count."""
        labels, caps = partition
        is_open = np.isin(np.arange(len(labels)), centres)[self.rows.site]
        first, at = self._least(is_open), np.flatnonzero(is_open & (self.rows.cost < caps[self.client]))
        gaining = np.unique(self.client[at].astype(np.int64) * len(labels) + labels[self.rows.site[at]])
        is_wrong = (first > caps) | (np.bincount(gaining // len(labels), minlength=len(caps)) > 1)
        is_near = is_wrong[self.client] & (self.rows.cost <= np.maximum(first, caps)[self.client])
        self._neighbours = self._neighbours + self._linked(is_near)
        self.heat(self.rows.site[is_near].astype(np.int64))

    def _linked(self, chosen: Mask) -> Any:
        """Which blocks share a client among the chosen pairs."""
        blocks = self._block[self.rows.site[chosen]]
        reached = _incidence(self.client[chosen], blocks, len(self.rows.cap), len(self._sizes))
        return reached.T @ reached

    def _first_pairs(self, chosen: Mask) -> Ints:
        """For each client, the first chosen pair of its row or of a later one."""
        places = np.append(np.flatnonzero(chosen), len(chosen))
        return np.asarray(places[np.searchsorted(places, self.rows.start[:-1])])

    def _least(self, chosen: Mask) -> Floats:
        """Each client's least cost among the chosen pairs, or its cap."""
        at, cap = self._first_pairs(chosen), self.rows.cap
        has_one = at < self.rows.start[1:]
        least = cap.copy()
        least[has_one] = np.minimum(self.rows.cost[at[has_one]], cap[has_one])
        return least

    def _cells(self, n_sites: int, centres: Ints) -> Ints:
        """A candidate goes with the centre whose clients it suits best."""
        start, site, cost, cap = self.rows
        place = np.full(n_sites, -1)
        place[centres] = np.arange(len(centres))
        serving = self._first_pairs(place[site] >= 0)
        of_clients = np.where(serving < start[1:], np.append(place[site], -1)[serving], -1)[self.client]
        at = np.flatnonzero(of_clients >= 0)
        room = np.maximum(cap[self.client[at]] - cost[at], 0)
        suits = csr_array((room, (site[at], of_clients[at])), (n_sites, len(centres)))
        return np.asarray(np.where(place >= 0, place, suits.argmax(axis=1)))

    def _labels(self) -> Ints:
        hot = np.flatnonzero(self._is_hot)
        n_cores, core = connected_components(self._neighbours[hot][:, hot], directed=False)
        # Centres are in spatial order, so runs of them are compact. The runs stay put when cores grow.
        part = n_cores + (self._sizes.cumsum() - self._sizes) // PARAMS.calm_cells
        if len(hot):
            nearest = dijkstra(
                self._neighbours,
                indices=hot,
                unweighted=True,
                limit=PARAMS.margin,
                min_only=True,
                return_predecessors=True,
            )[2]
            part[nearest >= 0] = core[np.searchsorted(hot, nearest[nearest >= 0])]
        return np.asarray(np.unique(part[self._block], return_inverse=True)[1])


def _incidence(rows: Any, columns: Any, n_rows: int, n_columns: int) -> Any:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (n_rows, n_columns))
