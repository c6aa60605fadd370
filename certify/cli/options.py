"""The options that several subcommands share."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any, TypeVar

import click
from click import option

from certify.problem.keywords import KEYWORDS, Keyword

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


def _keyword_option(name: str, keyword: Keyword) -> Callable[[Any], Any]:
    flag = "--" + name.replace("_", "-")
    if keyword.saved_as is not bool:
        return option(flag, metavar=keyword.usage, help=keyword.help)
    if keyword.usage:
        return option(f"{flag}/{keyword.usage}", default=None, help=keyword.help)
    return option(flag, is_flag=True, help=keyword.help)


def _log_stages(context: click.Context, _: object, is_verbose: bool) -> None:
    if is_verbose:
        logger, handler = logging.getLogger("certify"), logging.StreamHandler()
        context.call_on_close(partial(logger.setLevel, logger.level))
        context.call_on_close(partial(logger.removeHandler, handler))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)


problem_options = _together(click.argument("file"), *starmap(_keyword_option, KEYWORDS.items()))


def search_options(gap: float = 1e-4) -> Callable[[Command], Command]:
    return _together(
        option(
            "--gap", default=gap, show_default=True, help="Stop at this relative gap; 0 proves optimality."
        ),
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
        option(
            "--verbose",
            "-v",
            is_flag=True,
            expose_value=False,
            callback=_log_stages,
            help="Show each stage's time, its work and why it stopped.",
        ),
    )


output_options = _together(
    option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the rows with their clusters, also as .xlsx or .geojson.",
    ),
    option("--save", metavar="PROOF", help="Write a proof that `certify verify` checks."),
    option("--report", metavar="FILE", help="Write a report, as .pdf, .png or .svg."),
    json_option,
)


def stated(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as keywords."""
    return {name: value for name, value in options.items() if value is not None}
