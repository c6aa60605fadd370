"""How the bounds ask for better solutions, without knowing how those are found."""

from typing import NamedTuple, Protocol

from certify_lp.costs.base import Columns
from certify_lp.runtime.arrays import Floats, Ints


class Stored(NamedTuple):
    """Some candidates (ascending), and all their pairs below the clients' radii."""

    candidates: Ints
    columns: Columns
    radii: Floats


class Search(Protocol):
    def rounded(self, stored: Stored, openings: Floats, savings: Floats, seed: int) -> tuple[Ints, float]:
        """Centres near a fractional solution on the stored candidates, and a cost that they have at least.

        It is called from several threads at once.
        """

    @property
    def best(self) -> Ints:
        """The best centres so far, if any."""

    def offer(self, centres: Ints) -> None:
        """Take note of centres that may be the best so far."""
