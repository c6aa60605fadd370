"""The search for wide data: a sample, all points, and then relocations (after Fritzke's breathing)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.draws import drawn
from certify.solver.wide.partition import Partition
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline


class WideSearchParams(NamedTuple):
    seeding_rows: int = 2048  # Or two for each centre; seeds only have to hit each group that stands apart.
    seeding_growth: int = 4  # Each round adds this fraction of the seeds so far.
    sample_rows: int = 3000  # Enough to tell good arrangements of few centres from bad ones,
    rows_per_centre: int = 60  # if each has this many.
    sample_patience: int = 12  # Relocations in a row that may fail on a sample of twice that size.
    clear_gain: float = 3e-3  # A sample's smaller gains are mostly luck.
    rough: float = 2e-4  # A descent to this tolerance shows whether a trial may win.
    most_restarted: int = 30  # With more centres, a fresh start never beats a relocation.
    pieces: int = 32  # With two more for each centre, few pieces span groups that stand apart.
    piece_patience: int = 60  # Trials at joining the pieces, each of which takes a fraction of a millisecond.
    breadth: int = 10  # The first relocations move this fraction of the centres.


PARAMS = WideSearchParams()


class WideSearch:
    """Offers each improvement to the bracket. Needs k below the number of points."""

    best: Partition

    def __init__(self, cloud: WideSet, k: int, bracket: Bracket[Floats], rng: np.random.Generator) -> None:
        self.cloud, self.k, self.bracket, self._rng = cloud, k, bracket, rng
        self._rows = rng.permutation(len(cloud.points))
        self.cost, self.trials, self._breadth, self._last_gain = np.inf, 0, 1 + k // PARAMS.breadth, 1.0
        self._sample_size = max(PARAMS.sample_rows, PARAMS.rows_per_centre * k)
        self._has_samples = 4 * self._sample_size <= len(self._rows) and k > 1
        self._n_pieces = PARAMS.pieces + 2 * k
        self._has_pieces = 1 < k <= PARAMS.most_restarted and 4 * self._n_pieces <= len(self._rows)

    def begin(self, start: NDArray[Any] | None = None) -> None:
        """Give every point a cluster, whatever the deadline. `start` may have any number of rows."""
        cloud, k, deadline = self.cloud, self.k, self.bracket.deadline
        if start is not None:
            fit = cloud.fit(np.array(start, np.float64)[:k])
            first = Partition(cloud, cloud.means(fit.centres, fit.labels), cloud.everyone, fit.labels)
            first.found(drawn(cloud.weights * fit.first**2, k - len(fit.centres), self._rng))
        elif self._has_pieces:
            first = self._from_pieces(deadline.share(0.5))
        elif self._has_samples:
            first = self._from_sample(self._sample_size, 0, deadline.share(0.5))
        else:
            seeds = self._seeds(deadline)
            first = self._completed(cloud.points[seeds].astype(np.float64), seeds, np.arange(k))
        self._keep(first)

    def descend(self, tolerance: float, deadline: Deadline, rounds: int = 1000) -> None:
        """Offers each round, as the first ones take long and gain much."""
        for _ in range(rounds):
            if self._last_gain <= tolerance or deadline.expired or self.bracket.closed:
                return
            before = self.cost
            self.best.descend(self._rows, tolerance * self.cost, deadline, rounds=1)
            self._keep(self.best)
            self._last_gain = 1 - self.cost / before if before else 0.0

    def improve(self, patience: int, deadline: Deadline, least_gain: float) -> None:
        """Relocate centres until `patience` trials in a row gain less than this share."""
        failures, rows, rough = 0, self._rows, max(PARAMS.rough, least_gain / 4)
        while failures < patience and self.cost > 0 and not (deadline.expired or self.bracket.closed):
            before, trial = self.cost, self._trial(deadline)
            trial.descend(rows, rough * self.cost, deadline)
            if least_gain < PARAMS.clear_gain and trial.costs(rows).sum() < self.cost * (1 + 2 * rough):
                trial.descend(rows, least_gain / 2 * self.cost, deadline)
            self._keep(trial)
            failures = 0 if self.cost < before * (1 - least_gain) else failures + 1
            if failures:
                self._breadth = max(self._breadth * 2 // 3, int(self._rng.integers(1, 3)))

    def _trial(self, deadline: Deadline) -> Partition:
        """Few centres have few and very different optima, which only bold moves connect."""
        self.trials += 1
        if self._has_pieces and self.trials % 4 == 1:
            return self._from_pieces(deadline)
        if self._has_samples and self.trials % 2 and self.k <= PARAMS.most_restarted:
            return self._from_sample(2 * self._sample_size, PARAMS.sample_patience, deadline)
        trial = self.best.copy()
        if self._breadth <= 2 and self.trials % 4 in (1, 2):
            trial.dissolve(self._rng.integers(self.k, size=1), self._rows)
            trial.found(drawn(self._point_costs, 1, self._rng))
            return trial
        return self._breathed(trial, deadline)

    def _from_sample(self, size: int, patience: int, deadline: Deadline) -> Partition:
        rows = self._rng.choice(len(self._rows), size, replace=False)
        sample = WideSet(self.cloud.points[rows], self.cloud.weights[rows])
        search = WideSearch(sample, self.k, Bracket(0, deadline), self._rng)
        search.begin()
        search.descend(PARAMS.clear_gain if patience else 5 * PARAMS.clear_gain, deadline)
        search.improve(patience, deadline, PARAMS.clear_gain)
        return self._completed(search.best.means, rows, search.best.labels)

    def _from_pieces(self, deadline: Deadline) -> Partition:
        """Cut a sample into many pieces and join those. No descent on the points can move a whole group."""
        rows = self._rng.permutation(len(self._rows))[: self._sample_size]
        sample = WideSet(self.cloud.points[rows], self.cloud.weights[rows])
        cutting = WideSearch(sample, self._n_pieces, Bracket(0, deadline), self._rng)
        cutting.begin()
        pieces = cutting.best
        with single_threaded_blas():
            places = np.linalg.qr(((pieces.means - sample.origin) * sample.scale).T).R.T  # in fewer columns
        cloud = PointSet(np.ascontiguousarray(places), pieces.masses / pieces.masses.max(), 2)
        joining = IteratedSearch(cloud, self.k, Bracket(0, deadline), int(self._rng.integers(2**31)))
        joining.begin()
        joining.improve(PARAMS.piece_patience)
        labels = joining.best.labels[pieces.labels]
        return self._completed(sample.means(pieces.means[: self.k], labels), rows, labels)

    def _completed(self, means: Floats, rows: Ints, labels: Ints) -> Partition:
        partition = Partition(self.cloud, means, rows, labels)
        partition.sweep(self._rows[partition.labels[self._rows] < 0], None)
        return partition

    def _breathed(self, trial: Partition, deadline: Deadline) -> Partition:
        """Split costly clusters, let all settle a little, and dissolve as many of those that are missed least."""
        rng, k, count = self._rng, self.k, min(self._breadth, self.k)
        cluster_costs = np.bincount(trial.labels, self._point_costs, k)
        split = np.argsort(-cluster_costs * rng.uniform(0.3 if count > 2 else 0, 1, k))[:count]
        members, order = np.zeros(k, np.int64), np.argsort(self._point_costs * rng.random(len(self._rows)))
        members[trial.labels[order]] = order  # the last to be written is a costly one
        trial.found(members[split])
        trial.descend(self._rows, 0, deadline, rounds=1)
        losses = rng.uniform(1, 1.5, k + count) * np.bincount(
            trial.labels, self.cloud.weights * trial.margins, k + count
        )
        scaled, gone = (trial.means - self.cloud.origin) * self.cloud.scale, []
        norms = np.square(scaled).sum(axis=1)
        for _ in range(count):
            gone.append(int(losses.argmin()))
            apart = norms - 2 * np.einsum("ij,j->i", scaled, scaled[gone[-1]])
            apart[gone] = np.inf
            losses[apart.argmin()], losses[gone] = np.finfo(float).max, np.inf  # Its neighbour covers for it.
        trial.dissolve(np.array(gone), self._rows)
        return trial

    def _keep(self, partition: Partition) -> None:
        costs, is_new = partition.costs(self.cloud.everyone), partition is not vars(self).get("best")
        if (cost := float(costs.sum())) < self.cost or not is_new:
            self.best, self.cost, self._point_costs = partition, cost, costs
            self._last_gain = 1.0 if is_new else self._last_gain
            fit = Fit(partition.means.copy(), partition.labels, costs, costs, cost)
            self.bracket.offer_upper(self.cloud.rounded_up(fit), fit.centres)

    def _seeds(self, deadline: Deadline) -> Ints:
        """k-means++ on a sample, in rounds that draw several seeds."""
        rows = self._rows[: max(PARAMS.seeding_rows, 2 * self.k)]
        sample = WideSet(self.cloud.points[rows], self.cloud.weights[rows])
        seeds, squares = (fresh := drawn(sample.weights, 1, self._rng)), np.full(len(rows), np.inf)
        while len(seeds) < self.k:
            squares = np.minimum(squares, sample.fit(sample.points[fresh].astype(np.float64)).first ** 2)
            count = self.k if deadline.expired else 1 + len(seeds) // PARAMS.seeding_growth
            fresh = drawn(sample.weights * squares, min(count, self.k - len(seeds)), self._rng, seeds)
            seeds = np.append(seeds, fresh)
        return rows[seeds]
