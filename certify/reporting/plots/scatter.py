"""Draws a view: its axes, any number of clients, and the centres."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from certify.reporting.fonts import FAINT, INK, Type, literal
from certify.reporting.plots.style import PALE, PALETTE, round_ticks
from certify.reporting.plots.view import View
from certify.results.clustering import Clustering
from certify_lp.runtime.arrays import Floats, Ints

_MOST_AS_SHAPES, _GRID, _MOST_NUMBERED = 3_000, 320, 30


def draw_axes(ax: Axes, view: View) -> None:
    for name, axis, label in zip("xy", (ax.xaxis, ax.yaxis), view.labels, strict=True):
        text = "\n".join(Type(7.5).wrapped(label, 2.7, 3))
        axis.set_label_text(text, **literal(text))
        if name in view.ticks:
            largest = np.nanmax(np.abs(view.clients[:, "xy".index(name)]))
            round_ticks(axis, 7 if 1e-3 < largest < 1e4 else 4)
        else:
            axis.set_ticks([])
    ax.margins(0.06)
    if view.aspect:
        ax.set_aspect(view.aspect, adjustable="datalim")
    if view.candidates is not None:
        sites = view.candidates[visible(view.candidates, np.arange(len(view.candidates)))]
        many = len(sites) > _MOST_AS_SHAPES
        x, y = sites.T
        ax.scatter(x, y, 9, FAINT, marker="+", lw=0.5, label="candidate", rasterized=many, zorder=0.5)


def draw_clients(
    ax: Axes, view: View, rows: Ints, colours: Any, weights: Floats, stands_out: bool = False, **looks: Any
) -> None:
    """`colours` is one colour, or one for each of all the clients. Heavier clients are larger."""
    rows = visible(view.clients, rows)
    area = np.clip(700 / min(len(weights), 5 * len(rows) if stands_out else np.inf) ** 0.62, 1.0, 16)
    relative = weights[rows] / weights.mean()
    sizes = area * np.clip(relative, 0.25, 8)
    looks = {"linewidths": 0, "rasterized": len(rows) > _MOST_AS_SHAPES, **looks}
    colour = colours[rows] if isinstance(colours, np.ndarray) else colours
    ax.scatter(view.clients[rows, 0], view.clients[rows, 1], sizes, facecolors=colour, **looks)


def visible(places: Floats, rows: Ints) -> Ints:
    """The rows in random order, less those that others would hide. Outliers remain, as they wouldn't in a sample."""
    rows = np.random.default_rng(0).permutation(rows[np.isfinite(places[rows, 0])])
    if len(rows) <= 10 * _MOST_AS_SHAPES:
        return rows
    x, y = (_in_unit_range(places[rows, axis]) * _GRID for axis in (0, 1))
    on_top = np.full((_GRID + 1) ** 2, -1)
    on_top[x.astype(np.int64) * (_GRID + 1) + y.astype(np.int64)] = np.arange(len(rows))
    return np.asarray(rows[np.sort(on_top[on_top >= 0])])


def cluster_colours(centres: Floats) -> Floats:
    """A colour for each cluster, and last the one for clients in none. Neighbours get different ones."""
    chosen = np.arange(len(centres)) % len(PALETTE)
    if len(centres) <= 5_000:
        for at in range(len(PALETTE), len(centres)):
            nearest = np.full(len(PALETTE), np.inf)
            np.minimum.at(nearest, chosen[:at], np.hypot(*(centres[:at] - centres[at]).T))
            chosen[at] = nearest.argmax()
    return to_rgba_array([*PALETTE, PALE])[[*chosen, -1]]


def draw_centres(ax: Axes, view: View, clustering: Clustering, numbers: Ints | None = None) -> None:
    """Centres carry their cluster's number, as far as there is room."""
    k, indices = clustering.k, clustering.center_indices
    fixed = np.zeros(k, bool) if indices is None else np.isin(indices, clustering.instance.fixed)
    numbered = _with_room(view) if k <= _MOST_NUMBERED else np.zeros(k, bool)
    small = float(np.clip(1500 / k, 2, 14))
    for chosen, marker, label in ((~fixed, "o", "centre"), (fixed, "s", "fixed centre")):
        if chosen.any():
            looks: dict[str, Any] = {"marker": marker, "edgecolors": INK, "linewidths": 0.7, "zorder": 4}
            x, y = view.centres[chosen].T
            ax.scatter(x, y, np.where(numbered, 95, small)[chosen], "white", **looks)
            if fixed.any() or view.candidates is not None:
                ax.scatter([], [], 25, "white", label=label, **looks)
    for at in np.flatnonzero(numbered):
        number = str(at if numbers is None else numbers[at])
        x, y = view.centres[at]
        ax.text(x, y, number, size=6, color=INK, ha="center", va="center_baseline", zorder=5)


def _with_room(view: View) -> Any:
    places = np.concatenate([view.clients, view.centres])
    spans = np.array([np.nanmax(places[:, axis]) - np.nanmin(places[:, axis]) for axis in (0, 1)])
    if view.aspect:
        spans = np.max(spans * [1, view.aspect]) / np.array([1, view.aspect])
    centres = view.centres / np.where(spans > 0, spans, 1)
    apart = np.linalg.norm(centres[:, None] - centres, axis=2) + np.eye(len(centres))
    return apart.min(axis=1) > 0.055


def _in_unit_range(values: Floats) -> Floats:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1))
