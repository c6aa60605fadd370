"""Γ as a bipartite graph with its pairs, and each test swap against its bound."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from certify.model.digits import about
from certify.model.display import printable
from certify.model.wording import candidate_name
from certify.reporting.lettering import FAINT, INK, Type, literal
from certify.reporting.plots.style import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    RED,
    blank,
    legend_above,
    part_of,
    prepared,
    round_ticks,
)
from certify.stability.results import Analysis, Pair, Pairing, Swap

MOST_ROWS = 16
_SAME = "Both solutions have the same centres."


def plot_pairing(result: Analysis | Pairing, ax: Axes | None = None) -> Axes:
    """Each centre that only the reference has, joined to the nearest that only the local solution has.

    A band is a pair, with its part of the difference in cost. Of many pairs, those with the most are drawn.
    """
    pairing = _pairing_of(result)
    if pairing is None or not pairing.pairs:
        return blank(prepared(ax, "Γ and its pairs"), _SAME if pairing else "No pairing was built.")
    pairs, name, top = _costliest(pairing.pairs), short_names(result, pairing), 0.0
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
    for row in np.flatnonzero(~np.isfinite(changes)):
        ax.text(0, row, " leaves a client unserved", size=7, va="center", color=FAINT)
    ax.plot(bounds, range(len(swaps)), "|", color=INK, ms=8, mew=1.5, label="bound")
    ax.axvline(0, color=FAINT, lw=0.6)
    labels = [f"{_few(swap.leaving, name)} → {_few(swap.entering, name)}" for swap in swaps]
    ax.set_yticks(range(len(swaps)), labels, **literal("".join(labels)))
    ax.set(ylim=(max(len(swaps), 3) - 0.5, -0.5), xlabel="change in cost")
    round_ticks(ax.xaxis, 4)
    legend_above(ax, 2 if kinds.max() == 2 else 3)
    return ax


def telling_swaps(pairing: Pairing) -> list[Swap]:
    """Broken bounds first, and then by how much the swap saves."""
    return sorted(pairing.swaps, key=lambda swap: (swap.holds, swap.change))


def full_name(result: Analysis | Pairing, index: int) -> str:
    if isinstance(result, Pairing):
        return str(index)
    instance = result.certificate.instance
    added = index - instance.n_candidates
    return candidate_name(instance, index) if added < 0 else f"centre {added}"


def short_names(result: Analysis | Pairing, pairing: Pairing) -> Callable[[int], str]:
    """Names where all are short enough for a picture, and else the candidates' numbers."""
    names = {index: printable(full_name(result, index)) for index in pairing.graph}
    if all(Type(7).width(name) < 0.75 for name in names.values()):
        return names.__getitem__
    return "no. {}".format


def _pairing_of(result: Analysis | Pairing) -> Pairing | None:
    return result.pairing if isinstance(result, Analysis) else part_of(result, "pairing", Pairing)


def _costliest(pairs: Sequence[Pair]) -> list[Pair]:
    ranked = sorted(pairs, key=lambda pair: -pair.excess)
    fitting = int((np.cumsum([len(pair.local) for pair in ranked]) <= MOST_ROWS).sum())
    return ranked[: max(fitting, 1)]


def _labels(centres: Sequence[int], name: Callable[[int], str]) -> list[str]:
    if len(centres) <= MOST_ROWS:
        return list(map(name, centres))
    return [*map(name, centres[: MOST_ROWS - 1]), f"{len(centres) - MOST_ROWS + 1:,} more"]


def _few(centres: Sequence[int], name: Callable[[int], str]) -> str:
    return name(centres[0]) + (f" +{len(centres) - 1}" if len(centres) > 1 else "")
