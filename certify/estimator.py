"""The scikit-learn face of `solve`."""

import inspect
import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from certify.api.predict import new_rows
from certify.api.solve import solve
from certify.errors import InputError
from certify.problem.instance import Objective
from certify.problem.keywords import KEYWORDS
from certify.problem.matrices import is_sparse
from certify.problem.options import whole_number
from certify.problem.validation import checked_weights, stated_metric
from certify.readers.names import is_frame
from certify.solver.conditions import limit_of, terms_of, unit_charges
from certify.solver.presolve import unit_costs
from certify_lp.costs.points import LIMIT_TOLERANCE
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints

_KEYWORDS = [name for name in KEYWORDS if name not in ("objective", "weights")]


class CertifiedClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means or k-median clustering that also proves how far from the best possible it is.

    The parameters are those of `certify.solve`, with `n_clusters` for k and `random_state` for the seed.
    Fitting sets `certificate_`, `labels_`, `inertia_` (the cost), `cluster_centers_` (None for the
    precomputed metric) and `center_indices_` (None for free centres). With the precomputed metric, new data
    holds the distances to the same candidates.
    """

    def __init__(
        self,
        n_clusters: int | None = 8,
        objective: str = "kmeans",
        *,
        gap: float = 1e-4,
        time_limit: float | None = 60,
        random_state: Any = 0,
        lp: str | None = None,
        **keywords: Any,
    ) -> None:
        self.n_clusters, self.objective = n_clusters, objective
        self.gap, self.time_limit, self.random_state, self.lp = gap, time_limit, random_state, lp
        inspect.signature(CertifiedClustering.__init__).bind(
            self, **keywords
        )  # refuses an unknown keyword as Python would
        for name in _KEYWORDS:
            setattr(self, name, keywords.get(name))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        is_unlimited = self.n_clusters is None and getattr(self, "opening_costs", None) is not None
        k = None if is_unlimited else whole_number("n_clusters", self.n_clusters, 1)
        keywords = {name: getattr(self, name) for name in ("objective", *_KEYWORDS)}
        data = self._validated(X, reset=True)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        certificate = solve(
            data, k, self.gap, self.time_limit, int(seed), lp=self.lp, weights=sample_weight, **keywords
        )
        if certificate.clustering is None:
            raise InputError("no centres that serve everyone were found within time_limit; raise it")
        self.certificate_ = certificate
        self.labels_ = certificate.clustering.labels
        self.inertia_ = certificate.upper_bound
        self.cluster_centers_ = certificate.centers
        self.center_indices_ = certificate.center_indices
        self._n_features_out = certificate.clustering.k
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Ints:
        """The nearest centre of each row; -1 if none can serve it, if its penalty is less, or if it is dropped.

        Outliers, capacities and sizes speak of the fitted rows together, and play no part here.
        """
        check_is_fitted(self)
        return self.certificate_.predict(self._validated(X, reset=False))

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        return self._distances(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of serving these rows, each from its nearest centre, so that higher is better."""
        paid, instance = self._charges(self._distances(X)), self.certificate_.instance
        weights = checked_weights(sample_weight, len(paid))
        counts = (weights > 0) & ~np.isnan(paid)
        terms = terms_of(instance, np.arange(instance.n_candidates), len(paid))
        centres = np.asarray(self.center_indices_ if terms.has_opening else [], np.int64)
        return -float(terms.charges(weights[counts] * paid[counts], centres).sum())

    def _charges(self, distances: Floats) -> Floats:
        instance, nearest = self.certificate_.instance, distances.min(axis=1)
        limit = limit_of(instance) * (1 if instance.rows is None else 1 + LIMIT_TOLERANCE)
        paid = unit_charges(instance, np.where(nearest > limit, np.inf, nearest) ** instance.power)[0]
        return np.where(np.isnan(nearest), np.nan, paid)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = str(self.metric).lower() == "precomputed"
        tags.input_tags.allow_nan = self.missing == "drop"
        return tags

    def _validated(self, X: Any, reset: bool) -> Any:
        """The readers get tables and sparse distances as they are: scikit-learn drops titles and sums entries."""
        if isinstance(X, str | os.PathLike):
            return X
        is_matrix = stated_metric({"metric": self.metric}) is Metric.PRECOMPUTED
        if is_frame(X) or (is_matrix and is_sparse(X)):
            return validate_data(self, X, skip_check_array=True, reset=reset)
        is_finite = not is_matrix and self.missing != "drop"
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=is_finite, reset=reset)

    def _distances(self, X: Any) -> Floats:
        """NaN for a row that is dropped."""
        check_is_fitted(self)
        values, clustering = self._validated(X, reset=False), self.certificate_.clustering
        if clustering is None or not clustering.k:
            raise InputError("the fitted model opens no centre, as leaving out every row costs least")
        new, centres = new_rows(clustering, values)
        if new.rows is None:
            distances = np.array(new.matrix)
        else:
            distances = (
                unit_costs(replace(new, objective=Objective.KMEDIAN, conditions={}), centres)
                .dense(np.arange(len(centres)))
                .T
            )
        distances[new.dropped] = np.nan
        return distances


# scikit-learn finds an estimator's parameters in the signature of __init__.
*_own, _ = inspect.signature(CertifiedClustering.__init__).parameters.values()
_declared = (inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _KEYWORDS)
CertifiedClustering.__init__.__signature__ = inspect.Signature([*_own, *_declared])  # type: ignore[attr-defined]
