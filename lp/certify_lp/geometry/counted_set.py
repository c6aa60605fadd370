"""Points of which some may be left out, or whose clusters have limits on their sizes."""

from typing import NamedTuple

import numpy as np

from certify_lp.geometry.assignment_kernels import squared_distance
from certify_lp.geometry.coreset import Coreset
from certify_lp.geometry.counts import Counts
from certify_lp.geometry.point_set import WORK_PER_TASK, Fit, PointSet
from certify_lp.geometry.transport import transport
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints, Singles, dearest
from certify_lp.runtime.compiled import kernel
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map

CELL = 16
"""The rows in each cell of a coreset, which is the shortest run that `spatial_order` makes compact."""


class Assignment(NamedTuple):
    centres: Floats
    labels: Ints
    """-1 for an outlier."""
    cost: float
    tolls: Floats | None = None
    """Under sizes, one for each cluster, and then one for the outliers if there are any."""


class CountedSet(PointSet):
    """Its fits have every point at its nearest centre, but no cost above that of the cheapest outlier.

    So they guide the moves of a search, and only an `Assignment` is a solution.
    """

    def __init__(self, plain: PointSet, k: int, counts: Counts, deadline: Deadline) -> None:
        """`deadline` is the whole solve's, as an assignment that is cut short is far from the cheapest."""
        self.plain, self.k, self.counts, self._deadline = plain, k, counts, deadline
        self.points, self.weights, self.power = plain.points, plain.weights, plain.power

    def with_points(self, points: Floats) -> "CountedSet":
        return CountedSet(self.plain.with_points(points), self.k, self.counts, self._deadline)

    def without_sizes(self) -> PointSet:
        outliers = self.counts.outliers
        return CountedSet(self.plain, self.k, Counts(outliers), self._deadline) if outliers else self.plain

    def allowed(self, centres: Floats) -> Floats:
        return self.plain.allowed(centres)

    def distances(self, centres: Floats, labels: Ints) -> Floats:
        return self.plain.distances(centres, labels)

    def fit(self, centres: Floats, hint: Ints | None = None) -> Fit:
        fit = self.plain.fit(centres, hint)
        if not self.counts.outliers:
            return fit
        paid = self.weights * fit.first**self.power
        paid[dearest(paid, self.counts.outliers)] = 0
        reach = (paid.max() / self.weights) ** (1 / self.power)
        first, second = np.minimum([fit.first, fit.second], reach)
        return Fit(fit.centres, fit.labels, first, second, float(paid.sum()))

    def assignment(self, centres: Floats, hint: Assignment | None = None) -> Assignment:
        """The cheapest at these centres. Sizes hold only if there are k of them."""
        centres, tolls = self.allowed(centres), None
        if self.counts.sizes and len(centres) == self.k:
            labels, tolls = transport(self._table(centres), self.counts, self._deadline, hint and hint.tolls)
            labels[labels == self.k] = -1
            paid = self.weights * (labels >= 0) * self.distances(centres, np.maximum(labels, 0)) ** self.power
        else:
            fit = self.plain.fit(centres, hint and np.maximum(hint.labels, 0))
            labels, paid = fit.labels, self.weights * fit.first**self.power
            spared = dearest(paid, self.counts.outliers)
            spared = spared[paid[spared] > 0]
            labels[spared], paid[spared] = -1, 0
        return Assignment(centres, labels, float(paid.sum()), tolls)

    def each_alone(self) -> Assignment:
        return Assignment(self.points, np.arange(len(self.points)), 0.0)

    def _table(self, centres: Floats) -> Floats:
        """The costs, with a row for each centre and one of zeros if there are outliers."""
        table, size = np.zeros((len(centres) + bool(self.counts.outliers), len(self.points))), 64
        if isinstance(self.plain, WideSet) and self._fill_by_products(self.plain, centres, table):
            return table
        size += WORK_PER_TASK // (centres.size + 4 * len(centres))
        heads = range(0, len(self.points), size)
        parallel_map(
            lambda head: _fill(self.points, self.weights, self.power, centres, head, size, table), heads
        )
        return table

    def _fill_by_products(self, wide: WideSet, centres: Floats, table: Floats) -> bool:
        """In single precision. Says whether nothing overflowed."""
        targets = wide.targets(centres)

        def fill(part: slice, products: Singles, norms: Singles) -> bool:
            squares = norms + targets.offsets[:, None] - products
            table[: len(centres), part] = squares * (self.weights[part] / wide.scale**2)
            return bool(np.isfinite(squares).all())

        return all(wide.scan(wide.everyone, targets, fill))

    def fit_of(self, assignment: Assignment) -> Fit:
        fit = self.fit(assignment.centres, np.maximum(assignment.labels, 0))
        return fit._replace(cost=assignment.cost, assignment=assignment)

    def rounded_up(self, fit: Fit) -> float:
        labels = fit.assignment.labels
        if fit.cost == 0 and np.array_equal(self.points[labels >= 0], fit.centres[labels[labels >= 0]]):
            return 0.0
        return self.plain.rounded_up(fit._replace(cost=fit.cost or 5e-324))

    def coreset(self) -> tuple[Coreset, "CountedSet"]:
        """Cells of equal counts, each at its median, which a few outliers among its rows don't move."""
        (n, dimensions), counts = self.points.shape, self.counts.thinned(CELL)
        cell = np.arange(n) // CELL
        padded = np.pad(self.points, ((0, -n % CELL), (0, 0)), "edge")
        points = np.median(padded.reshape(-1, CELL, dimensions), axis=1)
        weights = np.bincount(cell, self.weights).astype(np.float64)
        scatter = self.weights * np.square(self.points - points[cell]).sum(axis=1)
        scatter[dearest(scatter, 2 * self.counts.outliers)] = 0
        coarse = CountedSet(PointSet(points, weights, self.power), self.k, counts, self._deadline)
        return Coreset(points, weights, cell, float(scatter.sum())), coarse


@kernel
def _fill(
    points: Floats, weights: Floats, power: int, centres: Floats, head: int, size: int, table: Floats
) -> None:
    for start in range(head, min(head + size, len(points)), 64):  # So many rows stay in the cache.
        for j in range(len(centres)):
            for i in range(start, min(start + 64, head + size, len(points))):
                squared = squared_distance(points, i, centres, j)
                table[j, i] = weights[i] * (squared if power == 2 else np.sqrt(squared))
