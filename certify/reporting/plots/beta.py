"""The β–δ curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from certify.reporting.plots.style import (
    BLUE,
    blank,
    part_of,
    percentages,
    plain_numbers,
    prepared,
    round_ticks,
)
from certify.stability.analysis import Analysis
from certify.stability.distribution.beta import Beta

_MOST_STEPS = 1_500


def plot_beta(result: Analysis | Beta, ax: Axes | None = None) -> Axes:
    """β against the share δ of each cluster that is excused from the condition."""
    beta, ax = part_of(result, "beta", Beta), prepared(ax, "β, if some points are excused")
    deltas, values = beta.curve
    finite = np.isfinite(values)
    if not finite.any():
        return blank(ax, beta.statement)
    end = 1.0 if finite.all() else deltas[~finite][0]
    # Leaving out steps only lowers the curve, so it still claims nothing false.
    steps = np.unique(np.linspace(0, finite.sum() - 1, _MOST_STEPS).astype(int))
    deltas, values = deltas[steps], values[steps]
    ax.step([*deltas, end], [*values, values[-1]], where="post", color=BLUE)
    if beta.applies and beta.value is not None:
        ax.plot(beta.delta, beta.value, "o", color=BLUE, ms=4, clip_on=False)
    if 0 < 30 * values[0] < values[-1]:
        ax.set_yscale("log")
        ax.yaxis.set(major_locator=LogLocator(numticks=5), minor_formatter=NullFormatter())
    else:
        ax.set_ylim(0, 1.08 * values[-1] or 1)
        round_ticks(ax.yaxis)
    ax.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="δ, the share of each cluster", ylabel="β")
    ax.xaxis.set_major_formatter(percentages())
    ax.yaxis.set_major_formatter(plain_numbers())
    return ax
