"""Rounded Euclidean distances, exact also where a floating-point root lands on the wrong side."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import inlined, kernel


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    a_high, b_high = a * 134217729.0, b * 134217729.0  # 2²⁷ + 1 splits a float into halves
    a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
    a_low, b_low, product = a - a_high, b - b_high, a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@inlined
def two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@kernel
def _add_product(parts: Floats, count: int, a: float, b: float) -> int:
    """Add a·b, without error, to a sum that is kept as non-overlapping parts of growing size."""
    for term in two_product(a, b):
        kept = 0
        for at in range(count):
            term, parts[kept] = two_sum(term, parts[at])
            kept += parts[kept] != 0
        parts[kept] = term
        count = kept + (term != 0)
    return count


@kernel
def _excess(point: Floats, site: Floats, length: float, divisor: float, parts: Floats) -> float:
    """A number with the exact sign of ‖point − site‖² − divisor·length²."""
    count = _add_product(parts, len(parts) * 0, -divisor * length, length)
    for axis in range(len(point)):
        high, low = two_sum(point[axis], -site[axis])
        count = _add_product(parts, count, high, high)
        if low:
            count = _add_product(parts, count, 2 * high, low)
            count = _add_product(parts, count, low, low)
    return float(parts[count - 1]) if count else 0.0


@kernel
def round_distances(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    points: Floats,
    sites: Floats,
    divisor: float,
    offset: float,
    upward: bool,
    doubt: float,
) -> None:
    """Turn squared distances into rounded ones. Roots within `doubt` of a step, relatively, are redone."""
    parts = np.empty(2100)
    for column in range(len(start)):
        values = cost[start[column] : end[column]]
        for at in range(len(values)):
            values[at] = np.sqrt(values[at] / divisor) + offset
        if doubt:
            for at in range(len(values)):
                step = np.rint(values[at])
                if abs(values[at] - step) < doubt * step:
                    point = points[client[start[column] + at]]
                    values[at] = (
                        step + np.sign(_excess(point, sites[column], step - offset, divisor, parts)) / 2
                    )
        for at in range(len(values)):
            values[at] = np.ceil(values[at]) if upward else np.floor(values[at])
