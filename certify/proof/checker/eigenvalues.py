"""Enclosures of eigenvalues that take nothing from LAPACK on trust."""

import math

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, require

NEGLIGIBLE = 1e-140
"""Covers every underflow in a sum of products, or in its root."""


def norm(array: Floats) -> float:
    return math.sqrt(float(np.square(array).sum()))


def enclosed_eigenvalues(matrix: Floats) -> tuple[Floats, float]:
    """Ascending values, and how far each may be from that eigenvalue of a symmetric matrix.

    For any V and diagonal L, Weyl's theorem puts the eigenvalues of the matrix within the residual's norm
    of those of VLVᵀ, and Ostrowski's puts those within a factor 1 ± ‖VᵀV − I‖ of L's.
    """
    size = len(matrix)
    require(np.abs(matrix).max() < 1e140, "the evidence leads to numbers that are too large")
    values, vectors = np.linalg.eigh(matrix)
    rounding = (size + 8) * EPSILON
    skew = norm(vectors.T @ vectors - np.eye(size)) + rounding * size
    require(skew < 0.01, "the eigenvectors are not orthogonal")
    residual = norm((vectors * values) @ vectors.T - matrix) + rounding * np.abs(values).sum()
    return np.sort(values), 1.01 * float(residual + skew * np.abs(values).max()) + NEGLIGIBLE


def squared_singular_ceilings(rows: Floats) -> Floats:
    """Descending upper bounds on the eigenvalues of rowsᵀ·rows, as many as the shorter side is long."""
    tall = rows if rows.shape[0] >= rows.shape[1] else rows.T
    gram = tall.T @ tall
    values, error = enclosed_eigenvalues(np.tril(gram) + np.tril(gram, -1).T)
    return values[::-1] + (error + (len(tall) + 8) * EPSILON * float(np.trace(gram)))


def scaled_back(value: float, length: float, weight: float) -> float:
    """value·length²·weight, rounded down without overflow or underflow on the way, and at least 0."""
    if not value > 0:
        return 0.0
    parts, exponents = zip(*map(math.frexp, (value, length, length, weight)), strict=True)
    if sum(exponents) < -1000:
        return 0.0
    return math.ldexp(math.prod(parts) * (1 - 4 * EPSILON), min(sum(exponents), 1023))


def normalised(points: Floats, weights: Floats) -> tuple[Floats, Floats, float, float]:
    """Offsets from about the mean, and weights, both scaled to at most 1, and the two scales.

    The scales are powers of two. An offset is off by one rounding, and a weight is exact or has become 0.
    """
    offsets = points - np.average(points, axis=0, weights=weights / weights.max())
    length, weight = (math.ldexp(1, math.frexp(np.abs(x).max())[1]) for x in (offsets, weights))
    offsets /= length
    shares = weights / weight
    return offsets, np.where(shares > 1e-100, shares, 0.0), length, weight
