"""The semidefinite bound with triangle inequalities, added up over disjoint groups of points.

docs/evidence-semidefinite.md has the argument, whose names this follows.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.eigenvalues import NEGLIGIBLE, enclosed_eigenvalues, norm, scaled_back
from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.parallel import in_parallel
from certify.proof.checker.problem import (
    EPSILON,
    Floats,
    Ints,
    Problem,
    checked_array,
    checked_indices,
    require,
)

LARGEST_GROUP = 4096


def lower_bound(problem: Problem, k: int, *arrays: NDArray[Any], **fields: NDArray[Any]) -> float:
    outliers = problem.conditions.get("outliers", 0)
    groups = group_bounds(euclidean_points(problem), problem.weights, k, bool(outliers), *arrays, **fields)
    return sum_without_outliers([group[2:] for group in groups], outliers)


def sum_without_outliers(found: list[tuple[float, Floats]], outliers: int) -> float:
    """The groups' bounds, less the greatest of their points' levels."""
    ranked = np.sort(np.concatenate([[], *(levels for bound, levels in found if bound > 0)]))[::-1]
    spared = math.fsum(np.maximum(ranked[:outliers], 0).tolist()) * (1 + 16 * EPSILON) + 1e-300 * outliers
    return math.fsum(bound * (1 - 2 * EPSILON) for bound, _ in found) - float(spared)


def group_bounds(
    points: Floats,
    weights: Floats,
    k: int,
    is_trimmed: bool,
    members: NDArray[Any],
    sizes: NDArray[Any],
    units: NDArray[Any],
    caps: NDArray[Any],
    cut_counts: NDArray[Any],
    cuts: NDArray[Any],
    multipliers: NDArray[Any],
) -> list[tuple[Ints, float, float, Floats]]:
    """Each group's points, unit, bound and levels."""
    sizes = checked_indices(sizes, "sizes", LARGEST_GROUP + 1)
    require((sizes > k).all(), "a group has no more than k points")
    members = checked_indices(members, "members", len(points), int(sizes.sum()))
    require(len(np.unique(members)) == len(members), "a point is in two groups")
    units = checked_array(units, "units", "f", len(sizes))
    require((units > 0).all(), "a unit is not positive")
    pairs = sizes * (sizes - 1) // 2
    require(caps.dtype.kind == "i" and caps.shape == (pairs.sum(),), "caps has the wrong type or shape")
    multipliers = checked_array(multipliers, "multipliers", "f", None)
    require((multipliers >= 0).all(), "a multiplier is negative")
    cut_counts = checked_indices(cut_counts, "cut_counts", len(multipliers) + 1, len(sizes))
    require(cut_counts.sum() == len(multipliers), "cut_counts doesn't match the multipliers")
    cuts = checked_array(cuts, "cuts", "i", len(multipliers), 3)

    def split(array: NDArray[Any], lengths: Ints) -> list[NDArray[Any]]:
        return np.split(array, np.cumsum(lengths))[:-1]

    parts = split(members, sizes), split(caps, pairs), split(cuts, cut_counts), split(multipliers, cut_counts)

    def group_bound(group: tuple[Any, ...]) -> tuple[Ints, float, float, Floats]:
        unit, rows, *dual = group
        return rows, unit, *_group_bound(points[rows], weights[rows], k, is_trimmed, unit, *dual)

    return in_parallel(group_bound, list(zip(units.tolist(), *parts, strict=True)))


def _group_bound(
    points: Floats,
    weights: Floats,
    k: int,
    is_trimmed: bool,
    unit: float,
    caps: Ints,
    cuts: Ints,
    multipliers: Floats,
) -> tuple[float, Floats]:
    """If `is_trimmed`, the bound falls by at most a point's level for each point that is left out."""
    total = math.fsum(weights)
    require(weights.min() / total > 1e-100, "a group's weights are too unequal")
    u = np.sqrt(weights / total)
    outer = np.outer(u, u)
    pair_costs = half_squares(points, unit) * outer
    require(np.isfinite(pair_costs).all(), "a unit is too small")
    capped = np.zeros_like(pair_costs)
    capped[np.tri(len(u), k=-1, dtype=bool)] = caps
    a = np.tril(np.where(capped != 0, np.minimum(capped, pair_costs), pair_costs), -1)
    error = 2**8 * (points.shape[1] + 16) * norm(a)  # in units of 32·EPSILON
    a += a.T
    if len(cuts):
        gains, losses, crowding = _cut_sums(len(u), cuts, multipliers)
        a += (gains - losses) / outer
        error += crowding * norm((gains + losses) / outer)

    # Any y is valid. This one makes u an eigenvector, of the least eigenvalue.
    y = a @ u
    y += (norm(a) - u @ y) / 2 * u
    if is_trimmed:  # The levels are lowest if that eigenvalue is only just among the k least.
        y -= (norm(a) + min(np.linalg.eigvalsh(_leaning(a, u, y))[k], 0)) / 2 * u
    values, doubt = enclosed_eigenvalues(_leaning(a, u, y))
    doubt += 32 * EPSILON * (error + norm(a) + norm(y) + np.abs(values).max()) + NEGLIGIBLE
    counted = np.minimum(values[:k], 0) if is_trimmed else values[:k]
    value = math.fsum([*(2 * u * y), *counted, -(k + 1) * doubt])
    levels = 2 * u * y * unit * (unit * total) if is_trimmed else y[:0]
    return scaled_back(value * (1 - 4 * EPSILON), unit, total), levels


def _leaning(a: Floats, u: Floats, y: Floats) -> Floats:
    lean = np.outer(u, y)
    return np.asarray(a - (lean + lean.T))


def half_squares(points: Floats, unit: float) -> Floats:
    """Half the squared distances below the diagonal, to a relative error of 2¹²·(d + 16)·EPSILON."""
    offsets = (points - points.mean(axis=0)) / unit
    halves = np.einsum("ij,ij->i", offsets, offsets) / 2
    sums = halves[:, None] + halves
    values: Floats = sums - offsets @ offsets.T
    cancelled = np.tril(values < sums / 2**12, -1)
    for i in np.flatnonzero(cancelled.any(axis=1)):
        values[i, cancelled[i]] = np.square((points[cancelled[i]] - points[i]) / unit).sum(axis=1) / 2
    return values


def _cut_sums(size: int, cuts: Ints, multipliers: Floats) -> tuple[Floats, Floats, int]:
    """The positive and the negative terms of T, and their relative error in units of 32·EPSILON."""
    require(((cuts >= 0) & (cuts < size)).all(), "a cut is out of range")
    i, j, h = cuts.T
    sums, crowding = [], 0
    for cells in (np.append(i * size + j, i * size + h), np.append(i * size + i, j * size + h)):
        half = np.bincount(cells, np.tile(multipliers, 2), size * size).reshape(size, size)
        sums.append((half + half.T).astype(np.float64))
        crowding = max(crowding, int(np.bincount(cells).max()))
    return sums[0], sums[1], 2 + crowding // 32
