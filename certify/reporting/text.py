"""The summary that a command prints."""

import numpy as np

from certify.reporting.clusters import cluster_section
from certify.results.certificate import Certificate
from certify.results.clustering import cluster_name
from certify.results.problem_text import client_name, client_noun
from certify.stability.analysis import Analysis
from certify.stability.distribution.beta import Beta, beta
from certify.text.numbers import counted
from certify.text.sections import Readable, Section, as_text

_MOST_CLUSTERS, _MOST_MOVED = 15, 8


def summary(result: Readable) -> str:
    """What print() shows; for a certificate also β and the clusters, and for an analysis its certificate."""
    sections = result.sections()
    if isinstance(result, Analysis):
        sections[-1:-1] = result.certificate.sections()
    if isinstance(result, Certificate) and result.clustering:
        if not result.instance.conditions:
            sections.append(beta_section(beta(result)))
        sections.append(cluster_section(result.clustering, _MOST_CLUSTERS))
        if result.better:
            sections.append(moved_section(result, _MOST_MOVED))
    return as_text(sections)


def beta_section(measured: Beta) -> Section:
    meaning = "That is the margin of the most doubtful point, and noise can have a large one too."
    if measured.certificate.instance.conditions:
        return Section("The margin β", [measured.statement])
    advice = "For a verdict on stability, run certify stability or analyze()."
    return Section("The margin β", [measured.statement, *[meaning] * measured.applies, advice])


def moved_section(audit: Certificate, most: int) -> Section:
    assert audit.clustering is not None
    assert audit.better is not None
    instance, moved, noun = audit.instance, audit.moved, client_noun(audit.instance)
    if not len(moved):
        return Section("The cheaper clustering", [f"It groups the {noun}s as yours does, at better centres."])
    title = f"The cheaper clustering moves {counted(len(moved), noun)}"
    before, after = audit.clustering.labels, np.append(audit.counterparts, -1)[audit.better.labels]
    rows = [
        (client_name(instance, row), *(cluster_name(audit.clustering, side[row]) for side in (before, after)))
        for row in moved[:most].tolist()
    ]
    return Section(title + f"; the first {most}" * (len(moved) > most), table=[(noun, "from", "to"), *rows])
