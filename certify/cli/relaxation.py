"""certify relaxation"""

from typing import Any

import click

from certify.cli.options import json_option, k_option, problem_options, search_options


@click.command("relaxation")
@k_option
@click.option("--method", default="auto", metavar="NAME", help="auto, or full to hand HiGHS the whole LP.")
@problem_options
@search_options(gap=0.0)  # The integrality gap is often smaller than the usual one.
@click.option("--output", "-o", metavar="FILE", help="Write the fractional solution and the duals by name.")
@json_option
def command(k: int | None, method: str, **options: Any) -> None:
    """Solve the LP relaxation, and bound its integrality gap.

    The time limit holds for the search for the optimal cost. The LP is always solved in full.
    """
    from certify.api.integrality import integrality_gap
    from certify.api.relaxation import relaxation
    from certify.cli.job import Job
    from certify.errors import InputError

    job = Job.from_options(options | {"save": None, "report": None})
    if job.draws_a_map:
        raise InputError(f"{job.output}: a relaxation is written as a table, not as GeoJSON")
    with job.running() as search:
        result = integrality_gap(relaxation(job.file, k, method, **job.problem), **search)
    job.finish(result, {})
