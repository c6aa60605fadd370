"""The search for centres on points that stand for all rows: a sample, or the corners of a grid."""

import numpy as np

from certify.proof.checker.streamed.row_index import summed_by_row
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.streamed.sampling import Sample
from certify.solver.wide.search import WideSearch
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.geometry.wide_set import WideSet, is_wide
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_PATIENCE = 12  # Relocations that may fail in a row,
_WIDE_GAIN = 2e-4  # where a smaller gain on a sample of wide rows is mostly luck.


def ordered_set(points: Floats, weights: Floats, power: int) -> PointSet:
    order = spatial_order(points)
    return PointSet(points[order], weights[order], power)


def centres_for(
    sample: Sample, k: int, power: int, seed: int, start: Floats | None, deadline: Deadline
) -> Floats:
    """Exactly k of them, whatever the deadline."""
    columns, sums = summed_by_row(sample.points.T, sample.weights[None])
    points, weights, bracket = np.ascontiguousarray(columns.T), sums[0], Bracket[Floats](0, deadline)
    if len(points) <= k:
        return points[np.arange(k) % len(points)]
    if power == 2 and is_wide(points):
        wide = WideSearch(WideSet(points, weights), k, bracket, np.random.default_rng(seed))
        wide.begin(start)
        wide.descend(_WIDE_GAIN, deadline)
        wide.improve(_PATIENCE, deadline, _WIDE_GAIN)
    else:
        search = IteratedSearch(ordered_set(points, weights, power), k, bracket, seed)
        search.begin(start)
        search.improve(_PATIENCE)
    assert bracket.solution is not None
    return np.array(bracket.solution, np.float64)[np.arange(k) % len(bracket.solution)]
