"""The search for wide data: seeds, a sample, all points, and then relocations (after Fritzke's breathing)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.solver.wide.partition import Partition
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import Fit
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline


class WideSearchParams(NamedTuple):
    seeding_rows: int = 2048  # Or two for each centre; seeds only have to hit each group that stands apart.
    seeding_growth: int = 4  # Each round adds this fraction of the seeds so far.
    sample_rows: int = 3000  # Enough to tell good arrangements of few centres from bad ones,
    rows_per_centre: int = 60  # if each has this many.
    sample_patience: int = 3  # Relocations in a row that may fail on the sample.
    clear_gain: float = 4e-3  # A sample's smaller gains are mostly luck.
    rough: float = 2e-4  # A descent to this tolerance shows whether a trial may win.
    breadth: int = 10  # The first relocations move this fraction of the centres.


PARAMS = WideSearchParams()


class WideSearch:
    """Offers each improvement to the bracket. Needs k below the number of points."""

    best: Partition

    def __init__(self, cloud: WideSet, k: int, bracket: Bracket[Floats], seed: int) -> None:
        self.cloud, self.k, self.bracket = cloud, k, bracket
        self._rng = np.random.default_rng(seed)
        self._rows = self._rng.permutation(len(cloud.points))
        self._last_gain = 1.0
        self.cost, self.trials, self._breadth = np.inf, 0, 1 + k // PARAMS.breadth

    def begin(self, start: NDArray[Any] | None = None) -> None:
        """Give every point a cluster, whatever the deadline. `start` may have any number of rows."""
        cloud, k, rows, deadline = self.cloud, self.k, self._rows, self.bracket.deadline
        if start is not None:
            fit = cloud.fit(np.array(start, np.float64)[:k])
            self.best = Partition(cloud, cloud.means(fit.centres, fit.labels), cloud.everyone, fit.labels)
            self.best.found(self._drawn(cloud.weights * fit.first**2, k - len(fit.centres)))
            self._keep(self.best, rows)
            return
        seeds = self._seeds(deadline)
        self.best = Partition(cloud, cloud.points[seeds].astype(np.float64), seeds, np.arange(k))
        sample = np.union1d(seeds, rows[: max(PARAMS.sample_rows, PARAMS.rows_per_centre * k)])
        if 4 * len(sample) <= len(rows) and k > 1:
            self._search_sample(self._rng.permutation(sample), deadline.share(0.5))
        self.best.sweep(rows[self.best.labels[rows] < 0], None)
        self.cost, self._breadth = np.inf, 1 + k // PARAMS.breadth
        self._keep(self.best, rows)

    def descend(self, tolerance: float, deadline: Deadline, rounds: int = 1000) -> None:
        """Offers each round, as the first ones take long and gain much."""
        for _ in range(rounds):
            if self._last_gain <= tolerance or deadline.expired or self.bracket.closed:
                return
            before = self.cost
            self.best.descend(self._rows, tolerance * self.cost, deadline, rounds=1)
            self._keep(self.best, self._rows)
            self._last_gain = 1 - self.cost / before if before else 0.0

    def improve(self, patience: int, deadline: Deadline, least_gain: float) -> None:
        """Relocate centres until `patience` trials in a row gain less than this share."""
        self._relocate(self._rows, patience, least_gain, deadline)

    def _search_sample(self, sample: Ints, deadline: Deadline) -> None:
        self.best.sweep(sample[self.best.labels[sample] < 0], None)
        self.best.descend(sample, 5 * PARAMS.rough * self.best.costs(sample).sum(), deadline)
        self._keep(self.best, sample)
        self._relocate(sample, PARAMS.sample_patience, PARAMS.clear_gain, deadline)

    def _relocate(self, rows: Ints, patience: int, least_gain: float, deadline: Deadline) -> None:
        failures = 0
        while failures < patience and self.cost > 0 and not (deadline.expired or self.bracket.closed):
            before, trial = self.cost, self._breathed(rows, deadline)
            self.trials += 1
            trial.descend(rows, max(PARAMS.rough, least_gain / 2) * self.cost, deadline)
            if len(rows) == len(self._rows) and trial.costs(rows).sum() < self.cost * (1 + 2 * PARAMS.rough):
                trial.descend(rows, PARAMS.rough / 20 * self.cost, deadline)
            self._keep(trial, rows)
            failures = 0 if self.cost < before * (1 - least_gain) else failures + 1
            if failures:
                self._breadth = max(self._breadth * 2 // 3, int(self._rng.integers(1, 3)))

    def _breathed(self, rows: Ints, deadline: Deadline) -> Partition:
        """Split costly clusters, let all settle a little, and dissolve as many of those that are missed least."""
        trial, rng = self.best.copy(), self._rng
        labels, count = trial.labels[rows], min(self._breadth, self.k)
        split = np.argsort(-self._cluster_costs * rng.uniform(0.3 if count > 2 else 0, 1, self.k))[:count]
        members, order = np.full(self.k, rows[0]), np.argsort(self._row_costs * rng.random(len(rows)))
        members[labels[order]] = rows[order]  # the last to be written is a costly one
        trial.found(members[split])
        trial.descend(rows, 0, deadline, rounds=1)
        losses = rng.uniform(1, 1.5, len(trial.means)) * np.bincount(
            trial.labels[rows], self.cloud.weights[rows] * trial.margins[rows], len(trial.means)
        )
        scaled, gone = (trial.means - self.cloud.origin) * self.cloud.scale, []
        for _ in range(count):
            gone.append(int(losses.argmin()))
            apart = (
                np.einsum("ij,ij->i", scaled, scaled - 2 * scaled[gone[-1]]) if count > 1 else losses.copy()
            )
            apart[gone] = np.inf
            losses[apart.argmin()], losses[gone] = np.finfo(float).max, np.inf  # Its neighbour covers for it.
        trial.dissolve(np.array(gone), rows)
        return trial

    def _keep(self, partition: Partition, rows: Ints) -> None:
        costs = partition.costs(rows)
        if (cost := float(costs.sum())) >= self.cost and partition is not self.best:
            return
        self._last_gain = self._last_gain if partition is self.best else 1.0
        self.best, self.cost, self._row_costs = partition, cost, costs
        self._cluster_costs = np.bincount(partition.labels[rows], costs, self.k)
        if len(rows) == len(self._rows):
            fit = Fit(partition.means.copy(), partition.labels, costs, costs, cost)
            self.bracket.offer_upper(self.cloud.rounded_up(fit), fit.centres)

    def _seeds(self, deadline: Deadline) -> Ints:
        """k-means++ on a sample, in rounds that draw several seeds."""
        rows = self._rows[: max(PARAMS.seeding_rows, 2 * self.k)]
        sample = WideSet(self.cloud.points[rows], self.cloud.weights[rows])
        seeds, squares = (fresh := self._drawn(sample.weights, 1)), np.full(len(rows), np.inf)
        while len(seeds) < self.k:
            squares = np.minimum(squares, sample.fit(sample.points[fresh].astype(np.float64)).first ** 2)
            count = self.k if deadline.expired else 1 + len(seeds) // PARAMS.seeding_growth
            fresh = self._drawn(sample.weights * squares, min(count, self.k - len(seeds)), seeds)
            seeds = np.append(seeds, fresh)
        return rows[seeds]

    def _drawn(self, odds: Floats, count: int, taken: Ints | None = None) -> Ints:
        """Distinct positions, each in proportion to its odds."""
        keys = odds / (odds.max() or 1.0) / self._rng.exponential(size=len(odds))
        keys[[] if taken is None else taken] = -1
        return np.argsort(-keys)[:count]
