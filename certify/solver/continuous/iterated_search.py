"""The search for free centres: descents from ever new relocations of the best centres so far."""

from contextlib import suppress

import numpy as np

from certify.solver.continuous import moves
from certify.solver.continuous.lloyd import Fit, PointSet, descend, polish
from certify_lp.bracket import Bracket
from certify_lp.geometry.coreset import coreset_of
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.runtime.threads import parallel_map

_THREADED_WORK = 200_000
_RUNNERS_UP = 4
_POINTS_PER_CELL = 7
_FAITHFUL = 0.01
"""A coreset that hides less than this share of the cost ranks clusterings as the points themselves do."""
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
        self._trials = 0
        self._breadth = max(1, k // 6)
        self._leaders: list[tuple[float, Floats]] = []

    def begin(self, start: Floats | None = None) -> None:
        """Find first centres, whatever the deadline. `start` may have any number of rows."""
        if start is not None:
            self.try_start(start)
        with suppress(OutOfTime):
            self._begin_on_coreset()
        if not self._leaders:
            self.try_fit(moves.kmeans_plusplus(self.cloud, self.k, self.random, self.deadline))

    def try_start(self, centres: Floats) -> bool:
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
        if self.coarser and self.quantization_error < _FAITHFUL:
            return self.coarser.improve(patience, deadline) and self.try_start(self.coarser.best.centres)
        while failures < patience and self.k > 1 and not (self.bracket.closed or deadline.expired):
            before = self.best.cost
            if self.cloud.work(self.k) < _THREADED_WORK:
                fits = [self._trial((self._trials, self.random))]
            else:
                streams = self.random.spawn(4 if 8 <= failures <= patience - 4 else 2)
                fits = parallel_map(self._trial, list(enumerate(streams, self._trials)))
            self._trials += len(fits)
            for fit in fits:
                self._keep(fit)
            if self.best.cost < before * (1 - 2e-5):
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
        elif number % (2 + k // 2) == 1 and k <= 30:
            fit = moves.kmeans_plusplus(cloud, k, random, self.deadline)
        else:
            count = min(k - 1, 1 + int(3 * random.random()))
            fit = _MOVES[int(random.random() * len(_MOVES))](cloud, self.best, count, random, self.deadline)
        return self._settled(fit)

    def _settled(self, fit: Fit) -> Fit:
        """Descend roughly, and then fully if there is hope of beating the best."""
        cloud, n = self.cloud, len(self.cloud.points)
        fit = descend(cloud, fit, self.deadline, 1e-4 / self.k)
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
            self.bracket.offer_upper(self.cloud.rounded_up(fit), fit.centres)
        others = [leader for leader in self._leaders if abs(fit.cost - leader[0]) > 1e-4 * fit.cost]
        if is_best or len(others) == len(self._leaders):
            self._leaders = sorted([(fit.cost, fit.centres), *others], key=lambda leader: leader[0])
            del self._leaders[_RUNNERS_UP:]
        return is_best

    def _begin_on_coreset(self) -> None:
        """Search a coreset of many points, and descend from the best few of its clusterings."""
        cloud, size = self.cloud, len(self.cloud.points) // _POINTS_PER_CELL
        if size < max(400, 30 * self.k) or self.k == 1:
            return
        coreset = coreset_of(cloud.points, cloud.weights, size, self.deadline)
        if len(coreset.points) <= self.k:
            return
        coarse = PointSet(coreset.points, coreset.weights, cloud.power)
        search = IteratedSearch(coarse, self.k, Bracket(0, self.deadline.share(0.7)), self.seed)
        search.begin()
        search.improve(8 if search.coarser else 24)
        search.extend(self.deadline)
        self.coarser, self.cell, self._breadth = search, coreset.cell, 1
        squares = float((coarse.weights * search.best.first**2).sum())
        self.quantization_error = coreset.scatter / (squares + coreset.scatter + 1e-300)
        for cost, centres in search._leaders:
            is_close = cost <= search.best.cost * (1 + min(0.02, self.quantization_error / 4))
            if is_close and not (self._leaders and self.deadline.expired):
                self.try_fit(cloud.fit(centres, coarse.fit(centres).labels[coreset.cell]))

    def extend(self, deadline: Deadline) -> None:
        self.deadline = deadline
        if self.coarser:
            self.coarser.extend(deadline)
