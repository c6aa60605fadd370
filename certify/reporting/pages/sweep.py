"""What the report on a sweep holds."""

from dataclasses import replace
from functools import partial

from certify.reporting.pages import blocks
from certify.reporting.pages.certificate import at_a_glance, unknowns
from certify.reporting.pages.page import Block
from certify.reporting.plots.clusters import plot_clusters
from certify.reporting.plots.sweep import plot_orss, plot_sweep
from certify.reporting.plots.view import view_of
from certify.results.problem_text import listed
from certify.results.sweep import (
    Sweep,
    elbow,
    fewest_sections,
    shortlist_sections,
    sweep_problem,
    sweep_table,
    sweep_verdict,
)
from certify.text.numbers import percent_up


def sweep_report(sweep: Sweep) -> list[Block]:
    possible = [row for row in sweep if row.certificate.status != "infeasible"]
    unproved, found = [row.k for row in possible if row.certificate.status != "optimal"], elbow(sweep)
    widest = percent_up(max(row.certificate.gap for row in possible)) if unproved else "none"
    tiles = [
        ("elbow", f"k = {found[0].k}" if found else "none proved"),
        ("proved optimal", f"{len(possible) - len(unproved)} of {len(possible)}"),
        ("widest gap", widest),
    ]
    quality = f"For no k is any clustering more than {widest} cheaper than the one found."
    questions = [f"whether cheaper clusterings exist for k = {listed(unproved, 8)}"] if unproved else []
    stability, undecided = shortlist_sections(sweep), [row.k for row in sweep if row.verdict == "unknown"]
    if undecided or not stability:
        questions.append(
            f"how stable the clustering is for {f'k = {listed(undecided, 8)}' if undecided else 'each k'}"
        )
    answers = [
        *(("How few", each.title + ".") for each in fewest_sections(sweep)),
        ("How good", quality if unproved else "Every clustering is proved optimal."),
        ("Unknown", unknowns(questions)),
    ]
    caption = (
        "Left: the least possible cost lies in the band between the two lines; where they coincide, it is known. "
        "Right: what remains of that cost when the k-th centre is added. An elbow is a low ratio before a high one."
    )
    cells = [(0.5, [partial(plot, sweep)]) for plot in (plot_sweep, plot_orss)]
    result = [
        *blocks.opening(
            "how many centres?", sweep[0].certificate.instance, (stability or [sweep_verdict(sweep)])[0]
        ),
        *blocks.tiles(tiles),
        *at_a_glance(answers),
        *blocks.figure(2.8, cells, caption),
        *(
            block
            for each in stability
            for block in blocks.section(replace(each, title="Stability", sentences=()))
        ),
        *blocks.section(sweep_problem(sweep)),
        *blocks.section(sweep_table(sweep)),
    ]
    if found and (clustering := found[0].certificate.clustering) and clustering.k:
        cells = [(0.5, [partial(plot_clusters, row.certificate)]) for row in found]
        sides = f"Left: k = {found[0].k}, at the elbow. Right: one centre more. {view_of(clustering).note}"
        result += blocks.figure(2.9, cells, sides)
    return result
