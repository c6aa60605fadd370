"""α and γ against the thresholds of their theorems."""

import math

from matplotlib.axes import Axes

from certify.reporting.fonts import INK
from certify.reporting.plots.style import (
    BLUE,
    PALE,
    blank,
    legend_above,
    part_of,
    prepared,
    round_ticks,
)
from certify.stability.analysis import Analysis
from certify.stability.resilience.threshold import Resilience
from certify.stability.spectral_separation import Separation
from certify.text.numbers import about, interval

_ALPHA_THRESHOLD = 3.0


def plot_resilience(result: Analysis | Resilience, ax: Axes | None = None) -> Axes:
    """The proved bracket on α*, and the α above which Theorem 5.2 applies."""
    found = part_of(result, "resilience", Resilience)
    if not found.applies or found.low == math.inf:
        return blank(prepared(ax, "Resilience α*"), found.statement)
    ax = prepared(ax, f"Resilience α*: {interval(found.low, found.high, 5)}")
    end = 1.15 * max(_ALPHA_THRESHOLD, found.low, found.high if found.high < math.inf else 0)
    _bar(ax, 1, found.low, "proved")
    ax.barh(0, min(found.high, end) - found.low, 0.5, found.low, color=PALE, label="undecided")
    return _scale(ax, 1, end, _ALPHA_THRESHOLD, "Theorem 5.2's threshold")


def plot_separation(result: Analysis | Separation, ax: Axes | None = None) -> Axes:
    """γ, and the 3√k above which Theorem 6.2 applies."""
    found = part_of(result, "separation", Separation)
    if not found.applies or found.gamma is None or found.gamma == math.inf:
        return blank(prepared(ax, "Separation γ"), found.statement)
    ax = prepared(ax, f"Separation γ: {about(found.gamma, 3)}")
    _bar(ax, 0, found.gamma, "measured")
    return _scale(ax, 0, 1.15 * max(found.gamma, found.threshold), found.threshold, "Theorem 6.2's threshold")


def _bar(ax: Axes, start: float, value: float, label: str) -> None:
    ax.barh(0, value - start, 0.5, start, color=BLUE, label=label)
    ax.plot([value, value], [-0.36, 0.36], color=BLUE, lw=1.5, clip_on=False, zorder=3)


def _scale(ax: Axes, start: float, end: float, threshold: float, label: str) -> Axes:
    ax.axvline(threshold, color=INK, ls="--", lw=1, label=label)
    ax.set(xlim=(start, end), ylim=(-0.5, 0.5), yticks=[])
    round_ticks(ax.xaxis)
    ax.spines["left"].set_visible(False)
    legend_above(ax)
    return ax
