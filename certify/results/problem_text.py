"""What a problem is called, in words for someone who has never heard of an LP."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from certify.problem.conditions import OF_SITES
from certify.problem.instance import Centers, Instance, Objective
from certify.text.numbers import about, counted, listed
from certify.text.sections import Section
from certify_lp.geometry.metrics import ROUNDINGS, Metric

_DISTANCES = {
    Metric.EUCLIDEAN: "Euclidean distances",
    Metric.EUCLIDEAN_FLOOR: "Euclidean distances, rounded down",
    Metric.EUCLIDEAN_ROUND: "Euclidean distances, rounded to whole numbers",
    Metric.EUCLIDEAN_CEIL: "Euclidean distances, rounded up",
    Metric.ATT: "pseudo-Euclidean distances (TSPLIB's ATT)",
    Metric.MANHATTAN: "Manhattan distances",
    Metric.COSINE: "cosine distances",
    Metric.HAVERSINE: "great-circle distances in kilometres",
    Metric.PRECOMPUTED: "distances, as the data gives them",
}
_MAP_AXES = ({"x", "y"}, {"easting", "northing"})
_UNIT = re.compile(r"k?m|(kilo)?met(re|er)s|mi|miles|ft|feet|s|sec|seconds|mins?|minutes|hours")
_LONGEST_LIST = 130
_EXTRAS = {
    "penalty": "plus penalties",
    "opening_costs": "plus opening costs",
    "outliers": "without the outliers",
}


def clipped(name: str, longest: int) -> str:
    """A name that is too long loses its middle, as names often differ only in their end."""
    if len(name) <= longest:
        return name
    return name[: longest - longest // 3].rstrip() + "…" + name[len(name) - longest // 3 :].lstrip()


def short_list(names: Sequence[str]) -> str:
    """As many as fit in about a line and a half. The tables have them all."""
    shortened = [clipped(name, _LONGEST_LIST // 2) for name in names]
    return listed(
        shortened,
        max(1, int(np.searchsorted(np.cumsum([len(name) + 2 for name in shortened]), _LONGEST_LIST))),
    )


def is_plan(instance: Instance) -> bool:
    """Whether the centres are sites that serve clients, so that distances say more than the columns' means."""
    if instance.centers is Centers.ANYWHERE or instance.source.scaling or instance.source.transform:
        return False
    if instance.rows is None or instance.metric is Metric.HAVERSINE:
        return True
    titles = {title.casefold() for title in instance.source.columns}
    has_sites = (
        instance.candidates is not None or len(instance.fixed) or instance.conditions.keys() & {*OF_SITES}
    )
    is_map = titles in _MAP_AXES or instance.metric in ROUNDINGS or "unit" in instance.source.recipe
    return bool(has_sites or is_map) and instance.rows.shape[1] <= 2 and instance.metric is not Metric.COSINE


def distance_unit(instance: Instance) -> str:
    """As stated, or as the metric or the title of the lengths tells it. Empty if it is unknown."""
    recipe = instance.source.recipe
    if instance.metric is Metric.HAVERSINE or "unit" in recipe:
        return str(recipe.get("unit", "km"))
    is_pairs = instance.source.is_network or recipe.get("format") == "od"
    title = str((recipe.get("columns") or [""])[-1]) if is_pairs else ""
    return next((word for word in re.findall("[a-z]+", title.casefold())[::-1] if _UNIT.fullmatch(word)), "")


def column_titles(instance: Instance) -> list[str]:
    return list(instance.source.columns) or [f"column {at}" for at in range(instance.dimensions or 0)]


def column_words(title: str) -> str:
    return f"column {title}" if title.isdigit() else title


def client_noun(instance: Instance) -> str:
    return "point" if instance.rows is not None and instance.candidates is None else "client"


def candidate_name(instance: Instance, index: int) -> str:
    names = instance.source.candidate_names
    if names is not None:
        return str(names[index])
    return f"{'row' if client_noun(instance) == 'point' else 'candidate'} {index}"


def client_name(instance: Instance, index: int) -> str:
    names = instance.source.client_names
    return f"row {index}" if names is None else str(names[index])


def where(instance: Instance) -> str:
    if instance.centers is Centers.ANYWHERE:
        return "placed anywhere"
    return "among the points" if client_noun(instance) == "point" else "among the candidates"


def centres_phrase(instance: Instance, k: int, is_exact: bool = False) -> str:
    fixed = f", {len(instance.fixed):,} of them fixed," if len(instance.fixed) else ""
    return f"{'' if is_exact else _at_most(instance)}{counted(k, 'centre')} {where(instance)}{fixed}"


def _at_most(instance: Instance) -> str:
    return "at most " * ("opening_costs" in instance.conditions)


def _amounts(value: Any) -> str:
    low, high = (f"{float(end(value)):,.12g}" for end in (np.min, np.max))
    return low if low == high else f"from {low} to {high}"


def file_name(instance: Instance) -> str | None:
    """Without its folders, which are nothing to show to others."""
    source = instance.source
    name = Path(source.files[0]).name if source.files else None
    return name if name and name in (source.name or "") else None


def problem_section(instance: Instance, k: int | str) -> Section:
    source, squared = instance.source, instance.power == 2
    weights = np.delete(instance.weights, instance.dropped)
    size = counted(instance.n_clients, "row")
    if source.is_network:
        size = f"{counted(instance.n_clients, 'node')}, {counted(int(np.count_nonzero(weights)), 'client')}"
    if instance.dimensions is not None and source.transform is None:
        size += f", {counted(instance.dimensions, 'column')}"
    if instance.rows is None or instance.candidates is not None:
        size += f"; {counted(instance.n_candidates, 'candidate')}"
    facts = [("data", f"{name}: {size}" if (name := file_name(instance)) else size)]
    if source.transform is not None:
        facts += source.transform.facts()
    elif (source.columns and instance.rows is not None) or source.scaling:
        scaled = " (standardized)" if source.scaling else ""
        facts.append(("columns", (listed(source.columns, 20) or "all") + scaled))
    facts += [("note", note) for note in source.notes]
    weighted = bool((weights != 1).any())
    cost = f"the {'weighted ' * weighted}sum of {'squared ' * squared}{_DISTANCES[instance.metric]}"
    model = (
        "k-median"
        if instance.objective is Objective.KMEDIAN
        else "k-means"
        if squared
        else "spherical k-means"
    )
    if instance.objective is Objective.COVERAGE:
        model, cost = (
            "coverage",
            f"the weight with no centre within max distance, by {_DISTANCES[instance.metric]}",
        )
    extras = [words for name, words in _EXTRAS.items() if name in instance.conditions]
    facts.append(("cost", ", ".join([f"{model}: {cost}", *extras])))
    if weighted:
        idle = int((weights == 0).sum())
        zeros = f"; 0 for {counted(idle, 'node' if source.is_network else 'row')}" if idle else ""
        column = source.recipe.get("weights")
        origin = f"from '{column}'; " if isinstance(column, str) else ""
        facts.append(("weights", f"{origin}{about(instance.weights.sum(), 7)} in all{zeros}"))
    facts.append(("centres", f"{_at_most(instance)}{k}, {where(instance)}"))
    if len(instance.fixed):
        facts.append(("fixed", listed([candidate_name(instance, at) for at in instance.fixed.tolist()])))
    facts += [(name.replace("_", " "), _amounts(value)) for name, value in instance.conditions.items()]
    return Section("The problem", facts=facts)
