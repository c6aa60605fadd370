"""certify solve"""

from typing import Any

import click

from certify.cli.options import k_option, output_options, problem_options, search_options


@click.command("solve")
@k_option
@problem_options
@search_options
@output_options
def command(k: int | None, **options: Any) -> None:
    """Find a clustering, and bound the best possible cost."""
    from certify.cli.job import Job
    from certify.workflows.solve import solve

    job = Job.from_options(options)
    with job.running() as search:
        certificate = solve(job.file, k, **search, **job.problem)
    job.finish(certificate, {"": certificate})
