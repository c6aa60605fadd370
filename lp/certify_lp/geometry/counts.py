"""The side conditions that count rows, which are those that free centres allow."""

from typing import NamedTuple

import numpy as np

from certify_lp.runtime.arrays import Floats


class Sizes(NamedTuple):
    """The rows in each cluster. A *toll* on a cluster's rows prices the limit: above 0 `most`, and below 0 `least`."""

    least: int
    most: int

    def rebates(self, tolls: Floats) -> Floats:
        """What the tolls take from clusters that are at their limits."""
        return np.asarray(tolls * np.where(tolls > 0, self.most, self.least))


class Counts(NamedTuple):
    outliers: int = 0
    sizes: Sizes | None = None

    @property
    def has_least(self) -> bool:
        """Whether a cluster can do harm, so that multipliers and the price of a centre may be negative."""
        return self.sizes is not None and self.sizes.least > 0

    def thinned(self, factor: int) -> "Counts":
        """For one row in so many, rounded so that a solution still exists."""
        sizes = self.sizes and Sizes(self.sizes.least // factor, -(-self.sizes.most // factor))
        return Counts(-(-self.outliers // factor), sizes)


NO_COUNTS = Counts()
