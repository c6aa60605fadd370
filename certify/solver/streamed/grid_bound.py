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
    least_inner: float = 0.3  # and at least this share of the wanted gap, and of what the grid loses,
    lax_inner: float = 1.0  # or this share of that if it is too much anyway.
    many_rows: int = 2**26  # With more, a pass costs more than the boxes do, so they aim nearer,
    nearer: float = 0.35  # at this share, in the hope that the sample's centres need no second costing.
    first_cells: int = 2**15  # A quick first grid has so many cells,
    rows_per_first_cell: int = 128  # or a cell for so many rows, as its pass takes that long anyway.
    much_finer: int = 5  # It is skipped unless the grid that is wanted has so many times more.
    cell_seconds: tuple[float, ...] = (
        1e-5,
        1.5e-5,
        6e-5,
        5e-4,
        2e-3,
    )  # What boxes take for a cell, by dimension.
    refinement: tuple[float, float] = (2.5, 16)  # Each further grid is to lose so many times less,
    least_progress: float = 0.7  # and is not tried if it would keep this share of the loss.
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
    bracket, quick = state.bracket, max(PARAMS.first_cells, state.n_rows // PARAMS.rows_per_first_cell)
    plan = _affordable(planner, PARAMS.loss_share * bracket.gap * planner.cost, most_cells, bracket.deadline)
    if plan.n_cells > PARAMS.much_finer * quick:
        plan = planner.plan(0, quick)
    while True:
        with logged("grid pass", bracket) as stage:
            costing, tally = state.costed_with(centres, partial(compiled_tally, plan.grid), merged_tallies)
            stage.work["cells"] = plan.n_cells + tally.strays.shape[1]
        if bracket.done:
            return Outcome.DONE
        loss, is_closed = _bound_corners(state, plan.grid, plan.grid.cells(tally), costing)
        if bracket.done or not bracket.deadline.allows(state.pass_seconds):
            return Outcome.DONE
        if not is_closed and loss < PARAMS.worth_refining * (bracket.upper - bracket.lower):
            return Outcome.LP_GAP
        factor = np.clip(loss / max(PARAMS.loss_share * state.wanted, 1e-300), *PARAMS.refinement)
        finer = _affordable(planner, plan.loss / float(factor), most_cells, bracket.deadline)
        if finer.loss > PARAMS.least_progress * plan.loss or finer.n_cells <= plan.n_cells:
            return Outcome.TOO_COARSE
        plan, centres = finer, state.best.centres


def _affordable(planner: Planner, allowed: float, most_cells: int, deadline: Deadline) -> Plan:
    """The grid that loses no more than allowed, if there is time to bound its corners."""
    plan = planner.plan(allowed, most_cells)
    seconds = PARAMS.cell_seconds[len(plan.grid.tiles) - 1]
    if deadline.allows(plan.n_cells * seconds):
        return plan
    return planner.plan(allowed, min(most_cells, int(deadline.remaining / seconds)))


def _bound_corners(state: Streamed, grid: Grid, cells: Cells, costing: Costing) -> tuple[float, bool]:
    """Returns what the grid loses, and whether the boxes did their part."""
    # The checker's sums may have been through other additions, as its partitions may differ.
    error = CAUTION * (relative_error(cells) + min(state.n_rows, 2**24 + state.n_rows / 2**10) * EPSILON)
    corners, weights = cells.corners()
    weights *= 1 - error
    kept = weights > max(PARAMS.light * weights.mean(), LEAST_WEIGHT)
    if np.count_nonzero(kept) <= state.k:
        return costing.upper, True
    cloud = ordered_set(np.ascontiguousarray(corners.T[kept]), weights[kept], state.power)
    spreading, first = spreading_cost(cells, state.k, state.power, error), cloud.fit(costing.centres).cost
    loss = max(costing.upper - first + spreading, 0.0)

    def lift(bound: float, boxes: Callable[[], Evidence], _: str) -> Offer:
        def evidence() -> Evidence:
            return GridEvidence(
                **vars(boxes()),
                exponent=np.array([grid.exponent]),
                tiles=grid.tiles.T,
                depths=grid.depths.astype(np.int8),
                corners=cloud.points,
                weights=cloud.weights,
            )

        return (
            bound_for_points(bound, spreading, cells, CAUTION * grid.side, state.power) * (1 - 1e-14),
            evidence,
            METHOD,
        )

    room = max(
        PARAMS.safety * (state.wanted - loss),
        (PARAMS.lax_inner if loss > 2 * state.wanted and not state.bracket.lower else PARAMS.least_inner)
        * loss,
        PARAMS.least_inner * state.wanted,
    )
    room *= PARAMS.nearer if state.n_rows > PARAMS.many_rows and not state.bracket.lower else 1
    inner = state.bracket.relaxation(room / max(first, 1e-300), state.before_last_pass(), lift)
    search = IteratedSearch(cloud, state.k, inner, state.seed)
    with logged("search on the corners", inner) as stage:
        stage.work["corners"] = len(cloud.points)
        search.begin(costing.centres)
        search.improve(PARAMS.patience, inner.deadline.share(PARAMS.search_share))
    if not inner.done:
        shape = shape_of(cloud, search.best)
        ColumnGeneration(search, shape.view, shape.dimensions).run(inner.deadline)
    if search.best.cost < first and not state.bracket.done:
        state.try_centres(search.best.centres)
    loss = max(loss, state.bracket.upper - search.best.cost + spreading)
    logger.info("The grid loses %.3g of the cost.", loss / max(costing.upper, 1e-300))
    return loss, inner.closed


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
