"""The β–δ curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from certify.reporting.fonts import FAINT, INK
from certify.reporting.plots.style import (
    BLUE,
    PALE,
    blank,
    part_of,
    percentages,
    plain_numbers,
    prepared,
    round_ticks,
)
from certify.reporting.text import noise_band
from certify.stability.analysis import Analysis
from certify.stability.distribution.beta import Beta

_MOST_STEPS = 1_500
_SCALE_REACH = 30  # The scale runs this factor beyond the band of noise on each side.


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


def plot_beta_scale(beta: Beta, ax: Axes) -> None:
    """β on a logarithmic scale, beside what evenly spread points give."""
    (low, high), value = noise_band(beta), beta.value or 0.0
    ends = low / _SCALE_REACH, high * _SCALE_REACH
    ax.set(xscale="log", xlim=ends, ylim=(0, 1), yticks=[])
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.axvspan(low, high, color=PALE, lw=0)
    zones = (
        (ends[0], low, "overlapping or small clusters"),
        (low, high, "as in noise"),
        (high, ends[1], "gaps between all clusters"),
    )
    for start, end, words in zones:
        ax.text(np.sqrt(start * end), 0.75, words, ha="center", va="center", color=FAINT, size=7)
    place = float(np.clip(value, ends[0] * 1.1, ends[1] / 1.1))
    ax.plot(place, 0.25, "o" if place == value else "<" if value < place else ">", color=BLUE, ms=6)
    side = -1 if place > high else 1
    ax.annotate(
        "this clustering",
        (place, 0.25),
        (7 * side, 0),
        textcoords="offset points",
        va="center",
        ha="left" if side > 0 else "right",
        color=INK,
    )
    ax.xaxis.set(
        major_locator=LogLocator(numticks=8), minor_formatter=NullFormatter(), major_formatter=plain_numbers()
    )
