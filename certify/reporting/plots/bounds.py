"""Both bounds, and the gap between them, over the time of a run."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from certify.reporting.fonts import INK
from certify.reporting.plots.style import (
    BLUE,
    PALE,
    RED,
    blank,
    expected,
    legend_above,
    percentages,
    prepared,
    round_ticks,
)
from certify.results.certificate import Certificate
from certify_lp.bracket import ROUNDING_ALLOWANCE, Snapshot
from certify_lp.runtime.arrays import Floats


def plot_bounds(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """The cost of the best clustering so far and the lower bound, against time."""
    seconds, lower, upper, _ = _history(certificate)
    ax = prepared(ax, "The bounds over time")
    if certificate.clustering is None:
        return blank(ax, "No clustering was found.")
    ax.fill_between(seconds, lower, upper, step="post", color=PALE, alpha=0.5, lw=0)
    ax.step(seconds, upper, where="post", color=RED, label="best cost", marker="o", ms=3.5, markevery=[-1])
    ax.step(seconds, lower, where="post", color=BLUE, label="lower bound", marker="^", ms=3.5, markevery=[-1])
    if certificate.better:
        ax.axhline(certificate.upper_bound, color=INK, ls=":", lw=1, label="yours")
    # The first bounds are often far out, and would flatten the part that matters.
    low, high = lower[-1], certificate.upper_bound
    reach = max(2 * (high - low), 0.03 * high)
    first_low = lower[lower > 0].min(initial=low)
    low, high = max(first_low, low - reach), max(high, min(np.nanmax(upper), high + reach))
    margin = 0.12 * max(high - low, 0.002 * high) or 1.0
    ax.set_ylim(max(low - margin, -0.2 * margin), high + margin)
    round_ticks(ax.yaxis, 5)
    ax.set_ylabel("cost")
    _time_axis(ax, seconds)
    legend_above(ax)
    return ax


def plot_gap(certificate: Certificate, ax: Axes | None = None) -> Axes:
    """The relative gap between the best cost and the lower bound, on a logarithmic scale, against time."""
    seconds, _, _, gaps = _history(certificate)
    ax = prepared(ax, "The gap between them")
    if certificate.clustering is None:
        return blank(ax, "Without a clustering, the gap is 100%.")
    is_open = gaps > ROUNDING_ALLOWANCE
    if not is_open.any():
        return blank(ax, "The bounds met at once.")
    least = gaps[is_open].min()
    floor = 10 ** np.floor(np.log10(least) - (0.1 if is_open[-1] else 2))
    ax.set(yscale="log", ylim=(floor, 1.6), ylabel="share of the cost")
    ax.step(
        seconds, np.maximum(gaps, floor / 10), where="post", color=INK, marker="o", ms=3.5, markevery=[-1]
    )
    if not is_open[-1]:
        late = seconds[is_open.sum()] > (seconds[0] + seconds[-1]) / 2
        ax.annotate(
            "closed",
            (seconds[is_open.sum()], floor),
            (-4 if late else 4, 4),
            textcoords="offset points",
            ha="right" if late else "left",
        )
    ax.yaxis.set(major_locator=LogLocator(numticks=5), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter(percentages())
    _time_axis(ax, seconds)
    return ax


def _history(certificate: Certificate) -> Floats:
    history = expected(certificate, Certificate, "a certificate").history
    final = Snapshot(certificate.seconds, *certificate.optimum)
    rows = [(past.seconds, past.lower_bound, past.upper_bound, past.gap) for past in (*history, final)]
    return np.asarray(np.nan_to_num(np.array(rows).T, posinf=np.nan))


def _time_axis(ax: Axes, seconds: Floats) -> None:
    margin = 0.04 * np.ptp(seconds) or 0.5 * seconds[0] or 1
    ax.set(xlabel="seconds", xlim=(max(seconds[0] - margin, 0), seconds[-1] + margin))
    round_ticks(ax.xaxis, 4)
