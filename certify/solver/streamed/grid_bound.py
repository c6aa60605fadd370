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
from certify.solver.continuous.column_generation import ColumnGeneration, Stop
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.principal_axes import shape_of
from certify.solver.streamed.costing import CAUTION, Costing
from certify.solver.streamed.grid_plan import Planner
from certify.solver.streamed.search import ordered_set
from certify.solver.streamed.state import Streamed
from certify_lp.bracket import Offer
from certify_lp.evidence import Evidence, GridEvidence
from certify_lp.geometry.stream_kernels import axes_of, spread_over_corners
from certify_lp.runtime.arrays import EPSILON, Floats
from certify_lp.stages import logged

METHOD = "multipliers and boxes on a grid"


class GridBoundParams(NamedTuple):
    loss_share: float = 0.4  # Of the wanted gap, for the grid. The boxes get the rest,
    safety: float = 0.9  # but for a little, as the cost of new centres is only estimated,
    least_inner: float = 0.4  # and at least this share of what the grid loses.
    many_rows: int = 2**26  # With more, a pass costs more than the boxes do, so they aim nearer,
    nearer: float = 0.35  # at this share, in the hope that the sample's centres need no second costing.
    first_gap: tuple[float, float] = (
        1e-3,
        1e-4,
    )  # The first grid aims no lower, for k-median and for k-means,
    first_gap_growth: float = 8  # times this for each dimension beyond the second.
    refinement: float = 3  # Each further grid is to lose at least so many times less.
    worth_refining: float = 0.3  # Unless it loses this share of the gap, a finer grid won't help.
    light: float = 1e-12  # Corners with less of the mean weight only spoil the scaling.
    patience: int = 10  # The search on the sample has done the most, and the LP guides the rest.


PARAMS = GridBoundParams()


class Outcome(Enum):
    DONE = auto()
    TOO_COARSE = auto()
    LP_GAP = auto()


def offer_grid(state: Streamed, planner: Planner, centres: Floats, most_cells: int) -> Outcome:
    """Ever finer grids, for as long as they help. The first pass also costs the centres."""
    bracket, dimensions = state.bracket, centres.shape[1]
    least = PARAMS.first_gap[state.power - 1] * PARAMS.first_gap_growth ** max(dimensions - 2, 0)
    allowed, n_cells = PARAMS.loss_share * max(bracket.gap, least) * planner.cost, 0
    while (plan := planner.plan(allowed, most_cells)).n_cells > 1.5 * n_cells:
        loss, stop, n_cells = 0.0, None, plan.n_cells
        with logged("grid pass", bracket) as stage:
            costing, tally = state.costed_with(centres, partial(_tally, plan.grid), merged_tallies)
            stage.work["cells"] = n_cells + tally.strays.shape[1]
        if not bracket.done:
            loss, stop = _bound_corners(state, plan.grid, plan.grid.cells(tally), costing)
        if bracket.done or not bracket.deadline.allows(state.pass_seconds):
            return Outcome.DONE
        gap = bracket.upper - bracket.lower
        if stop not in (Stop.CLOSED, None) and loss < PARAMS.worth_refining * gap:
            return Outcome.LP_GAP
        factor = np.clip(loss / max(PARAMS.loss_share * state.wanted, 1e-300), PARAMS.refinement, 10)
        allowed, centres = plan.loss / float(factor), state.best.centres
    return Outcome.TOO_COARSE


def _bound_corners(state: Streamed, grid: Grid, cells: Cells, costing: Costing) -> tuple[float, Stop | None]:
    """Returns what the grid loses at the costed centres, and why the boxes stopped."""
    # The checker's sums may have been through other additions, as its partitions may differ.
    error = CAUTION * (relative_error(cells) + min(state.n_rows, 2**24 + state.n_rows / 2**10) * EPSILON)
    corners, weights = cells.corners()
    weights *= 1 - error
    kept = weights > max(PARAMS.light * weights.mean(), LEAST_WEIGHT)
    if np.count_nonzero(kept) <= state.k:
        return costing.upper, None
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
        PARAMS.least_inner * loss,
        PARAMS.least_inner * state.wanted / 2,
    )
    room *= PARAMS.nearer if state.n_rows > PARAMS.many_rows and not state.bracket.lower else 1
    inner = state.bracket.relaxation(room / max(first, 1e-300), state.before_last_pass(), lift)
    search, stop = IteratedSearch(cloud, state.k, inner, state.seed), None
    with logged("search on the corners", inner) as stage:
        stage.work["corners"] = len(cloud.points)
        search.begin(costing.centres)
        search.improve(PARAMS.patience, inner.deadline.share(0.3))
    if not inner.done:
        shape = shape_of(cloud, search.best)
        columns = ColumnGeneration(search, shape.view, shape.dimensions)
        columns.run(inner.deadline)
        stop = columns.stop
    if search.best.cost < first and not state.bracket.done:
        state.try_centres(search.best.centres)
    return loss, stop


def _tally(grid: Grid, blocks: Iterable[Block]) -> Tally:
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
