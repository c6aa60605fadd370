"""certify stability"""

from typing import Any

import click

from certify.cli.options import k_option, output_options, problem_options, search_options


@click.command("stability")
@k_option
@click.option("--labels", metavar="COLUMN_OR_FILE", help="Judge your own clustering, a label a row.")
@click.option("--noise", metavar="RULE", help="For rows labelled -1: ignore, nearest or cluster.")
@click.option("--eps", type=float, help="Compare with the clusterings within this share of the best cost.")
@click.option("--max-moved", default=0.1, show_default=True, help="The share that they may regroup.")
@click.option("--delta", default=0.0, help="The share of the points that β may ignore.")
@problem_options
@search_options()
@output_options
def command(
    k: int | None,
    labels: str | None,
    noise: str | None,
    eps: float | None,
    max_moved: float,
    delta: float,
    **options: Any,
) -> None:
    """Say whether the clustering is stable, with a proof or a rival.

    The time limit holds once for the solve and once for the analysis.
    """
    from certify.api.audit import audit
    from certify.api.solve import solve
    from certify.cli.job import Job
    from certify.errors import InputError
    from certify.problem.keywords import Role, keywords_in
    from certify.problem.options import number_between
    from certify.stability.analysis import analyze
    from certify.stability.approximation.verdict import checked_max_moved
    from certify.stability.common import checked_eps

    job = Job.from_options(options)
    asked: dict[str, Any] = {
        "delta": number_between("delta", delta, 0, 1),
        "max_moved": checked_max_moved(max_moved),
    }
    if eps is not None:
        asked["eps"] = checked_eps(eps)
    if noise is not None and labels is None:
        raise click.UsageError("--noise says what the label -1 means, so it needs --labels")
    if stated := [name for name in keywords_in(Role.CONDITION) if name in job.problem]:
        raise InputError(f"stability is not defined under side conditions, here {' and '.join(stated)}")
    with job.running(labels) as search:
        if labels is None:
            certificate = solve(job.data(), k, **search, **job.problem)
        else:
            certificate = audit(job.file, labels, k=k, noise=noise, **search, **job.problem)
        goes_on = certificate.clustering and "interrupted" not in (
            certificate.status,
            certificate.better_status,
        )
        analysis = (
            analyze(certificate, time_limit=job.time_limit, seed=job.seed, **asked) if goes_on else None
        )
    job.finish(analysis or certificate, {"": certificate}, {"": analysis})
