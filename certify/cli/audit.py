"""certify audit"""

from typing import Any

import click

from certify.cli.options import output_options, problem_options, search_options

_STATUS_OF_GATE = {True: 0, None: 3, False: 4}


@click.command("audit")
@click.option("--labels", metavar="COLUMN_OR_FILE", help="Your clustering: a label a row.")
@click.option("--sites", metavar="NAMES_OR_FILE", help="Or today's sites, which are judged where they stand.")
@click.option("--within", type=float, help="Pass if yours costs at most this share more than the optimum.")
@click.option("-k", "--k", type=int, help="The number of centres allowed, if more than yours uses.")
@click.option("--noise", metavar="RULE", help="For rows labelled -1: ignore, nearest or cluster.")
@problem_options
@search_options()
@output_options
def command(
    labels: str | None,
    sites: str | None,
    within: float | None,
    k: int | None,
    noise: str | None,
    **options: Any,
) -> int:
    """Say how far from the best possible your own clustering, or your sites, are.

    With --within, the exit status is 0 for a pass, 4 for a failure, and 3 if that remains undecided.
    """
    from certify.api.audit import audit
    from certify.cli.job import Job
    from certify.cli.partitioned import run_on_folder
    from certify.readers.partitioned import is_partitioned

    job = Job.from_options(options)
    own: dict[str, Any] = {"clustering": labels, "sites": sites, "within": within, "k": k, "noise": noise}
    if is_partitioned(job.file):
        found = run_on_folder(job, audit, **own)
    else:
        with job.running(labels or sites) as search:
            found = audit(job.file, **own, **search, **job.problem)
        job.finish(found, {"": found})
    return 0 if within is None else _STATUS_OF_GATE[found.passes]
