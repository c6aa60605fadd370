"""python -m reports.paper.integrality: the LP's true integrality gap against β, over the Gaussian mixtures."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from certify.reporting.plots.style import percentages
from certify.text.numbers import about, percent_down, percent_up, up
from reports.paper.common import figure_at, write_table
from reports.paper.instances import Outcome, from_command_line
from reports.paper.mixtures import LOOKS

_RESOLUTION = 1e-5
"""The LP's value is known this closely, so a smaller gap can't be told from none."""
_EDGES = (0, 0.25, 0.5, 1, 2, np.inf)
"""Of k·β, since β itself falls like 1/k when each cluster holds 1/k of the points."""


def gap(run: Outcome) -> tuple[float, float]:
    """Bounds on optimum/LP − 1."""
    return max(run.lower / run.lp * (1 - _RESOLUTION) - 1, 0), max(run.upper / run.lp - 1, 0)


def _table(outcomes: list[Outcome], path: Path) -> None:
    rows = []
    for k in LOOKS:
        for start, end in pairwise(_EDGES):
            runs = [run for run in outcomes if run.k == k and start <= k * run.best_beta_low < end]
            if runs:
                low, high = np.array([gap(run) for run in runs]).T
                none, some = (high <= _RESOLUTION).sum(), (low > 0).sum()
                counts = (len(runs), sum(run.proved for run in runs), none, some, len(runs) - none - some)
                largest = f"{percent_down(low.max(), 2)} to {percent_up(high.max())}" if some else ""
                span = f"{about(start)} to {about(end)}" if end < np.inf else f"above {about(start)}"
                rows.append([str(k), span, *(f"{count:,}" for count in counts), largest])
    gapped = [run.k * run.best_beta_high for run in outcomes if gap(run)[1] > _RESOLUTION]
    summary = (
        f"{sum(run.proved for run in outcomes):,} of {len(outcomes):,} instances are proved optimal; for the "
        "others, β is that of the best clustering found. No instance that has or may have a gap has k·β above "
        f'{up(max(gapped, default=0), 3)}. "No gap" means at most {percent_up(_RESOLUTION)}.'
    )
    header = ["k", "k·β", "instances", "proved", "no gap", "a gap", "undecided", "largest gap"]
    write_table(path, "The integrality gap against β", header, rows, summary)


def _figure(outcomes: list[Outcome], path: Path) -> None:
    floor = _RESOLUTION / 3
    with figure_at(path, 8.4, 3.3) as figure:
        axes = figure.subplots(1, len(LOOKS), sharey=True)
        for ax, (k, (colour, marker)) in zip(axes, LOOKS.items(), strict=True):
            rows = [(run.best_beta_low, *gap(run), run.proved) for run in outcomes if run.k == k]
            beta, low, high, proved = np.array(rows).T
            sure, unsure = proved == 1, proved == 0
            spread = floor * np.random.default_rng(0).uniform(0.75, 1.3, len(beta))
            ax.vlines(
                beta[unsure],
                np.maximum(low[unsure], floor),
                high[unsure],
                "grey",
                lw=0.6,
                alpha=0.5,
                label="not proved: an interval",
            )
            ax.plot(
                beta[sure],
                np.where(high > _RESOLUTION, high, spread)[sure],
                marker,
                color=colour,
                ms=2,
                mew=0,
                alpha=0.7,
                label="proved",
            )
            ax.axhline(_RESOLUTION, color="grey", ls="--", lw=0.8)
            ax.set(xscale="log", yscale="log", title=f"k = {k}", xlabel="β of the best clustering")
            ax.spines[["top", "right"]].set_visible(False)
            ax.legend(frameon=False, loc="upper right", markerscale=2)
        ticks = 10.0 ** np.arange(-5, 0)
        axes[0].set_yticks([floor, *ticks], ["none", *(percentages()(tick) for tick in ticks)])
        axes[0].set(ylabel="optimum / LP − 1", ylim=(floor / 1.8, 0.1))
        axes[0].minorticks_off()


def main() -> None:
    outcomes, folder = from_command_line(__doc__)
    _table(outcomes, folder / "integrality.md")
    _figure(outcomes, folder / "integrality.png")


if __name__ == "__main__":
    main()
