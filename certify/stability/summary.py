"""An analysis as text."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from certify.stability.results import Analysis

_WIDTH, _MARGIN = 100, 15


def summarize(analysis: "Analysis") -> str:
    pairing = analysis.pairing.statement if analysis.pairing else _why_no_pairing(analysis)
    as_stated = [
        ("Distribution", analysis.beta.statement),
        ("Inner rings", analysis.structure.statement),
        ("Separation", analysis.separation.statement),
        ("One fewer", analysis.orss.statement),
    ]
    discrete = [
        ("Resilience", analysis.resilience.statement),
        *(("Stable core", core.statement) for core in analysis.cores),
        ("Pairing", pairing),
    ]
    theorems = [(theorem.name, theorem.statement) for theorem in analysis.theorems]
    parts = [_entries(as_stated), _entries(discrete), _entries(theorems)]
    if analysis.discrete:
        heading = f"The next results are about {analysis.discrete}. They claim nothing about free centres."
        parts[1] = textwrap.fill(heading, _WIDTH) + "\n" + parts[1]
    if analysis.interrupted:
        parts.append("The analysis was interrupted. What it states is still proved.")
    return "\n\n".join(parts)


def _why_no_pairing(analysis: "Analysis") -> str:
    if analysis.certificate.clustering is None:
        return "The pairing does not apply: no clustering was found."
    return "The pairing is unknown: there was no time to build it."


def _entries(entries: list[tuple[str, str]]) -> str:
    return "\n".join(
        textwrap.fill(text, _WIDTH, initial_indent=title.ljust(_MARGIN), subsequent_indent=" " * _MARGIN)
        for title, text in entries
    )
