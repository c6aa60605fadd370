"""certify solve"""

from typing import Any

import click

from certify.cli.options import k_option, output_options, problem_options, search_options


@click.command("solve")
@k_option
@click.option("--start", metavar="METHOD", help="Begin from the clustering of project or spectral.")
@click.option(
    "--lp", metavar="SOLVER", help="highs: HiGHS solves the paper's LP, and its duals are the proof."
)
@problem_options
@search_options()
@output_options
def command(k: int | None, start: str | None, lp: str | None, **options: Any) -> None:
    """Find a clustering, and bound the best possible cost."""
    from certify.api.solve import solve
    from certify.cli.job import Job
    from certify.cli.partitioned import run_on_folder
    from certify.readers.partitioned import is_partitioned

    job = Job.from_options(options)
    if is_partitioned(job.file):
        run_on_folder(job, solve, k=k, start=start, lp=lp)
        return
    with job.running() as search:
        certificate = solve(job.file if lp else job.data(), k, start=start, lp=lp, **search, **job.problem)
    job.finish(certificate, {"": certificate})
