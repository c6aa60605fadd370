"""TSPLIB files: coordinates with a declared distance, or an explicit matrix."""

import re

import numpy as np

from certify.errors import InputError, shown, unknown
from certify.problem.arrays import check_size
from certify.problem.instance import Centers, Objective, Source
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import choice
from certify.problem.validation import checked_points, stated_metric
from certify.readers.formats.plain_numbers import plain_numbers
from certify.readers.reading import Reading, distances_only
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats

_SECTION = re.compile(r"^[ \t]*([A-Z_]+_SECTION|EOF)\b[ \t]*:?", re.MULTILINE)
_FIELD = re.compile(r"^[ \t]*([A-Z_]+)[ \t]*:[ \t]*(\S+)", re.MULTILINE)
_METRICS = {
    "EUC_2D": Metric.EUCLIDEAN_ROUND,
    "EUC_3D": Metric.EUCLIDEAN_ROUND,
    "CEIL_2D": Metric.EUCLIDEAN_CEIL,
    "ATT": Metric.ATT,
    "GEO": Metric.PRECOMPUTED,
}
# Each triangular layout as (is the upper triangle when read by rows, has the diagonal).
_TRIANGLES = {
    f"{side}{diagonal}_{order}": ((side == "UPPER") == (order == "ROW"), bool(diagonal))
    for side in ("UPPER", "LOWER")
    for diagonal in ("", "_DIAG")
    for order in ("ROW", "COL")
}


def looks_like_tsplib(text: str) -> bool:
    head = text[:10_000]
    return "DIMENSION" in dict(_FIELD.findall(head)) and bool(_SECTION.search(head))


def read_tsplib(text: str, name: str, keywords: ProblemKeywords) -> Reading:
    head, *parts = _SECTION.split(text)
    fields, sections = dict(_FIELD.findall(head)), dict(zip(parts[::2], parts[1::2], strict=True))
    if not re.fullmatch(r"0*[1-9]\d{0,11}", fields.get("DIMENSION", "")):
        raise InputError(f"{name} has no DIMENSION with its number of nodes")
    n, kind = int(fields["DIMENSION"]), fields.get("EDGE_WEIGHT_TYPE", "")

    def numbers(section: str, *counts: int) -> Floats:
        if section not in sections:
            raise InputError(f"{name} has no {section}")
        values = plain_numbers(sections[section], name, text[: text.index(section)])
        if len(values) not in counts:
            raise InputError(f"{name}: {section} has {len(values)} numbers; {n} nodes need {counts[0]}")
        return values

    if kind == "EXPLICIT":
        check_size(name, n, n)
        layout = fields.get("EDGE_WEIGHT_FORMAT", "")
        matrix = _explicit(numbers("EDGE_WEIGHT_SECTION", _count(layout, n, name)), layout, n)
        drawn = "DISPLAY_DATA_SECTION" in sections
        places = numbers("DISPLAY_DATA_SECTION", 3 * n).reshape(n, 3)[:, 1:] if drawn else None
        nodes = range(1, n + 1)
        source = Source(name, client_names=nodes, candidate_names=nodes, layout=places)
        return Reading(matrix, source, distances_only(name, keywords))
    rows = numbers("NODE_COORD_SECTION", (4 if kind.endswith("3D") else 3) * n).reshape(n, -1)
    return _from_coordinates(rows, kind, name, keywords)


def _from_coordinates(rows: Floats, kind: str, name: str, keywords: ProblemKeywords) -> Reading:
    points = checked_points(rows[:, 1:], Source(name), Metric.EUCLIDEAN)
    nodes = np.nan_to_num(rows[:, 0]).clip(0, 2.0**53).astype(np.int64).tolist()
    metric = stated_metric(keywords) or _default_metric(kind, name, keywords)
    if kind == "GEO" and metric in (Metric.PRECOMPUTED, Metric.HAVERSINE):
        degrees = np.trunc(points)
        points = degrees + 5 * (points - degrees) / 3  # written as degrees.minutes
    if metric is not Metric.PRECOMPUTED:
        source = Source(name, ("x", "y", "z")[: points.shape[1]], nodes, nodes)
        return Reading(points, source, {"metric": metric})
    if kind != "GEO":
        raise InputError(f"{name} gives coordinates, so the metric 'precomputed' can't be used")
    check_size(name, len(points), len(points), "; the metric 'haversine' needs no matrix")
    source = Source(
        name, client_names=nodes, candidate_names=nodes, layout=points[:, ::-1].copy(), is_geographic=True
    )
    return Reading(_geographical(points), source, {"metric": metric})


def _default_metric(kind: str, name: str, keywords: ProblemKeywords) -> Metric:
    """The declared distance, except that free centres, which k-means defaults to, need the plain one."""
    if keywords.get("centers") is not None:
        free = choice("centers", keywords["centers"], Centers) is Centers.ANYWHERE
    else:
        is_kmeans = choice("objective", keywords.get("objective", "kmedian"), Objective) is Objective.KMEANS
        unrestricted = keywords.get("candidates") is None and keywords.get("fixed") is None
        free = is_kmeans and unrestricted and kind.startswith(("EUC", "CEIL"))
    if free and not kind.startswith(("EUC", "CEIL")):
        raise InputError(
            f"{name} declares the distance {shown(kind)}, but free centres need the Euclidean one; "
            "pass centers='data', or metric='euclidean' to replace it"
        )
    if free:
        return Metric.EUCLIDEAN
    if kind not in _METRICS:
        raise InputError(f"{name}: the EDGE_WEIGHT_TYPE {shown(kind)} isn't supported; pass a metric")
    return _METRICS[kind]


def _count(layout: str, n: int, name: str) -> int:
    if layout == "FULL_MATRIX":
        return n * n
    if layout not in _TRIANGLES:
        raise unknown(f"{name}: the EDGE_WEIGHT_FORMAT", layout, ["FULL_MATRIX", *_TRIANGLES])
    return n * (n + 1 if _TRIANGLES[layout][1] else n - 1) // 2


def _explicit(values: Floats, layout: str, n: int) -> Floats:
    if layout == "FULL_MATRIX":
        matrix = values.reshape(n, n)
    else:
        upper, diagonal = _TRIANGLES[layout]
        given = np.tri(n, k=0 if diagonal else -1, dtype=bool)
        matrix = np.zeros((n, n))
        matrix[given.T if upper else given] = matrix.T[given.T if upper else given] = values
    np.fill_diagonal(matrix, 0)  # asymmetric files put a large number there to forbid loops
    return matrix


def _geographical(degrees: Floats) -> Floats:
    """TSPLIB's distance in whole kilometres, with its own values of π and the radius."""
    north, east = (3.141592 * degrees / 180).T
    matrix = np.empty((len(degrees), len(degrees)))
    for node, row in enumerate(matrix):
        across = np.cos(east[node] - east)
        cosine = ((1 + across) * np.cos(north[node] - north) - (1 - across) * np.cos(north[node] + north)) / 2
        row[:] = np.floor(6378.388 * np.arccos(cosine.clip(-1, 1)) + 1)
        row[node] = 0
    return matrix
