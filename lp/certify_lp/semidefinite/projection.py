"""Projects a slowly changing matrix on {Z: Zu = u, trace Z = k, 0 ≼ Z ≼ I}, by tracking its top eigenvectors.

The result is only approximate. That can slow the solver, but no bound depends on it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats, Singles
from certify_lp.runtime.threads import parallel_map

SPARE_VECTORS = 8
MOST_VECTORS = 448
_ROWS_PER_TASK = 512


class Projection:
    def __init__(self, u: Floats, k: int, guess: Floats) -> None:
        """The columns of `guess` should roughly span the top eigenvectors."""
        self._u, self._k, self._calls = u.astype(np.float32)[:, None], k, 0
        self._basis = self._orthonormal(guess)

    def apply(self, matrix: Singles) -> None:
        """Overwrite the matrix with its projection."""
        self._calls += 1
        if self._calls % 10 == 0:
            self._basis = self._orthonormal(self._basis)
        if 2 * self._basis.shape[1] + 1 >= len(matrix):
            space = self._orthonormal(np.eye(len(matrix)))
            images = _product(matrix, space)
        else:
            images = _product(matrix, self._basis)
            fresh = self._new_directions(images)
            space, images = np.hstack([self._basis, fresh]), np.hstack([images, _product(matrix, fresh)])
        values, vectors = np.linalg.eigh(space.T @ images)
        shares = capped_simplex(values[::-1].astype(np.float64), self._k - 1)
        rank = min(int(np.count_nonzero(shares)), MOST_VECTORS - SPARE_VECTORS)
        self._basis = space @ np.ascontiguousarray(vectors[:, ::-1][:, : rank + SPARE_VECTORS])
        factor = np.hstack([self._u, self._basis[:, :rank] * np.sqrt(shares[:rank]).astype(np.float32)])
        _product(factor, np.ascontiguousarray(factor.T), matrix)

    def _orthonormal(self, columns: NDArray[Any]) -> Singles:
        return np.ascontiguousarray(np.linalg.qr(np.hstack([self._u, columns]))[0][:, 1:], np.float32)

    def _new_directions(self, images: Singles) -> Singles:
        """A nearly orthonormal basis of the residuals, orthogonal to u and the vectors at hand."""
        known = np.hstack([self._u, self._basis])
        residuals = (images - known @ (known.T @ images)).astype(np.float64)
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-30
        gram = residuals.T @ residuals + 1e-7 * np.eye(residuals.shape[1])
        fresh = (residuals @ np.linalg.inv(np.linalg.cholesky(gram)).T).astype(np.float32)
        return np.asarray(fresh - known @ (known.T @ fresh))


def _product(left: Singles, right: Singles, out: Singles | None = None) -> Singles:
    result = np.empty((len(left), right.shape[1]), np.float32) if out is None else out
    tasks = 1 if len(left) <= _ROWS_PER_TASK else 2 * -(-len(left) // (2 * _ROWS_PER_TASK))
    rows = [slice(len(left) * task // tasks, len(left) * (task + 1) // tasks) for task in range(tasks)]
    parallel_map(lambda part: np.matmul(left[part], right, out=result[part]), rows)
    return result


def capped_simplex(values: Floats, total: int) -> Floats:
    """The nearest vector with entries between 0 and 1 that add up to `total`."""
    corners = np.sort(np.concatenate([values, values - 1]))[::-1]
    sums = np.clip(values - corners[:, None], 0, 1).sum(axis=1)
    return np.asarray(np.clip(values - np.interp(total, sums, corners), 0, 1))
