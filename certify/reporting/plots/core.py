"""The stable core against the uncertain points."""

import numpy as np
from matplotlib.axes import Axes

from certify.errors import unknown
from certify.reporting.plots.scatter import draw_axes, draw_centres, draw_clients
from certify.reporting.plots.style import (
    RED,
    SKY,
    blank,
    expected,
    legend_above,
    percentages,
    prepared,
)
from certify.reporting.plots.view import view_of
from certify.stability.analysis import Analysis
from certify.stability.core.measure import Core
from certify.text.numbers import percent, percent_down
from certify_lp.runtime.arrays import Mask

_KINDS = (("firm", SKY, "o"), ("undecided", "#4a4f57", "s"), ("movable", RED, "D"))
_MOST_BARS = 300


def plot_core(analysis: Analysis, ax: Axes | None = None, eps: float | None = None) -> Axes:
    """The points that all solutions within `eps` of the best group alike, and the others.

    `eps` is one of those analysed; by default the one nearest to 1%.
    """
    cores = {core.eps: core for core in expected(analysis, Analysis, "an analysis").cores}
    if eps is not None and eps not in cores:
        raise unknown("eps", eps, cores)
    core, certificate = analysis.core if eps is None else cores[eps], analysis.certificate
    clustering = certificate.clustering
    ax = prepared(ax, f"The stable core, within {percent(core.eps)} of the best cost")
    if clustering is None or not core.applies:
        return blank(ax, core.statement)
    view, weights = view_of(clustering), clustering.instance.weights
    draw_axes(ax, view)
    for mask, (label, colour, marker) in zip(_classes(core, weights > 0), _KINDS, strict=True):
        if mask.any():
            draw_clients(ax, view, np.flatnonzero(mask), colour, weights, colour == RED, marker=marker)
            ax.scatter([], [], 12, colour, marker=marker, linewidths=0, label=f"{label} ({mask.sum():,})")
    draw_centres(ax, view, clustering)
    legend_above(ax, 3)
    return ax


def plot_core_shares(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """For each ε analysed, the shares of the weight that are proved to stay, undecided and known to move."""
    cores = [core for core in expected(analysis, Analysis, "an analysis").cores if core.applies]
    ax, weights = prepared(ax, "The core's share"), analysis.certificate.instance.weights
    if not cores:
        return blank(ax, analysis.core.statement)
    for row, core in enumerate(cores):
        shares = np.array([weights[mask].sum() for mask in _classes(core, weights > 0)]) / weights.sum()
        ax.barh(row, shares, 0.62, shares.cumsum() - shares, color=[colour for _, colour, _ in _KINDS])
        ax.text(1.03, row, percent_down(core.fraction) if core.fraction else "", va="center")
    ax.set_yticks(range(len(cores)), [percent(core.eps) for core in cores])
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(cores) - 0.4, -0.6), ylabel="cost within")
    ax.xaxis.set_major_formatter(percentages())
    return ax


def plot_cluster_firmness(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """For each cluster, the shares of its weight that are firm, undecided and movable."""
    core, ax = expected(analysis, Analysis, "an analysis").core, prepared(ax, "By cluster")
    if not core.applies:
        return blank(ax, core.statement)
    shares = core.by_cluster[:_MOST_BARS, [0, 2, 1]]
    for share, left, (_, colour, _) in zip(shares.T, (shares.cumsum(axis=1) - shares).T, _KINDS, strict=True):
        ax.barh(range(len(shares)), share, 0.7 if len(shares) <= 40 else 1, left, color=colour, linewidth=0)
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(shares) - 0.4, -0.6), ylabel="cluster")
    ax.set_yticks(range(0, len(shares), 1 + len(shares) // 17))
    ax.xaxis.set_major_formatter(percentages())
    return ax


def _classes(core: Core, counts: Mask) -> tuple[Mask, Mask, Mask]:
    return core.mask & counts, ~core.mask & ~core.moved & counts, core.moved & ~core.mask & counts
