"""Writes a report."""

import math
from dataclasses import replace
from io import BytesIO

from matplotlib.backends.backend_pdf import PdfPages

from certify.errors import InputError
from certify.files import FilePath, check_writable, writing
from certify.problem.options import number_between
from certify.reporting.pages.certificate import certificate_report
from certify.reporting.pages.formats import report_format
from certify.reporting.pages.page import Block, long_sheet, pages
from certify.reporting.pages.stability import analysis_report
from certify.reporting.pages.sweep import sweep_report
from certify.reporting.plots.style import styled
from certify.results.certificate import Certificate, Status
from certify.results.sweep import Sweep
from certify.stability.analysis import Analysis
from certify.stability.approximation.verdict import approximation_stability

_MOST_PIXELS_HIGH = 60_000
_PAIRS_A_SECOND = 1.5e7  # Of a row and a centre. With more, a verdict's first passes alone overrun its time.
_PASS_OVERHEAD = 20  # A pass over the rows costs as much as so many more centres.
STABILITY_TIME = (
    2.0  # Enough to show noise unstable and small, clear data stable, and no longer than the drawing takes.
)


def report(
    result: Certificate | Analysis | Sweep,
    path: FilePath,
    *,
    proof: FilePath | None = None,
    stability_time: float = STABILITY_TIME,
) -> None:
    """Write a PDF, PNG or SVG for a certificate, an audit, an analysis or a sweep.

    A PDF has A4 pages; a PNG or SVG holds the same on one long sheet. `proof` is where the proof was saved,
    for the command on the page that verifies it. For a certificate, the report takes up to `stability_time`
    seconds to find out whether it is stable; 0 leaves that out.
    """
    kind = report_format(path)
    seconds, verdict = number_between("stability_time", stability_time, 0, math.inf), None
    if isinstance(result, Certificate) and _can_examine(result, seconds):
        check_writable(path, *result.instance.source.files, proof)
        verdict = approximation_stability(_to_adopt(result), time_limit=seconds)
    with styled():
        if isinstance(result, Certificate):
            instance, blocks = result.instance, certificate_report(result, verdict, proof)
        elif isinstance(result, Analysis):
            instance, blocks = result.certificate.instance, analysis_report(result, proof)
        elif isinstance(result, Sweep):
            instance, blocks = result[0].certificate.instance, sweep_report(result)
        else:
            raise InputError(
                f"report takes a certificate, an analysis or a sweep, not {type(result).__name__}"
            )
        with writing(path, *instance.source.files, proof) as scratch:
            scratch.write_bytes(_drawn(blocks, kind))


def _can_examine(certificate: Certificate, seconds: float) -> bool:
    instance = certificate.instance
    is_in_reach = instance.n_clients * (certificate.k + _PASS_OVERHEAD) <= _PAIRS_A_SECOND * seconds
    return is_in_reach and certificate.clustering is not None and not instance.conditions


def _to_adopt(certificate: Certificate) -> Certificate:
    """That a beaten clustering differs from the best ones is no news, so the question goes to the cheaper one."""
    if certificate.status is not Status.BEATEN:
        return certificate
    status = certificate.better_status or Status.STALLED
    return replace(
        certificate, clustering=certificate.better, status=status, audited=False, better=None, within=None
    )


def _drawn(blocks: list[Block], kind: str) -> bytes:
    content = BytesIO()  # matplotlib can turn a full disk into an error of zlib's
    # Without dates, the same result gives the same file.
    if kind == "pdf":
        with PdfPages(content, metadata={"Title": "certify report", "CreationDate": None}) as document:
            for page in pages(blocks):
                document.savefig(page, dpi=250)
    else:
        sheet = long_sheet(blocks)
        sheet.savefig(
            content,
            format=kind,
            dpi=min(150, _MOST_PIXELS_HIGH / sheet.get_figheight()),
            metadata={"Date": None},
        )
    return content.getvalue()
