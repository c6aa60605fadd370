"""Each cluster's means against the overall ones."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from certify.reporting.fonts import INK, Type, literal
from certify.reporting.plots.style import BLUE, RED, blank, expected, prepared
from certify.reporting.portraits import Portraits, portraits
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import clipped, column_words

_MOST_CLUSTERS, _MOST_COLUMNS = 25, 10
_LONGEST_TITLE = 30
_MOST_LETTERS = 44  # Figures are written in the cells if a row of them is no longer.
_FULL_COLOUR = 2.0  # Standard deviations.
_COLOURS = LinearSegmentedColormap.from_list("shift", [BLUE, "#f6f8fa", RED])


def plot_profiles(result: Certificate | Clustering, ax: Axes | None = None) -> Axes:
    """The clusters' means, red where they are above the overall mean and blue where they are below it."""
    clustering = result.clustering if isinstance(result, Certificate) else result
    if clustering is None and result is not None:
        return blank(prepared(ax, "Their means"), "No clustering was found.")
    found = portraits(expected(clustering, Clustering, "a certificate or a clustering"))
    columns, filled = found.telling_columns(_MOST_COLUMNS), np.flatnonzero(found.weights)
    if not (len(columns) and len(filled)):
        return blank(prepared(ax, "Their means"), "There are no columns of numbers to compare.")
    shown = np.sort(filled[np.argsort(-found.weights[filled], kind="stable")[:_MOST_CLUSTERS]])
    ax = prepared(ax, "Their means")
    shifts = np.vstack([found.shifts[shown], np.zeros(len(found.titles))])[:, columns].T
    ax.pcolormesh(shifts, cmap=_COLOURS, vmin=-_FULL_COLOUR, vmax=_FULL_COLOUR, edgecolors="white", lw=0.6)
    if has_figures(found):
        for (row, column), shift in np.ndenumerate(shifts):
            colour = "white" if abs(shift) > 0.75 * _FULL_COLOUR else INK
            ax.text(
                column + 0.5,
                row + 0.5,
                found.mean_words([*shown.tolist(), None][column], int(columns[row])),
                ha="center",
                va="center",
                size=6.5,
                color=colour,
            )
    numbers, is_crowded = [*map(str, shown), "all"], len(shown) > _MOST_CLUSTERS // 2
    ax.set_xticks(
        np.arange(len(numbers)) + 0.5, numbers, rotation=90 * is_crowded, size=5.5 if is_crowded else 7
    )
    titles = [
        "\n".join(Type(7).wrapped(clipped(column_words(found.titles[at]), _LONGEST_TITLE), 1.15, 2))
        for at in columns
    ]
    ax.set_yticks(np.arange(len(titles)) + 0.5, titles, **literal("".join(titles)))
    largest = f", the {len(shown)} largest" * (len(shown) < len(filled))
    ax.set(xlabel=f"cluster{largest}", ylim=(len(titles), 0))
    ax.tick_params(length=0, labelcolor=INK)
    ax.spines[:].set_visible(False)
    return ax


def has_figures(found: Portraits) -> bool:
    """Whether the means fit into the cells."""
    if len(found.weights) > _MOST_CLUSTERS:
        return False
    rows = [*range(len(found.weights)), None]
    lengths = (
        len(found.mean_words(at, column)) for at in rows for column in found.telling_columns(_MOST_COLUMNS)
    )
    return (max(lengths, default=0) + 1) * len(rows) <= _MOST_LETTERS
