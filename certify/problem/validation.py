"""Turns arrays and keywords into an Instance, or says what is wrong with them."""

import math
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import (
    LARGEST_VALUE,
    LARGEST_WEIGHT,
    check_range,
    check_size,
    first_place,
    float_array,
    incomplete_rows,
)
from certify.problem.conditions import OF_SITES, checked_conditions, unit_penalty
from certify.problem.instance import Centers, Instance, Objective, Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.matrices import ROUNDING_ERROR, as_meant, check_reachable, checked_matrix, is_sparse
from certify.problem.network import Network
from certify.problem.options import check_keywords, choice, number_between, whole_number
from certify.text.numbers import counted
from certify_lp.geometry.metrics import ROUNDINGS, Metric
from certify_lp.runtime.arrays import Floats, Ints

LONGEST_ROUNDED = 2.0**40
_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}
"""scikit-learn's names."""


def build_instance(values: Any, source: Source, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """Takes numbers only: the readers have looked up files, columns and names."""
    check_keywords(keywords)
    objective = choice("objective", keywords.get("objective", Objective.KMEDIAN), Objective)
    metric = stated_metric(keywords) or Metric.EUCLIDEAN
    points = candidates = matrix = None
    values, weights, dropped = _complete(values, source, metric, keywords)
    if len(dropped):
        source = source.noting(
            f"Dropped {counted(len(dropped), 'row')} with a missing value; the label is -1."
        )
    if metric is Metric.PRECOMPUTED:
        if keywords.get("candidates") is not None:
            raise InputError("candidates can't be given with a matrix: its columns are the candidates")
        if keywords.get("standardize"):
            raise InputError("standardize needs coordinates, not distances")
        matrix = (
            values
            if isinstance(values, Network)
            else checked_matrix(values, source, keywords.get("same_points"))
        )
        m = matrix.shape[1]
        if keywords.get("same_points") is not None:
            source = replace(source, recipe={"same_points": bool(keywords["same_points"])} | source.recipe)
    else:
        points, candidates, source = _coordinates(values, source, metric, dropped, keywords)
        m = len(points if candidates is None else candidates)
    fixed = checked_indices("fixed", keywords.get("fixed"), m, source.candidate_names)
    centers = _kind_of_centres(keywords, objective, metric, len(fixed) > 0)
    instance = Instance(
        objective, centers, metric, weights, fixed, points, candidates, matrix, source, dropped
    )
    if conditions := checked_conditions(instance, keywords):
        instance = replace(instance, conditions=conditions)
    if matrix is not None and unit_penalty(instance) is None:
        check_reachable(matrix, weights, source, conditions.get("outliers", 0))
    if len(lost := np.intersect1d(fixed, instance.dropped_candidates)):
        raise InputError(f"fixed: {source.place(lost[0])} has a missing value, so it is dropped")
    return instance


def _complete(
    values: Any, source: Source, metric: Metric, keywords: ProblemKeywords
) -> tuple[Any, Floats, Ints]:
    """The values and the weights without NaN, and the rows that are dropped for having one."""
    missing, is_matrix = keywords.get("missing"), metric is Metric.PRECOMPUTED
    if keywords.get("symmetric") and (is_sparse(values) or not is_matrix):
        raise InputError(
            "symmetric applies only to a dense matrix, with metric='precomputed', or a list of pairs"
        )
    if isinstance(values, Network) and keywords.get("weights") is not None:
        # Only a weight can be missing, so any complete column stands in for the distances.
        stated: ProblemKeywords = {"missing": missing or "error", "weights": keywords["weights"]}
        return values, *_complete(np.zeros((values.shape[0], 1)), source, metric, stated)[1:]
    if is_sparse(values) or isinstance(values, Network):
        return values, checked_weights(keywords.get("weights"), values.shape[0]), np.empty(0, np.int64)
    if source.table is None:  # a table's numbers are a fresh array already
        values = float_array(values, source, metric is Metric.EUCLIDEAN and not keywords.get("standardize"))
    if is_matrix:
        values = as_meant(values, source, keywords.get("same_points"), keywords.get("symmetric"))
    gaps = incomplete_rows(
        values, source, missing, "write inf where a candidate can't serve a client, " * is_matrix
    )
    weights = keywords.get("weights")
    if weights is not None and (weights := float_array(weights, Source("weights"))).size == len(
        weights
    ) == len(gaps):
        gaps |= incomplete_rows(weights, Source("weights"), missing)
        weights[gaps] = 0
    if gaps.all():
        raise InputError(
            f"every row of {source.name or 'data'} has a missing value; leave out a column with ignore"
        )
    weights, dropped = checked_weights(weights, len(values)), np.flatnonzero(gaps)
    values[dropped], weights[dropped] = values[gaps.argmin()], 0
    return values, weights, dropped


def stated_metric(keywords: ProblemKeywords) -> Metric | None:
    metric = keywords.get("metric")
    return None if metric is None else choice("metric", _ALIASES.get(str(metric).lower(), metric), Metric)


def checked_k(instance: Instance, k: int | None) -> int:
    """The number of centres: the one given, or else the one that the file states. Opening costs need neither."""
    usable = instance.n_candidates - len(instance.dropped_candidates)
    if k is None and instance.source.k is None:
        if "opening_costs" in instance.conditions:
            return usable
        raise InputError("k, the number of centres, is missing")
    k = whole_number("k", instance.source.k if k is None else k, 1)
    if k > usable:
        among = "points" if instance.rows is not None and instance.candidates is None else "candidates"
        raise InputError(f"k is {k}, but there are only {usable} {among}")
    if k < len(instance.fixed):
        raise InputError(f"k is {k}, but fixed has {len(instance.fixed)} centres, which count toward k")
    return k


def check_search_options(
    gap: float = 0.0,
    time_limit: float | None = None,
    seed: int = 0,
    progress: object = None,
    executor: object = None,
) -> None:
    number_between("gap", gap, 0, 1)
    if time_limit is not None:
        number_between("time_limit", time_limit, 0, math.inf)
    whole_number("seed", seed, 0)
    if progress is not None and progress is not False and not callable(progress):
        raise InputError(f"progress takes a function of one snapshot, such as print, not {shown(progress)}")
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise InputError(
            f"executor takes a concurrent.futures executor or a Dask client, not {shown(executor)}"
        )


def checked_indices(name: str, values: Any, n_candidates: int, names: Any = None) -> Ints:
    """Distinct indices of candidates, in the order given."""
    if values is None:
        return np.empty(0, np.int64)
    items = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    seen: set[int] = set()
    for item in items:
        if isinstance(item, bool | np.bool_):
            raise InputError(f"{name} takes indices, not a mask of booleans: pass numpy.flatnonzero(mask)")
        if not isinstance(item, int | np.integer):
            raise InputError(f"{name} takes whole numbers as indices of candidates, not {shown(item)}")
        if not 0 <= item < n_candidates:
            is_name = names is not None and str(item) in map(str, names)
            hint = f"; for the candidate of that name, pass the text '{item}'" if is_name else ""
            raise InputError(f"{name}: the index {item} is out of the range 0 to {n_candidates - 1}{hint}")
        if item in seen:
            raise InputError(f"{name} has the index {item} twice; it takes distinct indices, not a mask")
        seen.add(int(item))
    return np.array(items, np.int64)


def checked_points(values: Any, source: Source, metric: Metric, is_owned: bool = False) -> Floats:
    """Coordinates that the metric can measure, one row a point. `is_owned` spares a copy of `float_array`'s."""
    if is_sparse(values):
        check_size(source.name or "data", values.shape[0], values.shape[-1], " once it is made dense")
        values = values.toarray()
        is_owned = False
    points: Floats = values if is_owned else float_array(values, source)
    points = points.reshape(len(points), -1)
    check_range(points, source, "coordinate", -LARGEST_VALUE, LARGEST_VALUE)
    if metric is Metric.COSINE and not (has_direction := points.any(axis=1)).all():
        raise InputError(f"{first_place(~has_direction, source)} is all zeros, so it has no cosine distance")
    if metric is Metric.HAVERSINE:
        if points.shape[1] != 2:
            raise InputError(
                f"haversine needs two columns, latitude and longitude, but {source.name or 'data'} has "
                f"{points.shape[1]}"
            )
        check_range(points[:, :1], source, "latitude, which comes first and in degrees,", -90, 90)
        check_range(points, source, "longitude", -360, 360)
    return points


def _coordinates(
    values: Any, source: Source, metric: Metric, dropped: Ints, keywords: ProblemKeywords
) -> tuple[Floats, Floats | None, Source]:
    if keywords.get("same_points") is not None:
        raise InputError("same_points applies only to distances, with metric='precomputed'")
    if is_sparse(values) and values.shape[0] == values.shape[-1] and keywords.get("metric") is None:
        raise InputError(
            "data is a square sparse matrix: pass metric='precomputed' if it holds distances, "
            "or another metric if its rows are points"
        )
    points, candidates = checked_points(values, source, metric, True), keywords.get("candidates")
    if keywords.get("metric") is None and _is_distance_matrix(points):
        raise InputError(
            f"{source.name or 'data'} is symmetric or triangular with zeros on its diagonal: pass metric='precomputed' "
            "(--metric precomputed) if it holds distances, or metric='euclidean' if its rows are points"
        )
    if candidates is not None:
        candidates = checked_points(candidates, Source("candidates"), metric)
        if candidates.shape[1] != points.shape[1]:
            raise InputError(
                f"candidates takes rows of coordinates: it has {counted(candidates.shape[1], 'column')}, "
                f"but the points have {points.shape[1]}"
            )
    if keywords.get("standardize"):
        if metric is Metric.HAVERSINE:
            raise InputError("standardize can't be used with haversine, which needs degrees")
        mean, deviation = _moments(np.delete(points, dropped, axis=0))
        recipe = source.recipe | {"standardize": True, "candidates": candidates}
        source = replace(source, recipe=recipe, scaling=(mean, deviation))
        points = checked_points((points - mean) / deviation, source, metric)
        if candidates is not None:
            candidates = checked_points((candidates - mean) / deviation, Source("candidates"), metric)
    if metric in ROUNDINGS:
        extent = np.ptp(points if candidates is None else np.concatenate([points, candidates]), axis=0)
        if math.hypot(*extent) >= LONGEST_ROUNDED:
            raise InputError(f"the metric {metric} needs distances below 2^40; use euclidean, or scale down")
    return points, candidates, source


def _is_distance_matrix(values: Floats) -> bool:
    """Beyond coincidence. Zeros and ones may be an adjacency matrix, whose rows people do cluster."""
    n, m = values.shape
    if (
        n != m
        or n < 5
        or max(np.abs(values.diagonal()).max(), -values.min()) > ROUNDING_ERROR * min(1, values.max())
    ):
        return False
    is_triangle = not np.triu(values).any() or not np.tril(values).any()
    return len(np.unique(values[[0, -1]])) > 2 and (is_triangle or np.allclose(values, values.T, atol=0))


def _moments(points: Floats) -> tuple[Floats, Floats]:
    """Means and deviations from exact sums, so that every machine that checks a proof gets the same ones."""
    constant = (points == points[0]).all(axis=0)
    mean = np.where(constant, points[0], [math.fsum(column.tolist()) / len(points) for column in points.T])
    widest = np.where(constant, 1.0, np.abs(points - mean).max(axis=0))
    squares = np.square((points - mean) / widest)
    spread = np.sqrt([math.fsum(column.tolist()) / len(points) for column in squares.T])
    return mean, np.where(constant, 1.0, widest * spread)


def checked_weights(values: Any, n: int) -> Floats:
    if values is None:
        return np.ones(n)
    source = Source("weights")
    weights = float_array(values, source)
    if weights.shape not in ((n,), (n, 1)):
        raise InputError(f"weights needs one number for each of the {n} rows, not the shape {weights.shape}")
    weights = weights.reshape(n)
    check_weights(weights, source)
    return weights


def check_weights(weights: Floats, source: Source) -> None:
    check_range(weights, source, "weight", 0, LARGEST_WEIGHT)
    if not weights.any():
        raise InputError("the weights are all zero, so there is nothing to cluster")


def _kind_of_centres(keywords: ProblemKeywords, objective: Objective, metric: Metric, fixed: bool) -> Centers:
    obstacle = None
    if metric is not Metric.EUCLIDEAN and (metric, objective) != (Metric.COSINE, Objective.KMEANS):
        obstacle = f"the metric '{metric}': free centres need Euclidean coordinates, or k-means with cosine"
    elif keywords.get("candidates") is not None:
        obstacle = "candidates, which list where centres may be"
    elif fixed:
        obstacle = "fixed, which needs centers='data'"
    elif of_sites := [name for name in OF_SITES if keywords.get(name) is not None]:
        obstacle = f"{of_sites[0]}, which needs centers='data'"
    if keywords.get("centers") is None:
        return Centers.ANYWHERE if objective is Objective.KMEANS and not obstacle else Centers.DATA
    centers = choice("centers", keywords["centers"], Centers)
    if centers is Centers.ANYWHERE and obstacle:
        raise InputError(f"centers='anywhere' can't be used with {obstacle}")
    return centers
