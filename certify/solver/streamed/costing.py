"""The pass that costs centres on all rows, and learns on the way where they should move."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from certify.problem.partitioned import Block
from certify.proof.checker.streamed.nearest import Cost, merged_costs, nearest, summed_cost
from certify.readers.partitioned.labels import Groups, block_labels, kept_rows
from certify_lp.geometry import stream_kernels as kernels
from certify_lp.runtime.arrays import WIDE, Floats, Ints

CAUTION = 3
"""Wider margins than the checker's, so that it confirms each number on any machine and with any partitions."""


class Costing(NamedTuple):
    centres: Floats
    cost: Cost
    pulls: Floats

    @property
    def upper(self) -> float:
        return self.cost.rounded(self.centres.shape[1], +1, CAUTION)

    @property
    def least(self) -> float:
        return self.cost.rounded(self.centres.shape[1], -1, CAUTION)

    def step(self, power: int) -> tuple[Floats, float]:
        """The centres after a step of Lloyd's or Weiszfeld's method, and about the least that it saves."""
        forces = self.pulls[:, -1:]
        moves = self.pulls[:, :-1] / np.where(forces > 0, forces, 1)
        return self.centres + moves, float((moves * self.pulls[:, :-1]).sum()) * power / 2


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    if points.shape[1] >= WIDE // 2:
        return nearest(points, centres)
    labels = np.empty(len(points), np.int64)
    kernels.find_nearest(kernels.axes_of(points), points, centres, labels)
    return labels


def costing_of(centres: Floats, power: int, groups: Groups | None, blocks: Iterable[Block]) -> Costing:
    """With `groups`, of the rows' own labels. Without, each row goes to its nearest centre."""
    pulls = np.zeros((len(centres), centres.shape[1] + 1))
    costs = [Cost(0.0, 0.0, np.zeros(len(centres), np.int64))]
    for block in filter(lambda kept: len(kept.points), map(kept_rows, blocks)):
        labels, squares = block_labels(block, centres, groups, nearest_centres), np.empty(len(block.points))
        kernels.pull_centres(
            kernels.axes_of(centres), block.points, block.weights, centres, labels, power, squares, pulls
        )
        costs.append(summed_cost(block.points, block.weights, centres, labels, power, squares))
    return Costing(centres, merged_costs(costs), pulls)


def merged_costings(parts: Sequence[Costing]) -> Costing:
    pulls = np.sum([part.pulls for part in parts], axis=0)
    return Costing(parts[0].centres, merged_costs([part.cost for part in parts]), pulls)
