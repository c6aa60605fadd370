"""The summary that a command prints."""

from certify.model.display import Readable, as_text
from certify.model.results import Certificate
from certify.reporting.clusters import cluster_section

_MOST_CLUSTERS = 15


def summary(result: Readable) -> str:
    """What print() shows, and for a certificate also its clusters and β."""
    sections = result.sections()
    if isinstance(result, Certificate) and result.clustering:
        sections.append(cluster_section(result.clustering, _MOST_CLUSTERS))
    return as_text(sections)
