"""Between the results and the checker, which knows only arrays."""

from typing import Any

import numpy as np

from certify.problem.instance import Centers, Instance, Objective
from certify.proof.checker.network import Network
from certify.proof.checker.problem import (
    Problem,
    SparseMatrix,
    checked_array,
    checked_indices,
)
from certify.proof.checker.searches import Arcs
from certify.results.clustering import Clustering


def checker_problem(instance: Instance) -> Problem:
    matrix = instance.matrix
    if network := instance.network:
        arcs = network.backward
        backward = Arcs(arcs.indptr.astype(np.int64), arcs.indices.astype(np.int64), arcs.data)
        matrix = Network(backward, np.arange(instance.n_clients), network.targets)
    elif matrix is not None and not isinstance(matrix, np.ndarray):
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
        conditions={
            **instance.conditions,
            **({"coverage": True} if instance.objective is Objective.COVERAGE else {}),
        },
        distance_error=matrix.error if network else 0.0,
    )


def saved_clustering(instance: Instance, cost: float, labels: Any, centres: Any) -> Clustering:
    labels = checked_indices(checked_array(labels, "labels", "i", None) + 1, "labels", len(centres) + 1) - 1
    if instance.centers is Centers.ANYWHERE:
        return Clustering(instance, cost, labels, centres.astype(np.float64), None)
    indices = centres.astype(np.int64)
    places = None if instance.sites is None else instance.sites[indices]
    return Clustering(instance, cost, labels, places, indices)
