"""The clustering that a user brings to an audit, and the problem that it and the keywords state."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError, shown
from certify.problem.instance import Centers, Instance, Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import choice
from certify.problem.validation import checked_points
from certify.readers import Transformed, read_instance, read_with_sites
from certify.readers.clusterings.fitted import Fitted, fitted, is_model
from certify.readers.clusterings.forms import flat, form_of, labels_of_members
from certify.readers.names import candidate_indices, checked_centres, column_of, is_frame, is_path
from certify.text.numbers import counted
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints

FORMS = ("labels", "centers", "indices")


@dataclass(frozen=True, eq=False)
class Given:
    """Has labels, centres or both."""

    instance: Instance
    labels: Any = None
    """As the user has them."""
    centres: Ints | Floats | None = None
    """Indices of candidates, or coordinates if centres are free."""
    remembered: Any = None
    """The labels that a model gave the rows that it was fitted to."""


def read_given(data: Any, clustering: Any, form: str | None, **keywords: Unpack[ProblemKeywords]) -> Given:
    form = None if form is None else choice("given", form, FORMS)
    if is_model(clustering):
        return _from_model(data, fitted(clustering, keywords.get("metric") is not None), keywords)
    if form in (None, "labels") and keywords.get("columns") is None:
        clustering = column_of(data, clustering)
    if isinstance(clustering, str | os.PathLike | int | np.integer) and not isinstance(clustering, bool):
        if form not in (None, "labels"):
            raise InputError(f"a column or file can only hold labels; pass the {form} as an array")
        return _from_text(data, clustering, keywords)
    if not np.iterable(clustering):
        raise InputError(f"clustering must be labels, centres or a fitted model, not {shown(clustering)}")
    if not isinstance(clustering, Mapping) and not hasattr(clustering, "shape"):
        form = form or ("indices" if isinstance(clustering, set | frozenset) else None)
        clustering = list(clustering)
        if form is None and clustering and all(isinstance(group, set | frozenset) for group in clustering):
            clustering, form = labels_of_members(clustering), "labels"
    instance = read_instance(data, **keywords)
    form = form or form_of(clustering, instance)
    if form == "labels":
        return Given(instance, flat(clustering))
    if form == "indices":
        return _at_indices(instance, clustering, keywords)
    return _at_coordinates(instance, clustering, keywords)


def read_sites_given(data: Any, sites: Any, **keywords: Unpack[ProblemKeywords]) -> Given:
    """Today's sites, where they stand. Rivals choose among the candidates unless centres are asked to be anywhere."""
    is_free = choice("centers", keywords.get("centers") or "data", Centers) is Centers.ANYWHERE
    instance, chosen = read_with_sites(data, sites, **keywords | {"centers": "data"})
    indices = checked_centres("sites", chosen, instance)
    if not is_free:
        return Given(instance, centres=indices)
    free = read_instance(data, **keywords)
    assert instance.sites is not None
    return Given(
        replace(free, source=replace(free.source, files=instance.source.files)),
        centres=instance.sites[indices],
    )


def _from_text(data: Any, where: Any, keywords: ProblemKeywords) -> Given:
    """Labels in a column, a file, or an attribute of a graph's nodes."""
    from certify.readers.clusterings.labels import read_labelled

    if hasattr(data, "is_directed") and not is_path(where):
        return Given(read_instance(data, **keywords), dict(data.nodes(data=where)))
    instance, labels = read_labelled(data, where, **keywords)
    if labels.dtype == object and (is_path(data) or is_path(where)):
        labels = np.where(labels == "NA", "N/A", labels)  # as R writes a missing value
    files = (*instance.source.files, *([os.path.abspath(where)] if is_path(where) else []))
    return Given(replace(instance, source=replace(instance.source, files=files)), labels)


def _from_model(data: Any, model: Fitted, keywords: ProblemKeywords) -> Given:
    stated: Any = {name: value for name, value in keywords.items() if value is not None}
    chooses = "columns" in stated or "ignore" in stated or model.defaults.get("metric") == "precomputed"
    if model.columns and not chooses and is_frame(data):
        stated["columns"] = model.columns
    if model.transformers or model.transform:
        from certify.readers.pipelines.transform import transform_of

        data = Transformed(data, model.transform or transform_of(list(model.transformers), data))
    instance = read_instance(data, **(model.defaults | stated))
    labels = model.labels
    if model.predict is not None:
        labels = _predicted(model, instance)
    if model.centres is not None and instance.points is not None:
        centres = np.asarray(model.centres)
        if (order := _column_order(model.columns, instance)) is not None:
            centres = centres[:, order]
        if _fit_as_they_are(centres, model.labels, instance):
            centres = instance.source.in_user_units(centres)
        given = _at_coordinates(instance, centres, model.defaults | stated)
    elif model.indices is not None:
        given = _at_indices(instance, model.indices, stated)
    elif labels is None:
        raise InputError("the model has coordinates of centres, but the data has none")
    else:
        return Given(instance, labels)
    return replace(given, labels=labels) if model.predict else replace(given, remembered=labels)


def _fit_as_they_are(centres: Floats, labels: Any, instance: Instance) -> bool:
    """Whether a model's centres are in standardized units already, as at the end of a pipeline."""
    points, scaling = instance.points, instance.source.scaling
    if (
        points is None
        or scaling is None
        or np.shape(labels) != (len(points),)
        or centres.shape[1] != points.shape[1]
    ):
        return False
    own = centres[labels]
    return bool(np.square(points - own).sum() < np.square(points - (own - scaling[0]) / scaling[1]).sum())


def _column_order(columns: list[str] | None, instance: Instance) -> list[int] | None:
    """For each column of the points, its position in the model, if both have titles."""
    source = instance.source
    if columns is None or source.table is None or source.table.header is None:
        return None
    if sorted(columns) != sorted(source.columns):
        raise InputError(
            f"the model was fitted to the columns {shown(columns)}, but {shown(list(source.columns))} "
            "are clustered; choose with columns="
        )
    return [columns.index(title) for title in source.columns]


def _predicted(model: Fitted, instance: Instance) -> Any:
    import warnings

    if instance.points is None:
        raise InputError("the model labels points, but the data has no coordinates")
    points = instance.source.in_user_units(instance.points)
    if (order := _column_order(model.columns, instance)) is not None:
        points = points[:, np.argsort(order)]
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the titles that arrays lack
            return model.predict(points.astype(getattr(model.centres, "dtype", np.float64)))
    except ValueError as error:
        raise InputError(f"the model can't label the data: {error}") from None


def _at_indices(instance: Instance, values: Any, keywords: ProblemKeywords) -> Given:
    indices = candidate_indices("clustering", values, instance)
    if not len(indices):
        raise InputError("clustering is empty")
    if keywords.get("centers") is None or instance.centers is Centers.DATA:
        return Given(replace(instance, centers=Centers.DATA), centres=indices)
    assert instance.sites is not None
    return Given(instance, centres=instance.sites[indices])


def _at_coordinates(instance: Instance, values: Any, keywords: ProblemKeywords) -> Given:
    if instance.sites is None:
        raise InputError("the data has no coordinates, so centres must be given as indices of candidates")
    if is_frame(values) and instance.source.table is not None and not hasattr(values, "to_frame"):
        from certify.readers.formats.points import read_sites
        from certify.readers.tables.frames import table_from

        values = read_sites(table_from(values, "centers"), instance.source, instance.metric)[0]
    centres = checked_points(values, Source("centers"), instance.metric)
    if centres.shape[1] != instance.dimensions:
        raise InputError(
            f"the centres have {counted(centres.shape[1], 'column')}, but the points have {instance.dimensions}"
        )
    if scaling := instance.source.scaling:
        centres = checked_points((centres - scaling[0]) / scaling[1], Source("centers"), instance.metric)
    if instance.centers is Centers.ANYWHERE:
        return Given(instance, centres=centres)
    indices = _candidates_at(instance, centres)
    if indices.min() >= 0:
        return Given(instance, centres=indices)
    obstacles = {
        "centers='data' was asked for": keywords.get("centers") is not None,
        f"free centres need the metric 'euclidean', not '{instance.metric}'": instance.metric
        is not Metric.EUCLIDEAN
        and (instance.metric, instance.objective) != (Metric.COSINE, "kmeans"),
        "candidates or fixed centres are stated": instance.candidates is not None or len(instance.fixed) > 0,
    }
    for obstacle, stands in obstacles.items():
        if stands:
            raise InputError(
                f"centre {indices.argmin()} is not one of the candidates, and {obstacle}; "
                "to judge the grouping alone, pass its labels"
            )
    return Given(replace(instance, centers=Centers.ANYWHERE), centres=centres)


def _candidates_at(instance: Instance, centres: Floats) -> Ints:
    """For each centre a candidate in the same place, a fixed or an unused one if possible; else -1."""
    sites = instance.sites
    assert sites is not None
    near = np.setdiff1d(np.flatnonzero(np.isin(sites[:, 0], centres[:, 0])), instance.dropped_candidates)
    found: dict[tuple[float, ...], list[int]] = {}
    for index in [*instance.fixed, *np.setdiff1d(near, instance.fixed)]:
        found.setdefault(tuple(sites[index].tolist()), []).append(index)
    options = (found.get(tuple(centre), [-1]) for centre in centres.tolist())
    return np.array([same.pop(0) if len(same) > 1 else same[0] for same in options], np.int64)
