"""An elbow plot with proved error bars."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from certify.reporting.distances import reach
from certify.reporting.fonts import FAINT, literal
from certify.reporting.plots.style import (
    BLUE,
    ORANGE,
    PALE,
    RED,
    blank,
    expected,
    legend_above,
    plain_numbers,
    prepared,
    round_ticks,
)
from certify.results.problem_text import distance_unit
from certify.results.sweep import Sweep, elbow


def plot_sweep(sweep: Sweep, ax: Axes | None = None) -> Axes:
    """Cost against k, as the band between the two bounds that holds the optimum."""
    rows = [(row.k, *row.certificate.optimum) for row in expected(sweep, Sweep, "a sweep")]
    ax, (ks, lower, upper) = prepared(ax, "The least possible cost"), np.array(rows).T
    upper[np.isinf(upper)], lower[np.isinf(lower)] = np.nan, np.nan
    ax.fill_between(ks, lower, upper, color=PALE, lw=0)
    size = 4 if len(ks) <= 40 else 0
    ax.plot(ks, upper, "o-", color=RED, ms=size * 1.2, lw=1.6, label="cost found")
    ax.plot(ks, lower, "^--", color=BLUE, ms=size * 0.8, lw=1, label="lower bound")
    if 0 < 30 * np.fmin.reduce(lower) < np.fmax.reduce(lower):
        ax.set(yscale="log", ylabel="cost (logarithmic)")
        ax.yaxis.set(major_locator=LogLocator(numticks=7), minor_formatter=NullFormatter())
        ax.yaxis.set_major_formatter(plain_numbers())
    else:
        ax.set(ylim=(0, None), ylabel="cost")
        round_ticks(ax.yaxis)
    return _over_k(ax, sweep)


def plot_reach(sweep: Sweep, ax: Axes) -> Axes:
    """The mean, the 90th percentile and the worst distance of each k's plan."""
    plans = [(row.k, *reach(row.certificate.clustering)) for row in sweep if row.certificate.clustering]
    ax, (ks, *figures) = prepared(ax, "The distance to the centre"), np.array(plans).T
    for values, label, colour, marker in zip(
        figures, ("mean", "90%", "worst"), (BLUE, ORANGE, RED), "os^", strict=True
    ):
        ax.plot(ks, values, marker=marker, color=colour, ms=3.5 if len(ks) <= 40 else 0, label=label)
    unit = distance_unit(sweep[0].certificate.instance) or "distance"
    ax.set_ylim(0, None)
    ax.set_ylabel(unit, **literal(unit))
    round_ticks(ax.yaxis)
    return _over_k(ax, sweep)


def plot_orss(sweep: Sweep, ax: Axes | None = None) -> Axes:
    """For each k, the proved interval around the optimal cost's ratio to that for k − 1."""
    rows = [
        (row.k, row.orss.low, row.orss.high) for row in expected(sweep, Sweep, "a sweep") if row.orss.applies
    ]
    ax = prepared(ax, "Its ratio to that for k − 1 (ORSS)")
    if not rows:
        return blank(ax, "The ratio applies to none of these k.")
    ks, low, high = np.array(rows).T
    cap = float(np.clip(120 / (sweep[-1].k - sweep[0].k + 1), 1, 7))
    ax.vlines(ks, low, high, BLUE, lw=cap / 3, label="proved interval")
    ax.plot([*ks, *ks], [*low, *high], "_", color=BLUE, ms=cap, mew=1.5)
    ax.set(ylim=(-0.02, 1.03), ylabel="lower: the k-th centre matters more")
    return _over_k(ax, sweep)


def _over_k(ax: Axes, sweep: Sweep) -> Axes:
    if found := elbow(sweep):
        ax.axvline(found[0].k, color=FAINT, ls=":", lw=1, label="elbow", zorder=0)
    first, last = sweep[0].k, sweep[-1].k
    margin = max(0.5, 0.03 * (last - first))
    ax.set(xlim=(first - margin, last + margin), xlabel="k, the number of centres")
    round_ticks(ax.xaxis, 10 if last < 100 else 6, whole=True)
    legend_above(ax)
    return ax
