"""certify stability"""

from typing import Any

import click

from certify.cli.options import k_option, output_options, problem_options, search_options


@click.command("stability")
@k_option
@click.option("--eps", type=float, help="Find the stable core for costs within this share of the optimum.")
@click.option("--delta", default=0.0, help="The share of the points that β may ignore.")
@problem_options
@search_options
@output_options
def command(k: int | None, eps: float | None, delta: float, **options: Any) -> None:
    """Solve, and measure how stable the clustering is.

    The time limit holds once for the solve and once for the analysis.
    """
    from certify.api.solve import solve
    from certify.cli.job import Job
    from certify.problem.options import number_between
    from certify.stability.analysis import analyze
    from certify.stability.core.measure import checked_eps

    job = Job.from_options(options)
    asked: dict[str, Any] = {"delta": number_between("delta", delta, 0, 1)}
    if eps is not None:
        asked["eps"] = checked_eps(eps)
    with job.running() as search:
        certificate = solve(job.file, k, **search, **job.problem)
        goes_on = certificate.clustering is not None and certificate.status != "interrupted"
        result = (
            analyze(certificate, time_limit=job.time_limit, seed=job.seed, **asked)
            if goes_on
            else certificate
        )
    job.finish(result, {"": certificate})
