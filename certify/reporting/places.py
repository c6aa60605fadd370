"""Where the clients and centres lie on a map, for the data that has one."""

from typing import NamedTuple

import numpy as np

from certify.errors import InputError
from certify.problem.instance import Instance
from certify.readers.tables.columns import geographic_columns
from certify.results.clustering import Clustering
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints


class Places(NamedTuple):
    """East comes first, and then north."""

    clients: Floats
    centres: Floats
    is_geographic: bool


def check_places(instance: Instance) -> None:
    is_plane = instance.dimensions == 2 and instance.metric is not Metric.COSINE
    if instance.source.layout is None and (not is_plane or instance.source.transform):
        raise InputError(
            "GeoJSON needs places: latitude and longitude, two columns of coordinates, or a network with "
            "coordinates on its nodes; write .csv or .xlsx instead"
        )


def places_of(clustering: Clustering) -> Places:
    instance, source = clustering.instance, clustering.instance.source
    check_places(instance)
    if instance.points is None or clustering.centers is None:
        assert source.layout is not None
        return Places(source.layout[:, :2], source.layout[centre_rows(clustering), :2], source.is_geographic)
    axes, is_geographic = _axes(instance)
    clients, centres = (source.in_user_units(each)[:, axes] for each in (instance.points, clustering.centers))
    return Places(clients.astype(np.float64), centres.astype(np.float64), is_geographic)


def centre_rows(clustering: Clustering) -> Ints:
    """A matrix gives its candidates no place, so each centre stands at its node, or at the client nearest to it."""
    instance, indices = clustering.instance, clustering.solution.astype(np.int64).tolist()
    if instance.source.is_network:
        nodes = {name: row for row, name in enumerate(instance.source.client_names)}
        return np.array([nodes[name] for name in clustering.center_names or ()], np.int64)
    return np.array([_closest(instance, index) for index in indices], np.int64)


def _closest(instance: Instance, candidate: int) -> int:
    column = instance.matrix[:, [candidate]]
    if isinstance(column, np.ndarray):
        return int(column.argmin())
    stored = column.tocoo()
    return int(stored.row[stored.data.argmin()]) if stored.nnz else 0


def _axes(instance: Instance) -> tuple[list[int], bool]:
    if instance.metric is Metric.HAVERSINE:
        return [1, 0], True
    table, titles = instance.source.table, instance.source.columns
    if table is not None and len(set(table.titles)) == len(table.titles):
        columns = [table.titles.index(title) for title in titles]
        if found := geographic_columns(table, columns, or_axes=True):
            return [columns.index(at) for at in found[::-1]], bool(geographic_columns(table, columns))
    return [0, 1], False
