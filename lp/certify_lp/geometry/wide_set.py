"""Points with many coordinates, whose nearest centres are found by matrix products in single precision."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from certify_lp.geometry import wide_kernels as kernels
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.runtime.arrays import WIDE, Floats, Ints, Rows, Singles
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.threads import parallel_map

Result = TypeVar("Result")

_LEAST_VALUES = (
    2**18
)  # With fewer, the loops for few dimensions are as quick, and their search more thorough.
_FEW_AXES, _NEGLIGIBLE = (
    10,
    1e-4,
)  # Data that so few axes hold, but for this share, is better bounded by boxes.
_SAMPLE = 64
_BLOCK = 256  # Rows of one product; they stay in the cache, and BLAS is near its full speed.
_WORK_PER_TASK = 10_000_000  # Multiplications that outweigh handing them to a thread.


def is_wide(rows: Rows) -> bool:
    if rows.shape[1] < WIDE or rows.size < _LEAST_VALUES:
        return False
    sample = _sample_of(rows)
    sample -= sample.mean(axis=0)
    sample /= np.abs(sample).max() or 1.0
    with single_threaded_blas():
        variances = np.linalg.eigvalsh(sample @ sample.T)
    return bool(variances[:-_FEW_AXES].sum() > _NEGLIGIBLE * variances.sum())


def _sample_of(rows: Rows) -> Floats:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(np.int64)].astype(np.float64)


class Targets(NamedTuple):
    """Centres, prepared so that norms + offsets − products are scaled squared distances."""

    doubled: Singles
    offsets: Singles


class WideSet(PointSet):
    """For k-means. The points may be float32. On the sphere they have length 1, and so must the centres."""

    def __init__(self, points: Any, weights: Floats, is_spherical: bool = False) -> None:
        self.points, self.weights, self.power, self.is_spherical = points, weights, 2, is_spherical
        sample = _sample_of(points)
        self.origin = sample.mean(axis=0)
        self.scale = math.ldexp(1, -max(math.frexp(np.abs(sample - self.origin).max())[1], -400))

    @cached_property
    def everyone(self) -> Ints:
        return np.arange(len(self.points))

    def allowed(self, centres: Floats) -> Floats:
        if not self.is_spherical:
            return centres
        longest = np.abs(centres).max(axis=1, keepdims=True)
        directed = np.where(longest > 0, centres / np.maximum(longest, 5e-324), self.points[0])
        return np.asarray(directed / np.linalg.norm(directed, axis=1, keepdims=True))

    def subset(self, rows: slice) -> "WideSet":
        return WideSet(np.ascontiguousarray(self.points[rows]), self.weights[rows].copy(), self.is_spherical)

    def singles(self, rows: Ints, points: Rows | None = None) -> tuple[Singles, Singles]:
        """These rows of the points, or of others, centred and scaled, and their squared lengths."""
        block, norms = np.empty((len(rows), len(self.origin)), np.float32), np.empty(len(rows), np.float32)
        kernels.gather(self.points if points is None else points, rows, self.origin, self.scale, block, norms)
        return block, norms

    def targets(self, centres: Floats) -> Targets:
        block, norms = self.singles(np.arange(len(centres)), centres)
        with np.errstate(over="ignore"):
            return Targets(2 * block, norms)

    def scan(
        self, rows: Ints, targets: Targets, visit: Callable[[slice, Singles, Singles], Result]
    ) -> list[Result]:
        """Call `visit` with each block's place in `rows`, its products and its squared lengths."""

        def run(heads: range) -> list[Result]:
            results = []
            for head in heads:
                block, norms = self.singles(rows[part := slice(head, head + _BLOCK)])
                with np.errstate(all="ignore"):  # `settle` makes up for an overflow
                    results.append(visit(part, targets.doubled @ block.T, norms))
            return results

        heads = range(0, len(rows), _BLOCK)
        work = len(rows) * (len(targets.offsets) + 30) * len(self.origin)
        tasks = max(1, min(work // _WORK_PER_TASK, len(heads) // 8 if len(heads) > 64 else 2, len(heads)))
        shares = [
            heads[len(heads) * task // tasks : len(heads) * (task + 1) // tasks] for task in range(tasks)
        ]
        with single_threaded_blas():
            return [result for results in parallel_map(run, shares) for result in results]

    def fit(self, centres: Floats, hint: Ints | None = None) -> Fit:
        """Exact: the products only rule centres out."""
        centres = np.ascontiguousarray(self.allowed(centres))
        targets, ones = self.targets(centres), np.ones(len(centres), np.float32)
        kept = np.float32(max(1 - (len(self.origin) + 16) * 2.0**-22, 0))  # after all rounding errors
        offsets = targets.offsets * kept
        is_finite = bool(offsets.max() < 1e30)

        def nearest(part: slice, products: Singles, norms: Singles) -> tuple[Ints, Floats, Floats]:
            norms = np.where((norms < 1e30) & is_finite, norms * kept, np.float32(np.inf))
            labels, _, second = kernels.two_least(products, norms, offsets, ones)
            runner_up = second.astype(np.float64) / self.scale**2
            terms = products, norms, offsets, self.scale**2
            return (
                labels,
                kernels.settle(self.points, self.everyone[part], centres, *terms, labels, runner_up),
                runner_up,
            )

        labels, squares, others = map(
            np.concatenate, zip(*self.scan(self.everyone, targets, nearest), strict=True)
        )
        return Fit(centres, labels, np.sqrt(squares), np.sqrt(others), float((self.weights * squares).sum()))

    def squares(self, rows: Ints, centres: Floats, labels: Ints) -> Floats:
        """The squared distances from these rows to the centres that their labels name."""
        parts = [slice(head, head + 32 * _BLOCK) for head in range(0, len(rows), 32 * _BLOCK)]
        return np.concatenate(
            parallel_map(lambda part: kernels.measure(self.points, rows[part], centres, labels[part]), parts)
        )

    def distances(self, centres: Floats, labels: Ints) -> Floats:
        return np.sqrt(self.squares(self.everyone, centres, labels))

    def means(self, centres: Floats, labels: Ints) -> Floats:
        """An empty cluster keeps its centre."""
        sums = np.zeros_like(centres)
        kernels.add_offsets(self.points, self.everyone, self.weights, labels, centres, sums)
        masses = np.bincount(labels, self.weights, len(centres))
        return centres + sums / np.where(masses > 0, masses, 1)[:, None]
