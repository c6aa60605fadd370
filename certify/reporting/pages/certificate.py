"""What the report on a certificate or an audit holds, before its last page."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from certify.files import FilePath
from certify.reporting.clusters import REACH_TITLES, cluster_sections, reach_words
from certify.reporting.pages import blocks
from certify.reporting.pages.answers import answers, headline
from certify.reporting.pages.method import method_page
from certify.reporting.pages.page import ROOM, WIDTH, Block, Plot
from certify.reporting.plots.audit import plot_better, plot_given
from certify.reporting.plots.clusters import plot_clusters
from certify.reporting.plots.map import MOST_NAMED, draw_map
from certify.reporting.plots.profiles import has_figures, plot_profiles
from certify.reporting.plots.rival import plot_rival, plot_rivalled
from certify.reporting.plots.style import prepared
from certify.reporting.plots.view import View, view_of
from certify.reporting.portraits import portraits
from certify.reporting.text import moved_section, plan_sections
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import is_plan
from certify.text.sections import Section

_MOST_CLUSTERS, _MOST_MOVED = 300, 36
_PLANE = 2  # So few columns are the picture's axes, and need no plot of their means.
_MOST_NAMED_SMALL, _MOST_NAMED_BESIDE = 40, 12  # On a map that shares its page, and on one of a pair.
_CAPTION, _FRAME, _LEAST_MAP = (
    0.7,
    0.75,
    2.6,
)  # Inches for a figure's caption, for its titles and ticks, and in all.


def certificate_report(
    certificate: Certificate, verdict: ApproximationStability | None, proof: FilePath | None
) -> list[Block]:
    kind = "audit" if certificate.audited else "plan" if is_plan(certificate.instance) else "clusters"
    return [
        *findings(certificate, kind, Section(headline(certificate)), answers(certificate, verdict)),
        *rival_figure(verdict),
        *method_page(certificate, proof, verdict),
    ]


def findings(certificate: Certificate, kind: str, title: Section, rows: list[tuple[str, str]]) -> list[Block]:
    """The answers, the picture, and the tables of the clusters."""
    result = [*blocks.opening(kind, certificate.instance, title), *blocks.answers(rows)]
    yours, better = certificate.clustering, certificate.better
    if yours is None or not yours.k:
        return result
    if not is_plan(certificate.instance):
        result += _cluster_figure(certificate, yours)
    else:
        result += blocks.section(plan_sections(certificate)[0]) if better else _tiles(yours)
        result += _maps(yours, better, ROOM - sum(block.height for block in result) - _CAPTION)
    are_drawn = better is None and len(portraits(yours).titles) > _PLANE and has_figures(portraits(yours))
    sections = cluster_sections(
        yours, _MOST_CLUSTERS, "Your" if certificate.audited else "The", not are_drawn
    )
    if better:
        sections += cluster_sections(better, _MOST_CLUSTERS, "The best plan's") * is_plan(better.instance)
        sections.append(moved_section(certificate, _MOST_MOVED))
    result += [block for section in sections for block in blocks.section(section)]
    # Further figures for the same facts would blur the answers, so they wait for the second page.
    return result + [Block(0, holds_next=True, begins_page=True)] * (
        sum(block.height for block in result) < ROOM
    )


def rival_figure(verdict: ApproximationStability | None) -> list[Block]:
    if verdict is None or verdict.verdict != "unstable" or verdict.certificate.clustering is None:
        return []
    cells = [(0.5, [partial(plot, verdict)]) for plot in (plot_rivalled, plot_rival)]
    caption = "Diamonds mark the points that the rival groups otherwise. "
    caption += view_of(verdict.certificate.clustering).note
    return [*blocks.heading("A rival of nearly the best cost"), *blocks.figure(3.1, cells, caption)[1:]]


def _tiles(plan: Clustering) -> list[Block]:
    return blocks.tiles(list(zip(REACH_TITLES, reach_words(plan), strict=True)))


def _cluster_figure(certificate: Certificate, yours: Clustering) -> list[Block]:
    note = view_of(yours).note
    if certificate.better is not None:
        pair = [(0.5, [partial(plot, certificate)]) for plot in (plot_given, plot_better)]
        matched = "A cluster on the right has the colour and number of the one that it shares most with on the left."
        return blocks.figure(3.2, pair, f"{matched} {note}")
    clusters, each = partial(plot_clusters, yours), "Each cluster has a colour, and its centre is white."
    if len(portraits(yours).titles) <= _PLANE:
        return blocks.figure(4.2, [(1.0, [clusters])], f"{each} {note}")
    caption = f"Left: {each.lower()} {note} Right: red is above the overall mean, and blue below it."
    return blocks.figure(3.2, [(0.48, [clusters]), (0.52, [partial(plot_profiles, yours)])], caption)


def _maps(yours: Clustering, better: Clustering | None, room: float) -> list[Block]:
    """The first takes the rest of the first page. If names don't fit there, a map on a page of its own has them."""
    view, best = view_of(yours), better or yours
    is_weighted = yours.instance.has_unequal_weights
    caption = (
        "A line joins each client to its site. " * view.is_map
        + "Heavier clients are larger. " * is_weighted
        + view.note
    )
    count, room = max(len(yours.distinct), len(best.distinct)), max(room, _LEAST_MAP)
    if better is None:
        is_named = count <= _MOST_NAMED_SMALL
        result = blocks.figure(
            min(room, _height(view, count)), [(1.0, [_map("The plan", yours, is_named)])], caption
        )
        return result + ([] if is_named else _whole_page("The plan", yours))
    is_named = count <= _MOST_NAMED_BESIDE
    today, proposed = _map("Yours", yours, is_named), _map("The best plan", better, is_named, yours)
    if _shape(view) < room / WIDTH / 1.4:  # Wide maps come out larger one above the other.
        result = blocks.figure(min(room, 2 * _height(view, 1)), [(1.0, [today, proposed])], caption)
    else:
        result = blocks.figure(
            min(room, _FRAME + _shape(view) * WIDTH / 2), [(0.5, [today]), (0.5, [proposed])], caption
        )
    return (
        result
        + _whole_page("The best plan", better, yours)
        + ([] if is_named else _whole_page("Yours", yours))
    )


def _whole_page(title: str, plan: Clustering, today: Clustering | None = None) -> list[Block]:
    count = len(plan.distinct)
    if not 0 < count <= MOST_NAMED:
        return []
    height = min(ROOM - _CAPTION, _height(view_of(plan), count))
    return blocks.figure(height, [(1.0, [_map(f"{title}, with every site named", plan, True, today)])], "")


def _map(title: str, plan: Clustering, is_named: bool, today: Clustering | None = None) -> Plot:
    def draw(ax: Axes) -> None:
        draw_map(prepared(ax, title), plan, is_named, today)

    return draw


def _shape(view: View) -> float:
    """The height of the data over its width."""
    if view.aspect is None:
        return 0.7
    width, height = np.ptp(np.vstack([view.clients, view.centres]), axis=0)
    return float(np.clip(height * view.aspect / width, 0.35, 1.4)) if width else 1.0


def _height(view: View, count: int) -> float:
    """Of a map across the page. Many names need room around it."""
    return _FRAME + _shape(view) * (WIDTH - _FRAME / 2) + count / 60
