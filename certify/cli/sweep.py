"""certify sweep"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import click

from certify.cli.options import output_options, problem_options, search_options


def _spans_of_k(text: str) -> list[range]:
    """Highest first, so that a k beyond the data is refused before any range is spelled out."""
    spans = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]+)(?:(?:\.\.|-)([0-9]+))?\s*", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise click.BadParameter(f"{text!r} is no rising range or list, such as 2..10 or 2,4,8")
        spans.append(range(int(span[2] or span[1]), int(span[1]) - 1, -1))
    return sorted(spans, key=lambda span: -span.start)


@click.command("sweep")
@click.option(
    "-k", "--k", "spans", required=True, type=_spans_of_k, metavar="RANGE", help="As 2..10 or 2,4,8."
)
@click.option("--stability", is_flag=True, help="Give each k a verdict on stability, and shortlist the best.")
@problem_options
@search_options()
@output_options
def command(spans: list[range], stability: bool, **options: Any) -> None:
    """Solve for several numbers of centres, and compare them.

    The time limit holds for each k. With --save a.proof, the proofs are a_k2.proof and so on.
    """
    from certify.api.sweep import sweep
    from certify.cli.job import Job

    job = Job.from_options(options)

    def ks() -> Iterator[int]:
        for k in chain(*spans):
            yield k
            job.check_proof(f"_k{k}")  # only now that the sweep has accepted this k

    with job.running(part=f"_k{spans[0].start}") as search:
        rows = sweep(job.data(), ks(), stability=stability, **search, **job.problem)
    job.finish(
        rows,
        {f"_k{row.k}": row.certificate for row in rows},
        {f"_k{row.k}": row.approximation for row in rows},
    )
