"""What a reader should know before trusting the clusters, although no bound is affected."""

import numpy as np

from certify.problem.instance import Instance
from certify.reporting.distances import own_distances, runners_up
from certify.reporting.portraits import portraits
from certify.results.clustering import Clustering, centre_name, cluster_name
from certify.results.problem_text import (
    client_name,
    client_noun,
    clipped,
    column_titles,
    column_words,
    is_plan,
)
from certify.text.numbers import counted, percent_down
from certify_lp.geometry.metrics import Metric

_FEW_ROWS, _FEW_SHARE = 3, 0.005  # A cluster is tiny with at most so many rows, or this share of them,
_LIGHT = 0.25  # and with at most this part of the mean cluster's size and weight.
_REMOTE = (
    4.0  # It is remote at so many times the others' 90th percentile, which the tails of noise don't reach.
)
_MOST_NAMED, _LONGEST_NAME = 3, 40
_DECISIVE = 0.9  # Columns with this share of the variance leave the others no say.
_SAMPLE_VALUES = 2_000_000


def remarks(clustering: Clustering) -> list[str]:
    return [*_outlying_clusters(clustering), *_decisive_columns(clustering.instance)]


def _outlying_clusters(clustering: Clustering) -> list[str]:
    instance, labels, found = clustering.instance, clustering.labels, portraits(clustering)
    is_tiny = (found.sizes <= max(_FEW_ROWS, _FEW_SHARE * found.sizes.sum())) & (found.weights > 0)
    for amounts in (found.sizes, found.weights):
        is_tiny &= amounts * len(clustering.distinct) <= _LIGHT * amounts.sum()
    if not is_tiny.any():
        return []
    is_client = (labels >= 0) & (instance.weights > 0)
    usual = np.quantile(own_distances(clustering)[is_client & ~is_tiny[labels]], 0.9)
    remote = {}
    for cluster in np.flatnonzero(is_tiny).tolist():
        rows = np.flatnonzero(is_client & (labels == cluster))
        if np.median(runners_up(clustering).distances[rows]) > _REMOTE * usual > 0:
            remote[cluster] = rows
    noun, sentences = client_noun(instance), []
    for cluster, rows in list(remote.items())[:_MOST_NAMED]:
        subject = f"Cluster {cluster_name(clustering, cluster)} holds"
        if is_plan(instance):
            subject = f"The site {clipped(centre_name(clustering, cluster), _LONGEST_NAME)} serves"
        names = ", ".join(
            clipped(client_name(instance, row), _LONGEST_NAME) for row in rows[:_MOST_NAMED].tolist()
        )
        names += ", …" * (len(rows) > _MOST_NAMED)
        sentences.append(f"{subject} only {counted(len(rows), f'outlying {noun}')} ({names}).")
    if len(remote) > _MOST_NAMED:
        sentences.append(f"So do {len(remote) - _MOST_NAMED:,} more.")
    if not remote:
        return []
    count = sum(map(len, remote.values())) + instance.conditions.get("outliers", 0)
    return [" ".join([*sentences, f"Check such rows for errors, or set them aside with outliers={count}."])]


def _decisive_columns(instance: Instance) -> list[str]:
    rows, source = instance.rows, instance.source
    if rows is None or rows.shape[1] < 2 or source.scaling or instance.metric is Metric.HAVERSINE:
        return []
    titles = column_titles(instance)
    if {title.casefold() for title in titles} <= {"x", "y", "z"}:  # Coordinates share their unit.
        return []
    kept = np.flatnonzero(instance.weights > 0)[:: 1 + rows.size // _SAMPLE_VALUES]
    sample, weights = rows[kept].astype(np.float64) - rows[kept[0]], instance.weights[kept]
    variances = np.average((sample - np.average(sample, 0, weights)) ** 2, 0, weights)
    if (varying := int(np.count_nonzero(variances))) < 2:
        return []
    order = np.argsort(-variances, kind="stable")
    shares = variances[order].cumsum() / variances.sum()
    count = 1 + int(np.searchsorted(shares, _DECISIVE))
    if count > max(1, min(_MOST_NAMED, varying // 3)):
        return []
    names = " and ".join(column_words(titles[at]) for at in order[:count])
    share = percent_down(min(shares[count - 1], 0.999))
    remedy = (
        "scale every column in the pipeline" if source.transform else "pass standardize=True (--standardize)"
    )
    return [
        f"The scale of {names} decides the clusters: it makes up {share} of the variance, so the other columns "
        f"hardly count. If the units differ, {remedy}."
    ]
