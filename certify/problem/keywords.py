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
_condition = partial(Keyword, Role.CONDITION)
Text = str | None
Switch = bool | None


class ProblemKeywords(TypedDict, total=False):
    objective: Annotated[str, _problem(str, "NAME", "kmedian (the default), kmeans or coverage.")]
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
    outliers: Annotated[
        Any, _condition(int, "COUNT", "Rows that may be left out for free; below 1, a share.")
    ]
    max_distance: Annotated[Any, _condition(float, "DISTANCE", "A centre can't serve a client farther away.")]
    penalty: Annotated[Any, _condition(float, "COST", "The cost of leaving out a unit of weight.")]
    opening_costs: Annotated[
        Any, _condition(float, "COST_OR_FILE", "Added for each open centre; k is then a maximum.")
    ]
    capacities: Annotated[Any, _condition(float, "AMOUNT_OR_FILE", "The demand that each centre can serve.")]
    demands: Annotated[
        Any, _condition(float, "COLUMN_OR_FILE", "Each client's demand; by default its weight.")
    ]
    size_min: Annotated[Any, _condition(int, "ROWS", "The fewest rows in each cluster.")]
    size_max: Annotated[Any, _condition(int, "ROWS", "The most rows in each cluster.")]
    unit: Annotated[Text, _layout(str, "WORD", "What the distances are measured in, such as km or min.")]
    format: Annotated[
        Text, _layout(str, "NAME", "points, matrix, edges, arcs, od, orlib, uflp, cpmp or tsplib.")
    ]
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
AMOUNTS = ("opening_costs", "capacities", "demands")
"""These may name a column, which is then no coordinate."""
FROM_FILES = ("weights", "candidates", "fixed", *AMOUNTS)
"""These may name a file of their own."""


def keywords_in(role: Role) -> list[str]:
    return [name for name, keyword in KEYWORDS.items() if keyword.role is role]
