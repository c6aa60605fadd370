"""The grid bound: one pass spreads the points over the corners of a grid, and boxes bound those corners."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np

from certify.problem.partitioned import Block
from certify.proof.checker.kinds.grid import LEAST_WEIGHT
from certify.proof.checker.streamed.grid import Cells, Grid, StrayPile, Tally, merged_tallies
from certify.proof.checker.streamed.row_index import MIXER
from certify.proof.checker.streamed.spreading import bound_for_points, relative_error, spreading_cost
from certify.solver.continuous.column_generation import ColumnGeneration
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.principal_axes import shape_of
from certify.solver.streamed.costing import CAUTION, Costing
from certify.solver.streamed.grid_plan import Plan, Planner
from certify.solver.streamed.search import ordered_set
from certify.solver.streamed.state import Streamed
from certify_lp.bracket import Offer
from certify_lp.evidence import Evidence, GridEvidence
from certify_lp.geometry.stream_kernels import axes_of, spread_over_corners
from certify_lp.runtime.arrays import EPSILON, Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged, logger

METHOD = "multipliers and boxes on a grid"


class GridBoundParams(NamedTuple):
    loss_share: float = 0.5  # Of the wanted gap, for the grid. The boxes get the rest,
    safety: float = 0.9  # but for a little, as the cost of new centres is only estimated,
    least_inner: float = 0.25  # and at least this share of the wanted gap, and of what the grid loses,
    lax_inner: float = 1.0  # or this share of that if it is far too much anyway.
    many_rows: int = 2**26  # With more, a pass costs more than the boxes do, so they aim nearer,
    nearer: float = 0.35  # at this share, in the hope that the sample's centres need no second costing.
    first_cells: int = 2**15  # A quick first grid has so many cells,
    rows_per_cell: int = 128  # or a cell for so many rows, whose pass takes as long as its boxes do.
    much_finer: int = 5  # It is skipped unless the grid that is wanted has so many times more.
    cell_seconds: tuple[float, ...] = (1e-5, 1.5e-5, 6e-5, 5e-4, 2e-3)  # For the boxes, by dimension.
    refinement: tuple[float, float] = (1.6, 16)  # Each further grid is to lose so many times less,
    least_progress: float = 0.75  # and is not tried if it would keep this share of the loss.
    worth_refining: float = 0.3  # Unless it loses this share of the gap, a finer grid won't help.
    light: float = 1e-12  # Corners with less of the mean weight only spoil the scaling.
    search_share: float = 0.3  # Of the time.
    patience: int = 10  # The search on the sample has done the most, and the LP guides the rest.


PARAMS = GridBoundParams()


class Outcome(Enum):
    DONE = auto()
    TOO_COARSE = auto()
    LP_GAP = auto()


def offer_grid(state: Streamed, planner: Planner, centres: Floats, most_cells: int) -> Outcome:
    """Ever finer grids, for as long as they help. The first pass also costs the centres."""
    bracket, quick = state.bracket, max(PARAMS.first_cells, state.n_rows // PARAMS.rows_per_cell)

    def finer(plan: Plan, loss: float) -> Plan | None:
        factor = np.clip(loss / max(PARAMS.loss_share * state.wanted, 1e-300), *PARAMS.refinement)
        found = _affordable(planner, plan.loss / float(factor), most_cells, bracket.deadline)
        return found if found.loss < PARAMS.least_progress * plan.loss else None

    plan = _affordable(planner, PARAMS.loss_share * bracket.gap * planner.cost, most_cells, bracket.deadline)
    may_skip = plan.n_cells <= PARAMS.much_finer * quick or state.n_rows > PARAMS.many_rows
    plan = plan if may_skip else planner.plan(0, quick)
    while True:
        with logged("grid pass", bracket) as stage:
            costing, tally = state.costed_with(centres, partial(compiled_tally, plan.grid), merged_tallies)
            stage.work["cells"] = plan.n_cells + tally.strays.shape[1]
        if bracket.done:
            return Outcome.DONE
        corners = _Corners(state, plan.grid, plan.grid.cells(tally), costing)
        # Where boxes cost more than a pass, a grid that narrowly can't reach the gap isn't worth them.
        is_near_miss = 1 - PARAMS.least_inner < corners.loss / max(state.wanted, 1e-300) < 2
        is_cheap = may_skip and state.n_rows < PARAMS.rows_per_cell * plan.n_cells
        if not (is_near_miss and is_cheap and (better := finer(plan, corners.loss))):
            has_closed = corners.bound()
            if bracket.done or not bracket.deadline.allows(state.quickest_pass):
                return Outcome.DONE
            if not has_closed and corners.loss < PARAMS.worth_refining * (bracket.upper - bracket.lower):
                return Outcome.LP_GAP
            if not (better := finer(plan, corners.loss)):
                return Outcome.TOO_COARSE
        plan, centres = better, state.best.centres


def _affordable(planner: Planner, allowed: float, most_cells: int, deadline: Deadline) -> Plan:
    """The grid that loses no more than allowed, if there is time to bound its corners."""
    plan = planner.plan(allowed, most_cells)
    seconds = PARAMS.cell_seconds[len(plan.grid.tiles) - 1]
    if deadline.allows(plan.n_cells * seconds):
        return plan
    return planner.plan(allowed, min(most_cells, int(deadline.remaining / seconds)))


class _Corners:
    """The weighted corners of one grid, as a problem whose bounds carry over to the rows."""

    def __init__(self, state: Streamed, grid: Grid, cells: Cells, costing: Costing) -> None:
        self._state, self._grid, self._cells, self._start = state, grid, cells, costing.centres
        # The checker's sums may have been through other additions, as its partitions may differ.
        error = CAUTION * (relative_error(cells) + min(state.n_rows, 2**24 + state.n_rows / 2**10) * EPSILON)
        corners, weights = cells.corners()
        weights *= 1 - error
        kept = weights > max(PARAMS.light * weights.mean(), LEAST_WEIGHT)
        self._cloud = ordered_set(np.ascontiguousarray(corners.T[kept]), weights[kept], state.power)
        self._spreading = spreading_cost(cells, state.k, state.power, error)
        self._first = self._cloud.fit(costing.centres).cost
        self.loss = max(costing.upper - self._first + self._spreading, 0.0)
        """By how much the rows cost more than the corners can prove, at the centres that were costed."""
        logger.info("The grid loses %.3g of the cost.", self.loss / costing.upper)

    def bound(self) -> bool:
        """Says whether the boxes did their part."""
        state, cloud = self._state, self._cloud
        if len(cloud.points) <= state.k or not self._first > 1e-200:
            return True
        inner = state.bracket.relaxation(self._room() / self._first, state.before_last_pass(), self._lift)
        search = IteratedSearch(cloud, state.k, inner, state.seed)
        with logged("search on the corners", inner) as stage:
            stage.work["corners"] = len(cloud.points)
            search.begin(self._start)
            search.improve(PARAMS.patience, inner.deadline.share(PARAMS.search_share))
        if not inner.done:
            shape = shape_of(cloud, search.best)
            ColumnGeneration(search, shape.view, shape.dimensions).run(inner.deadline)
        if search.best.cost < self._first and not state.bracket.done:
            state.try_centres(search.best.centres)
        self.loss = max(self.loss, state.bracket.upper - search.best.cost + self._spreading)
        return inner.closed

    def _room(self) -> float:
        """How far below the corners' cost their bound may stay."""
        wanted, is_first = self._state.wanted, not self._state.bracket.lower
        share = PARAMS.lax_inner if is_first and self.loss > 2 * wanted else PARAMS.least_inner
        room = max(PARAMS.safety * (wanted - self.loss), share * self.loss, PARAMS.least_inner * wanted)
        return room * (PARAMS.nearer if is_first and self._state.n_rows > PARAMS.many_rows else 1)

    def _lift(self, bound: float, boxes: Callable[[], Evidence], _: str) -> Offer:
        grid, cloud = self._grid, self._cloud

        def evidence() -> Evidence:
            return GridEvidence(
                **vars(boxes()),
                exponent=np.array([grid.exponent]),
                tiles=grid.tiles.T,
                depths=grid.depths.astype(np.int8),
                corners=cloud.points,
                weights=cloud.weights,
            )

        lifted = bound_for_points(bound, self._spreading, self._cells, CAUTION * grid.side, cloud.power)
        return lifted * (1 - 1e-14), evidence, METHOD


def compiled_tally(grid: Grid, blocks: Iterable[Block]) -> Tally:
    """What `Grid.tally` gives, by compiled code."""
    sums, strays, rows = np.zeros((grid.starts[-1] + 1, grid.width)), StrayPile(grid), 0
    bits = np.array([len(table).bit_length() - 1 for table in grid.index.tables])
    lookup = grid.tiles, np.concatenate(grid.index.tables), bits, MIXER, grid.depths, grid.starts
    for points, weights, *_ in blocks:
        is_stray = np.empty(len(points), bool)
        spread_over_corners(axes_of(points), points, weights, 1 / grid.side, *lookup, sums, is_stray)
        if len(lost := np.flatnonzero(is_stray)):
            strays.add(points[lost], weights[lost])
        rows += len(points)
    return Tally(sums[:-1].T, *strays.summed(), rows)
