"""The tables that describe the clusters or the sites, for a terminal, a notebook and a report."""

from dataclasses import replace

import numpy as np

from certify.problem.instance import Objective
from certify.proof.checker.conditions import left_out_costs
from certify.proof.statement import checker_problem
from certify.reporting.distances import Reach, own_distances, reach, reach_by_cluster, remembered
from certify.reporting.portraits import portraits
from certify.results.clustering import Clustering, centre_name, cluster_name
from certify.results.problem_text import client_noun, clipped, column_words, distance_unit, is_plan
from certify.text.numbers import about, percent
from certify.text.sections import Section
from certify_lp.runtime.arrays import Floats, Ints

REACH_TITLES = ("mean distance", "90% are within", "worst distance")
_MOST_IN_DETAIL = 30  # Nobody reads more portraits than this, so beyond it each cluster gets a line.
_LONGEST_TITLE = 40
_MOST_MEANS, _MOST_MIXES = 7, 3  # More columns don't fit across a page.


@remembered
def client_costs(clustering: Clustering) -> Floats:
    """Each client's weighted cost at its centre, or its penalty if it is left out and no outlier."""
    instance, costs = clustering.instance, np.zeros(len(clustering.labels))
    if instance.objective is not Objective.COVERAGE:
        served = np.flatnonzero((instance.weights > 0) & (clustering.labels >= 0))
        costs[served] = instance.weights[served] * own_distances(clustering)[served] ** instance.power
    if len(left_out := clustering.left_out):
        costs[left_out] = left_out_costs(
            replace(checker_problem(instance), weights=instance.weights[left_out]), +1
        )
    return costs


def cluster_costs(clustering: Clustering) -> Floats:
    """What each cluster's clients pay."""
    return np.bincount(clustering.labels + 1, client_costs(clustering), clustering.k + 1)[1:].astype(float)


def figure_words(value: float, unit: str = "") -> str:
    return f"{about(value, 3)} {unit}".strip() if np.isfinite(value) else "–"


def reach_words(clustering: Clustering, figures: Reach | None = None) -> list[str]:
    """In the order of REACH_TITLES, each with its unit."""
    return [figure_words(each, distance_unit(clustering.instance)) for each in figures or reach(clustering)]


def cluster_sections(
    clustering: Clustering, most: int, whose: str = "The", with_means: bool = True
) -> list[Section]:
    """All of the clusters, or the `most` heaviest."""
    found, shown = portraits(clustering), clustering.distinct
    if not len(shown):
        return []
    ending = f": the {most} largest of {len(shown):,}" if len(shown) > most else ""
    if ending:
        shown = _largest(clustering, most)
    if is_plan(clustering.instance):
        return [_table(f"{whose} sites{ending}", _site_columns(clustering, shown))]
    sections = [_table(f"{whose} clusters{ending}", _portrait_columns(clustering, shown))]
    if len(shown) > _MOST_IN_DETAIL:
        shown, ending = _largest(clustering, _MOST_IN_DETAIL), f", for the {_MOST_IN_DETAIL} largest"
    rows = [*shown.tolist(), None]
    names = ("cluster", ["all" if at is None else cluster_name(clustering, at) for at in rows])
    if with_means and len(columns := found.telling_columns(_MOST_MEANS)):
        title = "Their means"
        if len(columns) < len(found.titles):
            title += f" in the {len(columns)} of {len(found.titles):,} columns that differ most"
        cells = [
            (
                clipped(column_words(found.titles[column]), _LONGEST_TITLE),
                [found.mean_words(at, column) for at in rows],
            )
            for column in columns
        ]
        sections.append(_table(title + ending, [names, *cells]))
    if mixes := found.mixes[:_MOST_MIXES]:
        cells = [(mix.title, [mix.words(at) for at in rows]) for mix in mixes]
        sections.append(_table("Their mix of categories" + ending, [names, *cells]))
    return sections


def _largest(clustering: Clustering, most: int) -> Ints:
    return clustering.distinct[
        np.argsort(-portraits(clustering).weights[clustering.distinct], kind="stable")[:most]
    ]


Columns = list[tuple[str, list[str]]]


def _table(title: str, columns: Columns) -> Section:
    titles, cells = zip(*columns, strict=True)
    return Section(title, table=[titles, *zip(*cells, strict=True)])


def _size_columns(clustering: Clustering, shown: Ints) -> Columns:
    instance, found = clustering.instance, portraits(clustering)
    noun = "client" if is_plan(instance) else client_noun(instance)
    columns = [(f"{noun}s", [f"{size:,}" for size in found.sizes[shown]])]
    if instance.has_unequal_weights:
        title = instance.source.recipe.get("weights")
        weights = [about(weight) for weight in found.weights[shown]]
        columns.append((title if isinstance(title, str) else "weight", weights))
    return columns


def _site_columns(clustering: Clustering, shown: Ints) -> Columns:
    figures = np.array(reach_by_cluster(clustering))[:, shown]
    cells = zip(*(reach_words(clustering, Reach(*each)) for each in figures.T), strict=True)
    return [
        ("cluster", [cluster_name(clustering, at) for at in shown]),
        ("site", [centre_name(clustering, at) for at in shown]),
        *_size_columns(clustering, shown),
        *((title, list(column)) for title, column in zip(REACH_TITLES, cells, strict=True)),
    ]


def _portrait_columns(clustering: Clustering, shown: Ints) -> Columns:
    found, costs = portraits(clustering), cluster_costs(clustering)
    columns = [
        ("cluster", [cluster_name(clustering, at) for at in shown]),
        *_size_columns(clustering, shown),
        ("share of cost", [percent(cost / (costs.sum() or 1), 2) for cost in costs[shown]]),
    ]
    if clustering.center_indices is not None:
        columns.append(("centre", [centre_name(clustering, at) for at in shown]))
    most = 3 if len(shown) <= _MOST_IN_DETAIL else 1
    traits = [
        found.traits(at, most, _LONGEST_TITLE) or ("nothing stands out" if found.sizes[at] else "")
        for at in shown
    ]
    return [
        *columns,
        ("what sets it apart", traits),
        (
            "typical members",
            [", ".join(clipped(name, _LONGEST_TITLE) for name in found.typical[at][:most]) for at in shown],
        ),
    ]
