"""The status that two bounds earn."""

import math

from certify.results.certificate import Status
from certify_lp.bracket import ROUNDING_ALLOWANCE, relative_gap


def status_of(lower: float, upper: float, gap: float, otherwise: Status, integral: bool = False) -> Status:
    reached = relative_gap(lower, upper)
    if reached <= (0 if integral and upper < 2.0**53 else ROUNDING_ALLOWANCE):
        return Status.OPTIMAL
    return Status.WITHIN_GAP if reached <= gap and upper < math.inf else otherwise


def is_beaten(given: float, best: float, gap: float, integral: bool = False) -> bool:
    return relative_gap(best, given) > (gap if integral else max(gap, ROUNDING_ALLOWANCE))
