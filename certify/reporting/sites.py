"""The table of a plan's sites and their replacements."""

from typing import Any

import polars as pl

from certify.problem.validation import check_search_options
from certify.readers.tables.forks import refuse_broken_fork
from certify.reporting.rows import candidate_column, in_users_kind
from certify.results.certificate import Certificate
from certify.stability.common import checked_certificate
from certify.stability.sites import measure_alternatives
from certify_lp.runtime.deadline import Deadline


def site_alternatives(certificate: Certificate, time_limit: float | None = 60) -> Any:
    """For each chosen candidate, how much the optimal cost rises if it is forbidden, and what replaces it.

    The rise lies between `loss_low` and `loss_high`. It is infinite for a fixed site, and for one without which
    some client can't be served. The table is of the same kind as that of `assignments`.
    """
    certificate = checked_certificate(certificate, takes_conditions=True)
    check_search_options(time_limit=time_limit)
    refuse_broken_fork()
    deadline = Deadline(time_limit)
    with deadline.catching_ctrl_c():
        rows = measure_alternatives(certificate, deadline)
    sites, lows, highs, replacements = zip(*rows, strict=True) if rows else ((),) * 4
    everyone = candidate_column(certificate.instance)
    table = pl.DataFrame(
        {
            "site": everyone.gather(pl.Series(sites, dtype=pl.Int64)),
            "loss_low": pl.Series(lows, dtype=pl.Float64),
            "loss_high": pl.Series(highs, dtype=pl.Float64),
            "replacement": everyone.gather(pl.Series(replacements, dtype=pl.Int64)),
        }
    )
    return in_users_kind(table, certificate.instance)
