"""What the report on a stability analysis holds."""

from dataclasses import replace
from functools import partial

from certify.files import FilePath
from certify.reporting.pages import blocks
from certify.reporting.pages.answers import answers, headline
from certify.reporting.pages.certificate import findings, rival_figure
from certify.reporting.pages.method import method_page
from certify.reporting.pages.page import Block
from certify.reporting.plots.beta import plot_beta
from certify.reporting.plots.core import plot_cluster_firmness, plot_core
from certify.reporting.plots.pairing import (
    MOST_ROWS,
    drawn_pairs,
    full_name,
    plot_pairing,
    plot_swaps,
    short_names,
    telling_swaps,
)
from certify.reporting.plots.thresholds import plot_resilience, plot_separation
from certify.reporting.plots.view import view_of
from certify.results.comparison import proved_saving
from certify.solver.postsolve import clustering_at
from certify.stability.analysis import Analysis
from certify.stability.pairing.swaps import Pairing, Swap
from certify.text.numbers import about, up
from certify.text.sections import Section

_MOST_SWAPS = 48
_VERDICTS = {"stable": "stable", "unstable": "unstable", "unknown": "stability unknown"}


def analysis_report(analysis: Analysis, proof: FilePath | None) -> list[Block]:
    certificate, (verdict, *tables) = analysis.certificate, analysis.verdict_sections()
    rows = answers(certificate, analysis.main)
    if (cost := _cheaper_cost(analysis)) is not None:
        rows.append(("Look out", f"The analysis came across cheaper centres, which cost {up(cost)}."))
    rows += [
        ("Look out", "The analysis was interrupted; what it states holds all the same.")
    ] * analysis.interrupted
    title = Section(f"{headline(certificate)}; {_VERDICTS[analysis.verdict]}")
    return [
        *findings(certificate, "stability analysis", title, rows),
        *rival_figure(analysis.main),
        *blocks.section(replace(verdict, title="What the verdict means")),
        *(block for table in tables for block in blocks.section(table)),
        *_core_figure(analysis),
        *method_page(certificate, proof, measured=analysis.beta),
        *blocks.section(analysis.paper_section()),
        *_paper_figures(analysis),
        *(_pairing(analysis, analysis.pairing) if analysis.pairing else []),
    ]


def _cheaper_cost(analysis: Analysis) -> float | None:
    certificate, centres = analysis.certificate, analysis.resilience.centers
    if not len(centres):
        return None
    cost = clustering_at(certificate.instance, centres).cost
    return cost if proved_saving(certificate.optimum.high, cost) > 0 else None


def _core_figure(analysis: Analysis) -> list[Block]:
    """Nothing where the rival's picture says it all."""
    clustering, core = analysis.certificate.clustering, analysis.core
    if clustering is None or not core.applies or (analysis.verdict == "unstable" and not core.mask.any()):
        return []
    caption = (
        "A firm point is proved to keep its cluster in every clustering of nearly the best cost, with each point "
        f"at its nearest centre. A movable one changes cluster in at least one of them. {view_of(clustering).note}"
    )
    cells = [(0.64, [partial(plot_core, analysis)]), (0.36, [partial(plot_cluster_firmness, analysis)])]
    return blocks.figure(3.3, cells, caption)


def _paper_figures(analysis: Analysis) -> list[Block]:
    if analysis.certificate.clustering is None:
        return []
    beta, alpha, gamma = (partial(plot, analysis) for plot in (plot_beta, plot_resilience, plot_separation))
    caption = (
        "β says how costly it is for a point to join another cluster; a few points on a border can make it small, "
        "which the curve shows. α* is the factor by which costs can be distorted before other centres become optimal. "
        "γ compares the distances between clusters with their spread. Most real data falls short of both thresholds."
    )
    return blocks.figure(1.9, [(0.45, [beta]), (0.55, [alpha, gamma])], caption)


def _pairing(analysis: Analysis, pairing: Pairing) -> list[Block]:
    if not pairing.pairs:
        return []
    caption = (
        "Γ joins each centre that only the reference solution has to the nearest that only the local one has; "
        "a band is a pair. Each test swap exchanges centres within a pair. Theorem 5.3's proof, or our form of "
        "it for squared costs, bounds its change in cost from above; the reference is the best solution found."
    )
    cells = [(0.5, [partial(plot, analysis)]) for plot in (plot_pairing, plot_swaps)]
    swaps = telling_swaps(pairing)[:_MOST_SWAPS]
    lines = max(len(swaps), sum(len(pair.local) for pair in drawn_pairs(pairing)), 3)
    drawing = blocks.figure(0.85 + 0.17 * min(lines, MOST_ROWS), cells, caption)
    rows = [("out", "in", "change", "bound", ""), *(_swap_row(analysis, pairing, swap) for swap in swaps)]
    title = blocks.heading("Where the difference in cost comes from")
    return [*title, *drawing[1:], blocks.space(0.08), *blocks.table(rows)]


def _swap_row(analysis: Analysis, pairing: Pairing, swap: Swap) -> tuple[str, ...]:
    short = short_names(analysis, pairing)
    sides = (
        "; ".join(": ".join(dict.fromkeys([short(index), full_name(analysis, index)])) for index in side)
        for side in (swap.leaving, swap.entering)
    )
    remark = "breaks the bound" if not swap.holds else "improves" if swap.improves else ""
    return (*sides, about(swap.change), about(swap.bound), remark)
