"""certify sweep"""

import re
from typing import Any

import click

from certify.cli.options import output_options, problem_options, search_options


def _values_of_k(text: str) -> list[int]:
    ks: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,6})(?:(?:\.\.|-)([0-9]{1,6}))?\s*", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise click.BadParameter(f"{text!r} is no rising range or list, such as 2..10 or 2,4,8")
        ks += range(int(span[1]), int(span[2] or span[1]) + 1)
    return sorted(set(ks))


@click.command("sweep")
@click.option("-k", "--k", "ks", required=True, type=_values_of_k, metavar="RANGE", help="As 2..10 or 2,4,8.")
@problem_options
@search_options
@output_options
def command(ks: list[int], **options: Any) -> None:
    """Solve for several numbers of centres, and compare them.

    The time limit holds for each k. With --save a.proof, the proofs are a_k2.proof and so on.
    """
    from certify.cli.job import Job
    from certify.workflows.sweep import sweep

    job = Job.from_options(options)
    with job.running(parts=tuple(f"_k{k}" for k in ks)) as search:
        rows = sweep(job.file, ks, **search, **job.problem)
    job.finish(rows, {f"_k{row.k}": row.certificate for row in rows})
