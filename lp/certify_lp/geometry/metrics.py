"""The distances that a problem can state."""

from enum import StrEnum
from typing import NamedTuple

EARTH_RADIUS_KM = 6371.0088


class Metric(StrEnum):
    EUCLIDEAN = "euclidean"
    EUCLIDEAN_FLOOR = "euclidean-floor"
    EUCLIDEAN_ROUND = "euclidean-round"
    EUCLIDEAN_CEIL = "euclidean-ceil"
    ATT = "att"
    MANHATTAN = "manhattan"
    COSINE = "cosine"
    HAVERSINE = "haversine"
    PRECOMPUTED = "precomputed"


SPHERICAL = (Metric.COSINE, Metric.HAVERSINE)


class Rounding(NamedTuple):
    """The distance is √(squared Euclidean distance / divisor) + offset, rounded up or down."""

    divisor: float
    offset: float
    upward: bool


ROUNDINGS = {
    Metric.EUCLIDEAN_FLOOR: Rounding(1.0, 0.0, upward=False),
    Metric.EUCLIDEAN_ROUND: Rounding(1.0, 0.5, upward=False),
    Metric.EUCLIDEAN_CEIL: Rounding(1.0, 0.0, upward=True),
    Metric.ATT: Rounding(10.0, 0.0, upward=True),
}
