"""Puts the clients and centres of any problem in the plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.problem.instance import Instance
from certify.reporting.distances import own_distances, remembered
from certify.reporting.places import centre_rows, places_of
from certify.results.clustering import Clustering
from certify.results.problem_text import column_titles, column_words, distance_unit
from certify.text.numbers import percent
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.pca import principal_axes
from certify_lp.runtime.arrays import Floats

_SAMPLE, _LANDMARKS = 5_000, 60


@dataclass(frozen=True, eq=False)
class View:
    clients: Floats
    centres: Floats
    labels: tuple[str, str]
    note: str = ""
    """How to read the picture, where its axes aren't the data's own."""
    aspect: float | None = 1.0
    ticks: str = "xy"
    """The axes whose numbers mean something."""
    candidates: Floats | None = None

    @property
    def is_map(self) -> bool:
        """Whether both axes are places, so that a line between two of them means something."""
        return self.ticks != "x"


@remembered
def view_of(clustering: Clustering) -> View:
    """Two clusterings of one problem get the same places for the clients, unless those are rows by cluster."""
    instance = clustering.instance
    if instance.points is not None and clustering.centers is not None:
        return _of_points(instance, instance.points, clustering.centers)
    if instance.source.layout is not None:
        clients, centres, is_geographic = places_of(clustering)
        return _on_a_globe([clients, centres]) if is_geographic else View(clients, centres, ("x", "y"))
    matrix = instance.matrix
    if (isinstance(matrix, np.ndarray) or instance.network) and min(matrix.shape) > 3:
        landmarks = matrix[:, _spaced(matrix.shape[1], _LANDMARKS)]
        if np.isfinite(landmarks).all() and (places := _map(landmarks)) is not None:
            note = "The map is an approximate projection, drawn from the distances alone."
            labels = ("projected from the distances", "")
            return View(places, places[centre_rows(clustering)], labels, note, ticks="")
    return _by_distance(clustering)


def _of_points(instance: Instance, points: Floats, centres: Floats) -> View:
    d, source = points.shape[1], instance.source
    groups = [points, centres, *([] if instance.candidates is None else [instance.candidates])]
    names = [
        column_words(title) + " (transformed)" * bool(source.transform) for title in column_titles(instance)
    ]
    if source.scaling and d <= 2:
        groups = [source.in_user_units(group) for group in groups]
    looks: dict[str, Any] = {"labels": tuple(names[:2])}
    if instance.metric is Metric.HAVERSINE:
        return _on_a_globe([group[:, ::-1] for group in groups])
    if d == 1:
        heights: list[Any] = [_jitter(len(points)), -0.62, -0.75]
        groups = [
            np.column_stack(np.broadcast_arrays(x[:, 0], y)) for x, y in zip(groups, heights, strict=False)
        ]
        note = "The data has one column; points are spread vertically only so that they can be seen."
        looks = {"labels": (names[0], ""), "note": note, "aspect": None, "ticks": "x"}
    elif d > 2:
        groups, looks = _projected(groups, instance.metric is Metric.COSINE)
    elif source.scaling or not 1 / 8 < _elongation(points) < 8:
        looks["aspect"] = None
    return View(groups[0], groups[1], candidates=groups[2] if len(groups) > 2 else None, **looks)


def _elongation(points: Floats) -> float:
    width, height = np.ptp(points[:, 0]), np.ptp(points[:, 1])
    return float(width) / float(height) if height else np.inf


def _on_a_globe(groups: list[Floats]) -> View:
    """Longitudes run from 0 to 360 if that keeps the places closer together, as across the date line."""
    longitudes, latitudes = groups[0].T
    if np.ptp(longitudes % 360) < np.ptp(longitudes) - 90:
        groups = [np.column_stack([each[:, 0] % 360, each[:, 1]]) for each in groups]
    aspect = 1 / max(np.cos(np.radians((latitudes.min() + latitudes.max()) / 2)), 0.2)
    candidates = groups[2] if len(groups) > 2 else None
    return View(groups[0], groups[1], ("longitude", "latitude"), aspect=aspect, candidates=candidates)


def _projected(groups: list[Floats], by_direction: bool) -> tuple[list[Floats], dict[str, Any]]:
    if by_direction:
        groups = [each / np.abs(each).max(axis=1, keepdims=True) for each in groups]
        groups = [each / np.linalg.norm(each, axis=1, keepdims=True) for each in groups]
    sample = groups[0][_spaced(len(groups[0]), _SAMPLE)]
    mean = sample.mean(axis=0)
    axes, shares = _principal(sample - mean)
    labels = [
        f"principal component {at} ({percent(share, 2)} of the variance)"
        for at, share in enumerate(shares, 1)
    ]
    note = f"The {len(mean):,} columns are projected on two axes, so clusters can seem to overlap."
    return [each @ axes - mean @ axes for each in groups], {"labels": tuple(labels), "note": note}


def _principal(centred: Floats) -> tuple[Floats, Floats]:
    """The two leading directions, and their shares of the variance."""
    centred = centred / (np.abs(centred).max() or 1)
    axes = principal_axes(centred, 2, np.random.default_rng(0), steps=6).T
    axes = np.pad(
        axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])]),
        ((0, 0), (0, 2 - axes.shape[1])),
    )
    return axes, np.round(np.square(centred @ axes).sum(axis=0) / (np.sum(centred**2) or 1), 4)


def _map(distances: Floats) -> Floats | None:
    """Classical scaling, from each client's distances to a few candidates. None if no plane fits them."""
    squares = (distances / (distances.max() or 1)) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, shares = _principal(squares[_spaced(len(squares), _SAMPLE)])
    return squares @ axes / np.maximum(shares, 1e-4) ** 0.25 if shares.sum() > 0.8 else None


def _by_distance(clustering: Clustering) -> View:
    instance = clustering.instance
    distances = np.where(instance.weights > 0, own_distances(clustering), np.nan)
    clients = np.column_stack([distances, clustering.labels + 0.6 * _jitter(len(distances))])
    unit = f" ({unit})" if (unit := distance_unit(instance)) else ""
    centres = np.column_stack([np.zeros(clustering.k), np.arange(clustering.k, dtype=float)])
    note = "No map fits these distances, so each cluster is a row, with its clients at their distance from the centre."
    return View(clients, centres, (f"distance to the centre{unit}", "one row a cluster"), note, None, "x")


def _spaced(count: int, most: int) -> Any:
    return np.arange(count) if count <= most else np.random.default_rng(0).choice(count, most, replace=False)


def _jitter(count: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.5, 0.5, count)
