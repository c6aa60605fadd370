"""What the report on a stability analysis holds."""

import math
from functools import partial

from certify.files import FilePath
from certify.reporting.pages import blocks
from certify.reporting.pages.certificate import (
    at_a_glance,
    beta_tile,
    details,
    figures,
    gap_tile,
    open_questions,
    unknowns,
)
from certify.reporting.pages.page import Block
from certify.reporting.plots.beta import plot_beta
from certify.reporting.plots.core import plot_core, plot_core_shares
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
from certify.results.certificate import verdict_section
from certify.results.comparison import proved_saving
from certify.solver.postsolve import clustering_at
from certify.stability.analysis import Analysis
from certify.stability.common import Subject, Verdict
from certify.stability.pairing.swaps import Pairing, Swap
from certify.text.numbers import about, interval, percent, percent_down, span, up

_MOST_SWAPS = 48


def analysis_report(analysis: Analysis, proof: FilePath | None) -> list[Block]:
    certificate = analysis.certificate
    verdict = verdict_section(certificate, with_doubt=False)
    answers = [("How stable", _how_stable(analysis))]
    if (cost := _cheaper_cost(analysis)) is not None:
        answers.insert(0, ("How good", f"The analysis came across cheaper centres, which cost {up(cost)}."))
    answers.append(("Unknown", unknowns(_open_questions(analysis))))
    return [
        *blocks.opening("stability analysis", certificate.instance, verdict),
        *blocks.tiles(_tiles(analysis)),
        *at_a_glance(answers),
        *_figures(analysis),
        *_statements(analysis),
        *(_pairing(analysis, analysis.pairing) if analysis.pairing else []),
        *figures(certificate),
        *details(certificate, proof),
    ]


def _cheaper_cost(analysis: Analysis) -> float | None:
    certificate, centres = analysis.certificate, analysis.resilience.centers
    if not len(centres):
        return None
    cost = clustering_at(certificate.instance, centres).cost
    return cost if proved_saving(certificate.optimum.high, cost) > 0 else None


def _how_stable(analysis: Analysis) -> str:
    core, alpha, weights = analysis.core, analysis.resilience, analysis.certificate.instance.weights
    if not core.applies:
        return core.statement
    whole = "the points" if (weights == 1).all() else "the weight"
    near = f"that costs at most {percent(core.eps)} more than the best found, with each point at its nearest centre,"
    text = f"Every clustering {near} is proved to group {percent_down(core.fraction)} of {whole} as here."
    if not core.fraction:
        text = f"No point is proved to stay in its group in every clustering {near.rstrip(',')}."
    if core.moved.any():
        text += f" At least {percent_down(weights[core.moved].sum() / weights.sum(), 2)} can move."
    if alpha.applies and alpha.unique is Verdict.FAILS:
        return f"{text} Several sets of centres are optimal."
    if alpha.applies and 1 < alpha.low < math.inf:
        rise = percent_down(alpha.low - 1, 2)
        text += f" The optimal centres stay the same if each cost rises by up to {rise}."
    return text


def _tiles(analysis: Analysis) -> list[tuple[str, str]]:
    certificate, core, alpha = analysis.certificate, analysis.core, analysis.resilience
    stays = percent_down(core.fraction) if core.applies else _why_missing(not core.finished)
    bracket = span(alpha.low, alpha.high, 5) if alpha.high < math.inf else interval(alpha.low, alpha.high)
    return [
        gap_tile(certificate),
        (f"proved core, within {percent(core.eps)}", stays),
        ("resilience α*", bracket if alpha.applies else _why_missing(alpha.unique is Verdict.UNKNOWN)),
        beta_tile(analysis.beta),
    ]


def _why_missing(is_unknown: bool) -> str:
    return "unknown" if is_unknown else "does not apply"


def _open_questions(analysis: Analysis) -> list[str]:
    is_settled = analysis.resilience.subject is Subject.OPTIMUM
    questions, core = [] if is_settled else open_questions(analysis.certificate), analysis.core
    if _cheaper_cost(analysis) is not None:
        questions = ["whether a still cheaper clustering exists" for _ in questions]
    if not (core.applies or core.finished):
        questions.append("which points keep their cluster in every nearly optimal clustering")
    if core.applies:
        undecided = int((~core.mask & ~core.moved & (analysis.certificate.instance.weights > 0)).sum())
        if undecided:
            questions.append(f"whether {undecided:,} of the points outside the core can really move")
    if analysis.resilience.unique is Verdict.UNKNOWN:
        questions.append("whether the optimal centres are unique")
    undecided_theorems = [each.name for each in analysis.theorems if each.verdict is Verdict.UNKNOWN]
    if undecided_theorems:
        questions.append(f"whether {' or '.join(undecided_theorems)} applies")
    return questions + ["whatever the interruption cut short"] * analysis.interrupted


def _figures(analysis: Analysis) -> list[Block]:
    clustering = analysis.certificate.clustering
    if clustering is None:
        return []
    core, shares, beta, alpha, gamma = (
        partial(plot, analysis)
        for plot in (plot_core, plot_core_shares, plot_beta, plot_resilience, plot_separation)
    )
    caption = (
        "The core holds the points that every clustering of nearly the best cost groups as this one does, "
        "with each point at its nearest centre. "
        f"{view_of(clustering).note} β says how costly it is for a point to join another cluster; "
        "a few points on a border can make it small, which the curve shows."
    )
    cells = [(0.6, [core]), (0.4, [shares, beta])]
    thresholds = (
        "α* is the factor by which costs can be distorted before other centres become optimal. γ compares "
        "the distances between clusters with their spread. Most real data falls short of both thresholds."
    )
    return [
        *(blocks.figure(3.4, cells, caption) if analysis.core.applies or analysis.beta.applies else []),
        *blocks.figure(0.85, [(0.5, [alpha]), (0.5, [gamma])], thresholds),
    ]


def _statements(analysis: Analysis) -> list[Block]:
    return [block for section in analysis.sections() for block in blocks.section(section)]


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
