"""Writes a report."""

from io import BytesIO
from threading import Lock

import matplotlib.style
from matplotlib.backends.backend_pdf import PdfPages

from certify.errors import InputError
from certify.files import FilePath, writing
from certify.reporting.fonts import placeholders_allowed
from certify.reporting.pages.certificate import certificate_report
from certify.reporting.pages.formats import report_format
from certify.reporting.pages.page import Block, long_sheet, pages
from certify.reporting.pages.stability import analysis_report
from certify.reporting.pages.sweep import sweep_report
from certify.reporting.plots.style import STYLE
from certify.results.certificate import Certificate
from certify.results.sweep import Sweep
from certify.stability.analysis import Analysis

_MOST_PIXELS_HIGH = 60_000
_settings = Lock()  # matplotlib's settings are global.


def report(result: Certificate | Analysis | Sweep, path: FilePath, *, proof: FilePath | None = None) -> None:
    """Write a PDF, PNG or SVG for a certificate, an audit, an analysis or a sweep.

    A PDF has A4 pages; a PNG or SVG holds the same on one long sheet. `proof` is where the proof was saved,
    for the command on the page that verifies it.
    """
    kind = report_format(path)
    with _settings, matplotlib.style.context(["default", STYLE]), placeholders_allowed():
        if isinstance(result, Certificate):
            instance, blocks = result.instance, certificate_report(result, proof)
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
