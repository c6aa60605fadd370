"""What the plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, TypeVar

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from certify.errors import InputError
from certify.reporting.fonts import FAINT, INK, Type, placeholders_allowed
from certify.text.numbers import about, percent

Result = TypeVar("Result")

# Okabe and Ito's colours, and three of Paul Tol's, which readers with any kind of colour blindness tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#332288", "#d8cb3a", "#882255", "#8c8c8c")
PALE = "#d5dae0"

STYLE: dict[str, Any] = {
    "font.size": 7.5,
    "text.color": INK,
    "text.hinting": "none",  # so that a line is as wide in a PNG as it was measured
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 7),
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "certify",
}


_settings = Lock()  # matplotlib's settings are global.


@contextmanager
def styled() -> Iterator[None]:
    """Our own settings in place of the user's."""
    with _settings, matplotlib.style.context(["default", STYLE]), placeholders_allowed():
        yield


def expected(result: object, kind: type[Result], what: str) -> Result:
    if not isinstance(result, kind):
        raise InputError(f"this plot takes {what}, not {type(result).__name__}")
    return result


def part_of(result: object, name: str, kind: type[Result]) -> Result:
    """The result itself, or that part of an analysis."""
    return expected(getattr(result, name, result), kind, f"an analysis or the result of {name}()")


def prepared(ax: Axes | None, title: str) -> Axes:
    ax = Figure(layout="constrained").add_subplot() if ax is None else ax
    ax.set_title(title, loc="left", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def blank(ax: Axes, why: str) -> Axes:
    """Says why there is nothing to draw."""
    ax.set(xticks=[], yticks=[], facecolor="#f6f8fa")
    ax.spines[:].set_visible(False)
    text = "\n".join(Type().wrapped(why, 2.3))
    ax.text(0.5, 0.5, text, ha="center", va="center", color=FAINT, transform=ax.transAxes, parse_math=False)
    return ax


def legend_above(ax: Axes, columns: int = 4) -> None:
    """Between the title and the data, where it hides nothing."""
    count = len(ax.get_legend_handles_labels()[0])
    if not count:
        return
    tight = {"borderaxespad": 0.2, "borderpad": 0, "handlelength": 1.3, "handletextpad": 0.4}
    legend = ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, columnspacing=1, **tight
    )
    height = 1.5 * float(legend.get_texts()[0].get_fontsize()) * -(-count // columns)
    ax.set_title(ax.get_title("left"), loc="left", pad=5 + height, y=1, parse_math=False)


class Spaced(Locator):
    """Another locator's ticks, less those whose labels would collide on a horizontal axis."""

    def __init__(self, base: Locator) -> None:
        self._base = base

    def __call__(self) -> list[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        self._base.set_axis(axis)
        ticks = list(self._base())
        if not isinstance(axis, XAxis):
            return ticks
        letters = max(len(axis.get_major_formatter()(tick)) for tick in ticks) + 1
        room = 0.62 * letters * float(axis.majorTicks[0].label1.get_fontsize()) * axis.axes.figure.dpi / 72
        places = {tick: axis.axes.transData.transform((tick, 1))[0] for tick in ticks}
        low, high = sorted(axis.get_view_interval())
        kept: list[float] = []
        for tick in sorted(ticks, key=abs):
            if low <= tick <= high and all(abs(places[tick] - places[other]) >= room for other in kept):
                kept.append(tick)
        return sorted(kept)


def round_ticks(axis: Axis, most: int = 5, whole: bool = False) -> None:
    axis.set_major_locator(
        Spaced(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2 - whole))
    )
    axis.set_major_formatter(plain_numbers())


def plain_numbers() -> FuncFormatter:
    """Whole labels, as an offset or a power in the corner is easily missed."""
    return FuncFormatter(
        lambda value, _: min(about(value, 13), _with_power(value), key=lambda text: max(len(text), 9))
    )


def _with_power(value: float) -> str:
    return np.format_float_scientific(value, 12, trim="-", exp_digits=1).replace("e+", "e")


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: percent(share))
