"""certify audit"""

from typing import Any

import click

from certify.cli.options import output_options, problem_options, search_options


@click.command("audit")
@click.option("--labels", required=True, metavar="COLUMN_OR_FILE", help="Your clustering: a label a row.")
@click.option("-k", "--k", type=int, help="The number of centres allowed, if more than the labels use.")
@click.option("--noise", metavar="RULE", help="For rows labelled -1: ignore, nearest or cluster.")
@problem_options
@search_options
@output_options
def command(labels: str, k: int | None, noise: str | None, **options: Any) -> None:
    """Say how far from the best possible your own clustering is."""
    from certify.api.audit import audit
    from certify.cli.job import Job
    from certify.cli.partitioned import run_on_folder
    from certify.readers.partitioned import is_partitioned

    job = Job.from_options(options)
    if is_partitioned(job.file):
        run_on_folder(job, audit, clustering=labels, k=k, noise=noise)
        return
    with job.running(labels) as search:
        certificate = audit(job.file, labels, k=k, noise=noise, **search, **job.problem)
    job.finish(certificate, {"": certificate})
