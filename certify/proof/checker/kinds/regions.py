"""Centres anywhere: a tree of cases, each of which counts the centres in a box. docs/evidence-regions.md defines it."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.frame import euclidean_points
from certify.proof.checker.kinds.boxes import Boxes, covered_bound
from certify.proof.checker.problem import EPSILON, Floats, Problem, checked_array, require

_DEEPEST = 1000
Case = tuple[tuple[Floats, int, int], ...]
"""For each region its corners, 1 for at least or -1 for at most, and a number of centres."""


def lower_bound(
    problem: Problem,
    k: int,
    steps: NDArray[Any],
    corners: NDArray[Any],
    multipliers: NDArray[Any],
    splits: NDArray[Any],
    tolls: NDArray[Any],
    bonuses: NDArray[Any],
) -> float:
    points, steps = euclidean_points(problem), checked_array(steps, "steps", "i", None, 2)
    regions = checked_array(corners, "corners", "f", int((steps[:, 1] >= 0).sum()), 2, points.shape[1])
    rows = iter(checked_array(multipliers, "multipliers", "f", int((steps[:, 0] > 0).sum()), len(points)))
    remaining, bonuses = iter(_open_ended(regions, points)), checked_array(bonuses, "bonuses", "f", None)
    has_tolls, least = len(tolls) > 0, math.inf
    stack: list[tuple[Case, float]] = [((), 0.0)]
    for n_boxes, count in steps.tolist():
        require(stack, "there are steps beyond the tree")
        case, bound = stack.pop()
        require(len(case) <= _DEEPEST and count <= k, "a step is malformed")
        if n_boxes > 0:
            (own_splits, splits), (own, bonuses) = np.split(splits, [n_boxes]), np.split(bonuses, [len(case)])
            own_tolls, tolls = np.split(tolls, [(n_boxes + 1) // 2])
            signs, counts = np.array([region[1:] for region in case]).reshape(-1, 2).T
            require(len(own) == len(case) and (own * signs >= 0).all(), "a bonus has the wrong sign")
            covered = covered_bound(
                problem,
                points,
                k,
                next(rows),
                own_splits,
                own_tolls if has_tolls else None,
                partial(_most_bonus, case, own),
            )
            rounding = (
                8 * EPSILON * (k * (len(case) + 1) * float(np.abs(own).sum()) + abs(covered) * bool(case))
            )
            require(math.isfinite(rounding), "a bonus is too large")
            bound = max(bound, covered + math.fsum((own * counts).tolist()) - rounding)
        if count < 0:
            least = min(least, bound)
        else:
            region = next(remaining)
            stack += [((*case, (region, 1, count + 1)), bound), ((*case, (region, -1, count)), bound)]
    require(not stack, "a branch of the tree is missing")
    return least


def _open_ended(regions: Floats, points: Floats) -> Floats:
    """A face at the points' bounding box, or beyond it, moves to infinity. All others lie strictly within."""
    least, most = points.min(axis=0), points.max(axis=0)
    low, high = (
        np.where(regions[:, 0] > least, regions[:, 0], -np.inf),
        np.where(regions[:, 1] < most, regions[:, 1], np.inf),
    )
    require((low < most).all() and (high > least).all(), "a region lies outside the points' box")
    return np.stack([low, high], axis=1)


def _most_bonus(case: Case, bonuses: Floats, boxes: Boxes) -> Floats:
    """A region adds its bonus to the boxes that it meets, but takes it only from those that it covers."""
    total = np.zeros(len(boxes.nodes))
    for (corners, sign, _), bonus in zip(case, bonuses.tolist(), strict=True):
        low, high = corners[:, :, None]
        counts = (
            (boxes.low < high) & (boxes.high > low) if sign > 0 else (boxes.low >= low) & (boxes.high <= high)
        )
        total += bonus * counts.all(axis=0)
    return total
