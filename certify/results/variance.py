"""How much of the points' variance k-means explains."""

import numpy as np

from certify.problem.instance import Instance
from certify.results.comparison import Interval
from certify_lp.geometry.metrics import Metric

_VALUES_AT_ONCE = 2**17
_ROUNDING = 1e-9  # Far above the relative error of the scatter's sums.


def explained_variance(instance: Instance, cost: float, lower_bound: float) -> Interval | None:
    """The share that a clustering of this cost explains, and the most that any does. None unless that has a meaning."""
    if (
        instance.rows is None
        or instance.metric is not Metric.EUCLIDEAN
        or instance.power != 2
        or instance.conditions
    ):
        return None
    rows, weights = instance.rows, instance.weights
    size = 1 + _VALUES_AT_ONCE // rows.shape[1]
    parts = [slice(head, head + size) for head in range(0, len(rows), size)]
    # Offsets from one of the points keep their digits, however far from the origin the data lies.
    anchor, shares = rows[weights.argmax()].astype(np.float64), weights / weights.sum()
    mean = np.sum([shares[part] @ (rows[part] - anchor) for part in parts], axis=0)
    scatter = sum(float(weights[part] @ np.square(rows[part] - anchor - mean).sum(axis=1)) for part in parts)
    if not scatter > 1e-280:
        return None
    return Interval(1 - cost / scatter * (1 + _ROUNDING), 1 - lower_bound / scatter * (1 - _ROUNDING))
