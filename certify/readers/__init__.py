"""From whatever the user has to an Instance: one module a format.

Modules that need polars are imported only once there is a table to read.
"""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

from certify.errors import InputError, shown
from certify.problem.instance import Centers, Instance, Source
from certify.problem.keywords import FROM_FILES, ProblemKeywords
from certify.problem.options import check_keywords, choice
from certify.problem.partitioned import NEEDS_MEMORY
from certify.problem.validation import build_instance, stated_metric
from certify.readers.formats.cpmp import looks_like_cpmp, read_cpmp
from certify.readers.formats.networkx_graph import load_graph, read_graph
from certify.readers.formats.orlib import looks_like_orlib, read_orlib
from certify.readers.formats.tsplib import looks_like_tsplib, read_tsplib
from certify.readers.formats.uflp import looks_like_uflp, read_uflp
from certify.readers.names import column_of, is_frame, is_path, names_a_column
from certify.readers.partitioned import is_partitioned
from certify.readers.reading import Reading, distances_only, refuse_unused
from certify.readers.side_data import looked_up
from certify.readers.tables.open import container, read_array, read_table
from certify.readers.tables.source_file import SourceFile
from certify_lp.geometry.metrics import Metric

if TYPE_CHECKING:
    from certify.readers.pipelines.transform import Transform
    from certify.readers.tables.table import Table

_TEXT_READERS = {"orlib": read_orlib, "tsplib": read_tsplib, "uflp": read_uflp, "cpmp": read_cpmp}
FORMATS = ("points", "matrix", "edges", "arcs", "od", *_TEXT_READERS)
_OF_FILES = ("sheet", "header", "decimal")
_OF_TABLES = ("columns", "ignore", "id", "name")
_ANSWERS = ("missing", "symmetric", "ignore_case", "totals", "encoding", "unit")
"""What a proof records as it was given."""
_LONGEST_UNIT = 20


@dataclass(frozen=True, eq=False)
class Transformed:
    """Data whose points are what a pipeline makes of its rows."""

    data: Any
    transform: "Transform"


def read_instance(data: Any, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """The problem that `data` and the keywords state. An Instance passes through."""
    return data if isinstance(data, Instance) else read_with_sites(data, None, **keywords)[0]


def read_with_sites(data: Any, sites: Any, **keywords: Unpack[ProblemKeywords]) -> tuple[Instance, Any]:
    """The problem, and the candidates that `sites` lists as `fixed` would. Its new places become candidates."""
    if is_partitioned(data):
        raise InputError(NEEDS_MEMORY)
    keywords, transform = _checked(keywords), None
    if isinstance(data, Transformed):
        data, transform = data.data, data.transform
    file = SourceFile(data, keywords.get("encoding")) if isinstance(data, str | os.PathLike) else None
    if file is None:
        refuse_unused("data that isn't a file", keywords, *_OF_FILES)
        if "weights" in keywords and keywords.get("columns") is None:
            keywords["weights"] = column_of(data, keywords["weights"])
    if transform is not None:
        from certify.readers.pipelines.transform import read_transformed, table_of

        table = table_of(data) if file is None else read_table(file, keywords)
        reading = read_transformed(transform, data, table, keywords)
    else:
        reading = _read_object(data, None, keywords) if file is None else _read_file(file, keywords)
    source, stated, chosen = looked_up(reading, keywords, sites)
    given: Any = (data, sites, *map(keywords.get, FROM_FILES))
    files = tuple(os.path.abspath(path) for path in given if is_path(path))
    answers = {name: value for name in (*_OF_FILES, *_ANSWERS) if (value := keywords.get(name)) is not None}
    instance = build_instance(
        reading.values, replace(source, files=files, recipe=answers | source.recipe), **stated
    )
    if instance.metric is Metric.HAVERSINE and keywords.get("unit") not in (None, "km"):
        raise InputError(f"great-circle distances are in km, so unit can't be {shown(keywords['unit'])}")
    return instance, chosen


def _checked(keywords: ProblemKeywords) -> ProblemKeywords:
    check_keywords(keywords)
    if keywords.get("decimal") not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {shown(keywords['decimal'])}")
    if (unit := keywords.get("unit")) is not None and not (
        isinstance(unit, str) and 0 < len(unit) <= _LONGEST_UNIT
    ):
        raise InputError(f"unit must be a short word such as 'km' or 'min', not {shown(unit)}")
    if keywords.get("missing") not in (None, "error"):
        keywords["missing"] = choice("missing", keywords["missing"], ("error", "drop"))
    if keywords.get("format") is not None:
        keywords["format"] = choice("format", keywords["format"], FORMATS)
    if keywords.get("format") == "matrix":
        keywords |= distances_only("the format 'matrix'", keywords)
    return keywords


def _read_file(file: SourceFile, keywords: ProblemKeywords) -> Reading:
    kind, form = container(file), keywords.get("format")
    if kind in ("npy", "sparse"):
        return _read_object(read_array(file), file.name, keywords)
    if kind in ("graphml", "edgelist"):
        refuse_unused(f"the graph in {file.name}", keywords, *_OF_FILES, "ignore", "id", "name")
        reading = read_graph(load_graph(file, kind, form == "arcs"), file.name, keywords)
        reading.source.recipe["format"] = form
        return reading
    if form is None and kind == "text":
        if file.name.lower().removesuffix(".gz").endswith((".edges", ".edgelist")):
            keywords["format"] = "edges"
        elif looks_like_tsplib(file.head):
            form = "tsplib"
        elif looks_like_orlib(file.head) and keywords.get("columns") is None:
            form = "orlib"
        elif keywords.get("columns") is None and looks_like_uflp(file.head, lambda: file.text):
            form = "uflp"
        elif keywords.get("columns") is None and looks_like_cpmp(file.head):
            form = "cpmp"
    if form in _TEXT_READERS:
        refuse_unused(f"the {form} file {file.name}", keywords, *_OF_FILES, *_OF_TABLES)
        return _TEXT_READERS[form](file.text, file.name, keywords)
    is_matrix = stated_metric(keywords) is Metric.PRECOMPUTED and keywords.get("format") in (None, "matrix")
    return _read_table(read_table(file, keywords, is_matrix), keywords)


def _read_object(data: Any, name: str | None, keywords: ProblemKeywords) -> Reading:
    if keywords.get("format") in _TEXT_READERS:
        raise InputError(f"the format {keywords['format']} applies only to text files")
    if hasattr(data, "is_directed"):
        refuse_unused("a graph", keywords, "ignore", "format", "id", "name")
        return read_graph(data, None, keywords)
    chooses = any(keywords.get(keyword) is not None for keyword in _OF_TABLES)
    chooses = chooses or names_a_column(keywords.get("weights"), lambda _: None)
    has_pairs = keywords.get("format") in ("edges", "arcs", "od")
    if not (chooses or has_pairs or is_frame(data)):
        return Reading(data, Source(name))
    if hasattr(data, "tocsr"):
        raise InputError("a sparse matrix has no columns to choose by columns, ignore, weights or format")
    from certify.readers.tables.frames import table_from

    return _read_table(table_from(data, name or "data"), keywords, verbatim=not is_frame(data))


def _read_table(table: "Table", keywords: ProblemKeywords, verbatim: bool = False) -> Reading:
    from certify.readers.formats.pairs import pair_format, read_edges, read_origins, with_titled_ends
    from certify.readers.formats.points import read_rows

    table = with_titled_ends(table, keywords)
    form = keywords.get("format") or pair_format(table, keywords)
    if form in ("edges", "arcs"):
        return read_edges(table, form == "arcs", keywords)
    if form == "od":
        return read_origins(table, keywords)
    reading = read_rows(table, keywords, verbatim)
    reading.source.recipe["format"] = "matrix" if stated_metric(keywords) is Metric.PRECOMPUTED else "points"
    return reading


def read_discrete(data: Any, call: str, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """The problem with its centres among the candidates, whatever the objective's default is."""
    if choice("centers", keywords.get("centers") or "data", Centers) is Centers.ANYWHERE:
        raise InputError(f'{call} takes its centres among the candidates; use solve for centers="anywhere"')
    keywords["centers"] = "data"
    return (
        replace(data, centers=Centers.DATA) if isinstance(data, Instance) else read_instance(data, **keywords)
    )
