"""The last page of a report: the problem as it was stated, the bounds, how they were found, and how to check them."""

import shlex
from functools import partial
from pathlib import Path

from certify.files import FilePath
from certify.reporting.pages import blocks
from certify.reporting.pages.page import Block
from certify.reporting.plots.beta import plot_beta_scale
from certify.reporting.plots.bounds import plot_bounds, plot_gap
from certify.reporting.text import beta_section
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate, bounds_section
from certify.results.problem_text import file_name, problem_section
from certify.stability.distribution.beta import Beta, beta
from certify.text.sections import Section


def method_page(
    certificate: Certificate,
    proof: FilePath | None,
    verdict: ApproximationStability | None = None,
    measured: Beta | None = None,
) -> list[Block]:
    """`verdict` is one that only the report sought, and that no proof file holds."""
    result = [
        *blocks.last_part(),
        *blocks.section(problem_section(certificate.instance, certificate.k)),
        *blocks.section(bounds_section(certificate)),
    ]
    if certificate.clustering is not None:
        cells = [(0.5, [partial(plot, certificate)]) for plot in (plot_bounds, plot_gap)]
        caption = "At every moment, the least possible cost is proved to lie between the two bounds."
        result += blocks.figure(1.75, cells, caption)
    if certificate.status != "infeasible":
        result += _checking(certificate, proof)
    if verdict is not None:
        origin = (
            "The report sought this verdict briefly. certify stability goes further, and can save its proof."
        )
        result += blocks.section(Section("The verdict on stability", [*verdict.details, origin]))
    if certificate.clustering is not None and not certificate.instance.conditions:
        measured = measured or beta(certificate)
        result += blocks.section(beta_section(measured))
        if measured.applies and measured.value is not None:
            result += blocks.figure(0.75, [(1.0, [partial(plot_beta_scale, measured)])], "")
    return result


def _checking(certificate: Certificate, proof: FilePath | None) -> list[Block]:
    instance, name = certificate.instance, "result.proof" if proof is None else Path(proof).name
    transform = instance.source.transform
    data = "pipeline[:-1].transform(data)" if transform and not transform.steps else "data"
    saving, command = f"certify.save(result, {name!r})", f"certify.verify({name!r}, {data})"
    if file := file_name(instance):
        saving, command = f"--save {name}", shlex.join(["certify", "verify", name, file])
    checking = "A small, separate checker derives both bounds again from the data and the proof file"
    checking += f", which {saving} writes:" if proof is None else ":"
    return blocks.together(
        [*blocks.section(Section("To check it", [checking])), *blocks.paragraph(command, blocks.CODE)]
    )
