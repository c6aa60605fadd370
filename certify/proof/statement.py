"""Hands an Instance to the checker, which knows only arrays."""

import numpy as np

from certify.problem.instance import Centers, Instance
from certify.proof.checker.problem import Problem, SparseMatrix


def checker_problem(instance: Instance) -> Problem:
    matrix = instance.matrix
    if matrix is not None and not isinstance(matrix, np.ndarray):
        matrix = SparseMatrix(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, matrix.shape
        )
    return Problem(
        str(instance.metric),
        instance.power,
        instance.centers is Centers.ANYWHERE,
        instance.weights,
        instance.fixed,
        instance.points,
        instance.sites,
        matrix,
        conditions=instance.conditions,
    )
