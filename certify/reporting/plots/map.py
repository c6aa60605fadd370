"""A plan as a map: each site with its name, and a line to each of its clients."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from certify.reporting.fonts import FAINT, INK
from certify.reporting.plots.names import draw_names
from certify.reporting.plots.scatter import cluster_colours, draw_axes, draw_clients, visible
from certify.reporting.plots.style import PALE, RED, blank, expected, legend_above, prepared
from certify.reporting.plots.view import View, view_of
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering, cluster_name
from certify.results.comparison import matched_clusters
from certify.results.problem_text import candidate_name
from certify_lp.runtime.arrays import Floats, Ints

MOST_NAMED = 500  # More names don't fit on a page in any size that can be read.
_MOST_WITH_CLOSED = 60  # Among more names, those of the closed sites are left out.
_MOST_LINES, _MOST_AS_SHAPES, _MOST_CANDIDATES = 20_000, 3_000, 500


def plot_map(result: Certificate | Clustering, ax: Axes | None = None) -> Axes:
    """Each site with its name and a line to each of its clients. Fixed sites are squares."""
    clustering = result.clustering if isinstance(result, Certificate) else result
    if clustering is None and result is not None:
        return blank(prepared(ax, "The plan"), "No clustering was found.")
    return draw_map(
        prepared(ax, "The plan"), expected(clustering, Clustering, "a certificate or a clustering")
    )


def draw_map(ax: Axes, plan: Clustering, named: bool = True, today: Clustering | None = None) -> Axes:
    """Those of `today`'s sites that the plan closes are crossed out, and the others keep their colours."""
    if not plan.k:
        return blank(ax, "No site is opened.")
    view, instance, shown = view_of(plan), plan.instance, plan.distinct
    is_sparse = view.candidates is not None and len(view.candidates) <= min(
        _MOST_CANDIDATES, len(view.clients) / 2
    )
    draw_axes(ax, view if is_sparse else replace(view, candidates=None))
    colours, clients = _colours(plan, today)[plan.labels], np.flatnonzero(instance.weights > 0)
    served = clients[plan.labels[clients] >= 0]
    if instance.source.links is not None and instance.source.layout is not None:
        _draw_links(ax, view.clients[instance.source.links])
    if view.is_map:
        rows = np.random.default_rng(0).permutation(served)[:_MOST_LINES]
        spokes = np.stack([view.clients[rows], view.centres[plan.labels[rows]]], axis=1)
        _draw_spokes(ax, spokes, colours[rows])
    draw_clients(ax, view, served, colours, instance.weights)
    if len(plan.left_out) and view.is_map:
        x, y = view.clients[visible(view.clients, plan.left_out)].T
        size, is_many = (12, False) if len(x) <= _MOST_AS_SHAPES else (1, True)
        ax.scatter(x, y, size, FAINT, marker="x", lw=0.6, label="left out", rasterized=is_many)
    radius = float(np.clip(14 / len(shown) ** 0.35, 1.8, 4.5))
    _draw_sites(ax, view, plan, radius)
    places, names = view.centres[shown], _names(plan, shown)
    tints = [INK] * len(names)
    if today is not None and view.is_map:
        closed = today.distinct[~np.isin(today.solution[today.distinct], plan.solution)]
        if len(closed):
            gone = view_of(today).centres[closed]
            x, y = gone.T
            ax.scatter(x, y, (2 * radius) ** 2, RED, marker="X", lw=0, label="closed", zorder=3.9)
            if len(names) + len(closed) <= _MOST_WITH_CLOSED:
                places, names, tints = (
                    np.vstack([places, gone]),
                    names + _names(today, closed),
                    tints + [RED] * len(closed),
                )
    if named and len(names) <= MOST_NAMED:
        draw_names(ax, places, names, radius, tints)
    legend_above(ax, 5)
    return ax


def _colours(plan: Clustering, today: Clustering | None) -> Floats:
    """A site has the colour of the one of today's that it shares most clients with."""
    if today is None or today.k < plan.k:
        return cluster_colours(view_of(plan).centres)
    matches = matched_clusters(today.labels, plan.labels, today.k)[: plan.k]
    return np.asarray(cluster_colours(view_of(today).centres)[np.append(matches, -1)])


def _names(plan: Clustering, clusters: Ints) -> list[tuple[str, str]]:
    if plan.center_indices is None:
        return [(str(at), cluster_name(plan, at)) for at in clusters.tolist()]
    return [
        (str(at), candidate_name(plan.instance, int(plan.center_indices[at]))) for at in clusters.tolist()
    ]


def _draw_links(ax: Axes, segments: Floats) -> None:
    """As one line with gaps, which is much sooner drawn than so many."""
    x, y = np.pad(segments, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
    is_many = len(segments) > _MOST_AS_SHAPES
    ax.plot(x, y, color=PALE, lw=0.3 if is_many else 0.9, zorder=0.2, rasterized=is_many)


def _draw_spokes(ax: Axes, segments: Floats, colours: Floats) -> None:
    width = float(np.clip(40 / max(len(segments), 1) ** 0.6, 0.15, 0.8))
    lines = LineCollection(list(segments), colors=colours, linewidths=width, alpha=0.55, zorder=0.7)
    lines.set_rasterized(len(segments) > _MOST_AS_SHAPES)
    ax.add_collection(lines)


def _draw_sites(ax: Axes, view: View, plan: Clustering, radius: float) -> None:
    shown = plan.distinct
    is_fixed = np.zeros(len(shown), bool)
    if plan.center_indices is not None:
        is_fixed = np.isin(plan.center_indices[shown], plan.instance.fixed)
    for chosen, marker, fill, label in (
        (~is_fixed, "o", "white", "site"),
        (is_fixed, "s", INK, "fixed site"),
    ):
        if chosen.any():
            x, y = view.centres[shown[chosen]].T
            looks: dict[str, Any] = {
                "marker": marker,
                "edgecolors": INK,
                "linewidths": radius / 3.5,
                "zorder": 4,
            }
            ax.scatter(x, y, (1.8 * radius) ** 2, fill, label=label, **looks)
