"""Shares of the weight: the most that a budget can move, and the least that a rival does."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances
from certify.proof.checker.pairs import Pairs
from certify.proof.checker.problem import Floats, Ints, Problem, SparseMatrix, checked_array, require

SLACK = 1e-9
"""A relative margin that covers the roundings of the sums and formulas here, for up to a million terms a sum."""


def slack_for(n_terms: int) -> float:
    return SLACK * (1 + n_terms / 1e6)


def share_within(weights: Floats, prices: Floats) -> float:
    """The greatest share of the weight whose prices add up to at most 1. Rows may move in part."""
    prices = np.where(prices > 0, prices, 0.0)  # also for NaN
    order = np.argsort(prices / (weights / weights.max()))
    spent = np.append(0.0, np.cumsum(prices[order] * (1 - slack_for(len(order)))))
    whole = int(np.searchsorted(spent, 1.0, side="right")) - 1
    moved = float(weights[order[:whole]].sum())
    if whole < len(order):
        moved += float(
            weights[order[whole]] * min((1 - spent[whole]) / prices[order[whole]] * (1 + SLACK), 1)
        )
    return _as_share(moved, weights, +1)


def _as_share(moved: float, weights: Floats, side: int) -> float:
    """Where all weights are multiples of the least, so is whatever moves."""
    unit, total = float(weights.min()), float(weights.sum())
    if total < 1e8 * unit and not (weights % unit).any():
        rounded = math.floor(moved / unit + 1e-6) if side > 0 else math.ceil(moved / unit - 1e-3)
        return min(max(rounded / round(total / unit), 0.0), 1.0)
    return min(max(moved / total * (1 + side * 1e-12) - (side < 0) * 1e-12, 0.0), 1.0)


def at_centres(problem: Problem, centres: NDArray[Any]) -> Distances:
    """Unweighted costs from the clients that have weight to these candidates or places."""
    served = np.flatnonzero(problem.weights > 0)
    problem = replace(problem, weights=np.ones(len(served)), whole_weights=True)
    if problem.points is not None and problem.sites is not None:
        sites = centres.astype(np.float64) if centres.ndim == 2 else problem.sites[centres]
        return Distances(replace(problem, points=problem.points[served], sites=sites))
    if not isinstance(problem.matrix, SparseMatrix):
        return Distances(replace(problem, matrix=problem.matrix[np.ix_(served, centres)]))
    return Distances(replace(problem, matrix=problem.entries(served[:, None], centres.astype(np.int64))))


def pairs_within(distances: Distances, radii: Floats) -> tuple[Ints, Ints, Floats]:
    """The clients, centres and rounded-down costs of all pairs that may cost no more than the radii."""

    def within(clients: Ints, block: Ints, costs: Floats) -> tuple[Ints, Ints, Floats]:
        rows, columns = np.nonzero(costs <= radii[clients, None])
        return clients[rows], block[columns], costs[rows, columns]

    centres = np.arange(distances.problem.n_candidates)
    parts = Pairs(distances).visit(radii * (1 + SLACK) + 1e-290, centres, True, within)
    clients, centres, costs = map(np.concatenate, zip(*parts, strict=True))
    return clients, centres, costs


class Overlap:
    """The weight that each cluster may share with each of a rival's, however ties are broken."""

    def __init__(self, problem: Problem, labels: Ints, rival_labels: Ints, centres: NDArray[Any]) -> None:
        """Both clusterings have been checked."""
        served, self.k = np.flatnonzero(problem.weights > 0), len(centres)
        distances, self._weights = at_centres(problem, centres), problem.weights[served]
        paid = distances.costs(np.arange(len(served)), rival_labels[served].astype(np.int64), +1)
        rows, self.nearest, _ = pairs_within(distances, paid)
        self.rows = served[rows]
        """With `nearest`, each client's centres that may be the nearest."""
        cells, cell = np.unique(
            labels[self.rows].astype(np.int64) * self.k + self.nearest, return_inverse=True
        )
        self.cluster, self.centre = np.divmod(cells, self.k)
        self.shared = np.bincount(cell, self._weights[rows]).astype(np.float64)

    def least_moved(self, potentials: NDArray[Any]) -> float:
        """Any potentials for the clusters bound what the best matching keeps, by LP duality."""
        potentials = checked_array(potentials, "potentials", "f", None)
        require(
            (potentials >= 0).all() and len(potentials) > self.cluster.max(), "the potentials are malformed"
        )
        rest, total = np.zeros(self.k), float(self._weights.sum())
        np.maximum.at(rest, self.centre, self.shared - potentials[self.cluster])
        kept = float(potentials.sum() + rest.sum()) * (1 + (len(self._weights) + 64) * 2.0**-52)
        return _as_share(max(total - kept, 0.0), self._weights, -1)
