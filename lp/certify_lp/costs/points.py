"""Costs that are computed from coordinates when they are needed."""

import math
from collections.abc import Iterator

import numpy as np

from certify_lp.costs import point_kernels, sphere_kernels
from certify_lp.costs.base import Columns, Costs, Finder
from certify_lp.costs.buffers import in_pieces
from certify_lp.costs.point_kernels import GROUP
from certify_lp.costs.rounding_kernels import round_distances
from certify_lp.geometry.metrics import EARTH_RADIUS_KM, ROUNDINGS, SPHERICAL, Metric
from certify_lp.geometry.spatial_order import BLOCK
from certify_lp.runtime.arrays import EPSILON, Floats, Ints

_CHORD_ERROR = 1e-11
"""The relative error that chords may have. It is small next to the gap that counts as optimal."""
LIMIT_TOLERANCE = 1e-12
"""A computed distance this little above the limit counts as within it, as 0.4 − 0.1 does for 0.3."""


class PointCosts(Costs):
    """Right for points in any order, and fast for those in `spatial_order`.

    `points` and `sites` have been through `embed`; the attributes hold just their coordinates in space. Weights
    are positive; `whole_weights` says that they are exact whole numbers. Pairs farther apart than `limit` are missing.
    """

    def __init__(
        self,
        points: Floats,
        sites: Floats,
        weights: Floats,
        metric: Metric,
        power: int,
        whole_weights: bool,
        limit: float = math.inf,
    ) -> None:
        self.point_rows, self.site_rows, self.weights = points, sites, weights
        self.points = coordinates_of(points, metric)
        self.sites = self.points if sites is points else coordinates_of(sites, metric)
        self.metric, self.power, self.whole_weights = metric, power, whole_weights
        self.n_clients, self.n_candidates = len(points), len(sites)
        self._blocks, self._low, self._high = _box_tree(self.points)
        # A cosine distance is half the squared chord.
        self._factors = weights * 0.5**power if metric is Metric.COSINE else weights
        self._weighted = bool((self._factors != 1).any())
        self._exponent = power / 2 if metric is Metric.EUCLIDEAN else float(power)
        self.limit = limit
        self._state_errors()

    def _state_errors(self) -> None:
        dimensions = self.points.shape[1]
        extent = np.maximum(self._high[1], self.sites.max(axis=0)) - np.minimum(
            self._low[1], self.sites.min(axis=0)
        )
        widest = float(extent.sum() if self.metric is Metric.MANHATTAN else np.sqrt(extent @ extent))
        whole = all(np.array_equal(array, np.floor(array)) for array in (self.points, self.sites))
        self._doubt = 0.0 if whole and widest < 2.0**24 else (dimensions + 8) * EPSILON
        is_squared = self.metric is Metric.EUCLIDEAN and self.power == 2
        has_whole_values = is_squared or self.metric is Metric.MANHATTAN
        heaviest = float(self.weights.max())
        if self.limit < math.inf:
            longest = math.pi * EARTH_RADIUS_KM if self.metric in SPHERICAL else widest + 1
            self.big_m = 2 * min(self.limit, longest) ** self.power * float(self.weights.sum()) or 1.0
        self.integral = (
            self.whole_weights
            and (self.metric in ROUNDINGS or (whole and has_whole_values))
            and (widest + 1) ** self.power * heaviest < 2.0**52
        )
        if self.integral:
            return
        self.relative_error = 4 * (dimensions + 16) * EPSILON
        # For underflow the checker takes 1e-150 off a distance, which its square feels up to about 1e-135.
        self.absolute_error = 1e-140**self.power * max(1.0, heaviest)
        if self.metric in SPHERICAL:
            # Placing a point on the sphere moves it, which only longer chords can bear.
            moved = 8 * (dimensions + 16) * EPSILON
            self.short_chord = moved / _CHORD_ERROR
            self.relative_error += 2 * self.power * (_CHORD_ERROR + 4 * moved)
            if self.metric is Metric.COSINE:  # What the residues miss is of the second order.
                self.absolute_error += (
                    heaviest * _CHORD_ERROR / 2 * (moved * self.short_chord) ** (2 * self.power)
                )

    @property
    def work_per_candidate(self) -> int:
        return self.n_clients * (1 + len(self.points.T) // 8)

    def of_clients(self, clients: Ints) -> "PointCosts":
        return PointCosts(
            self.point_rows[clients],
            self.site_rows,
            self.weights[clients],
            self.metric,
            self.power,
            self.whole_weights,
            self.limit,
        )

    def closest_candidates(self, clients: Ints) -> Ints:
        return clients if self.points is self.sites else super().closest_candidates(clients)

    def finder(self, radii: Floats) -> Finder:
        reach = np.zeros(len(self._blocks) * BLOCK)
        reach[: self.n_clients] = self._gauges_covering(radii)
        greatest = self._greatest_value() if self.limit < math.inf else math.inf
        if greatest < math.inf:
            np.minimum(reach, self._gauges_of(np.array(greatest)), out=reach)
        tree = self._blocks, self._low, self._high, reach, point_kernels.spread_reach(reach, len(self._low))

        def fill(candidates: Ints, columns: Columns) -> int:
            manhattan = self.metric is Metric.MANHATTAN
            return point_kernels.find_pairs(*tree, self.sites, manhattan, candidates, *columns)

        def find(candidates: Ints) -> Iterator[Columns]:
            for part, columns in in_pieces(candidates, GROUP * len(reach), fill):
                if rounding := ROUNDINGS.get(self.metric):
                    round_distances(*columns, self.points, self.sites[part], *rounding, self._doubt)
                elif self.metric is Metric.HAVERSINE:
                    ends = self.point_rows, self.site_rows[part]
                    sphere_kernels.chords_to_arcs(*columns, *ends, self.short_chord**2, EARTH_RADIUS_KM)
                elif self.metric is Metric.COSINE:
                    ends = self.point_rows, self.site_rows[part]
                    sphere_kernels.refine_directions(*columns, *ends, self.short_chord**2)
                if greatest < math.inf:
                    point_kernels.keep_up_to(*columns, greatest)
                point_kernels.weigh(*columns, self._factors, self._exponent, self._weighted)
                yield columns

        return find

    def _gauges_covering(self, radii: Floats) -> Floats:
        """For each client, a gauge that all its pairs with a cost below its radius stay under."""
        with np.errstate(over="ignore"):
            value = (np.maximum(radii, 0) / self._factors) ** (1 / self._exponent)
        return np.where(radii > 0, self._gauges_of(value), 0.0)

    def _greatest_value(self) -> float:
        """The limit as a value before weighing, rounded up by more than the checker's distances are down."""
        if self.metric in ROUNDINGS:
            return self.limit
        error = 8 * (self.points.shape[1] + 16) * EPSILON
        floor = 1e-140
        if self.metric in SPHERICAL:
            floor += _CHORD_ERROR * (error * self.short_chord) ** 2 * (self.metric is Metric.COSINE)
            error = 2 * (_CHORD_ERROR + 4 * error)
        limit = float(self.limit * (1 + LIMIT_TOLERANCE + error) + floor)
        return {Metric.EUCLIDEAN: limit * limit, Metric.COSINE: 2 * limit}.get(self.metric, limit)

    def _gauges_of(self, value: Floats) -> Floats:
        """Gauges above those of all pairs that have these values before weighing."""
        with np.errstate(over="ignore"):
            if rounding := ROUNDINGS.get(self.metric):
                value = (value + 1) ** 2 * rounding.divisor
            elif self.metric is Metric.HAVERSINE:
                value = (2 * np.sin(np.minimum(value / (2 * EARTH_RADIUS_KM), np.pi / 2))) ** 2
            if self.metric in SPHERICAL:
                value = (np.sqrt(value) + self.short_chord * _CHORD_ERROR) ** 2
            return value * (1 + 1e-9) + 1e-300


def _box_tree(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The points in blocks, axis by axis, and the corners of the boxes in the heap above those blocks."""
    n_blocks = -(-len(points) // BLOCK)
    padded = np.concatenate([points, np.repeat(points[-1:], n_blocks * BLOCK - len(points), axis=0)])
    storage = np.empty(padded.size + 8)  # Loads that straddle cache lines would take half as long again.
    blocks = storage[-storage.ctypes.data % 64 // 8 :][: padded.size].reshape(n_blocks, -1, BLOCK)
    blocks[:] = padded.reshape(n_blocks, BLOCK, -1).transpose(0, 2, 1)
    width = 1 << (n_blocks - 1).bit_length()
    low = np.full((2 * width, points.shape[1]), np.inf)
    high = -low
    low[width : width + n_blocks], high[width : width + n_blocks] = blocks.min(axis=2), blocks.max(axis=2)
    while width > 1:
        low[width // 2 : width] = np.minimum(low[width : 2 * width : 2], low[width + 1 : 2 * width : 2])
        high[width // 2 : width] = np.maximum(high[width : 2 * width : 2], high[width + 1 : 2 * width : 2])
        width //= 2
    return blocks, low, high


def embed(coordinates: Floats, metric: Metric) -> Floats:
    """Rows that start with coordinates in which the metric grows with the Euclidean or Manhattan distance.

    On a sphere, as many columns follow for `sphere_kernels`.
    """
    if metric is Metric.COSINE:
        longest = np.abs(coordinates).max(axis=1, keepdims=True)
        scaled = coordinates / longest
        units = np.ascontiguousarray(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))
        rows = np.ascontiguousarray(np.ldexp(coordinates, -np.frexp(longest)[1]))
        coordinates = np.hstack([units, sphere_kernels.direction_residues(rows, units)])
    elif metric is Metric.HAVERSINE:
        latitude, longitude = np.radians(coordinates).T
        ring = np.sin(np.radians(90 - np.abs(coordinates[:, 0])))  # exact to the last digits near a pole too
        in_space = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
        coordinates = np.column_stack([*in_space, coordinates, ring])
    return np.require(coordinates, np.float64, ["C", "W"])


def coordinates_of(rows: Floats, metric: Metric) -> Floats:
    """The part of `embed`'s rows that is a place in space."""
    return np.ascontiguousarray(rows[:, : rows.shape[1] // 2]) if metric in SPHERICAL else rows
