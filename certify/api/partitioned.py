"""`solve` and `audit` on a Dask array, a Dask DataFrame or a folder of Parquet files."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.instance import Source
from certify.problem.options import choice, whole_number
from certify.problem.validation import checked_points
from certify.readers.clusterings.fitted import fitted, is_model
from certify.readers.clusterings.numbering import is_noise
from certify.readers.partitioned.labels import Groups, groups_in, merged_groups
from certify.readers.partitioned.opening import open_partitioned
from certify.results.certificate import Certificate
from certify.solver.postsolve import audit_target
from certify.solver.streamed.costing import Costing, costing_of, merged_costings
from certify.solver.streamed.driver import Given, Survey, check_dimensions, solve_partitioned, surveyed
from certify.text.progress import watched
from certify_lp.bracket import Progress
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_SETTLED = 1e-9  # The centres of labelled groups move until a step saves less of the cost,
_MOST_STEPS = 200  # or for this many passes.


def refuse(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} can't be used with partitioned data; it needs the data in memory")


def solve_in_passes(
    data: Any,
    k: int | None,
    gap: float,
    deadline: Deadline,
    seed: int,
    progress: Progress | None,
    executor: Any,
    keywords: Any,
    **unsupported: Any,
) -> Certificate:
    refuse(**unsupported)
    if k is None:
        raise InputError("k, the number of centres, is missing")
    k = whole_number("k", k, 1)
    check_dimensions(instance := open_partitioned(data, keywords, executor))
    survey = surveyed(instance, k, seed)
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        return solve_partitioned(survey, k, gap, deadline, seed, progress)


def audit_in_passes(
    data: Any,
    clustering: Any,
    k: int | None,
    given: str | None,
    noise: str | None,
    gap: float,
    deadline: Deadline,
    seed: int,
    progress: Progress | None,
    executor: Any,
    keywords: Any,
    aim: Callable[[float, float, bool, float], float] = audit_target,
    **unsupported: Any,
) -> Certificate:
    refuse(**unsupported)
    k = None if k is None else whole_number("k", k, 1)
    centres, labels, keywords = _stated(clustering, given, keywords)
    check_dimensions(instance := open_partitioned(data, keywords, executor, labels))
    if centres is not None and centres.shape[1] != instance.dimensions:
        raise InputError(
            f"the centres have {centres.shape[1]} columns, but the points have {instance.dimensions}"
        )
    survey = surveyed(instance, k or (1 if centres is None else len(centres)), seed)
    groups = _groups(survey, noise) if centres is None else None
    count = len(groups or ()) if centres is None else len(centres)
    if k is not None and k < count:
        raise InputError(f"k is {k}, but the clustering has {count} clusters")
    if centres is None:
        costing = _at_best_centres(survey, groups or (), deadline)
    else:
        costing = instance.dataset.reduce(partial(costing_of, centres, instance.power, None), merged_costings)
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        return solve_partitioned(
            survey, k or count, gap, deadline, seed, progress, Given(costing, groups), aim
        )


def _stated(clustering: Any, given: str | None, keywords: Any) -> tuple[Floats | None, Any, Any]:
    """The centres or else the labels, and the keywords with what a model adds to them."""
    given = None if given is None else choice("given", given, ("labels", "centers", "indices"))
    if is_model(clustering):
        model = fitted(clustering, keywords.get("metric") is not None)
        if model.centres is None or model.predict or given not in (None, "centers"):
            raise InputError(
                "with partitioned data a model is judged by its centres; pass this one's labels instead"
            )
        chosen = {"columns": model.columns} if model.columns and keywords.get("ignore") is None else {}
        keywords = {
            **chosen,
            **model.defaults,
            **{name: value for name, value in keywords.items() if value is not None},
        }
        clustering, given = model.centres, "centers"
    if given == "indices" or clustering is None:
        raise InputError("with partitioned data, the clustering is labels, centres or a fitted model")
    if isinstance(clustering, os.PathLike) or (isinstance(clustering, str) and os.path.isfile(clustering)):
        raise InputError(
            f"with partitioned data, labels are a column or an array, not the file {shown(clustering)}"
        )
    is_column = isinstance(clustering, str | int)
    if given == "labels" or (
        given is None and (is_column or getattr(clustering, "ndim", None) == 1 or np.ndim(clustering) == 1)
    ):
        return None, clustering, keywords
    return checked_points(clustering, Source("the centres"), Metric.EUCLIDEAN), None, keywords


def _groups(survey: Survey, noise: str | None) -> Groups:
    groups: Groups = survey.instance.dataset.reduce(groups_in, merged_groups)
    if noise != "cluster" and (marks := list(filter(is_noise, groups))):
        raise InputError(
            f"the label {shown(marks[0])} marks noise. With partitioned data, filter those rows out, or pass "
            "noise='cluster' (--noise cluster) if they are a group"
        )
    return groups


def _at_best_centres(survey: Survey, groups: Groups, deadline: Deadline) -> Costing:
    """Each group's mean, and for k-median Weiszfeld's steps from there."""
    dataset, power = survey.instance.dataset, survey.instance.power

    def costed(centres: Floats, power: int) -> Costing:
        costing: Costing = dataset.reduce(partial(costing_of, centres, power, groups), merged_costings)
        return costing

    best = costed(costed(np.tile(survey.sample.mean, (len(groups), 1)), 2).step(2)[0], power)
    for _ in range(_MOST_STEPS):
        moved, saving = best.step(power)
        if saving <= _SETTLED * best.upper or not deadline.allows(4 * survey.seconds):
            break
        if not (costing := costed(moved, power)).upper < best.upper:
            break
        best = costing
    return best
