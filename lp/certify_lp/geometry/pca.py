"""Principal axes, by randomized subspace iteration (Halko, Martinsson and Tropp)."""

import numpy as np

from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.blas import single_threaded_blas

_SPARE_AXES = 10  # Carried along, so that the last ones wanted converge as fast as the first.


def principal_axes(centred: Floats, count: int, rng: np.random.Generator, steps: int = 4) -> Floats:
    """Up to `count` orthonormal rows, the direction of greatest spread first."""
    unit, dimensions = centred / (np.abs(centred).max() or 1.0), centred.shape[1]
    with single_threaded_blas():
        if dimensions <= count + _SPARE_AXES:
            return np.asarray(np.linalg.svd(unit, full_matrices=len(unit) < dimensions)[2][:count])
        basis = rng.normal(size=(dimensions, count + _SPARE_AXES))
        for _ in range(steps):
            basis = np.linalg.qr(unit.T @ (unit @ basis))[0]
        reduced = unit @ basis
        return np.asarray((basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, : -count - 1 : -1]).T)
