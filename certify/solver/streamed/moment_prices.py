"""Finds the prices of the moment bound by ADMM, on a problem whose size doesn't depend on the rows.

It minimises μᵀMμ + the k − 1 greatest eigenvalues of C + RᵀMR over M ≥ 0, where R is the features' part of a
factor of the covariances, and C comes from the coordinates' part.
"""

from collections.abc import Iterator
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


def improving_prices(
    scales: Floats, means: Floats, covariances: Floats, cost: float, k: int, first: Floats, deadline: Deadline
) -> Iterator[Floats]:
    """Symmetric matrices like `first`, in the features' own units. `cost` is that of a unit of weight."""
    dimensions, penalty = len(scales) - len(first), PARAMS.penalty * k
    values, vectors = np.linalg.eigh(covariances)
    factor = vectors[:, values > 1e-14] * np.sqrt(values[values > 1e-14])
    coordinates = factor[:dimensions] * (scales[:dimensions, None] / np.sqrt(cost))
    constant, units = coordinates.T @ coordinates, np.outer(scales[dimensions:], scales[dimensions:]) / cost
    # In this basis, the least-squares step for M is a division.
    spectrum, basis = np.linalg.eigh(factor[dimensions:] @ factor[dimensions:].T)
    turned, divisors = basis.T @ factor[dimensions:], np.outer(spectrum, spectrum) + PARAMS.sign_weight
    toll = np.outer(means[dimensions:], means[dimensions:]) / penalty
    prices = first * units
    matrix = constant + factor[dimensions:].T @ prices @ factor[dimensions:]
    matrix_dual, price_dual = np.zeros_like(matrix), np.zeros_like(prices)
    while True:
        for _ in range(PARAMS.steps_per_round):
            if deadline.expired:
                break
            wanted = basis.T @ (PARAMS.sign_weight * (prices - price_dual) - toll) @ basis
            step = (turned @ (matrix - matrix_dual - constant) @ turned.T + wanted) / divisors
            matrix += PARAMS.relaxation * (constant + turned.T @ step @ turned - matrix) + matrix_dual
            prices += PARAMS.relaxation * (basis @ step @ basis.T - prices) + price_dual
            matrix_dual, price_dual = _projected(matrix * penalty, k - 1) / penalty, np.minimum(prices, 0)
            matrix -= matrix_dual
            prices -= price_dual
        yield prices / units


def _projected(matrix: Floats, trace: int) -> Floats:
    """The nearest matrix with eigenvalues from 0 to 1 whose sum is at most `trace`."""
    values, vectors = np.linalg.eigh(matrix)
    shares = np.clip(values, 0, 1)
    shares = capped_simplex(values, trace) if shares.sum() > trace else shares
    return np.asarray((vectors[:, shares > 0] * shares[shares > 0]) @ vectors[:, shares > 0].T)
