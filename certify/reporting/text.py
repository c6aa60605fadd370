"""A result in words: what print() shows, and the summary that a command prints."""

import numpy as np

from certify.problem.instance import Instance, Objective
from certify.reporting.clusters import REACH_TITLES, client_costs, cluster_sections, figure_words, reach_words
from certify.reporting.distances import own_distances
from certify.reporting.remarks import remarks
from certify.results.certificate import Certificate, bounds_section, verdict_section
from certify.results.clustering import Clustering, centre_name, cluster_name
from certify.results.problem_text import (
    candidate_name,
    client_name,
    client_noun,
    distance_unit,
    is_plan,
    problem_section,
    short_list,
)
from certify.results.sweep import Sweep
from certify.stability.analysis import Analysis
from certify.stability.distribution.beta import Beta, beta
from certify.text.numbers import about, counted, up
from certify.text.sections import Readable, Section, as_text

_MOST_CLUSTERS, _MOST_MOVED = 15, 8


def summary(result: Readable) -> str:
    """What print() shows; for a certificate also β, and for an analysis its certificate."""
    sections = result.sections()
    if isinstance(result, Analysis):
        sections[-1:-1] = result.certificate.sections()
    if isinstance(result, Certificate) and result.clustering and not result.instance.conditions:
        sections.append(beta_section(beta(result)))
    return as_text(sections)


def certificate_sections(certificate: Certificate) -> list[Section]:
    sections, clustering = [verdict_section(certificate)], certificate.clustering
    if clustering is not None:
        sections += plan_sections(certificate)
        sections += cluster_sections(clustering, _MOST_CLUSTERS, "Your" if certificate.audited else "The")
        sections += [Section("Look out", found) for found in [remarks(clustering)] if found]
    if certificate.better:
        sections.append(moved_section(certificate, _MOST_MOVED))
    return [*sections, bounds_section(certificate), problem_section(certificate.instance, certificate.k)]


def plan_sections(certificate: Certificate) -> list[Section]:
    """How far the clients are from their sites; in an audit, beside the same for the cheaper plan."""
    yours, better = certificate.clustering, certificate.better
    if yours is None or not _has_telling_distances(certificate.instance):
        return []
    if better is None or not is_plan(certificate.instance):
        facts = list(zip(REACH_TITLES, reach_words(yours), strict=True))
        return [Section(_reach_title(certificate.instance), facts=facts)]
    titles = ["sites", *REACH_TITLES, "left out", "cost"]
    rows = list(zip(titles, _plan_figures(yours), _plan_figures(better), strict=True))
    rows = [row for row in rows if row != ("left out", "0", "0")]
    return [
        Section(
            "Your sites against the best plan found",
            site_changes(certificate),
            table=[("", "yours", "best plan"), *rows],
        )
    ]


def _has_telling_distances(instance: Instance) -> bool:
    is_in_own_units = not (instance.source.scaling or instance.source.transform)
    return is_plan(instance) or (instance.objective is not Objective.KMEANS and is_in_own_units)


def _reach_title(instance: Instance) -> str:
    return (
        "How far the clients are from their sites"
        if is_plan(instance)
        else "How far the points are from their centres"
    )


def _plan_figures(plan: Clustering) -> list[str]:
    return [
        f"{len(np.unique(plan.solution)):,}",
        *reach_words(plan),
        f"{len(plan.left_out):,}",
        up(plan.cost),
    ]


def site_changes(audit: Certificate) -> list[str]:
    assert audit.clustering is not None
    assert audit.better is not None
    before, after = audit.clustering.solution, audit.better.solution
    changes = {
        "Keep": np.intersect1d(before, after),
        "Close": np.setdiff1d(before, after),
        "Open": np.setdiff1d(after, before),
    }
    return [
        f"{verb} {short_list([candidate_name(audit.instance, int(site)) for site in sites])}."
        for verb, sites in changes.items()
        if len(sites)
    ]


def sweep_reach_sections(sweep: Sweep) -> list[Section]:
    plans = [(row.k, row.certificate.clustering) for row in sweep if row.certificate.clustering]
    if not plans or not _has_telling_distances(plans[0][1].instance):
        return []
    instance = plans[0][1].instance
    rows = [("k", *REACH_TITLES), *((str(k), *reach_words(plan)) for k, plan in plans)]
    if is_plan(instance):
        sites = (short_list([centre_name(plan, at) for at in range(plan.k)]) for _, plan in plans)
        rows = [(*row, last) for row, last in zip(rows, ["sites", *sites], strict=True)]
    return [Section(_reach_title(instance), table=rows)]


def noise_band(measured: Beta) -> tuple[float, float]:
    """The β of evenly spread points. It is greatest on a line, and in many dimensions 1/k for equal clusters,
    which the unequal ones that noise gives can halve.
    """
    certificate = measured.certificate
    k = len(certificate.clustering.distinct) if certificate.clustering else certificate.k
    return 0.5 / k, (certificate.instance.power + 1) / k


def beta_section(measured: Beta) -> Section:
    sentences = [measured.statement]
    if measured.applies and measured.value is not None:
        low, high = noise_band(measured)
        scale = (
            f"That is the margin of the most doubtful point. Evenly spread points, cut into as many clusters, give "
            f"about {about(low, 2)} to {about(high, 2)}. More means gaps between all clusters, and less means that "
            "some overlap or are small."
        )
        sentences.append(scale)
    return Section("The margin β", sentences)


def moved_section(audit: Certificate, most: int) -> Section:
    assert audit.clustering is not None
    assert audit.better is not None
    instance, yours, better = audit.instance, audit.clustering, audit.better
    if is_plan(instance):
        return _reassigned_section(yours, better, most)
    moved, noun = audit.moved, client_noun(instance)
    if not len(moved):
        return Section("The cheaper clustering", [f"It groups the {noun}s as yours does, at better centres."])
    title = f"The cheaper clustering moves {counted(len(moved), noun)}"
    before, after = yours.labels, np.append(audit.counterparts, -1)[better.labels]
    rows = [
        (client_name(instance, row), *(cluster_name(yours, side[row]) for side in (before, after)))
        for row in moved[:most].tolist()
    ]
    return Section(title + f"; the first {most}" * (len(moved) > most), table=[(noun, "from", "to"), *rows])


def _reassigned_section(yours: Clustering, better: Clustering, most: int) -> Section:
    instance, unit = yours.instance, distance_unit(yours.instance)
    before, after = (np.append(plan.solution, -1)[plan.labels] for plan in (yours, better))
    moved = np.flatnonzero((before != after) & (instance.weights > 0))
    change = np.abs(client_costs(yours) - client_costs(better))[moved]

    def served(plan: Clustering, row: int) -> str:
        if plan.labels[row] < 0:
            return "left out"
        return f"{centre_name(plan, plan.labels[row])}, {figure_words(own_distances(plan)[row], unit)}"

    shown = moved[np.argsort(-change, kind="stable")[:most]].tolist()
    rows = [(client_name(instance, row), served(yours, row), served(better, row)) for row in shown]
    title = f"The best plan gives {counted(len(moved), 'client')} another site"
    title += f"; the {most} for which most changes" * (len(moved) > most)
    return Section(title, table=[("client", "from", "to"), *rows] if rows else [])
