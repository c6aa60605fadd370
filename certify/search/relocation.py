"""The search for free centres: descents from ever new relocations of the best centres so far."""

from contextlib import suppress

import numpy as np

from certify.search import moves
from certify.search.lloyd import Cloud, Fit, descend, polish
from certify_lp.arrays import Floats
from certify_lp.bracket import Bracket
from certify_lp.cells import summarise
from certify_lp.deadline import OutOfTime
from certify_lp.threads import parallel_map

_THREADED_WORK = 200_000
_RUNNERS_UP = 4
_MOVES = (moves.breathed, moves.swapped, moves.breathed, moves.shaken)


class FreeSearch:
    """Offers each improvement to the bracket. Needs k below the number of points."""

    best: Fit

    def __init__(self, cloud: Cloud, k: int, bracket: Bracket[Floats], seed: int) -> None:
        self.cloud, self.k, self.bracket, self.seed = cloud, k, bracket, seed
        self.deadline = bracket.deadline
        self._random = np.random.default_rng(seed)
        self._trials = 0
        self._breadth = max(1, k // 6)
        self._leaders: list[tuple[float, Floats]] = []

    def begin(self, start: Floats | None = None) -> None:
        """Find first centres, whatever the deadline. `start` may have any number of rows."""
        cloud, k = self.cloud, self.k
        if start is not None:
            self.try_start(start)
        with suppress(OutOfTime):
            self._begin_on_summary()
        if not self._leaders:
            self._keep(self._settled(moves.seeded(cloud, k, self._random, self.deadline)))

    def try_start(self, centres: Floats) -> bool:
        """Descend from these centres, made up or cut down to k, and say whether that beat the best."""
        cloud, spare = self.cloud, len(centres) - self.k
        fit = cloud.fit(np.array(centres, np.float64, order="C"))
        if spare > 0:
            fit = moves.with_fewer(cloud, descend(cloud, fit, self.deadline, 1e-4, 5), spare)
        elif spare < 0:
            fit = moves.with_more(cloud, fit, self._random.random((-spare, 3)), self.deadline)
        return self._keep(self._settled(fit))

    def improve(self, patience: int) -> bool:
        """Relocate centres until `patience` trials in a row gain next to nothing. Says whether any gained."""
        failures, initial = 0, self.best.cost
        while failures < patience and self.k > 1 and not self.bracket.done:
            before = self.best.cost
            if self.cloud.work(self.k) < _THREADED_WORK:
                fits = [self._trial((self._trials, self._random))]
            else:
                streams = self._random.spawn(4 if 8 <= failures <= patience - 4 else 2)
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
        elif number % (2 + k // 3) == 1:
            fit = moves.seeded(cloud, k, random, self.deadline)
        else:
            count = min(k - 1, 1 + int(3 * random.random() ** 2))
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
        if is_best or all(abs(fit.cost - cost) > 1e-4 * cost for cost, _ in self._leaders):
            others = [leader for leader in self._leaders if abs(fit.cost - leader[0]) > 1e-4 * fit.cost]
            self._leaders = sorted([(fit.cost, fit.centres), *others], key=lambda leader: leader[0])
            del self._leaders[_RUNNERS_UP:]
        return is_best

    def _begin_on_summary(self) -> None:
        """Search a summary of many points, and descend from the best few of its clusterings."""
        cloud, n = self.cloud, len(self.cloud.points)
        size = min(n // 8, 20_000 + 100 * self.k)
        if size < max(500, 24 * self.k) or self.k == 1:
            return
        summary = summarise(cloud.points, cloud.weights, size, self.deadline)
        if len(summary.points) <= self.k:
            return
        coarse = Cloud(summary.points, summary.weights, cloud.power)
        search = FreeSearch(coarse, self.k, Bracket(0, self.deadline.share(0.6)), self.seed)
        search.begin()
        search.improve(24 if size < 5000 else 8)
        blur = min(0.02, summary.scatter / max(float(coarse.weights @ search.best.first**2), 1e-300))
        for cost, centres in search._leaders:
            if cost <= search.best.cost * (1 + blur) and not (self._leaders and self.deadline.expired):
                hint = coarse.fit(centres).labels[summary.cell]
                self._keep(self._settled(cloud.fit(centres, hint)))
        self._breadth = 1
