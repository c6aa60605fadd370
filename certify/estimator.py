"""The scikit-learn face of `solve`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from certify.model.errors import InputError
from certify.model.instance import Instance, Source
from certify.model.matrices import checked_matrix, is_sparse
from certify.model.options import choice, whole_number
from certify.model.reduction import unit_costs
from certify.model.validation import build_instance, checked_weights
from certify.readers import read_instance
from certify.workflows.solve import solve
from certify_lp.arrays import Floats, Ints
from certify_lp.metrics import Metric


class CertifiedClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means or k-median clustering that also proves how far from the best possible it is.

    The parameters are those of `certify.solve`, with `n_clusters` for k and `random_state` for the seed.
    Fitting sets `certificate_`, `labels_`, `inertia_` (the cost), `cluster_centers_` (None for the
    precomputed metric) and `center_indices_` (None for free centres). With the precomputed metric, new data
    holds the distances to the same candidates.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        objective: str = "kmeans",
        *,
        centers: str | None = None,
        metric: str = "euclidean",
        candidates: Any = None,
        fixed: Any = None,
        gap: float = 1e-4,
        time_limit: float | None = 60,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.centers = centers
        self.metric = metric
        self.candidates = candidates
        self.fixed = fixed
        self.gap = gap
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        k = whole_number("n_clusters", self.n_clusters, 1)
        instance = read_instance(
            self._validated(X, reset=True),
            objective=self.objective,
            centers=self.centers,
            metric=self.metric,
            weights=sample_weight,
            candidates=self.candidates,
            fixed=self.fixed,
        )
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        certificate = solve(self._named(instance, X), k, self.gap, self.time_limit, int(seed))
        if certificate.clustering is None:
            raise InputError("no centres that serve everyone were found within time_limit; raise it")
        self.certificate_ = certificate
        self.labels_ = certificate.clustering.labels
        self.inertia_ = certificate.upper_bound
        self.cluster_centers_ = certificate.centers
        self.center_indices_ = certificate.center_indices
        self._n_features_out = k
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Ints:
        """The nearest centre of each row; -1 if none can serve it."""
        distances = self._distances(X)
        return np.where(distances.min(axis=1) < np.inf, distances.argmin(axis=1), -1)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        return self._distances(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of serving these rows, so that higher is better."""
        nearest = self._distances(X).min(axis=1)
        weights = checked_weights(sample_weight, len(nearest))
        return -float(weights[weights > 0] @ nearest[weights > 0] ** self.certificate_.instance.power)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = str(self.metric).lower() == "precomputed"
        return tags

    def _validated(self, X: Any, reset: bool) -> Any:
        is_finite = choice("metric", self.metric, Metric) is not Metric.PRECOMPUTED
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=is_finite, reset=reset)

    def _named(self, instance: Instance, X: Any) -> Instance:
        if not hasattr(X, "iloc") or instance.points is None:
            return instance
        sites = X.index if instance.candidates is None else instance.source.candidate_names
        columns = tuple(map(str, X.columns))
        source = replace(instance.source, columns=columns, client_names=X.index, candidate_names=sites)
        return replace(instance, source=source)

    def _distances(self, X: Any) -> Floats:
        check_is_fitted(self)
        values, metric = self._validated(X, reset=False), self.certificate_.instance.metric
        if metric is not Metric.PRECOMPUTED:
            new = build_instance(values, Source(), metric=metric, candidates=self.cluster_centers_)
            centres = np.arange(new.n_candidates)
            return unit_costs(new, centres).dense(centres).T
        chosen = checked_matrix(values, Source(), same_points=False)[:, self.center_indices_]
        if not is_sparse(chosen):
            return np.asarray(chosen)
        distances, stored = np.full(chosen.shape, np.inf), chosen.tocoo()
        distances[stored.row, stored.col] = stored.data
        return distances
