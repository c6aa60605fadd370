"""An analysis as text."""

from typing import TYPE_CHECKING

from certify.model.display import Section
from certify.stability.wording import NO_CLUSTERING, NO_TIME

if TYPE_CHECKING:
    from certify.stability.results import Analysis


def analysis_sections(analysis: "Analysis") -> list[Section]:
    why_not = NO_TIME if analysis.certificate.clustering else NO_CLUSTERING
    of_the_clustering = [
        ("distribution", analysis.beta.statement),
        ("inner rings", analysis.structure.statement),
        ("separation", analysis.separation.statement),
        ("one fewer", analysis.orss.statement),
    ]
    of_other_solutions = [
        ("resilience", analysis.resilience.statement),
        *(("stable core", core.statement) for core in analysis.cores),
        (
            "pairing",
            analysis.pairing.statement if analysis.pairing else f"The pairing is unknown: {why_not}.",
        ),
    ]
    interrupted = "The analysis was interrupted; what it states holds all the same."
    return [
        Section("How well the clusters stand apart", [interrupted] * analysis.interrupted, of_the_clustering),
        Section("How the other solutions compare", facts=of_other_solutions),
        Section("What the theorems say", facts=[(each.name, each.statement) for each in analysis.theorems]),
    ]
