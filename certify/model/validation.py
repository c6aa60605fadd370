"""Turns arrays and keywords into an Instance, or says what is wrong with them."""

from typing import Any, Unpack

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import Centers, Instance, Objective, ProblemKeywords, Source
from certify_lp.metrics import Metric


def build_instance(values: Any, source: Source, **keywords: Unpack[ProblemKeywords]) -> Instance:
    objective = Objective(keywords.get("objective", "kmedian"))
    metric = Metric(keywords.get("metric") or "euclidean")
    weights, candidates, fixed = keywords.get("weights"), keywords.get("candidates"), keywords.get("fixed")
    is_free = objective is Objective.KMEANS and metric is Metric.EUCLIDEAN and candidates is None
    values = values if hasattr(values, "tocsr") else np.array(values, np.float64, order="C")
    return Instance(
        objective,
        Centers(keywords.get("centers") or ("anywhere" if is_free and fixed is None else "data")),
        metric,
        np.ones(values.shape[0]) if weights is None else np.array(weights, np.float64),
        np.array([] if fixed is None else fixed, np.int64),
        points=None if metric is Metric.PRECOMPUTED else values,
        candidates=None if candidates is None else np.array(candidates, np.float64, order="C"),
        matrix=values if metric is Metric.PRECOMPUTED else None,
        source=source,
    )


def checked_k(instance: Instance, k: int | None) -> int:
    """The number of centres: the one given, or else the one that the file states."""
    k = instance.source.k if k is None else k
    if k is None or not max(1, len(instance.fixed)) <= k <= instance.n_candidates:
        raise InputError(f"k must be between 1 and the {instance.n_candidates} candidates, not {k}")
    return int(k)


def check_search_options(gap: float = 0.0, time_limit: float | None = None, seed: int = 0) -> None:
    if not 0 <= gap <= 1:
        raise InputError(f"gap must be between 0 and 1, not {gap}")
