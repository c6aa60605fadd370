"""A result as the output of a notebook's cell: its answer, a small picture, and the rest of its summary."""

from base64 import b64encode
from io import BytesIO
from typing import Any

from certify.errors import InputError
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import is_plan
from certify.results.sweep import Sweep
from certify.stability.analysis import Analysis
from certify.text.sections import Readable, as_html

_INCHES, _DPI, _SCREEN_DPI = (5.6, 3.4), 150, 96
_MOST_NAMED = 15


def as_cell(result: Readable) -> str:
    sections = result.sections()
    if isinstance(result, Analysis):
        sections[-1:-1] = result.certificate.sections()
    subject: object = result.certificate if isinstance(result, Analysis) else result
    subject = subject.clustering if isinstance(subject, Certificate) else subject
    if not isinstance(subject, Clustering | Sweep):
        return as_html(sections)
    try:
        source = "data:image/png;base64," + b64encode(_picture(subject)).decode()
    except InputError:  # The data is too large to draw.
        return as_html(sections)
    image = f'<img src="{source}" width="{_INCHES[0] * _SCREEN_DPI:.0f}" alt="A picture of the result">'
    return as_html(sections[:1]) + image + as_html(sections[1:])


def _picture(subject: Any) -> bytes:
    from matplotlib.figure import Figure

    from certify.reporting.plots.clusters import plot_clusters
    from certify.reporting.plots.map import draw_map
    from certify.reporting.plots.style import prepared, styled
    from certify.reporting.plots.sweep import plot_sweep

    with styled():
        figure, content = Figure(_INCHES, layout="constrained"), BytesIO()
        ax = figure.add_subplot()
        if isinstance(subject, Sweep):
            plot_sweep(subject, ax)
        elif is_plan(subject.instance):
            draw_map(prepared(ax, "The plan"), subject, named=subject.k <= _MOST_NAMED)
        else:
            plot_clusters(subject, ax)
        figure.savefig(content, format="png", dpi=_DPI)
    return content.getvalue()
