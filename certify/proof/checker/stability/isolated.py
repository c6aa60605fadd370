"""Clusters that stay whole although others don't: a second centre near them would be missed too much elsewhere."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from certify.proof.checker.kinds.spectral import spectral_bound
from certify.proof.checker.problem import Mask
from certify.proof.checker.stability.budgets import Budget, Layout

_TERRITORIES = (0.95, 0.8, 0.65, 0.5, 0.35)
"""Shares of the way to the next centre. A larger ball makes more points firm, and takes in more strangers."""
_WIDEST_BLOCK = 512


def isolated_core(
    layout: Layout, budgets: Sequence[Budget], threshold: float, fewer: Mapping[int, float]
) -> Mask:
    """For k-means. `fewer[t]` is a lower bound for k − t free centres."""
    firm, radii, everyone = (
        np.zeros(len(layout.homes), bool),
        layout.radii(budgets),
        np.arange(len(layout.homes)),
    )
    one_fewer = fewer.get(1, 0.0)
    two_fewer = max(one_fewer, fewer.get(2, 0.0)) if layout.k > 3 else math.inf
    if layout.power != 2 or not one_fewer > threshold:
        return firm
    rooms = (layout.apart - radii).min(axis=1)
    for cluster in np.flatnonzero(rooms > radii):
        inside, radius = layout.homes == cluster, radii[cluster]
        weights, own, points = layout.weights[inside], layout.own[inside], layout.points[inside]
        if not 2 * own.min() + radius < rooms[cluster]:
            continue
        width = min(points.shape[1], _WIDEST_BLOCK)
        floors = [spectral_bound(points, weights, parts, width) for parts in (2, max(layout.k - 1, 2))]
        spare = min(one_fewer + floors[0], two_fewer + floors[1])
        strangers = everyone[~inside]
        near, far = (
            np.sqrt(layout.distances.costs(strangers, np.array([cluster]), side)) for side in (-1, +1)
        )
        otherwise = (layout.own + radii[layout.homes])[strangers]
        for territory in rooms[cluster] * np.array(_TERRITORIES):
            leaks = (own + radius) ** 2 - np.maximum(territory - own, 0) ** 2
            detours = (
                np.minimum(far, otherwise) ** 2 - np.maximum(near * (1 - layout.slack) - territory, 0) ** 2
            )
            merged = weights @ (own**2 + np.maximum(leaks, 0)) + layout.weights[strangers] @ np.maximum(
                detours, 0
            )
            if radius < territory and (threshold + merged) * (1 + 4 * layout.slack) < spare:
                firm[inside] = 2 * own + radius < territory * (1 - layout.slack)
                break
    return firm
