"""Finds the prices of the moment bound by ADMM, on a problem whose size doesn't depend on the rows.

It minimises μᵀMμ + the k − 1 greatest eigenvalues of C + RᵀMR over M ≥ 0, where R is the features' part of a
factor of the covariances, and C comes from the coordinates' part.
"""

from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite.projection import capped_simplex


class MomentPriceParams(NamedTuple):
    penalty: float = 2.0  # On the spectral copy, times k, where the clustering costs 1,
    sign_weight: float = 6.0  # and on the non-negative copy, as a multiple of that.
    relaxation: float = 1.6
    steps_per_round: int = 20


PARAMS = MomentPriceParams()


class PriceAdmm:
    def __init__(
        self, scales: Floats, means: Floats, covariances: Floats, cost: float, k: int, first: Floats
    ) -> None:
        """`cost` is that of a unit of weight, and `first` holds the prices to start from."""
        dimensions, self._k = len(scales) - len(first), k
        values, vectors = np.linalg.eigh(covariances)
        factor = vectors[:, values > 1e-14] * np.sqrt(values[values > 1e-14])
        coordinates, features = (
            factor[:dimensions] * (scales[:dimensions, None] / np.sqrt(cost)),
            factor[dimensions:],
        )
        self._constant = coordinates.T @ coordinates
        self._units = np.outer(scales[dimensions:], scales[dimensions:]) / cost
        # In this basis, the least-squares step for M is a division.
        spectrum, self._basis = np.linalg.eigh(features @ features.T)
        self._turned, self._divisors = (
            self._basis.T @ features,
            np.outer(spectrum, spectrum) + PARAMS.sign_weight,
        )
        self._toll = np.outer(means[dimensions:], means[dimensions:]) / (PARAMS.penalty * k)
        self._prices = first * self._units
        self._matrix = self._constant + features.T @ self._prices @ features
        self._matrix_dual, self._price_dual = np.zeros_like(self._matrix), np.zeros_like(first)

    def improved(self, deadline: Deadline) -> Floats:
        """The prices after a round of steps, in the features' own units."""
        for _ in range(PARAMS.steps_per_round):
            if not deadline.expired:
                self._step()
        return np.asarray(self._prices / self._units)

    def _step(self) -> None:
        basis, turned, matrix, prices = self._basis, self._turned, self._matrix, self._prices
        wanted = basis.T @ (PARAMS.sign_weight * (prices - self._price_dual) - self._toll) @ basis
        step = (turned @ (matrix - self._matrix_dual - self._constant) @ turned.T + wanted) / self._divisors
        matrix += PARAMS.relaxation * (self._constant + turned.T @ step @ turned - matrix) + self._matrix_dual
        prices += PARAMS.relaxation * (basis @ step @ basis.T - prices) + self._price_dual
        penalty = PARAMS.penalty * self._k
        self._matrix_dual = _projected(matrix * penalty, self._k - 1) / penalty
        self._price_dual = np.minimum(prices, 0)
        matrix -= self._matrix_dual
        prices -= self._price_dual


def _projected(matrix: Floats, trace: int) -> Floats:
    """The nearest matrix with eigenvalues from 0 to 1 whose sum is at most `trace`."""
    values, vectors = np.linalg.eigh(matrix)
    shares = np.clip(values, 0, 1)
    shares = capped_simplex(values, trace) if shares.sum() > trace else shares
    return np.asarray((vectors[:, shares > 0] * shares[shares > 0]) @ vectors[:, shares > 0].T)
