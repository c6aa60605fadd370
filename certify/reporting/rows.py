"""The user's rows with their clusters, and the clusters' profiles, as DataFrames."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError
from certify.problem.instance import Instance
from certify.problem.partitioned import NEEDS_MEMORY
from certify.readers.tables.columns import label_reason
from certify.readers.tables.forks import refuse_broken_fork
from certify.reporting.clusters import client_costs, cluster_costs
from certify.reporting.distances import Reach, own_distances, reach, reach_by_cluster, runners_up
from certify.reporting.portraits import portraits
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.partitioned import PartitionedClustering
from certify.stability.analysis import Analysis
from certify_lp.runtime.arrays import Floats, Ints

_DIGITS = 13  # One more would show the margin by which costs are rounded up.


def assignments(result: Certificate | Clustering | Analysis) -> Any:
    """Each client's cluster, centre, weighted cost, distance, runner-up and margin. An analysis adds its firmness.

    For a pandas DataFrame this is one with the same index, and for all other data a polars DataFrame.
    """
    clustering = clustering_in(result, "assignments")
    source, added = clustering.instance.source, added_columns(clustering) + firmness_columns(result)
    if source.table is not None and source.table.is_pandas:
        import pandas

        return pandas.DataFrame({c.name: c.to_numpy() for c in added}, index=source.table.index)
    ids = [] if source.client_ids is None else [source.client_ids.alias("id")]
    return pl.DataFrame([*ids, identifiers(clustering.instance), *added])


def profiles(result: Certificate | Clustering | Analysis) -> Any:
    """A row for each cluster: its size, weight and distances, its columns' means and mixes, and what sets it apart.

    The table is of the same kind as that of `assignments`.
    """
    clustering = clustering_in(result, "profiles")
    return in_users_kind(profile_frame(clustering), clustering.instance)


def distance_summary(result: Certificate | Clustering | Analysis) -> Reach:
    """The `mean`, the 90th percentile `p90` and the `worst` of the served clients' distances, by weight."""
    return reach(clustering_in(result, "distance_summary"))


def clustering_in(result: object, call: str) -> Clustering:
    result = result.certificate if isinstance(result, Analysis) else result
    if not isinstance(result, Certificate | Clustering):
        raise InputError(
            f"{call} takes a certificate, an analysis or a clustering, not {type(result).__name__}"
        )
    clustering = result.clustering if isinstance(result, Certificate) else result
    if clustering is None:
        raise InputError(
            "the certificate has no clustering: time ran out before one was found, or none exists"
        )
    refuse_broken_fork()
    if isinstance(clustering, PartitionedClustering):
        raise InputError(NEEDS_MEMORY)
    return clustering


def in_users_kind(frame: pl.DataFrame, instance: Instance) -> Any:
    if instance.source.table is None or not instance.source.table.is_pandas:
        return frame
    import pandas

    return pandas.DataFrame({column.name: column.to_numpy() for column in frame})


def profile_frame(clustering: Clustering) -> pl.DataFrame:
    found, clusters = portraits(clustering), np.arange(clustering.k)
    columns = [pl.Series("cluster", clusters)]
    if names := clustering.group_names:
        columns.append(named_column(names).extend_constant(None, clustering.k - len(names)).alias("label"))
    if clustering.center_indices is not None:
        columns.append(centre_column(clustering, clusters))
    columns += [pl.Series("size", found.sizes), pl.Series("weight", found.weights)]
    titles = ("mean_distance", "p90_distance", "max_distance", "cost")
    columns += map(figures, titles, (*reach_by_cluster(clustering), cluster_costs(clustering)))
    columns += [
        pl.Series(title, found.means[:, at], nan_to_null=True) for at, title in enumerate(found.titles)
    ]
    texts = [(mix.title, list(map(mix.words, range(clustering.k)))) for mix in found.mixes]
    texts.append(("sets_apart", list(map(found.traits, range(clustering.k)))))
    texts.append(("typical", list(map(", ".join, found.typical))))
    return frame_of([*columns, *(pl.Series(title, cells, pl.String) for title, cells in texts)])


def identifiers(instance: Instance) -> pl.Series:
    names = instance.source.client_names
    return (
        pl.Series("row", np.arange(instance.n_clients))
        if names is None
        else named_column(names).alias("name")
    )


def named_column(names: Any) -> pl.Series:
    if isinstance(names, pl.Series):
        return names
    are_whole = all(isinstance(name, int | np.integer) and abs(int(name)) < 2**63 for name in names)
    return pl.Series(
        [(int if are_whole else str)(name) for name in names], dtype=pl.Int64 if are_whole else None
    )


def candidate_column(instance: Instance) -> pl.Series:
    """Every candidate's name, or else its index."""
    names = instance.source.candidate_names
    return pl.Series(np.arange(instance.n_candidates)) if names is None else named_column(names)


def own_columns(instance: Instance, typed: bool = False) -> list[pl.Series]:
    """The user's table as it was written or, if `typed`, with its measurements as numbers."""
    table = instance.source.table
    if table is None:
        return [identifiers(instance)]
    cells = table.written(range(len(table.cells)))
    for at, column in enumerate(cells if typed else ()):
        is_measure = table.titles[at] in instance.source.columns
        if column.dtype == pl.String and table.is_numeric(at):
            if not is_measure and (
                label_reason(table, at) or column.str.contains("^[0-9]+$").all(ignore_nulls=False)
            ):
                cells[at] = table.identifiers(at)
            elif (table.values(at).is_not_null() | table.is_missing(at)).all():
                cells[at] = table.values(at)
    titles = [title or f"column_{at}" for at, title in enumerate(table.header or [""] * len(cells), 1)]
    columns = [column.alias(title) for column, title in zip(cells, titles, strict=True)]
    return columns if table.index is None else [identifiers(instance), *columns]


def added_columns(clustering: Clustering, ending: str = "") -> list[pl.Series]:
    distances, (others, farther) = own_distances(clustering), runners_up(clustering)
    columns = [pl.Series("cluster", clustering.labels)]
    if clustering.center_indices is not None:
        columns.append(centre_column(clustering, clustering.labels))
    own, other = figures("distance", distances), figures("", farther)
    columns += [
        figures("cost", client_costs(clustering)).scatter(clustering.instance.dropped, None),
        own,
        pl.Series("runner_up", others),
        (other - own).round_sig_figs(_DIGITS - 3).alias("margin"),
    ]
    return [column.alias(column.name + ending) for column in columns]


def centre_column(clustering: Clustering, clusters: Ints) -> pl.Series:
    names, positions = clustering.center_names, pl.Series(clusters, dtype=pl.Int64)
    centres = pl.Series(clustering.center_indices) if names is None else named_column(names)
    return centres.gather(positions.set(positions < 0, None)).alias("center")


def figures(title: str, values: Floats) -> pl.Series:
    return pl.Series(title, values, pl.Float64, nan_to_null=True).round_sig_figs(_DIGITS)


def firmness_columns(result: Any) -> list[pl.Series]:
    return [pl.Series("firmness", result.core.firmness)] if isinstance(result, Analysis) else []


def frame_of(
    columns: Sequence[pl.Series], taken: Iterable[str] = (), key: Callable[[str], str] = str
) -> pl.DataFrame:
    """A title whose key is taken gets a number."""
    named, keys = [], set(map(key, taken))
    for column in columns:
        title, count = column.name, 1
        while key(title) in keys:
            count += 1
            title = f"{column.name}.{count}"
        keys.add(key(title))
        named.append((title, column))
    return pl.DataFrame(dict(named))
