"""What branching in each place has gained so far.

Gaps are local, so a place that was worth branching on in one node is worth it in most others.
"""

from typing import NamedTuple


class Lesson(NamedTuple):
    place: int
    """The candidate with the greatest opening in the branching set."""
    side: int
    gain: float
    weight: float


class Experience:
    def __init__(self, totals: dict[tuple[int, int], tuple[float, float]] | None = None) -> None:
        self._totals = totals or {}

    def copy(self) -> "Experience":
        return Experience(dict(self._totals))

    def learn(self, lesson: Lesson) -> None:
        gain, weight = self._totals.get(lesson[:2], (0.0, 0.0))
        # Old lessons fade, since the nodes of a growing tree change.
        self._totals[lesson[:2]] = 0.8 * gain + lesson.weight * lesson.gain, 0.8 * weight + lesson.weight

    def expected(self, place: int) -> list[float] | None:
        """The gain on each side, if both have been tried."""
        sides = [self._totals.get((place, side)) for side in (0, 1)]
        return [side[0] / side[1] for side in sides if side] if all(sides) else None
