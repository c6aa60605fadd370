"""The user's clustering and the cheaper one, to be set side by side."""

import numpy as np
from matplotlib.axes import Axes

from certify.reporting.fonts import INK
from certify.reporting.plots.scatter import cluster_colours, draw_axes, draw_centres, draw_clients
from certify.reporting.plots.style import blank, expected, legend_above, prepared
from certify.reporting.plots.view import view_of
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.text.numbers import up
from certify_lp.runtime.arrays import Ints


def plot_given(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """The audited clustering, with the points marked that the cheaper one moves."""
    given = expected(certificate, Certificate, "an audit").clustering
    if given is None:
        return blank(prepared(ax, "Yours"), "No clustering was found.")
    return draw_beside(
        prepared(ax, f"Yours: cost {up(given.cost)}"), given, given, np.arange(given.k), certificate.moved
    )


def plot_better(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """The cheaper clustering that an audit found, in the colours of the audited one."""
    better = expected(certificate, Certificate, "an audit").better
    if better is None or certificate.clustering is None:
        return blank(prepared(ax, "Cheaper"), "No cheaper clustering was found.")
    ax = prepared(ax, f"Cheaper: cost {up(better.cost)}")
    return draw_beside(ax, certificate.clustering, better, certificate.counterparts, certificate.moved)


def draw_beside(ax: Axes, given: Clustering, shown: Clustering, numbers: Ints, moved: Ints) -> Axes:
    """`shown` in the colours of the clusters of `given` that `numbers` names, with the `moved` rows marked."""
    if not (given.k and shown.k):
        return blank(ax, "One of the two opens no centre.")
    view, weights = view_of(shown), shown.instance.weights
    places = view_of(given).centres
    places = places[
        np.arange(max(len(places), numbers[: shown.k].max() + 1)) % len(places)
    ]  # `shown` may have more
    colours = cluster_colours(places)[np.append(numbers, -1)[shown.labels]]
    draw_axes(ax, view)
    staying = np.setdiff1d(np.arange(len(weights)), moved, assume_unique=True)
    draw_clients(ax, view, staying, colours, weights, alpha=0.45 if len(moved) else 1)
    if len(moved):
        rim = 0.5 if len(moved) < 1_000 else 0
        draw_clients(
            ax, view, moved, colours, weights, stands_out=True, marker="D", edgecolors=INK, linewidths=rim
        )
        label = f"the {len(moved):,} that move" if len(moved) > 1 else "the one that moves"
        ax.scatter([], [], 14, "white", marker="D", edgecolors=INK, linewidths=0.5, label=label)
    draw_centres(ax, view, shown, numbers)
    legend_above(ax)
    return ax
