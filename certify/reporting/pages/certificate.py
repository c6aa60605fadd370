"""What the report on a certificate or an audit holds."""

import shlex
from functools import partial
from pathlib import Path

from certify.files import FilePath
from certify.reporting.clusters import cluster_section
from certify.reporting.pages import blocks
from certify.reporting.pages.page import Block
from certify.reporting.plots.audit import plot_better, plot_given
from certify.reporting.plots.bounds import plot_bounds, plot_gap
from certify.reporting.plots.clusters import plot_clusters
from certify.reporting.plots.view import view_of
from certify.reporting.text import beta_section, moved_section
from certify.results.certificate import (
    Certificate,
    is_proved_optimal,
    is_settled,
    stop_words,
    verdict_section,
)
from certify.results.problem_text import file_name, problem_section
from certify.stability.distribution.beta import Beta, beta
from certify.text.numbers import about, down, percent_up, up
from certify.text.sections import Section

_MOST_CLUSTERS, _MOST_MOVED = 300, 36
_STRONG = blocks.BODY._replace(weight="bold")


def certificate_report(certificate: Certificate, proof: FilePath | None) -> list[Block]:
    kind = "audit of a clustering" if certificate.audited else "how good is this clustering?"
    measured = beta(certificate)
    more = ["whether clusterings of nearly the same cost group the points alike"] * (
        certificate.k > 1 and not certificate.instance.conditions
    )
    answers = [
        ("The margin β", " ".join(beta_section(measured).sentences)),
        ("Unknown", unknowns([*open_questions(certificate), *more])),
    ]
    return [
        *blocks.opening(kind, certificate.instance, verdict_section(certificate, with_doubt=False)),
        *blocks.tiles([*bound_tiles(certificate), beta_tile(measured)]),
        *at_a_glance(answers),
        *figures(certificate),
        *details(certificate, proof),
    ]


def at_a_glance(answers: list[tuple[str, str]]) -> list[Block]:
    return [blocks.space(0.1), *blocks.facts(answers, _STRONG)]


def open_questions(certificate: Certificate) -> list[str]:
    if certificate.clustering is None:
        return ["whether any centres serve everyone"] * (certificate.status != "infeasible")
    cheaper = "still cheaper" if certificate.better else "cheaper"
    return [] if is_settled(certificate) else [f"whether a {cheaper} clustering exists"]


def unknowns(questions: list[str]) -> str:
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in questions) or "None of the above is in doubt."


def bound_tiles(certificate: Certificate) -> list[tuple[str, str]]:
    if certificate.status == "infeasible":
        return [("cost", "no solution")]
    cost = up(certificate.upper_bound) if certificate.clustering else "none found"
    tiles = [("your cost" if certificate.audited else "cost", cost)]
    if certificate.better:
        tiles.append(("best found", up(certificate.better.cost)))
    return [*tiles, ("proved lower bound", down(certificate.lower_bound)), gap_tile(certificate)]


def gap_tile(certificate: Certificate) -> tuple[str, str]:
    return "gap", "none" if is_proved_optimal(certificate) else percent_up(certificate.gap)


def beta_tile(measured: Beta) -> tuple[str, str]:
    if measured.value is None and not measured.certificate.instance.conditions:
        return "margin β", "unknown"
    return "margin β", about(
        measured.value, 3
    ) if measured.applies and measured.value is not None else "does not apply"


def figures(certificate: Certificate) -> list[Block]:
    if certificate.clustering is None or not all(
        each.k for each in (certificate.clustering, certificate.best) if each
    ):
        return []
    note = view_of(certificate.clustering).note
    bounds, gap = partial(plot_bounds, certificate), partial(plot_gap, certificate)
    proved = "At every moment, the least possible cost is proved to lie between the two bounds."
    if certificate.better is None:
        cells = [(0.6, [partial(plot_clusters, certificate)]), (0.4, [bounds, gap])]
        return blocks.figure(
            3.5,
            cells,
            f"Left: each cluster in a colour, with its centre in white. {note} Right: {proved.lower()}",
        )
    pair = [(0.5, [partial(plot, certificate)]) for plot in (plot_given, plot_better)]
    matched = (
        "A cluster on the right has the colour and number of the one that it shares most with on the left."
    )
    return [
        *blocks.figure(3.3, pair, f"{matched} {note}"),
        *blocks.figure(1.75, [(0.5, [bounds]), (0.5, [gap])], proved),
    ]


def details(certificate: Certificate, proof: FilePath | None) -> list[Block]:
    result = [
        *blocks.section(problem_section(certificate.instance, certificate.k)),
        *_grounds(certificate, proof),
    ]
    if certificate.clustering:
        title = "Your clusters" if certificate.audited else "The clusters"
        result += blocks.section(cluster_section(certificate.clustering, _MOST_CLUSTERS, title))
    if certificate.better:
        result += blocks.section(moved_section(certificate, _MOST_MOVED))
    return result


def _grounds(certificate: Certificate, proof: FilePath | None) -> list[Block]:
    instance, name = certificate.instance, "result.proof" if proof is None else Path(proof).name
    saving, command = f"certify.save(result, {name!r})", f"certify.verify({name!r}, data)"
    if data := file_name(instance):
        saving, command = f"--save {name}", shlex.join(["certify", "verify", name, data])
    checking = "A small, separate checker derives both bounds again from the data and the proof file"
    rows = [
        ("method", f"for the lower bound: {certificate.method}"),
        ("stopped", stop_words(certificate)),
        ("to check it", checking + (f", which {saving} writes:" if proof is None else ":")),
    ]
    grounds = blocks.section(Section("The proof", facts=rows))
    return blocks.together([*grounds, *blocks.paragraph(command, blocks.CODE, blocks.INDENT)])
