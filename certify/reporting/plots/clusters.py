"""The clusters with their centres."""

import numpy as np
from matplotlib.axes import Axes

from certify.reporting.plots.scatter import cluster_colours, draw_axes, draw_centres, draw_clients
from certify.reporting.plots.style import blank, expected, legend_above, prepared
from certify.reporting.plots.view import view_of
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering


def plot_clusters(result: Certificate | Clustering, ax: Axes | None = None) -> Axes:
    """The points in their clusters' colours, projected if they have more than two columns."""
    clustering = result.clustering if isinstance(result, Certificate) else result
    if clustering is None and result is not None:
        return blank(prepared(ax, "The clusters"), "No clustering was found.")
    clustering = expected(clustering, Clustering, "a certificate or a clustering")
    if not clustering.k:
        return blank(prepared(ax, "The clusters"), "No centre is opened.")
    ax, view, weights = prepared(ax, "The clusters"), view_of(clustering), clustering.instance.weights
    draw_axes(ax, view)
    draw_clients(ax, view, np.arange(len(weights)), cluster_colours(view.centres)[clustering.labels], weights)
    draw_centres(ax, view, clustering)
    legend_above(ax)
    return ax
