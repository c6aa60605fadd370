"""The options that several subcommands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from click import option

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _seconds(value: Any) -> float | None:
    return None if str(value).lower() in ("none", "inf") else float(click.FLOAT(value))


k_option = option("-k", "--k", type=int, help="The number of centres. An OR-Library file supplies its own.")
json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")

problem_options = _together(
    click.argument("file"),
    option("--objective", metavar="NAME", help="kmedian (the default) or kmeans."),
    option(
        "--centers", metavar="KIND", help="data, or anywhere, which is the default for Euclidean k-means."
    ),
    option(
        "--metric",
        metavar="NAME",
        help="euclidean, manhattan, cosine, haversine (the default for latitude and longitude), "
        "euclidean-floor, or precomputed for a matrix of distances.",
    ),
    option("--columns", metavar="LIST", help="The columns to cluster, as x,y or by number from 1, as 2-5."),
    option("--ignore", metavar="LIST", help="Columns to leave out."),
    option("--id", metavar="COLUMN", help="The column that identifies rows, for --fixed and joined files."),
    option("--name", metavar="COLUMN", help="The column whose names are shown."),
    option("--missing", metavar="RULE", help="error (the default), or drop: such rows get the label -1."),
    option("--weights", metavar="COLUMN_OR_FILE", help="The weight of each row."),
    option("--standardize", is_flag=True, help="Give each column mean 0 and deviation 1."),
    option("--candidates", metavar="FILE", help="Where centres may be: coordinates, or a network's nodes."),
    option(
        "--fixed",
        metavar="LIST_OR_FILE",
        help="Candidates that must be open: names, indices from 0, or places.",
    ),
    option("--format", metavar="NAME", help="points, matrix, edges, arcs, od, orlib or tsplib, if in doubt."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    option("--header/--no-header", default=None, help="Whether the first row holds titles, if in doubt."),
    option("--decimal", metavar="MARK", help="The decimal mark, if in doubt."),
    option("--encoding", metavar="CODEC", help="The codec of text files, such as shift_jis."),
    option(
        "--totals/--no-totals", default=None, help="Whether the last row sums up the others, if in doubt."
    ),
    option(
        "--symmetric/--asymmetric", default=None, help="Whether a distance given one way holds both ways."
    ),
    option("--ignore-case/--match-case", default=None, help="Whether OAK is Oak in a list of pairs."),
    option(
        "--same-points/--different-points",
        default=None,
        help="Whether the clients and candidates of sparse distances are the same places.",
    ),
)

search_options = _together(
    option("--gap", default=1e-4, show_default=True, help="Stop at this relative gap; 0 proves optimality."),
    option(
        "--time-limit",
        type=_seconds,
        default="60",
        show_default=True,
        metavar="SECONDS",
        help="Stop after this long; none waits.",
    ),
    option("--seed", default=0, show_default=True, help="The same seed gives the same clustering."),
    option("--scheduler", metavar="ADDRESS", help="A Dask scheduler for the work that splits."),
)

output_options = _together(
    option("--output", "-o", metavar="FILE", help="Write the rows with their cluster and cost."),
    option("--save", metavar="PROOF", help="Write a proof that `certify verify` checks."),
    option("--report", metavar="FILE", help="Write a report, as .pdf, .png or .svg."),
    json_option,
)


def stated(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as keywords."""
    return {name: value for name, value in options.items() if value is not None}
