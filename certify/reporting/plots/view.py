"""Puts the clients and centres of any problem in the plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.problem.instance import Instance
from certify.proof.statement import checker_problem
from certify.reporting.clusters import client_costs
from certify.results.clustering import Clustering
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


def view_of(clustering: Clustering) -> View:
    """Two clusterings of one problem get the same places for the clients, unless those are rows by cluster."""
    instance = clustering.instance
    if instance.points is not None and clustering.centers is not None:
        return _of_points(instance, instance.points, clustering.centers)
    matrix, layout = instance.matrix, instance.source.layout
    if layout is not None:
        return View(layout[:, :2], layout[_closest_clients(clustering), :2], ("x", "y"))
    if (isinstance(matrix, np.ndarray) or instance.network) and min(matrix.shape) > 3:
        landmarks = matrix[:, _spaced(matrix.shape[1], _LANDMARKS)]
        if np.isfinite(landmarks).all() and (places := _map(landmarks)) is not None:
            note = "The map is an approximate projection, drawn from the distances alone."
            labels = ("projected from the distances", "")
            return View(places, places[_closest_clients(clustering)], labels, note, ticks="")
    return _by_distance(clustering)


def _of_points(instance: Instance, points: Floats, centres: Floats) -> View:
    d, source = points.shape[1], instance.source
    groups = [points, centres, *([] if instance.candidates is None else [instance.candidates])]
    names = [f"column {name}" if str(name).isdigit() else str(name) for name in source.columns or range(2)]
    if source.scaling and d <= 2:
        groups = [group * source.scaling[1] + source.scaling[0] for group in groups]
    looks: dict[str, Any] = {"labels": tuple(names[:2])}
    if instance.metric is Metric.HAVERSINE:
        groups = _on_a_map(groups)
        middle = np.radians((points[:, 0].min() + points[:, 0].max()) / 2)
        looks = {"labels": ("longitude", "latitude"), "aspect": 1 / max(np.cos(middle), 0.2)}
    elif d == 1:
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


def _on_a_map(groups: list[Floats]) -> list[Floats]:
    """Longitudes run from 0 to 360 if that keeps the places closer together, as across the date line."""
    longitudes = groups[0][:, 1]
    wraps = np.ptp(longitudes % 360) < np.ptp(longitudes) - 90
    return [np.column_stack([each[:, 1] % 360 if wraps else each[:, 1], each[:, 0]]) for each in groups]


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
    weights = np.where(instance.weights > 0, instance.weights, np.nan)
    distances = (client_costs(clustering) / weights) ** (1 / instance.power)
    if instance.conditions:  # Penalties are no distances, and coverage costs nothing at any.
        served = np.flatnonzero(clustering.labels >= 0)
        distances[:] = np.nan
        chosen = clustering.solution.astype(np.int64)[clustering.labels[served]]
        distances[served] = checker_problem(instance).entries(served, chosen)
    clients = np.column_stack([distances, clustering.labels + 0.6 * _jitter(len(weights))])
    centres = np.column_stack([np.zeros(clustering.k), np.arange(clustering.k, dtype=float)])
    note = "No map fits these distances, so each cluster is a row, with its clients at their distance from the centre."
    return View(clients, centres, ("distance to the centre", "one row a cluster"), note, None, "x")


def _closest_clients(clustering: Clustering) -> Any:
    """A matrix gives its candidates no place, so each centre is drawn at the client nearest to it."""
    assert clustering.center_indices is not None
    columns = (clustering.instance.matrix[:, [index]] for index in clustering.center_indices)
    return [_closest(column) for column in columns]


def _closest(column: Any) -> int:
    if isinstance(column, np.ndarray):
        return int(column.argmin())
    stored = column.tocoo()
    return int(stored.row[stored.data.argmin()]) if stored.nnz else 0


def _spaced(count: int, most: int) -> Any:
    return np.arange(count) if count <= most else np.random.default_rng(0).choice(count, most, replace=False)


def _jitter(count: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.5, 0.5, count)
