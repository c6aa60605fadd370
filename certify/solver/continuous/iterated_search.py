"""Iterated local search for free centres: descents from ever new relocations of the best centres so far."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.solver.continuous import moves
from certify.solver.continuous.lloyd import descend, polish
from certify_lp.bracket import Bracket
from certify_lp.geometry.coreset import coreset_of
from certify_lp.geometry.counted_set import CELL, CountedSet
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.runtime.threads import parallel_map


class SearchParams(NamedTuple):
    threaded_work: int = 200_000  # A smaller trial is over before another thread has started.
    runners_up: int = (
        4  # Clusterings of a coreset that are tried on the points, which may rank them otherwise.
    )
    points_per_cell: int = (
        7  # Each coreset is so much smaller, so all of them cost a sixth of the points' work.
    )
    cells_per_centre: int = 30  # With fewer, a coreset misplaces the boundaries,
    least_cells: int = 400  # and a smaller one saves no time.
    coreset_share: float = 0.7  # Of the time; the points need only a few descents.
    faithful: float = (
        0.01  # A coreset that hides less of the cost ranks clusterings as the points themselves do.
    )
    least_gain: float = 2e-5  # A trial that gains less than a fifth of the default gap counts as a failure.
    breadth: int = 6  # The first breaths move this fraction of the centres.
    most_restarted: int = 30  # With more centres, a fresh start never beats a relocation.
    rough: float = 1e-4  # Over k: a descent to this tolerance shows whether a trial may win.


PARAMS = SearchParams()
_MOVES = (moves.breathed, moves.swapped, moves.breathed, moves.shaken, moves.shaken)


class IteratedSearch:
    """Offers each improvement to the bracket. Needs k below the number of points."""

    best: Fit

    def __init__(self, cloud: PointSet, k: int, bracket: Bracket[Floats], seed: int) -> None:
        self.cloud, self.k, self.bracket, self.seed = cloud, k, bracket, seed
        self.deadline = bracket.deadline
        self.random = np.random.default_rng(seed)
        self.coarser: IteratedSearch | None = None
        """With many points, the search on a coreset of them."""
        self.cell: Ints = np.empty(0, np.int64)
        self.quantization_error = 0.0
        """Each point's place in that coreset, and the share of the squared distances that it hides."""
        self.trials = 0
        self._breadth = max(1, k // PARAMS.breadth)
        self._leaders: list[tuple[float, Floats]] = []

    @property
    def has_choice(self) -> bool:
        """Whether there can be several local optima."""
        return self.k > 1 or self.cloud.counts.outliers > 0

    def begin(self, start: NDArray[Any] | None = None) -> None:
        """Find first centres, whatever the deadline. `start` may have any number of rows."""
        if start is not None:
            self.try_start(start)
        with suppress(OutOfTime):
            self._begin_on_coreset()
        if not self._leaders and self.has_choice and moves.is_tiny(self.cloud, self.k):
            self._keep(polish(self.cloud, moves.restarted(self.cloud, self.k, self.random), self.deadline))
        elif not self._leaders:
            self.try_fit(moves.kmeans_plusplus(self.cloud, self.k, self.random, self.deadline))

    def try_start(self, centres: NDArray[Any]) -> bool:
        """Descend from these centres, made up or cut down to k, and say whether that beat the best."""
        cloud, spare = self.cloud, len(centres) - self.k
        fit = cloud.fit(np.array(centres, np.float64, order="C"))
        if spare > 0:
            fit = moves.with_fewer(cloud, descend(cloud, fit, self.deadline, 1e-4, 5), spare)
        elif spare < 0:
            fit = moves.with_more(cloud, fit, self.random.random((-spare, 3)), self.deadline)
        return self.try_fit(fit)

    def try_fit(self, fit: Fit) -> bool:
        return self._keep(self._settled(fit))

    def improve(self, patience: int, deadline: Deadline | None = None) -> bool:
        """Relocate centres until `patience` trials in a row gain next to nothing. Says whether any gained."""
        failures, initial, deadline = 0, self.best.cost, deadline or self.deadline
        if self.coarser and self.quantization_error < PARAMS.faithful:
            return self.coarser.improve(patience, deadline) and self.try_start(self.coarser.best.centres)
        while failures < patience and self.has_choice and not (self.bracket.closed or deadline.expired):
            before = self.best.cost
            if self.cloud.work(self.k) < PARAMS.threaded_work:
                fits = [self._trial((self.trials, self.random))]
            else:
                streams = self.random.spawn(4 if 8 <= failures <= patience - 4 else 2)
                fits = parallel_map(self._trial, list(enumerate(streams, self.trials)))
            self.trials += len(fits)
            for fit in fits:
                self._keep(fit)
            if self.best.cost < before * (1 - PARAMS.least_gain):
                failures = 0
            else:
                failures += len(fits)
                self._breadth = max(1, self._breadth * 2 // 3)
        return self.best.cost < initial

    def _trial(self, task: tuple[int, np.random.Generator]) -> Fit:
        number, random = task
        cloud, k = self.cloud, self.k
        if self._breadth > 1:
            fit = moves.breathed(cloud, self.best, self._breadth, random, self.deadline)
        elif number % (2 + k // 2) == 1 and k <= PARAMS.most_restarted:
            fit = moves.kmeans_plusplus(cloud, k, random, self.deadline)
        else:
            count = min(k - 1, 1 + int(3 * random.random()))
            fit = _MOVES[int(random.random() * len(_MOVES))](cloud, self.best, count, random, self.deadline)
        return self._settled(fit)

    def _settled(self, fit: Fit) -> Fit:
        """Descend roughly, and then fully if there is hope of beating the best."""
        cloud, n = self.cloud, len(self.cloud.points)
        fit = descend(cloud, fit, self.deadline, PARAMS.rough / self.k)
        if self._leaders:
            excess = fit.cost - self.best.cost
            is_same = abs(excess) <= 1e-12 * fit.cost
            if is_same or excess > fit.cost * (2e-3 / self.k**0.5 + 0.3 * self.k / n):
                return fit
        return polish(cloud, fit, self.deadline, 1e-13 if n < 2000 else 1e-8 / self.k)

    def _keep(self, fit: Fit) -> bool:
        is_best = not self._leaders or fit.cost < self.best.cost * (1 - 1e-13)
        if is_best:
            self.best = fit
            self.bracket.offer_upper(self.cloud.rounded_up(fit), fit.solution)
        others = [leader for leader in self._leaders if abs(fit.cost - leader[0]) > 1e-4 * fit.cost]
        if is_best or len(others) == len(self._leaders):
            self._leaders = sorted([(fit.cost, fit.centres), *others], key=lambda leader: leader[0])
            del self._leaders[PARAMS.runners_up :]
        return is_best

    def _begin_on_coreset(self) -> None:
        """Search a coreset of many points, and descend from the best few of its clusterings."""
        cloud, coarse = self.cloud, self.cloud
        size = len(cloud.points) // (CELL if isinstance(cloud, CountedSet) else PARAMS.points_per_cell)
        if size < max(PARAMS.least_cells, PARAMS.cells_per_centre * self.k) or not self.has_choice:
            return
        if isinstance(cloud, CountedSet):
            coreset, coarse = cloud.coreset()
        else:
            coreset = coreset_of(cloud.points, cloud.weights, size, self.deadline)
            coarse = PointSet(coreset.points, coreset.weights, cloud.power)
        if len(coreset.points) <= self.k:
            return
        search = IteratedSearch(
            coarse, self.k, Bracket(0, self.deadline.share(PARAMS.coreset_share)), self.seed
        )
        search.begin()
        search.improve(8 if search.coarser else 24)
        search.set_deadline(self.deadline)
        self.coarser, self.cell, self._breadth = search, coreset.cell, 1
        squares = float((coarse.weights * search.best.first**2).sum())
        self.quantization_error = coreset.scatter / (squares + coreset.scatter + 1e-300)
        for cost, centres in search._leaders:
            is_close = cost <= search.best.cost * (1 + min(0.02, self.quantization_error / 4))
            if is_close and not (self._leaders and self.deadline.expired):
                self.try_fit(cloud.fit(centres, coarse.fit(centres).labels[coreset.cell]))

    def set_deadline(self, deadline: Deadline) -> None:
        self.deadline = deadline
        if self.coarser:
            self.coarser.set_deadline(deadline)
