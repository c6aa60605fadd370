"""The nearly optimal solutions that have been found, and how much they regroup."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.stability.shares import Overlap
from certify.proof.statement import checker_problem
from certify.results.approximation import Rival
from certify.results.certificate import Certificate
from certify.results.comparison import matched_clusters
from certify.solver.postsolve import clustering_at
from certify.solver.presolve import Presolved
from certify_lp.runtime.arrays import Floats, Ints, Mask

_MOST_KEPT = 4
"""Rivals from which further searches and the probes' trials start."""


class Found(NamedTuple):
    moved: float
    cost: float
    centres: NDArray[Any]
    """Free coordinates, or merged candidates."""


class RivalPool:
    """Works on the merged clients. Only `claim` speaks of the user's rows, and only that has to be exact."""

    def __init__(self, certificate: Certificate, presolved: Presolved, threshold: float) -> None:
        assert certificate.clustering is not None
        self._given, self._presolved, self.k = certificate.clustering, presolved, certificate.k
        self.limit = threshold * (
            1 - 1e-10
        )  # so that the checker's rounding leaves a rival within the threshold
        self._rows = np.flatnonzero(presolved.client_groups >= 0)
        self._groups = presolved.client_groups[self._rows]
        self.labels = np.zeros(len(presolved.weights), np.int64)
        """For each merged client, the cluster of one of its rows."""
        self.labels[self._groups] = self._given.labels[self._rows]
        self.movable = np.zeros(certificate.instance.n_clients, bool)
        self.found: list[Found] = []
        """The one that moves most comes first."""

    @property
    def most_moved(self) -> float:
        return self.found[0].moved if self.found else 0.0

    def partners(self, labels: Ints) -> Ints:
        """For each cluster of a solution, the certificate's cluster that it stands for."""
        return matched_clusters(self.labels, labels, self.k, self._presolved.weights)

    def offer(self, centres: NDArray[Any], labels: Ints, cost: float, is_known: bool = False) -> float:
        """Returns the share that it moves, or -1 if it costs too much. `is_known` vouches for its cost."""
        if (cost > self.limit and not is_known) or labels.min() < 0:
            return -1.0
        differs = self.partners(labels)[labels[self._groups]] != self._given.labels[self._rows]
        self.movable[self._rows[differs]] = True
        weights = self._given.instance.weights[self._rows]
        moved = float(weights[differs].sum() / weights.sum())
        self.found = sorted([*self.found, Found(moved, cost, centres)], key=lambda each: -each.moved)[
            :_MOST_KEPT
        ]
        return moved

    def note_movable(self, clients: Mask) -> None:
        self.movable[self._rows] |= clients[self._groups]

    def claim(self, threshold: float) -> Rival | None:
        """The rival that moves most, costed and matched as the checker will."""
        instance, given = self._given.instance, self._given.labels
        for moved, _, centres in self.found:
            rival = clustering_at(
                instance, centres if centres.ndim == 2 else self._presolved.user_centres(centres, self.k)
            )
            if not moved or rival.cost > threshold:
                continue
            overlap = Overlap(checker_problem(instance), given, rival.labels, rival.solution)
            partners = matched_clusters(overlap.cluster, overlap.centre, self.k, overlap.shared)
            potentials = _potentials(overlap, partners)
            # A tie goes the way that moves less, so that the labels show what is claimed.
            stays, labels = partners[overlap.nearest] == given[overlap.rows], rival.labels.copy()
            labels[overlap.rows[stays]] = overlap.nearest[stays]
            order = np.argsort(partners)  # cluster j of the rival stands for cluster j of the certificate
            rival = clustering_at(instance, rival.solution[order], np.where(labels < 0, -1, partners[labels]))
            if rival.cost <= threshold and (low := overlap.least_moved(potentials)) > 0:
                return Rival(rival, potentials, low)
        return None


def _potentials(overlap: Overlap, partners: Ints) -> Floats:
    """The least duals of the best matching, by Bellman and Ford's relaxation."""
    is_matched, (kept, potentials) = partners[overlap.centre] == overlap.cluster, np.zeros((2, len(partners)))
    kept[overlap.cluster[is_matched]] = overlap.shared[is_matched]
    holder = partners[overlap.centre]
    for _ in range(len(partners)):
        before = potentials.copy()
        np.maximum.at(potentials, overlap.cluster, overlap.shared - (kept - potentials)[holder])
        if np.allclose(potentials, before, rtol=1e-14, atol=0):
            break
    return potentials
