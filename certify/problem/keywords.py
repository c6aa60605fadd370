"""The keywords of every call that takes `data`, each declared once. docs/data.md describes them.

The commands' options, the estimator's parameters and the keywords that a proof may hold all follow from here.
"""

from enum import Enum, auto
from functools import partial
from typing import Annotated, Any, NamedTuple, TypedDict


class Role(Enum):
    LAYOUT = auto()  # It finds the numbers in a file, so the same numbers in another form don't need it.
    PROBLEM = auto()
    CONDITION = auto()  # A side condition. Presolve steps and kinds of evidence have to accept it by name.


class Keyword(NamedTuple):
    role: Role
    saved_as: type | None
    """Its type in a proof's header, unless it is saved as an array."""
    usage: str
    """On the command line: a name for its value or, for a switch, the option that turns it off."""
    help: str


_layout, _problem = partial(Keyword, Role.LAYOUT), partial(Keyword, Role.PROBLEM)
Text = str | None
Switch = bool | None


class ProblemKeywords(TypedDict, total=False):
    objective: Annotated[str, _problem(str, "NAME", "kmedian (the default) or kmeans.")]
    centers: Annotated[Text, _problem(str, "KIND", "data, or anywhere (the default for Euclidean k-means).")]
    metric: Annotated[Text, _problem(str, "NAME", "euclidean, manhattan, cosine, haversine or precomputed.")]
    columns: Annotated[Any, _layout(list, "LIST", "The columns to cluster, as x,y or by number, as 2-5.")]
    ignore: Annotated[Any, _layout(list, "LIST", "Columns to leave out.")]
    id: Annotated[Any, _layout(str, "COLUMN", "What identifies rows, for --fixed and joined files.")]
    name: Annotated[Any, _layout(str, "COLUMN", "The column whose names are shown.")]
    missing: Annotated[Text, _problem(str, "RULE", "error (the default), or drop: such rows get label -1.")]
    weights: Annotated[Any, _problem(str, "COLUMN_OR_FILE", "The weight of each row.")]
    standardize: Annotated[bool, _problem(bool, "", "Give each column mean 0 and deviation 1.")]
    candidates: Annotated[Any, _problem(list, "FILE", "Where centres may be: coordinates, or nodes.")]
    fixed: Annotated[
        Any, _problem(None, "LIST_OR_FILE", "Open candidates: names, indices from 0, or places.")
    ]
    format: Annotated[Text, _layout(str, "NAME", "points, matrix, edges, arcs, od, orlib or tsplib.")]
    sheet: Annotated[Text, _layout(str, "NAME", "The sheet of a workbook.")]
    header: Annotated[Switch, _layout(bool, "--no-header", "Whether the first row holds titles.")]
    decimal: Annotated[Text, _layout(str, "MARK", "The decimal mark, if in doubt.")]
    encoding: Annotated[Text, _layout(str, "CODEC", "The codec of text files, such as shift_jis.")]
    totals: Annotated[Switch, _layout(bool, "--no-totals", "Whether the last row sums up the others.")]
    symmetric: Annotated[Switch, _problem(bool, "--asymmetric", "Whether a distance holds both ways.")]
    ignore_case: Annotated[Switch, _problem(bool, "--match-case", "Whether OAK is Oak in a list of pairs.")]
    same_points: Annotated[
        Switch, _problem(bool, "--different-points", "Whether clients are the candidates.")
    ]


KEYWORDS: dict[str, Keyword] = {
    name: hint.__metadata__[0] for name, hint in ProblemKeywords.__annotations__.items()
}


def keywords_in(role: Role) -> list[str]:
    return [name for name, keyword in KEYWORDS.items() if keyword.role is role]
