"""Pseudocosts (Bénichou et al.): what branching in each place has gained so far.

Gaps are local, so a place that was worth branching on in one node is worth it in most others.
"""

from typing import NamedTuple

_MEMORY = 0.8  # Old gains fade, since the nodes of a growing tree change.


class PseudocostUpdate(NamedTuple):
    place: int
    """The candidate with the greatest opening in the branching set."""
    side: int
    gain: float
    weight: float


class Pseudocosts:
    def __init__(self, totals: dict[tuple[int, int], tuple[float, float]] | None = None) -> None:
        self._totals = totals or {}

    def copy(self) -> "Pseudocosts":
        return Pseudocosts(dict(self._totals))

    def learn(self, update: PseudocostUpdate) -> None:
        gain, weight = self._totals.get(update[:2], (0.0, 0.0))
        self._totals[update[:2]] = (
            _MEMORY * gain + update.weight * update.gain,
            _MEMORY * weight + update.weight,
        )

    def expected(self, place: int) -> list[float] | None:
        """The gain on each side, if both have been tried."""
        sides = [self._totals.get((place, side)) for side in (0, 1)]
        return [side[0] / side[1] for side in sides if side] if all(sides) else None
