"""The grid bound for many points in few dimensions that are in memory. It needs no presolve."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify.problem.instance import Centers, Instance
from certify.problem.partitioned import Block, Partition, Result
from certify.results.clustering import Clustering
from certify.solver.streamed.costing import Costing, nearest_centres
from certify.solver.streamed.grid_bound import PARAMS as GRID
from certify.solver.streamed.grid_bound import Outcome, offer_grid
from certify.solver.streamed.grid_plan import Planner
from certify.solver.streamed.sampling import sample_of
from certify.solver.streamed.search import centres_for
from certify.solver.streamed.state import Streamed
from certify_lp.bracket import Bracket
from certify_lp.geometry.stream_kernels import axes_of, find_nearest_rows
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map
from certify_lp.stages import logged


class InMemoryParams(NamedTuple):
    rows_per_centre: int = 500  # With fewer, the cells would hold a point each.
    rows_per_cell: int = 4  # A grid with more cells than this allows saves too little,
    most_cells: int = 2**20
    many_rows: int = 500_000  # but from here on even a coarse one is worth it, as the first bound.
    presolve_seconds: float = 3e-6  # For each row, up to a first clustering.
    search_share: float = 0.2  # Of the time, for the search on the sample.
    partition_rows: int = 2**20
    most_partitions: int = 16  # Each holds a tally until all are merged.
    block_rows: int = 2**16


PARAMS = InMemoryParams()


def solve_on_grid(
    instance: Instance, k: int, bracket: Bracket[Costing], seed: int, start: Ints | Floats | None
) -> bool:
    """Says whether the other methods have anything to add. The bracket stays empty if a grid doesn't suit."""
    assert instance.points is not None
    (n, dimensions), began = instance.points.shape, time.perf_counter()
    if k == 1 or k * PARAMS.rows_per_centre > np.count_nonzero(instance.weights):
        return True
    rows = _Rows(instance.points, instance.weights)
    first = (
        None
        if start is None
        else start.astype(np.float64)
        if start.ndim == 2
        else rows.points[start.astype(np.int64)]
    )
    with logged("search on a sample", bracket):
        sample = sample_of(rows, dimensions, k, seed)
        state = Streamed(rows, n, sample, k, instance.power, bracket, seed, [time.perf_counter() - began])
        centres = centres_for(
            sample, k, instance.power, seed, first, bracket.deadline.share(PARAMS.search_share)
        )
    planner, most_cells = (
        Planner(sample, n, centres, instance.power),
        min(n // PARAMS.rows_per_cell, PARAMS.most_cells),
    )
    wanted, is_large = bracket.gap * planner.cost, n >= PARAMS.many_rows
    loss = planner.plan(GRID.loss_share * wanted, most_cells).loss
    if instance.centers is Centers.DATA:
        state.allowed = lambda centres: rows.points[rows.nearest_rows(centres)]
        loss += planner.cost * (k / n) ** min(2 / dimensions, 1)  # about what moving them to points costs
    if not planner.is_in_range or not (is_large or loss < 0.7 * wanted):
        return True
    outcome = offer_grid(state, planner, centres, most_cells)
    is_settled = bracket.done or (is_large and outcome is Outcome.LP_GAP)
    return not is_settled and bracket.deadline.allows(PARAMS.presolve_seconds * n)


def clustering_of(instance: Instance, costing: Costing) -> Clustering:
    assert instance.points is not None
    rows, centres, indices = _Rows(instance.points, instance.weights), costing.centres, None
    if instance.centers is Centers.DATA:
        indices = np.unique(rows.nearest_rows(centres))
        spare = np.setdiff1d(np.flatnonzero(instance.weights)[: 2 * len(centres)], indices)
        indices = np.sort(np.append(indices, spare[: len(centres) - len(indices)]))
        centres = instance.points[indices]
    labels = np.concatenate(parallel_map(lambda block: nearest_centres(block.points, centres), rows.blocks))
    labels[instance.dropped] = -1
    return Clustering(instance, costing.upper, labels, centres, indices)


@dataclass
class _Slice:
    number: int
    first_row: int
    blocks: list[Block]
    deadline: Deadline

    def __iter__(self) -> Iterator[Block]:
        for block in self.blocks:
            self.deadline.check()
            yield block


class _Rows:
    """Passes over an array, on this process's threads."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, size = points, PARAMS.block_rows
        self.blocks = [
            Block(points[at : at + size], weights[at : at + size]) for at in range(0, len(points), size)
        ]
        self._span = max(PARAMS.partition_rows // size, -(-len(self.blocks) // PARAMS.most_partitions))
        self.n_partitions = -(-len(self.blocks) // self._span)

    def reduce(
        self,
        work: Callable[[Partition], Result],
        merge: Callable[[Sequence[Result]], Result],
        deadline: Deadline | None = None,
    ) -> Result:
        slices: list[Partition] = [
            _Slice(number, at * PARAMS.block_rows, self.blocks[at : at + self._span], deadline or Deadline())
            for number, at in enumerate(range(0, len(self.blocks), self._span))
        ]
        return merge(parallel_map(work, slices))

    def nearest_rows(self, centres: Floats) -> Ints:
        """For each centre, the nearest row that has a weight."""

        def nearest_in(block: Block) -> tuple[Floats, Ints]:
            squares, rows = np.full(len(centres), np.inf), np.zeros(len(centres), np.int64)
            find_nearest_rows(axes_of(centres), block.points, block.weights, centres, squares, rows)
            return squares, rows

        squares, rows = map(np.array, zip(*parallel_map(nearest_in, self.blocks), strict=True))
        blocks = squares.argmin(axis=0)
        return np.asarray(blocks * PARAMS.block_rows + rows[blocks, np.arange(len(centres))])
