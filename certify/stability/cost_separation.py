"""Cost separation (ORSS, Section 7.1): how much the last centre saves."""

from dataclasses import dataclass

from certify.errors import NoSolution
from certify.problem.instance import Centers
from certify.results.certificate import Certificate
from certify.results.sweep import orss_interval
from certify.solver.driver import solve_presolved
from certify.solver.presolve import presolve
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated
from certify.stability.discrete import Discrete
from certify.text.numbers import percent_down, percent_up
from certify_lp.runtime.deadline import Deadline

_GAPS = {Centers.DATA: 1e-4, Centers.ANYWHERE: 5e-3}


@dataclass(frozen=True, eq=False, repr=False)
class CostSeparation(Stated):
    """The optimal cost with k centres over that with k − 1 lies between `low` and `high`."""

    low: float
    high: float
    applies: bool


def measure_cost_separation(
    certificate: Certificate, discrete: Discrete | None, seed: int, deadline: Deadline
) -> CostSeparation:
    instance, best, k = certificate.instance, certificate.best, certificate.k
    if k <= max(1, len(instance.fixed)):
        return _blank("does not apply: there is no centre to do without")
    if best is None or deadline.expired:
        return _blank(f"is unknown: {NO_TIME if best else NO_CLUSTERING}")
    if best.cost > 0 and certificate.lower_bound == 0:
        return _blank("is unknown: the certificate has no lower bound above 0")
    presolved = discrete.presolved if discrete else presolve(instance)
    # More precision than the certificate has would hardly narrow the interval.
    gap = max(_GAPS[instance.centers], (1 - certificate.lower_bound / best.cost) / 2 if best.cost else 0)
    try:
        fewer = solve_presolved(presolved, k - 1, gap, deadline, seed, start=best.solution[:-1])
    except NoSolution:
        return _blank("does not apply: one centre fewer can't serve everyone")
    if fewer.upper_bound == 0:
        return _blank("does not apply: the cost is 0 with one centre fewer too")
    orss = orss_interval(certificate, fewer)
    statement = (
        f"The optimal cost for k = {k:,} is between {percent_down(orss.low)} and {percent_up(orss.high, 3)} "
        f"of that for k = {k - 1:,}. The lower this is, the more the last centre matters."
    )
    return CostSeparation(statement, orss.low, orss.high, True)


def _blank(reason: str) -> CostSeparation:
    return CostSeparation(f"Cost separation {reason}.", 0.0, 1.0, False)
