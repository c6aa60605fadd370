"""What each reader hands on."""

from dataclasses import dataclass, field
from typing import Any

from certify.errors import InputError
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import stated_metric
from certify.readers.names import ColumnName, LabelColumn, as_list
from certify_lp.geometry.metrics import Metric

FIRST_EDITION = ColumnName("error")
"""Stands for the keyword `missing` in a proof that has none."""


@dataclass(frozen=True, eq=False)
class Reading:
    values: Any
    """Coordinates, or distances from clients to candidates."""
    source: Source
    settled: ProblemKeywords = field(default_factory=lambda: ProblemKeywords())
    """Keywords that the data supplied or that the reader has looked up. They replace the user's."""


def distances_only(name: str, keywords: ProblemKeywords) -> ProblemKeywords:
    """The settled keywords of data that has no coordinates."""
    metric = stated_metric(keywords)
    if metric not in (None, Metric.PRECOMPUTED):
        raise InputError(f"{name} gives distances, not coordinates, so the metric '{metric}' can't be used")
    return {"metric": Metric.PRECOMPUTED}


def is_first_edition(keywords: ProblemKeywords) -> bool:
    """Whether the data is read for a proof from version 0.1, which records no answers to later questions.

    Such a proof gets the reading that it was made for, and its fingerprint shows that it did.
    """
    return keywords.get("missing") is FIRST_EDITION


def refuse_unused(what: str, keywords: ProblemKeywords, *names: str) -> None:
    for name in names:
        if (value := keywords.get(name)) is not None:
            if name == "ignore" and any(isinstance(item, LabelColumn) for item in as_list(value)):
                raise InputError(f"labels: there is no such file, and {what} has no columns")
            raise InputError(f"{name} doesn't apply to {what}")
