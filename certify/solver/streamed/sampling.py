"""The first pass: a weighted sample of fixed size, in which far points are likelier to be.

The chances are those of Bachem, Lucic and Krause's lightweight coresets, applied again at each merge.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from certify.problem.partitioned import Partition, Passes
from certify_lp.geometry.stream_kernels import axes_of, draw_at_marks, scatter_about_mean
from certify_lp.runtime.arrays import Floats


class SamplingParams(NamedTuple):
    rows: int = 2**17  # Enough to see where the tiles of a grid are dense,
    values: int = 2**21  # but with many columns, no more numbers than this,
    rows_per_centre: int = 60  # unless the centres need them.
    least_share: int = 64  # Each block gives at least this fraction of its rows, as blocks may be few.


PARAMS = SamplingParams()


class Sample(NamedTuple):
    points: Floats
    weights: Floats
    weight: float
    """This and the next two are of all the rows that were sampled from."""
    mean: Floats
    scatter: float


def sample_of(passes: Passes, dimensions: int, k: int, seed: int) -> Sample:
    size = max(min(PARAMS.rows, PARAMS.values // dimensions), PARAMS.rows_per_centre * k)
    merge: partial[Sample] = partial(_merged, size, seed)
    work: Callable[[Partition], Sample] = partial(
        _of_partition, merge, 2 * size / passes.n_partitions, dimensions, seed
    )
    sample: Sample = passes.reduce(work, merge)
    return sample


def _of_partition(
    merge: partial[Sample], share: float, dimensions: int, seed: int, partition: Partition
) -> Sample:
    samples = [Sample(np.empty((0, dimensions)), np.empty(0), 0.0, np.zeros(dimensions), 0.0)]
    random, held = np.random.default_rng([seed, partition.number]), 0
    for number, block in enumerate(partition, 1):
        if block.weights.any():
            size = max(len(block.points) // PARAMS.least_share, math.ceil(share / number))
            samples.append(_drawn(block.points, block.weights, size, random))
            if (held := held + samples[-1].points.size) > PARAMS.values:
                samples, held = [merge(samples)], 0
    return merge(samples)


def _merged(size: int, seed: int, samples: Sequence[Sample]) -> Sample:
    if not (parts := [sample for sample in samples if sample.weight > 0]):
        return samples[0]
    points, weights = (
        np.vstack([part.points for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )
    masses = np.array([part.weight for part in parts])
    whole = _drawn(np.array([part.mean for part in parts]), masses, len(parts), np.random.default_rng(seed))
    if len(points) > size:
        points, weights, *_ = _drawn(points, weights, size, np.random.default_rng([seed, len(points)]))
    return Sample(
        points, weights, whole.weight, whole.mean, whole.scatter + sum(part.scatter for part in parts)
    )


def _drawn(points: Floats, weights: Floats, size: int, random: np.random.Generator) -> Sample:
    """Stratified sampling, which takes a fair share of each stretch of sorted rows."""
    mean, scatters = np.zeros(points.shape[1]), np.empty(len(points))
    scatter_about_mean(axes_of(points), points, weights, mean, scatters)
    weight, scatter = float(weights.sum()), float(scatters.sum())
    if len(points) <= size:
        return Sample(points[weights > 0], weights[weights > 0], weight, mean, scatter)
    # The chances add up to `size`, unless the weights are so small that their inverse would overflow.
    is_spread, unit = scatter > 1e-280, max(weight, 1e-280)
    rates = (size / 2 / unit, size / 2 / scatter) if is_spread else (size / unit, 0.0)
    marks = np.append((np.arange(size) + random.random(size)) * (weight / unit), np.inf)
    rows, shares = np.empty(size, np.int64), np.empty(size)
    count = draw_at_marks(weights, scatters, *rates, marks, rows, shares)
    return Sample(points[rows[:count]], shares[:count], weight, mean, scatter)
