"""One FeatureCollection (RFC 7946) of the clients, the centres, and a line from each client to its centre."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from certify.reporting.places import Places, places_of
from certify.reporting.rows import added_columns, frame_of, identifiers, profile_frame
from certify.results.clustering import Clustering
from certify_lp.runtime.arrays import Floats

_OF_SITES = ("cluster", "center", "size", "weight", "mean_distance", "p90_distance", "max_distance", "cost")
_OF_LINES = ("cluster", "center", "distance")


def as_geojson(clusterings: Mapping[str, Clustering], own: list[pl.Series], added: list[pl.Series]) -> bytes:
    """The columns are the clients' properties. `plan` tells the centres and lines of several clusterings apart."""
    first = next(iter(clusterings.values()))
    places, kept = places_of(first), np.setdiff1d(np.arange(first.instance.n_clients), first.instance.dropped)
    clients = _located(places, places.clients)
    # A GIS puts all features in one table, whose titles have to differ in more than their case.
    ours = {*_OF_SITES, *(column.name for column in added), "kind", "plan", "fixed"} - {"weight"}
    properties = frame_of([*frame_of(own, ours, str.casefold), *added])
    spellings = {title.casefold(): title for title in properties.columns}
    features = [_features("client", properties[kept], _points(clients[kept]))]
    for ending, clustering in clusterings.items():
        plan = {"plan": pl.lit(ending.lstrip("_") or "yours")} if len(clusterings) > 1 else {}
        centres, shown = _located(places, places_of(clustering).centres), clustering.distinct
        sites = profile_frame(clustering)
        sites = sites.select(title for title in _OF_SITES if title in sites.columns)
        if clustering.center_indices is not None:
            sites = sites.with_columns(fixed=np.isin(clustering.center_indices, clustering.instance.fixed))
        sites = sites.rename(lambda title: spellings.get(title, title))
        features.append(_features("center", sites[shown].with_columns(**plan), _points(centres[shown])))
        served = np.flatnonzero(clustering.labels >= 0)
        if clustering.instance.source.is_network:  # A junction is no client.
            served = served[clustering.instance.weights[served] > 0]
        about = [each for each in added_columns(clustering) if each.name in _OF_LINES]
        about += [identifiers(clustering.instance), pl.Series("weight", clustering.instance.weights)]
        about = [each.alias(spellings.get(each.name, each.name)) for each in about]
        lines = _lines(clients[served], centres[clustering.labels[served]], places.is_geographic)
        features.append(_features("line", pl.DataFrame(about)[served].with_columns(**plan), lines))
    # Without these numbers, GDAL would number the features by a column "id", which only the clients have.
    rests = pl.concat(features)
    body = (
        ('{"type":"Feature","id":' + pl.Series(np.arange(len(rests))).cast(pl.String) + rests)
        .str.join(",\n")
        .item()
    )
    return f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n'.encode()


def _located(places: Places, coordinates: Floats) -> Floats:
    """Longitudes run from -180 to 180."""
    if not places.is_geographic:
        return coordinates
    x, y = coordinates.T
    return np.column_stack([np.where(np.abs(x) > 180, x - 360 * np.sign(x), x), y])


def _features(kind: str, properties: pl.DataFrame, geometries: pl.Series) -> pl.Series:
    """Each feature's text after its number."""
    if not properties.height:
        return pl.Series(dtype=pl.String)
    plain = [
        column if column.dtype.is_numeric() or column.dtype == pl.Boolean else column.cast(pl.String)
        for column in properties
    ]
    encoded = (
        pl.DataFrame([pl.Series("kind", [kind] * properties.height), *plain]).to_struct().struct.json_encode()
    )
    return ',"geometry":' + geometries + ',"properties":' + encoded + "}"


def _positions(coordinates: Floats) -> pl.Series:
    x, y = (pl.Series(coordinates[:, axis], dtype=pl.Float64).cast(pl.String) for axis in (0, 1))
    return "[" + x + "," + y + "]"


def _points(coordinates: Floats) -> pl.Series:
    return '{"type":"Point","coordinates":' + _positions(coordinates) + "}"


def _segments(starts: Floats, ends: Floats) -> pl.Series:
    return "[" + _positions(starts) + "," + _positions(ends) + "]"


def _lines(starts: Floats, ends: Floats, is_geographic: bool) -> pl.Series:
    """A line that crosses the date line is cut there, or a map would draw it around the world."""
    lines = '{"type":"LineString","coordinates":' + _segments(starts, ends) + "}"
    crossing = np.flatnonzero(is_geographic & (np.abs(starts[:, 0] - ends[:, 0]) > 180))
    if not len(crossing):
        return lines
    starts, ends = starts[crossing], ends[crossing]
    edge = 180 * np.sign(starts[:, 0])
    before, after = np.abs(edge - starts[:, 0]), np.abs(edge + ends[:, 0])
    latitude = starts[:, 1] + (ends[:, 1] - starts[:, 1]) * before / np.maximum(before + after, 1e-300)
    leaving, entering = (np.column_stack([side * edge, latitude]) for side in (1, -1))
    halves = _segments(starts, leaving) + "," + _segments(entering, ends)
    return lines.scatter(crossing, '{"type":"MultiLineString","coordinates":[' + halves + "]}")
