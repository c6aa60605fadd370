"""Intervals that contain the true distances and costs, whatever floating point does."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from certify.proof.checker import conditions, sphere
from certify.proof.checker.network import Network
from certify.proof.checker.problem import EPSILON, Floats, Ints, Mask, Problem, SparseMatrix

EARTH_RADIUS_KM = 6371.0088
UNDERFLOW = 1e-150
"""Squaring differences below this may lose them."""
_WIDE, _VALUES_AT_ONCE = 16, 2**15  # Long rows are quicker to take whole, a cache's worth at a time.

# The rounded metrics, each as a function of the Euclidean distance and, exactly, of its square.
ROUNDED: dict[str, tuple[Callable[[Floats], Floats], Callable[[Fraction], int]]] = {
    "euclidean-floor": (np.floor, lambda square: math.isqrt(math.floor(square))),
    "euclidean-round": (
        lambda x: np.floor(x + 0.5),
        lambda square: (math.isqrt(math.floor(4 * square)) + 1) // 2,
    ),
    "euclidean-ceil": (np.ceil, lambda square: _root_up(square)),
    "att": (lambda x: np.ceil(np.sqrt(x * x / 10)), lambda square: _root_up(square / 10)),
}


def _root_up(square: Fraction) -> int:
    return math.isqrt(math.ceil(square) - 1) + 1 if square else 0


def is_whole(array: Floats) -> bool:
    return all(np.array_equal(part, np.floor(part)) for part in (array[:16], array))  # most fail early


class Distances:
    """Bounds on the distances of a problem's pairs. Results are exact where `whole` is set."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.metric = problem, problem.metric
        if isinstance(problem.matrix, Network):
            self.longest, whole = problem.matrix.longest, not problem.distance_error
        elif problem.points is None or problem.sites is None:
            values = problem.matrix.data if isinstance(problem.matrix, SparseMatrix) else problem.matrix
            self.longest = float(values.max(initial=0, where=np.isfinite(values)))
            whole = is_whole(values) and not problem.distance_error
        else:
            self.raw_points, self.raw_sites = problem.points, problem.sites
            self.points, self.sites = (
                sphere.embedded(problem.points, self.metric),
                sphere.embedded(problem.sites, self.metric),
            )
            corners = [end(rows, axis=0) for rows in (self.points, self.sites) for end in (np.min, np.max)]
            extent = np.ptp(corners, axis=0)
            self.longest = float(np.linalg.norm(extent, 1 if self.metric == "manhattan" else 2))
            self.on_grid = is_whole(self.points) and is_whole(self.sites)
            self.error = (self.points.shape[1] + 8) * EPSILON
            no_root = self.metric == "manhattan" or (self.metric, problem.power) == ("euclidean", 2)
            whole = self.metric in ROUNDED or (self.on_grid and no_root)
        reach = self.longest + (problem.points is not None)  # rounding may add 1 to a distance
        dearest = reach**problem.power * problem.weights.max(initial=0)
        self.whole = whole and problem.whole_weights and is_whole(problem.weights) and dearest < 2.0**53
        whole_pairs, self._is_coverage = self.whole, "coverage" in problem.conditions
        if self._is_coverage:
            whole_pairs, dearest = True, 0
        self.has_whole_totals = (
            whole_pairs and not problem.surcharges and conditions.are_whole(problem, 2.0**53)
        )
        self.is_exact = self.has_whole_totals and dearest < 2.0**52 and conditions.are_whole(problem, 2.0**52)
        """Whether the status `optimal` promises equal bounds."""

    def costs(self, clients: Ints, candidates: Ints, side: int) -> Floats:
        """The costs of pairs, rounded down (side -1) or up (+1). The two index arrays broadcast."""
        if self.problem.points is None:
            return self.costs_at(self.problem.entries(clients, candidates), clients, candidates, side)
        gauges = self.gauges(clients, candidates)
        differ = self._differ(gauges, clients, candidates) if side > 0 else np.array(True)
        values = self._powers(gauges, clients, candidates, side)
        costs = self._weighed(values, values > 0 if self.metric in ROUNDED else differ, clients, side)
        if "max_distance" in self.problem.conditions:
            least = values if side < 0 else self._powers(gauges, clients, candidates, -1)
            costs = self._limited(costs, least <= self.limit(side))
        return self.surcharged(costs, clients, candidates)

    def costs_at(self, entries: Floats, clients: Ints, candidates: Ints, side: int) -> Floats:
        """The same, for pairs that have these entries in the matrix."""
        error = self.problem.distance_error
        values = (entries * (1 + side * error) if error else entries) ** self.problem.power
        costs = self._weighed(values, entries > 0, clients, side)
        if "max_distance" in self.problem.conditions:
            costs = self._limited(costs, entries <= self.problem.conditions["max_distance"])
        return self.surcharged(costs, clients, candidates)

    def limit(self, side: int) -> float:
        """The greatest distance that can serve, to the objective's power. Exact distances get no tolerance."""
        limit = float(self.problem.conditions.get("max_distance", math.inf))
        if limit < math.inf and self.problem.points is not None:
            limit = (
                float(math.floor(limit))
                if self.metric in ROUNDED
                else conditions.tolerant_limit(self.problem, side)
            )
        return limit * limit if self.problem.power == 2 else limit

    def _limited(self, costs: Floats, is_within: Mask) -> Floats:
        return np.where(is_within, 0.0 if self._is_coverage else costs, np.inf)

    def surcharged(self, costs: Floats, clients: Ints, candidates: Ints) -> Floats:
        return self.problem.surcharges.added(costs, clients, candidates) if self.problem.surcharges else costs

    def _weighed(self, values: Floats, differ: Mask, clients: Ints, side: int) -> Floats:
        weights = self.problem.weights[clients]
        if self.whole:
            return values * weights
        safe = (values + side * 1e-305) * weights * (1 + side * 4 * EPSILON) + side * 1e-305
        return np.where(differ, np.maximum(safe, 0), 0.0)

    def gauges(self, clients: Ints, candidates: Ints) -> Floats:
        """Manhattan or squared Euclidean distances, from differences of the embedded coordinates."""
        total = np.zeros(np.broadcast_shapes(clients.shape, candidates.shape))
        if self.points.shape[1] >= _WIDE and clients.shape == candidates.shape and total.ndim == 1:
            for head in range(0, len(total), size := 1 + _VALUES_AT_ONCE // self.points.shape[1]):
                part = slice(head, head + size)
                steps = self.points[clients[part]] - self.sites[candidates[part]]
                terms = np.abs(steps) if self.metric == "manhattan" else np.square(steps)
                total[part] = np.cumsum(terms, axis=1)[:, -1]  # in order, so that all machines agree
            return total
        for axis in range(self.points.shape[1]):
            step = self.points[:, axis][clients] - self.sites[:, axis][candidates]
            total += np.abs(step, out=step) if self.metric == "manhattan" else np.square(step, out=step)
        return total

    def from_length(self, length: Floats, side: int) -> Floats:
        """The metric's distance, rounded to one side, for a computed length between embedded points."""
        safe: Floats = np.maximum(length * (1 + side * self.error) + side * UNDERFLOW, 0)
        if self.metric in ROUNDED:
            return ROUNDED[self.metric][0](safe)
        if self.metric not in sphere.CHORDS:
            return safe
        return self._from_chord(safe + side * 4 * self.error, side)  # embedding moved both ends

    def _from_chord(self, chord: Floats, side: int) -> Floats:
        chord = np.clip(chord, 0, 2)
        distance = (
            chord * chord / 2 if self.metric == "cosine" else 2 * EARTH_RADIUS_KM * np.arcsin(chord / 2)
        )
        return np.asarray(distance * (1 + side * 8 * EPSILON))

    def _powers(self, gauges: Floats, clients: Ints, candidates: Ints, side: int) -> Floats:
        power = self.problem.power
        if self.whole and self.metric not in ROUNDED:
            return np.asarray(gauges**power) if self.metric == "manhattan" else gauges
        length = gauges if self.metric == "manhattan" else np.sqrt(gauges)
        if self.metric in ROUNDED and self.metric != "att" and self.on_grid and self.longest < 2.0**24:
            return np.asarray(
                ROUNDED[self.metric][0](length) ** power
            )  # roots of small whole numbers round rightly
        distances = self.from_length(length, side)
        if self.metric in sphere.CHORDS:
            near = np.nonzero(length < min(self.error * sphere.NEAR, 0.5))
            rows, columns = _pairs_at(near, clients, candidates)
            chords = sphere.short_chords(self.metric, self.raw_points, self.raw_sites, rows, columns, side)
            distances[near] = self._from_chord(chords + side * UNDERFLOW, side)
        if self.metric == "haversine":  # The arcsine is steep for far pairs, so use the opposite point.
            far = np.nonzero(gauges > 2)
            points, sites = self._ends(far, clients, candidates)
            rest = self.from_length(np.linalg.norm(points + sites, axis=1), -side)
            distances[far] = np.pi * EARTH_RADIUS_KM * (1 + side * 4 * EPSILON) - rest
        elif self.metric in ROUNDED:
            doubtful = np.nonzero(distances != self.from_length(length, -side))
            distances[doubtful] = self._exactly_rounded(*self._ends(doubtful, clients, candidates))
        return np.asarray(distances**power)

    def _ends(self, chosen: tuple[Ints, ...], clients: Ints, candidates: Ints) -> tuple[Floats, Floats]:
        rows, columns = _pairs_at(chosen, clients, candidates)
        return self.points[rows], self.sites[columns]

    def _exactly_rounded(self, points: Floats, sites: Floats) -> Floats:
        # Each difference is split into a rounded part and its error, so that equal offsets are done once.
        high = points - sites
        back = high - points
        parts = np.ascontiguousarray(np.stack([high, (points - (high - back)) - (sites + back)], axis=2))
        known: dict[bytes, int] = {}
        distances = np.empty(len(parts))
        for at, offset in enumerate(parts):
            if (key := offset.tobytes()) not in known:
                square = sum(((Fraction(a) + Fraction(b)) ** 2 for a, b in offset.tolist()), Fraction())
                known[key] = ROUNDED[self.metric][1](square)
            distances[at] = known[key]
        return distances

    def _differ(self, gauges: Floats, clients: Ints, candidates: Ints) -> np.typing.NDArray[np.bool_]:
        """False where the distance is exactly 0."""
        differ = gauges > 0
        close = np.nonzero(~differ)
        rows, columns = _pairs_at(close, clients, candidates)
        points, sites = self.raw_points[rows], self.raw_sites[columns]
        unequal = (points != sites).any(axis=1)
        if self.metric == "cosine":
            for at in np.flatnonzero(unequal):
                unequal[at] = _direction(points[at]) != _direction(sites[at])
        differ[close] = unequal
        return differ


def _pairs_at(chosen: tuple[Ints, ...], clients: Ints, candidates: Ints) -> tuple[Ints, Ints]:
    rows, columns = np.broadcast_arrays(clients, candidates)
    return rows[chosen], columns[chosen]


def _direction(vector: Floats) -> list[Fraction]:
    longest = Fraction(np.abs(vector).max())
    return [Fraction(value) / longest for value in vector]
