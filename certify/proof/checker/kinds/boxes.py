"""Centres anywhere cost at least Σλ − k·sup ρ, and a tree of boxes bounds the supremum.

docs/evidence-boxes.md defines the evidence and accounts for the rounding.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.conditions import opens_exactly_k, size_limits, without_outliers
from certify.proof.checker.frame import Frame, euclidean_points
from certify.proof.checker.problem import EPSILON, Floats, Ints, Problem, checked_array, require

DEEPEST = 400
MOST_NODES = 1 << 23
_PAIRS_AT_ONCE = 1 << 17
_BATCHES_AT_ONCE = 4


class Boxes(NamedTuple):
    """Nodes of the tree, along the last axis of each array."""

    nodes: Ints
    low: Floats
    high: Floats
    settled: Floats
    """C, S and g of C − S‖v‖² + 2⟨g, v⟩, which sums the terms no longer listed; v is measured from the middle."""
    n_settled: Ints
    counts: Ints
    listed: Ints
    """The other points that may reach the boxes: `counts[0]` for the first box, and so on."""

    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    def half(self) -> Floats:
        middle = self.middle()
        return np.asarray(np.maximum(self.high - middle, middle - self.low) * (1 + 4 * EPSILON))

    def only(self, mask: NDArray[np.bool_]) -> "Boxes":
        fields = (field.compress(mask, axis=-1) for field in self[:-1])
        return Boxes._make([*fields, self.listed[mask.repeat(self.counts)]])


def lower_bound(
    problem: Problem,
    k: int,
    multipliers: NDArray[Any],
    splits: NDArray[Any],
    origin: NDArray[Any],
    axes: NDArray[Any],
    tolls: NDArray[Any] | None = None,
) -> float:
    frame = Frame(euclidean_points(problem), problem.weights, problem.power, origin, axes)
    return frame.original_bound(covered_bound(problem, frame.points, k, multipliers, splits, tolls))


def covered_bound(
    problem: Problem,
    points: Floats,
    k: int,
    multipliers: NDArray[Any],
    splits: NDArray[Any],
    tolls: NDArray[Any] | None,
    bonus: Callable[[Boxes], Floats | float] = lambda boxes: 0.0,
) -> float:
    """`bonus` gives the most that is to be added to ρ in each box."""
    n, dimensions = points.shape
    multipliers = checked_array(multipliers, "multipliers", "f", n)
    sizes = size_limits(problem.conditions, n)
    require(sizes[0] > 0 or (multipliers >= 0).all(), "a multiplier is negative")
    require((np.abs(multipliers) < 1e300 / n).all(), "a multiplier is too large")
    require(splits.size <= MOST_NODES, "there are too many boxes")
    splits = checked_array(splits, "splits", "i", None)
    require(((splits >= -1) & (splits < dimensions)).all(), "a box is split along an axis that doesn't exist")
    inner = np.flatnonzero(splits >= 0)
    is_tree = len(splits) == 2 * len(inner) + 1 and (inner <= 2 * np.arange(len(inner))).all()
    require(is_tree, "the splits don't form a tree")
    shallow = 1
    for _ in range(DEEPEST):
        shallow = 1 + 2 * int(inner.searchsorted(shallow))
    require(shallow == len(splits), "the tree of boxes is too deep")
    if tolls is not None:
        tolls = checked_array(tolls, "tolls", "f", len(inner) + 1)
        require((np.abs(tolls) < 1e300 / n).all(), "a toll is too large")
    with np.errstate(all="ignore"):
        cover = _Cover(points, problem.weights, problem.power, multipliers, splits, sizes, tolls, bonus)
        # Without a least size, a centre may stay empty.
        greatest = float(np.max([-np.inf if opens_exactly_k(problem) else 0.0, *cover.leaf_bounds()]))
        widest = float(np.square(np.ptp(points, axis=0)).sum())
        underflow = 1e-145**problem.power * problem.weights.sum() + 1e-310 * n * (1 + widest)
        saved = greatest + float(underflow) + 4 * EPSILON * (abs(greatest) + float(underflow))
        bound = without_outliers(problem, multipliers) - k * saved
    require(math.isfinite(bound), "the bound overflows")
    return bound


class _Cover:
    def __init__(
        self,
        points: Floats,
        weights: Floats,
        power: int,
        multipliers: Floats,
        splits: Ints,
        sizes: tuple[int, int],
        tolls: Floats | None,
        bonus: Callable[[Boxes], Floats | float],
    ) -> None:
        self.bonus = bonus
        self.coordinates, self.weights, self.power = np.ascontiguousarray(points.T), weights, power
        self.margin = 8 * (sum(points.shape) + DEEPEST) * EPSILON
        self.levels = multipliers + self.margin * np.abs(multipliers)
        self.splits, self.first_child = splits, 2 * np.cumsum(splits >= 0) - 1
        self.sizes, self.tolls = (
            sizes,
            None if tolls is None else _toll_ranges(splits, self.first_child, tolls),
        )

    def _toll(self, boxes: Boxes, side: int) -> Floats | float:
        """For each listed point, the least (side 0) or the greatest (1) toll of the leaves in its box."""
        return 0.0 if self.tolls is None else self.tolls[side, boxes.nodes].repeat(boxes.counts)

    def leaf_bounds(self) -> Iterator[float]:
        """The greatest bound in each batch of leaves."""
        dimensions, n = self.coordinates.shape
        low, high = self.coordinates.min(axis=1, keepdims=True), self.coordinates.max(axis=1, keepdims=True)
        root = Boxes(
            np.array([0]),
            low,
            high,
            np.zeros((dimensions + 2, 1)),
            np.array([0]),
            np.array([n]),
            np.arange(n),
        )
        waiting = [root]
        with ThreadPoolExecutor(_BATCHES_AT_ONCE) as threads:
            while waiting:
                batches, waiting = waiting[-_BATCHES_AT_ONCE:], waiting[:-_BATCHES_AT_ONCE]
                for bound, below in (threads.map if len(batches) > 1 else map)(self._descend, batches):
                    waiting += below
                    yield bound

    def _descend(self, boxes: Boxes) -> tuple[float, list[Boxes]]:
        """The greatest bound of these boxes' leaves, and the halves of the others."""
        is_leaf = self.splits[boxes.nodes] < 0
        with np.errstate(all="ignore"):
            bound = self._greatest(boxes.only(is_leaf)) if is_leaf.any() else -np.inf
            return bound, [] if is_leaf.all() else _batches(
                *self._halves(self._narrowed(boxes.only(~is_leaf)))
            )

    def _pairs(self, boxes: Boxes) -> tuple[Floats, Floats, Floats]:
        """Each listed point's offset from its box's middle, and its least and greatest squared distances."""
        offsets = self.coordinates.take(boxes.listed, axis=1)
        offsets -= boxes.middle().repeat(boxes.counts, axis=1)
        half, near = boxes.half().repeat(boxes.counts, axis=1), np.abs(offsets)
        far = near + half
        near -= np.minimum(half, near, out=half)
        return offsets, _squares(near), _squares(far) + 1e-300

    def _narrowed(self, boxes: Boxes) -> Boxes:
        """Drop the points that reach none of their box, and settle those whose term is a parabola on all of it."""
        offsets, near, far = self._pairs(boxes)
        weights, levels = self.weights.take(boxes.listed), self.levels.take(boxes.listed)
        stays = weights * (near if self.power == 2 else np.sqrt(near)) < levels - self._toll(boxes, 0)
        settled, n_settled, ends = boxes.settled, boxes.n_settled, np.cumsum(boxes.counts)
        if self.power == 2:
            covers = weights * far <= levels - self._toll(boxes, 1)
            stays &= ~covers
            at = np.flatnonzero(covers)
            heights, counts = levels.take(at) + self.margin * np.abs(levels.take(at)), _counts(at, ends)
            settled = settled + _sums(heights, weights.take(at), offsets.take(at, axis=1), counts)
            n_settled = n_settled + counts
        at = np.flatnonzero(stays)
        return boxes._replace(
            settled=settled, n_settled=n_settled, counts=_counts(at, ends), listed=boxes.listed.take(at)
        )

    def _greatest(self, boxes: Boxes) -> float:
        """Each term is convex in the squared distance, so it lies under its chord. The chords sum to a parabola."""
        offsets, near, far = self._pairs(boxes)
        weights, levels = self.weights.take(boxes.listed), self.levels.take(boxes.listed)
        reach = near if self.power == 2 else np.sqrt(near)
        tops = np.maximum(levels - weights * reach - self._toll(boxes, 0), 0)
        steepest = weights if self.power == 2 else weights / (reach + np.sqrt(far))
        slopes = np.minimum(steepest, tops / (far - near + 1e-300))
        heights = tops + slopes * near + self.margin * np.abs(levels) * (tops > 0)
        sums = boxes.settled + _sums(heights, slopes, offsets, boxes.counts)
        if self.tolls is not None:
            tolls = self.tolls[0, boxes.nodes]
            paying = np.where(tolls > 0, self.sizes[1], self.sizes[0]) - boxes.n_settled
            sums[0] += tolls * paying + 2 * self.margin * len(self.weights) * np.abs(tolls)
        require(np.isfinite(sums).all(), "the bound overflows")
        curvature, pull, half = sums[1], sums[2:], boxes.half()
        best = np.clip(pull / np.where(curvature > 0, curvature, 1), -half, half)
        return float((sums[0] + (best * (2 * pull - curvature * best)).sum(axis=0) + self.bonus(boxes)).max())

    def _halves(self, boxes: Boxes) -> tuple[Boxes, Boxes]:
        middle = boxes.middle()
        is_cut = np.arange(len(middle))[:, None] == self.splits[boxes.nodes]
        first = self.first_child[boxes.nodes]
        below = boxes._replace(nodes=first, high=np.where(is_cut, middle, boxes.high))
        above = boxes._replace(nodes=first + 1, low=np.where(is_cut, middle, boxes.low))
        return _recentred(below, middle), _recentred(above, middle)


def _toll_ranges(splits: Ints, first_child: Ints, tolls: Floats) -> Floats:
    """The least and the greatest toll of the leaves below each node."""
    ranges, inner, heads = np.empty((2, len(splits))), np.flatnonzero(splits >= 0), [0, 1]
    ranges[:, splits < 0] = tolls
    while heads[-1] < len(splits):
        heads.append(1 + 2 * int(inner.searchsorted(heads[-1])))
    for level in reversed(np.split(inner, inner.searchsorted(heads))):
        children = first_child[level] + np.array([[0], [1]])
        ranges[:, level] = ranges[0, children].min(axis=0), ranges[1, children].max(axis=0)
    return ranges


def _recentred(boxes: Boxes, former: Floats) -> Boxes:
    shift, settled = boxes.middle() - former, boxes.settled.copy()
    settled[0] += (shift * (2 * settled[2:] - settled[1] * shift)).sum(axis=0)
    settled[2:] -= settled[1] * shift
    return boxes._replace(settled=settled)


def _batches(below: Boxes, above: Boxes) -> list[Boxes]:
    """Both together while that is little work, so that no batch outgrows the limit or a single box."""
    if (len(below.listed) + len(below.nodes)) * len(below.low) > _PAIRS_AT_ONCE:
        return [below, above]
    return [Boxes._make(np.concatenate(fields, axis=-1) for fields in zip(below, above, strict=True))]


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", vectors, vectors))


def _counts(positions: Ints, ends: Ints) -> Ints:
    return np.diff(np.searchsorted(positions, ends), prepend=0)


def _sums(heights: Floats, slopes: Floats, offsets: Floats, counts: Ints) -> Floats:
    """C, S and g of each box's sum of height − slope·‖v − offset‖²."""
    sums, filled = np.zeros((len(offsets) + 2, len(counts))), counts > 0
    starts = (np.cumsum(counts) - counts)[filled]
    sums[0, filled] = np.add.reduceat(heights - slopes * _squares(offsets), starts)
    sums[1, filled] = np.add.reduceat(slopes, starts)
    sums[2:, filled] = np.add.reduceat(offsets * slopes, starts, axis=1)
    return sums
