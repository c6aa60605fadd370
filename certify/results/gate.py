"""Whether an audited clustering costs at most a given share more than the optimum, and that in words."""

import math
from fractions import Fraction
from typing import NamedTuple

from certify.results.comparison import Interval
from certify.text.numbers import down, percent, percent_down, percent_up, up
from certify.text.sections import Section


class Gate(NamedTuple):
    within: float
    cost: Interval
    """Contains the clustering's cost."""
    optimum: Interval
    excess: Interval
    """As a part of the optimal cost."""
    is_optimal: bool

    @property
    def passes(self) -> bool | None:
        factor = 1 + Fraction(repr(self.within))  # so that 102 is within 0.02 of 100
        if self.cost.low > factor * Fraction(self.optimum.high):
            return False
        return True if self.is_optimal or self.cost.high <= factor * Fraction(self.optimum.low) else None

    def section(self) -> Section:
        """The question is about the excess over the optimum, so that is the only share in the answer."""
        allowed, costs = percent(self.within, 6), f"Yours costs {up(self.cost.high)}"
        floor = f"no clustering costs less than {down(self.optimum.low)}"
        if self.passes:
            title = f"Passes: yours costs at most {allowed} more than the best possible"
            return Section(title, [f"{costs}, and {floor}."])
        if self.passes is False:
            found = f"{costs}, and one that costs {up(self.optimum.high)} was found"
            if self.optimum.high > 0:
                found += f", so yours costs at least {percent_down(self.excess.low)} more than the best"
            return Section(f"Fails: yours costs over {allowed} more than the best possible", [f"{found}."])
        if self.excess.high < math.inf:
            floor += f", so yours costs at most {percent_up(self.excess.high, 3)} more than the best"
        title = f"Undecided: it is unknown whether yours is within {allowed} of the best possible"
        return Section(title, [f"{costs}, and {floor}.", "That is no pass."])
