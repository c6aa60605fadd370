"""What the report on a sweep holds."""

from dataclasses import replace
from functools import partial

from certify.reporting.pages import blocks
from certify.reporting.pages.page import Block
from certify.reporting.plots.clusters import plot_clusters
from certify.reporting.plots.sweep import plot_orss, plot_reach, plot_sweep
from certify.reporting.plots.view import view_of
from certify.reporting.text import sweep_reach_sections
from certify.results.sweep import (
    Sweep,
    elbow,
    fewest_sections,
    shortlist_sections,
    sweep_problem,
    sweep_table,
    sweep_verdict,
)
from certify.text.numbers import listed, percent_up


def sweep_report(sweep: Sweep) -> list[Block]:
    stability, distances, found = shortlist_sections(sweep), sweep_reach_sections(sweep), elbow(sweep)
    caption = (
        "The least possible cost lies in the band between the two lines; where they coincide, it is known."
    )
    cells = (
        [(0.5, [partial(plot, sweep)]) for plot in (plot_reach, plot_sweep)]
        if distances
        else [(1.0, [partial(plot_sweep, sweep)])]
    )
    result = [
        *blocks.opening(
            "how many centres?", sweep[0].certificate.instance, (stability or [sweep_verdict(sweep)])[0]
        ),
        *blocks.answers(_answers(sweep)),
        *blocks.figure(
            2.8,
            cells,
            "Left: the distances with each k. Right: " + caption.lower() if distances else caption,
        ),
    ]
    for section in [*distances, *(replace(each, title="Stability", sentences=()) for each in stability)]:
        result += blocks.section(section)
    if found and (clustering := found[0].certificate.clustering) and clustering.k:
        pair = [(0.5, [partial(plot_clusters, row.certificate)]) for row in found]
        sides = f"Left: k = {found[0].k}, at the elbow. Right: one centre more. {view_of(clustering).note}"
        result += blocks.figure(2.9, pair, sides)
    ratio = "What remains of the least cost when the k-th centre is added. An elbow is a low ratio before a high one."
    return [
        *result,
        *blocks.last_part(),
        *blocks.section(sweep_problem(sweep)),
        *blocks.section(sweep_table(sweep)),
        *blocks.figure(2.4, [(1.0, [partial(plot_orss, sweep)])], ratio),
    ]


def _answers(sweep: Sweep) -> list[tuple[str, str]]:
    possible = [row for row in sweep if row.certificate.status != "infeasible"]
    quality = "Every clustering is proved optimal."
    if unproved := [row.k for row in possible if row.certificate.status != "optimal"]:
        widest = percent_up(max(row.certificate.gap for row in possible))
        quality = (
            f"For no k is any clustering more than {widest} cheaper than the one found. Whether any is cheaper at "
            f"all is unknown for k = {listed(unproved, 8)}."
        )
    verdicts = [
        f"{verdict.capitalize()} for k = {listed(ks, 8)}."
        for verdict in ("stable", "unstable", "unknown")
        if (ks := [row.k for row in sweep if row.verdict == verdict])
    ]
    unexamined = "That was not examined. With stability=True (--stability), each k gets a verdict."
    if sweep[0].certificate.instance.conditions:
        unexamined = "Stability is not defined under side conditions."
    return [
        *(("How few", each.title + ".") for each in fewest_sections(sweep)),
        *[("Elbow", sweep_verdict(sweep).title + ".")] * bool(verdicts),
        ("How good", quality),
        ("How stable", " ".join(verdicts) or unexamined),
    ]
