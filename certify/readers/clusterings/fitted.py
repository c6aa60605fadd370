"""What a fitted model, or one of our own results, says about its clustering. Imports no library of models."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from certify.errors import InputError, shown
from certify.problem.conditions import has_loads
from certify.problem.keywords import ProblemKeywords
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering

_METRICS = ("euclidean", "l2", "manhattan", "cityblock", "l1", "cosine", "precomputed")
"""scikit-learn's names for those that are ours too. Its haversine takes radians."""


@dataclass(frozen=True, eq=False)
class Fitted:
    defaults: ProblemKeywords = field(default_factory=lambda: ProblemKeywords())
    """The problem that the model was made for, as far as it tells."""
    centres: Any = None
    indices: Any = None
    labels: Any = None
    """Of the rows that it was fitted to."""
    predict: Any = None
    """Labels rows, where that isn't by their nearest centre."""
    columns: list[str] | None = None
    transformers: tuple[Any, ...] = ()
    """Those of a pipeline, which come before its clusterer."""
    transform: Any = None
    """The same, where one of our own results already holds them."""


def is_model(value: Any) -> bool:
    marks = ("fit", "cluster_centers_", "labels_", "medoids")
    # Asking the type keeps a DataFrame's columns from passing for attributes.
    return isinstance(value, Certificate | Clustering) or (
        not hasattr(type(value), "to_numpy") and any(hasattr(value, mark) for mark in marks)
    )


def fitted(model: Any, has_metric: bool) -> Fitted:
    """`has_metric` tells that the user states one, which replaces the model's."""
    model, transformers = _unwrapped(model)
    found = _own(model) if isinstance(model, Certificate | Clustering) else _theirs(model, has_metric)
    if isinstance(model, Certificate | Clustering):
        found = replace(found, transform=model.instance.source.transform)
    if transformers and found.defaults.get("metric") == "precomputed":
        raise InputError(
            "the pipeline clusters distances; pass them as the data, with the pipeline's last step"
        )
    return replace(found, transformers=transformers, columns=None) if transformers else found


def _theirs(model: Any, has_metric: bool) -> Fitted:
    kinds = " ".join(kind.__name__ for kind in type(model).__mro__)
    defaults = ProblemKeywords()
    if "KMeans" in kinds:
        defaults["objective"] = "kmeans"
    if not has_metric and hasattr(model, "fit"):
        defaults["metric"] = _metric(model)
    labels, centres = getattr(model, "labels_", None), getattr(model, "cluster_centers_", None)
    indices = _first(model, "medoid_indices_", "cluster_centers_indices_", "medoids")
    if indices is not None:
        defaults["centers"] = "data"
    if labels is not None and np.any(np.asarray(labels) == -1):
        centres = indices = None  # going by the centres would quietly give the noise a cluster
    is_mixture = hasattr(model, "means_") and hasattr(model, "weights_")
    predict = model.predict if is_mixture or (labels is not None and "Bisecting" in kinds) else None
    if all(part is None for part in (labels, centres, indices, predict)):
        name = model.__name__ if isinstance(model, type) else type(model).__name__
        raise InputError(f"the {name} is not fitted, or is no clustering: it has no labels_ or centres")
    columns = getattr(model, "feature_names_in_", None)
    return Fitted(defaults, centres, indices, labels, predict, None if columns is None else list(columns))


def _metric(model: Any) -> str:
    metric = getattr(model, "metric", None) or "euclidean"
    if metric in ("minkowski", "p") or getattr(model, "metric_params", None):
        options = getattr(model, "metric_params", None) or {}
        power = options.get("p", getattr(model, "p", None)) or 2
        is_plain = metric in ("minkowski", "p") and set(options) <= {"p"}
        metric = {1: "manhattan", 2: "euclidean"}.get(
            power if is_plain else 0, f"{metric} with these parameters"
        )
    if str(getattr(model, "affinity", "")).startswith("precomputed"):
        metric = "precomputed similarities"
    if metric not in _METRICS:
        raise InputError(
            f"the model goes by {shown(metric)}, for which no bound can be proved; pass a matrix of distances "
            "with metric='precomputed', or another metric to judge its clusters by that"
        )
    return str(metric)


def _first(model: Any, *names: str) -> Any:
    return next((value for name in names if (value := getattr(model, name, None)) is not None), None)


def _unwrapped(model: Any) -> tuple[Any, tuple[Any, ...]]:
    """The clusterer, and the transformers before it."""
    if (inner := _first(model, "best_estimator_", "certificate_")) is not None:
        return _unwrapped(inner)
    if not hasattr(model, "named_steps"):
        return model, ()
    *earlier, last = (step for _, step in model.steps)
    clusterer, later = _unwrapped(last)
    return clusterer, (*(step for step in earlier if step is not None and not isinstance(step, str)), *later)


def _own(result: Certificate | Clustering) -> Fitted:
    if result.labels is None:
        raise InputError("the certificate has no clustering")
    instance, centres = result.instance, result.centers
    defaults = ProblemKeywords(objective=instance.objective, centers=instance.centers, metric=instance.metric)
    defaults |= cast(ProblemKeywords, instance.conditions)
    if instance.source.scaling:
        defaults["standardize"] = True
        if centres is not None:
            centres = instance.source.in_user_units(centres)
    has_rows = result.center_indices is not None and (centres is None or instance.source.scaling)
    if instance.conditions:  # Equal points may differ in what they cost or hold.
        labels = result.labels if has_loads(instance) else None
        return Fitted(
            defaults, centres if result.center_indices is None else None, result.center_indices, labels=labels
        )
    return Fitted(defaults, None if has_rows else centres, result.center_indices)
