"""A partition of some of the points with its means, improved by Hartigan's method in batches.

In many dimensions each point pulls its own mean near enough to stop Lloyd's method. Hartigan's discounts that
pull, and its means follow at once, so a few passes do more than dozens of Lloyd's steps.
"""

import copy
from typing import NamedTuple, Self

import numpy as np

from certify.solver.wide import kernels
from certify_lp.geometry.wide_kernels import two_least
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats, Ints, Singles
from certify_lp.runtime.deadline import Deadline


class PartitionParams(NamedTuple):
    batch: int = 4096  # Rows that see the same means; fewer would leave the threads waiting,
    least_batch: int = 512  # and while the clusters are small, they change too fast for more.
    doubtful_share: float = 0.2  # The rows nearest to a boundary make nearly all of the next moves,
    doubtful_passes: int = 4  # for about so many passes.


PARAMS = PartitionParams()


class Partition:
    def __init__(self, cloud: WideSet, means: Floats, rows: Ints, labels: Ints) -> None:
        """`means` are those of these rows under these labels. Other rows have the label -1."""
        self.cloud, self.means, self.labels = cloud, means, np.full(len(cloud.points), -1)
        self.labels[rows] = labels
        self.masses = np.bincount(labels, cloud.weights[rows], len(means)).astype(np.float64)
        self.sizes = np.bincount(labels, minlength=len(means))
        self.margins = np.zeros(len(cloud.points), np.float32)
        """What each row would lose in the next best cluster, when it was last looked at."""
        self._typical = float(cloud.weights.mean())

    def copy(self) -> Self:
        other = copy.copy(self)
        vars(other).update(
            {name: part.copy() for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        )
        return other

    def costs(self, rows: Ints) -> Floats:
        return self.cloud.weights[rows] * self.cloud.squares(rows, self.means, self.labels[rows])

    def moments(self) -> Singles:
        """Each point's weighted offset from its mean, scaled to about 1."""
        cloud = self.cloud
        moments, means = cloud.singles(cloud.everyone)[0], cloud.targets(self.means).doubled / 2
        shares = (cloud.weights / cloud.weights.max()).astype(np.float32)
        with np.errstate(all="ignore"):  # They only steer the choice of groups.
            for part in (
                slice(head, head + PARAMS.least_batch) for head in range(0, len(shares), PARAMS.least_batch)
            ):
                moments[part] = (moments[part] - means[self.labels[part]]) * shares[part, None]
        return moments

    def sweep(self, rows: Ints, deadline: Deadline | None) -> float:
        """One pass over these rows, which are in random order. Returns what their moves saved."""
        saved, head = 0.0, 0
        while head < len(rows) and not (deadline and deadline.expired):
            size = min(max(int(self.sizes.sum()) // 4, PARAMS.least_batch), PARAMS.batch)
            saved += self._transfer(rows[head : head + size])
            head += size
        return saved

    def descend(self, rows: Ints, enough: float, deadline: Deadline, rounds: int = 1000) -> None:
        """Until a pass over all rows, with the short ones that follow it, saves no more than `enough`."""
        for _ in range(rounds):
            saved = self.sweep(rows, deadline)
            margins = self.margins[rows]
            doubtful = rows[margins <= np.quantile(margins, PARAMS.doubtful_share, method="lower")]
            for _ in range(PARAMS.doubtful_passes):
                saved += (gain := self.sweep(doubtful, deadline))
                if gain <= PARAMS.doubtful_share * enough / 2:
                    break
            if saved <= enough or deadline.expired:
                return

    def found(self, rows: Ints) -> None:
        """Start a new cluster with each of these rows that isn't alone already."""
        cloud, first = self.cloud, len(self.means)
        self.means = np.concatenate([self.means, cloud.points[rows].astype(np.float64)])
        self.masses, self.sizes = np.pad(self.masses, (0, len(rows))), np.pad(self.sizes, (0, len(rows)))
        self._move(rows, first + np.arange(len(rows)))

    def dissolve(self, clusters: Ints, rows: Ints) -> None:
        """Hand the members of these clusters, all of which are among the rows, to the others."""
        kept = np.setdiff1d(np.arange(len(self.means)), clusters)
        renumbered = np.full(len(self.means) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        self.means, self.masses, self.sizes = self.means[kept], self.masses[kept], self.sizes[kept]
        self.labels = renumbered[self.labels]
        self.sweep(rows[self.labels[rows] < 0], None)

    def _transfer(self, rows: Ints) -> float:
        targets, labels, weight = self.cloud.targets(self.means), self.labels[rows], self._typical
        joining = np.maximum(self.masses / (self.masses + weight), 0.1).astype(np.float32)
        leaving = np.where(
            self.sizes > 1, self.masses / np.maximum(self.masses - weight, self.masses / 2 + 5e-324), 0
        )

        def propose(part: slice, products: Singles, norms: Singles) -> tuple[Ints, Singles]:
            savings = kernels.take_own(
                products, norms, targets.offsets, labels[part], leaving.astype(np.float32)
            )
            others, prices, next_prices = two_least(products, norms, targets.offsets, joining)
            return others, np.where(labels[part] < 0, next_prices - prices, prices - savings)

        others, margins = map(np.concatenate, zip(*self.cloud.scan(rows, targets, propose), strict=True))
        self.margins[rows] = np.nan_to_num(np.abs(margins), posinf=1e30)
        is_moving = ~(margins >= 0) | (labels < 0)
        return self._move(rows[is_moving], others[is_moving])

    def _move(self, rows: Ints, targets: Ints) -> float:
        cloud = self.cloud
        return kernels.transfer(
            cloud.points, cloud.weights, rows, targets, self.labels, self.means, self.masses, self.sizes
        )
