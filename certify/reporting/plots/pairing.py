"""Γ as a bipartite graph with its pairs, and each test swap against its bound."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from certify.reporting.fonts import FAINT, INK, Type, literal
from certify.reporting.plots.style import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    RED,
    Spaced,
    blank,
    legend_above,
    part_of,
    plain_numbers,
    prepared,
    round_ticks,
)
from certify.results.problem_text import candidate_name, client_noun
from certify.stability.analysis import Analysis
from certify.stability.pairing.swaps import Pair, Pairing, Swap
from certify.text.numbers import about
from certify.text.sections import printable
from certify_lp.runtime.arrays import Floats

MOST_ROWS = 16
_NEGLIGIBLE = 1e-9
"""Free centres that differ only by rounding make pairs and swaps of no more than this share of the cost."""
_SAME = "Both solutions have the same centres."


def plot_pairing(result: Analysis | Pairing, ax: Axes | None = None) -> Axes:
    """Each centre that only the reference has, joined to the nearest that only the local solution has.

    A band is a pair, with its part of the difference in cost. Of many pairs, those with the most are drawn.
    """
    pairing = _pairing_of(result)
    if pairing is None or not pairing.pairs:
        return blank(prepared(ax, "Γ and its pairs"), _SAME if pairing else "No pairing was built.")
    pairs, name, top = drawn_pairs(pairing), short_names(result, pairing), 0.0
    which = (
        "its pairs"
        if len(pairs) == len(pairing.pairs)
        else f"{len(pairs)} of its {len(pairing.pairs):,} pairs"
    )
    ax = prepared(ax, f"Γ and {which}")
    for pair in pairs:
        rows = min(len(pair.local), MOST_ROWS)
        ax.axhspan(top - 0.44, top + rows - 0.56, color=PALE, alpha=0.4, lw=0)
        for x, centres, colour, marker in ((0, pair.local, ORANGE, "o"), (1, pair.reference, BLUE, "s")):
            ax.plot([x] * rows, top + np.arange(rows), marker, color=colour, ms=5.5, zorder=3)
            for row, text in enumerate(_labels(centres, name)):
                side = "left" if x else "right"
                ax.text(1.3 * x - 0.15, top + row, text, size=7, ha=side, va="center", **literal(text))
        for row in range(rows):
            ax.plot([0, 1], [top, top + row], color=FAINT, lw=0.8)
        excess = ("+" if pair.excess > 0 else "") + about(pair.excess, 3)
        ax.text(3.3, top + (rows - 1) / 2, excess, size=7, ha="right", va="center")
        top += rows
    ax.plot([], [], "o", color=ORANGE, ms=5, label="local")
    ax.plot([], [], "s", color=BLUE, ms=5, label="reference")
    ax.text(3.3, -0.6, "excess cost", size=7, color=FAINT, ha="right", va="bottom")
    ax.set(xlim=(-1.5, 3.35), ylim=(max(top, 3) - 0.5, -0.5), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    legend_above(ax)
    return ax


def plot_swaps(result: Analysis | Pairing, ax: Axes | None = None) -> Axes:
    """What each test swap of the pairing does to the cost, and the most that the proof allows."""
    pairing = _pairing_of(result)
    if pairing is None or not pairing.swaps:
        return blank(prepared(ax, "The test swaps"), _SAME if pairing else "No pairing was built.")
    swaps, name = telling_swaps(pairing)[:MOST_ROWS], short_names(result, pairing)
    ax = prepared(
        ax,
        "The test swaps"
        if len(swaps) == len(pairing.swaps)
        else f"{len(swaps)} of the {len(pairing.swaps):,} test swaps",
    )
    changes, bounds = np.array([(swap.change, swap.bound) for swap in swaps]).T
    kinds = np.array([2 if not swap.holds else int(swap.improves) for swap in swaps])
    for kind, (label, colour) in enumerate(
        (("change", "#8c959f"), ("improves", GREEN), ("breaks the bound", RED))
    ):
        if len(rows := np.flatnonzero((kinds == kind) & np.isfinite(changes))):
            ax.barh(rows, changes[rows], 0.55, color=colour, label=label)
    for row in np.flatnonzero(~np.isfinite(changes)).tolist():
        ax.text(0, row, " leaves a client unserved", size=7, va="center", color=FAINT)
    ax.plot(bounds, range(len(swaps)), "|", color=INK, ms=8, mew=1.5, label="bound")
    ax.axvline(0, color=FAINT, lw=0.6)
    labels = [f"{_few(swap.leaving, name)} → {_few(swap.entering, name)}" for swap in swaps]
    ax.set_yticks(range(len(swaps)), labels, **literal("".join(labels)))
    ax.set(ylim=(max(len(swaps), 3) - 0.5, -0.5))
    _cost_axis(ax, changes, bounds)
    legend_above(ax, 2 if kinds.max() == 2 else 3)
    return ax


def _cost_axis(ax: Axes, changes: Floats, bounds: Floats) -> None:
    """Bounds are often so loose that on a linear axis they would dwarf the changes."""
    change, bound = (np.abs(each[np.isfinite(each)]).max(initial=0) for each in (changes, bounds))
    ax.set_xlabel("change in cost")
    round_ticks(ax.xaxis)
    if 0 < 8 * change < bound:
        unit = 10 ** np.floor(np.log10(change))
        ax.set_xscale("symlog", linthresh=unit)
        ticks = unit * np.array([-1, 0, *10.0 ** np.arange(20)])
        ax.xaxis.set(major_locator=Spaced(FixedLocator(ticks)), major_formatter=plain_numbers())
        ax.minorticks_off()
        ax.set_xlabel("change in cost (logarithmic)")
    ax.use_sticky_edges = False
    ax.margins(x=0.05)


def telling_swaps(pairing: Pairing) -> list[Swap]:
    """Broken bounds first, and then by how much the swap saves."""
    noise = _NEGLIGIBLE * pairing.local_cost
    swaps = [
        swap for swap in pairing.swaps if not swap.holds or max(abs(swap.bound), abs(swap.change)) > noise
    ]
    return sorted(swaps or pairing.swaps, key=lambda swap: (swap.holds, swap.change))


def full_name(result: Analysis | Pairing, index: int) -> str:
    if isinstance(result, Pairing):
        return str(index)
    instance = result.certificate.instance
    is_named = instance.source.candidate_names is not None or client_noun(instance) == "point"
    if result.certificate.center_indices is None:
        is_local, centre = divmod(index, result.certificate.k)
        return f"{'local' if is_local else 'reference'} {centre}"
    return candidate_name(instance, index) if is_named else f"no. {index}"


def short_names(result: Analysis | Pairing, pairing: Pairing) -> Callable[[int], str]:
    """Names where all are short enough for a picture, and else the candidates' numbers."""
    names = {index: printable(full_name(result, index)) for index in pairing.graph}
    if all(Type(7).width(name) < 0.75 for name in names.values()):
        return names.__getitem__
    return "no. {}".format


def _pairing_of(result: Analysis | Pairing) -> Pairing | None:
    return result.pairing if isinstance(result, Analysis) else part_of(result, "pairing", Pairing)


def drawn_pairs(pairing: Pairing) -> list[Pair]:
    pairs = [pair for pair in pairing.pairs if abs(pair.excess) > _NEGLIGIBLE * pairing.local_cost]
    ranked = sorted(pairs or pairing.pairs, key=lambda pair: -pair.excess)
    fitting = int((np.cumsum([len(pair.local) for pair in ranked]) <= MOST_ROWS).sum())
    return ranked[: max(fitting, 1)]


def _labels(centres: Sequence[int], name: Callable[[int], str]) -> list[str]:
    if len(centres) <= MOST_ROWS:
        return list(map(name, centres))
    return [*map(name, centres[: MOST_ROWS - 1]), f"{len(centres) - MOST_ROWS + 1:,} more"]


def _few(centres: Sequence[int], name: Callable[[int], str]) -> str:
    return name(centres[0]) + (f" +{len(centres) - 1}" if len(centres) > 1 else "")
