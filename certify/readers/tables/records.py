"""GeoJSON points and ARFF files as tables."""

import io
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError, shown
from certify.readers.tables.frames import series
from certify.readers.tables.source_file import SourceFile
from certify.readers.tables.table import Table


def read_geojson(file: SourceFile) -> Table:
    """Parsed as plain JSON, since the geojson package rounds coordinates."""
    try:
        collection = json.loads(file.text)
        features = [collection] if collection["type"] == "Feature" else collection["features"]
        places = [
            _place(feature["geometry"], f"{file.name}, row {at}") for at, feature in enumerate(features)
        ]
        own = [{"id": feature["id"]} if "id" in feature else {} for feature in features]
        rows = [
            first | (feature.get("properties") or {}) for first, feature in zip(own, features, strict=True)
        ]
        system = str(((collection.get("crs") or {}).get("properties") or {}).get("name", "CRS84"))
    except InputError:
        raise
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{file.name} is JSON that is cut short or damaged: {error}") from None
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(
            f"{file.name}: JSON is only read as GeoJSON features with points; save other data as CSV"
        ) from None
    if not features:
        raise InputError(f"{file.name} is empty")
    is_in_degrees = re.search(r"CRS84|\b(4326|4269|4258|4283|4674)$", system)  # any other is a projection
    axes = ("longitude", "latitude") if is_in_degrees else ("x", "y")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [series(np.fromiter((row.get(key) for row in rows), object)) for key in keys]
    titles = (*axes, *(f"properties.{key}" if key.casefold() in axes else key for key in keys))
    return Table(file.name, [*map(series, np.array(places).T), *cells], titles, geometry=(0, 1))


def _place(geometry: Any, where: str) -> tuple[float, float]:
    if not geometry or not geometry.get("coordinates", True):
        return np.nan, np.nan
    places = [geometry.get("coordinates")] if geometry["type"] == "Point" else geometry.get("coordinates")
    if geometry["type"] not in ("Point", "MultiPoint") or len(places) != 1:
        raise InputError(f"{where} is a {shown(geometry['type'])}, but only points are read; save centroids")
    east, north = places[0][:2]
    return float(east), float(north)


def read_arff(file: SourceFile) -> Table:
    """Nominal attributes are categories, even where they are written as numbers."""
    from scipy.io import arff

    try:
        rows, about = arff.loadarff(io.StringIO(file.text))
    except (arff.ArffError, ValueError, NotImplementedError, IndexError, StopIteration) as error:
        raise InputError(
            f"{file.name} is an ARFF file that scipy can't read ({error}); save it as CSV"
        ) from None
    if not len(rows):
        raise InputError(f"{file.name} is empty")
    table = Table(file.name, [], tuple(about.names()))
    cells = [
        series(rows[title]) if kind == "numeric" else pl.Series(rows[title].astype(str), dtype=pl.Categorical)
        for title, kind in zip(about.names(), about.types(), strict=True)
    ]
    return replace(table, cells=cells)
