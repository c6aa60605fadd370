"""python -m reports.paper.mixtures: cost ratio and β against variance, and the relevant variances."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from certify.reporting.plots.style import BLUE, GREEN, ORANGE, plain_numbers
from certify.text.numbers import about, down, up
from reports.paper.common import figure_at, write_table
from reports.paper.instances import KS, VARIANCES, Outcome, from_command_line

RELEVANT_RATIO, OBSERVED_BETA = 1.05, 0.001
LOOKS = dict(zip(KS, ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^")), strict=True))

Setting = tuple[int, int, float]
Settings = dict[Setting, list[Outcome]]


def by_setting(outcomes: list[Outcome]) -> Settings:
    settings = defaultdict(list)
    for outcome in outcomes:
        settings[outcome.d, outcome.k, outcome.variance].append(outcome)
    return dict(settings)


def ratio(runs: list[Outcome]) -> tuple[float, float]:
    """Bounds on the true clusterings' mean cost over the mean optimum (Definition C.3)."""
    true = sum(run.true_cost for run in runs)
    return true / sum(run.upper for run in runs), true / sum(run.lower for run in runs)


def relevance(runs: list[Outcome]) -> str:
    low, high = ratio(runs)
    return "yes" if high < RELEVANT_RATIO else "no" if low >= RELEVANT_RATIO else "undecided"


def _range(low: float, high: float) -> str:
    return f"{low:.3f}" if high - low < 1e-6 else f"{down(low, 4)} to {up(high, 4)}"


def _settings_table(settings: Settings, path: Path) -> None:
    rows = [
        [
            *map(about, setting),
            f"{sum(run.proved for run in runs)} of {len(runs)}",
            _range(*ratio(runs)),
            relevance(runs),
            *(down(pick([run.true_beta_low for run in runs]), 2) for pick in (np.mean, np.median, np.min)),
            str(sum(run.true_beta_low > OBSERVED_BETA for run in runs)),
            down(np.median([run.best_beta_low for run in runs]), 2),
        ]
        for setting, runs in settings.items()
    ]
    header = [
        "d",
        "k",
        "variance",
        "proved optimal",
        "cost ratio",
        "relevant",
        "mean β",
        "median β",
        "least β",
    ]
    header += [f"with β > {OBSERVED_BETA}", "median β of the best clustering"]
    summary = "β is that of the true clustering, over the optimum, except in the last column."
    write_table(path, "Gaussian mixtures, setting by setting", header, rows, summary)


def _relevant_table(settings: Settings, path: Path) -> None:
    def largest(d: int, k: int) -> str:
        relevant = [variance for variance in VARIANCES[d] if relevance(settings[d, k, variance]) == "yes"]
        beyond = [variance for variance in VARIANCES[d] if relevance(settings[d, k, variance]) == "no"]
        known = [f"up to {about(max(relevant))}" if relevant else "none tried"]
        return ", ".join(known + [f"not {about(variance)}" for variance in beyond[:1]])

    relevant = [runs for runs in settings.values() if relevance(runs) == "yes"]
    betas = [np.array([run.true_beta_low for run in runs]) for runs in relevant]
    passing = {
        name: sum(pick(each) > OBSERVED_BETA for each in betas)
        for name, pick in (("mean", np.mean), ("median", np.median), ("least", np.min))
    }
    instances = [run for runs in relevant for run in runs]
    summary = (
        f"Of {len(relevant)} relevant settings, the true clustering's β exceeds {OBSERVED_BETA} "
        f"in the mean for {passing['mean']}, in the median for {passing['median']}, and on every instance for "
        f"{passing['least']}. Of their {len(instances):,} instances, it is proved to be at most {OBSERVED_BETA} "
        f"for {sum(run.true_beta_high <= OBSERVED_BETA for run in instances):,}, and so is the β of the proved "
        f"optimum for {sum(run.proved and run.best_beta_high <= OBSERVED_BETA for run in instances):,}."
    )
    rows = [[f"d = {d}", *(largest(d, k) for k in KS)] for d in VARIANCES]
    write_table(path, "Table 2: relevant variances", ["", *(f"k = {k}" for k in KS)], rows, summary)


def _draw_row(ax: Axes, settings: Settings, d: int, band: Callable[[list[Outcome]], list[float]]) -> None:
    for k, (colour, marker) in LOOKS.items():
        low, middle, high = np.array([band(settings[d, k, variance]) for variance in VARIANCES[d]]).T
        relevant = [relevance(settings[d, k, variance]) == "yes" for variance in VARIANCES[d]]
        ax.fill_between(VARIANCES[d], low, high, color=colour, alpha=0.15, lw=0)
        ax.plot(VARIANCES[d], middle, color=colour, marker=marker, ms=4, mfc="white", lw=1)
        ax.plot(
            VARIANCES[d], np.where(relevant, middle, np.nan), marker, color=colour, ms=4, label=f"k = {k}"
        )
    ax.set(xscale="log", yscale="log")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.spines[["top", "right"]].set_visible(False)


def _figure(settings: Settings, path: Path) -> None:
    def excess(runs: list[Outcome]) -> list[float]:
        low, high = ratio(runs)
        return [low, low, high]

    def betas(runs: list[Outcome]) -> list[float]:
        return list(np.quantile([run.true_beta_low for run in runs], [0.1, 0.5, 0.9]))

    with figure_at(path, 8.4, 4.6) as figure:
        axes = figure.subplots(2, len(VARIANCES), sharex="col", sharey="row")
        for (top, bottom), d in zip(axes.T, VARIANCES, strict=True):
            for ax, band, mark in ((top, excess, RELEVANT_RATIO), (bottom, betas, OBSERVED_BETA)):
                _draw_row(ax, settings, d, band)
                ax.axhline(mark, color="grey", ls="--", lw=0.8)
            top.set(title=f"d = {d}", ylim=(0.97, 2), yticks=[1, RELEVANT_RATIO, 1.2, 1.5, 2])
            top.yaxis.set(major_formatter=plain_numbers(), minor_formatter=NullFormatter())
            bottom.set_xlabel("variance")
        axes[0, 0].set_ylabel("true cost / optimum")
        axes[1, 0].set_ylabel("β: median, and 10% to 90%")
        title = "filled: a relevant variance"
        figure.legend(
            *axes[0, 0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=3,
            title=title,
            frameon=False,
        )


def main() -> None:
    outcomes, folder = from_command_line(__doc__)
    settings = by_setting(outcomes)
    _settings_table(settings, folder / "mixtures.md")
    _relevant_table(settings, folder / "table2.md")
    _figure(settings, folder / "mixtures.png")


if __name__ == "__main__":
    main()
