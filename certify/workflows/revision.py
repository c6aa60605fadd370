"""A finished certificate, restated for another clustering."""

from dataclasses import replace

from certify.model.instance import Centers
from certify.model.reduction import Reduction
from certify.model.results import Certificate, Clustering, Status
from certify_lp.bracket import ROUNDING_ALLOWANCE, relative_gap


def with_clustering(
    certificate: Certificate, clustering: Clustering, gap: float, reduction: Reduction
) -> Certificate:
    """The same lower bound, with the status that is true of this clustering for the requested `gap`."""
    is_discrete = reduction.instance.centers is Centers.DATA
    is_exact = is_discrete and reduction.costs.integral and clustering.cost < 2.0**53
    reached, status = relative_gap(certificate.lower_bound, clustering.cost), certificate.status
    if reached <= (0 if is_exact else ROUNDING_ALLOWANCE):
        status = Status.OPTIMAL
    elif reached <= gap:
        status = Status.WITHIN_GAP
    elif status not in (Status.TIME_LIMIT, Status.INTERRUPTED):
        status = Status.STALLED
    return replace(certificate, clustering=clustering, status=status)
