"""Cosine and haversine distances, which grow with the chord between two points on the unit sphere.

Placing a point on the sphere moves it by a few roundings. That would swamp a short chord, so those are
derived from the coordinates as given.
"""

import numpy as np

from certify.proof.checker.problem import EPSILON, Floats, Ints

NEAR = 2e12
"""A chord of this many times the embedding's error is known to 12 digits without more work."""
_VALUES_AT_ONCE = 2**18


def embedded(coordinates: Floats, metric: str) -> Floats:
    if metric == "cosine":
        scaled = coordinates / np.abs(coordinates).max(axis=1, keepdims=True)
        return np.asarray(scaled / np.sqrt((scaled * scaled).sum(axis=1, keepdims=True)))
    if metric == "haversine":
        north, east = np.radians(coordinates).T
        return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1)
    return coordinates


def short_chords(metric: str, points: Floats, sites: Floats, rows: Ints, columns: Ints, side: int) -> Floats:
    """For pairs at well under a right angle, rounded down (side -1) or up (+1)."""
    error, chords = 4 * (points.shape[1] + 8) * EPSILON, np.empty(len(rows))
    for head in range(0, len(rows), step := 1 + _VALUES_AT_ONCE // points.shape[1]):
        part = slice(head, head + step)
        chords[part] = CHORDS[metric](points[rows[part]], sites[columns[part]])
    return np.asarray(chords * (1 + side * error) + side * error**2 * (metric == "cosine"))


def _between_places(first: Floats, second: Floats) -> Floats:
    """The haversine formula, whose terms are all positive."""
    east = first[:, 1] - second[:, 1]
    back = east - first[:, 1]
    lost = (first[:, 1] - (east - back)) - (second[:, 1] + back)
    east = (east - 360 * np.rint(east / 360)) + lost  # Whole turns come off exactly.
    rings = np.sin(np.radians(90 - np.abs(first[:, 0]))) * np.sin(np.radians(90 - np.abs(second[:, 0])))
    along, across = np.sin(np.radians(first[:, 0] - second[:, 0]) / 2), np.sin(np.radians(east) / 2)
    return np.asarray(2 * np.sqrt(along * along + rings * across * across))


def _between_directions(first: Floats, second: Floats) -> Floats:
    """From the part of the second row that is orthogonal to the first, with the cancelling product exact."""
    a, b = (np.ldexp(x, -np.frexp(np.abs(x).max(axis=1, keepdims=True))[1]) for x in (first, second))
    multiple = _dot(a, b) / _dot(a, a)
    (a_high, a_low), (m_high, m_low), product = _halves(a), _halves(multiple), multiple * a
    lost = ((a_high * m_high - product) + a_high * m_low + a_low * m_high) + a_low * m_low
    rest = (b - product) - lost
    rest -= _dot(a, rest) / _dot(a, a) * a
    squared_sine = (_dot(rest, rest) / _dot(b, b))[:, 0]
    return np.asarray(np.sqrt(2 * squared_sine / (1 + np.sqrt(1 - squared_sine))))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second)[:, None])


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Dekker's split into two floats whose products are exact."""
    raised = values * (2.0**27 + 1)
    high = raised - (raised - values)
    return high, values - high


CHORDS = {"cosine": _between_directions, "haversine": _between_places}
