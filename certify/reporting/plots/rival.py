"""The nearly optimal clustering that regroups most."""

import numpy as np
from matplotlib.axes import Axes

from certify.reporting.plots.audit import draw_beside
from certify.reporting.plots.style import blank, expected, prepared
from certify.results.approximation import ApproximationStability
from certify.stability.analysis import Analysis
from certify.text.numbers import up


def plot_rival(result: Analysis | ApproximationStability, ax: Axes | None = None) -> Axes:
    """The rival in the colours of the clusters that it stands for, with the points marked that it regroups."""
    found = (
        result.main
        if isinstance(result, Analysis)
        else expected(result, ApproximationStability, "an analysis or a verdict")
    )
    given, rival = found.certificate.clustering, found.rival
    if given is None or rival is None:
        return blank(
            prepared(ax, "The rival"), "No nearly optimal clustering was found that regroups any point."
        )
    ax = prepared(ax, f"The rival: cost {up(rival.cost)}")
    return draw_beside(ax, given, rival, np.arange(rival.k), found.moved)


def plot_rivalled(result: ApproximationStability, ax: Axes | None = None) -> Axes:
    """The clustering itself, with the same points marked."""
    given = result.certificate.clustering
    assert given is not None
    ax = prepared(ax, f"{'Yours' if result.certificate.audited else 'This one'}: cost {up(given.cost)}")
    return draw_beside(ax, given, given, np.arange(given.k), result.moved)
