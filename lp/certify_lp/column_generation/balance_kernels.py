"""Multipliers that prove a given clustering optimal, by Agmon's and Motzkin's relaxation method.

They do so if each of its centres saves the same price, and no other place saves more. The first condition is kept
throughout, and each place that breaks the second gives a half-space to project on. `terms` is as in `peak_kernels`.
"""

import numpy as np

from certify_lp.column_generation.peak_kernels import cost_at, local_maxima
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel

_OVERSHOOT = (
    1.8  # Any factor below 2 converges, and a large one ends inside the feasible set, not on its edge.
)
_SWEEPS = 12  # Over the peaks between two climbs, which cost as much as several sweeps.
_CLIMBING_STEPS = 3  # Enough to tell a peak from a slope.
_SAME = 1e-9  # A relative difference that only rounding makes.


@kernel
def _sweep(
    terms: Floats, power: int, labels: Ints, masses: Floats, peaks: Floats, price: float, slack: float
) -> tuple[float, bool]:
    """Project once for each peak that is more than `slack` too high. Returns the price, and whether none was."""
    n, weight, k = len(terms), peaks.shape[1], len(masses)
    gains, taken, softness, is_settled = np.empty(n), np.empty(k), 0.0, True
    for j in range(k):
        softness += 1 / masses[j]
    for at in range(len(peaks)):
        excess = -price
        for i in range(n):
            gains[i] = max(terms[i, weight + 1] - cost_at(terms, power, i, peaks, at), 0.0)
            excess += gains[i]
        if not excess > slack:
            continue
        for j in range(k):
            taken[j] = 0.0
        for i in range(n):
            taken[labels[i]] += terms[i, weight] * (gains[i] > 0)
        # The normal of the half-space, within the directions that raise each cluster's savings alike.
        clusters, length = -1.0, 0.0
        for j in range(k):
            clusters += taken[j] / masses[j]
            length += taken[j] * (1 - taken[j] / masses[j])
        length += clusters * clusters / softness
        if not length * softness > _SAME:  # one of the clustering's own centres
            continue
        step, rise = _OVERSHOOT * excess / length, clusters / softness
        for i in range(n):
            j = labels[i]
            terms[i, weight + 1] -= step * terms[i, weight] * ((gains[i] > 0) + (rise - taken[j]) / masses[j])
        price, is_settled = price - step * rise, False
    return price, is_settled


@kernel
def balance(
    terms: Floats,
    power: int,
    runs: Floats,
    labels: Ints,
    masses: Floats,
    starts: Floats,
    peaks: Floats,
    count: int,
    price: float,
    slack: float,
    rounds: int,
) -> tuple[float, int, bool]:
    """Climb from `starts` and from the first `count` of `peaks`, add the peaks that are too high, and project.

    Returns the price, the number of peaks, and whether a round found none more than `slack` above the price.
    """
    dimensions, most = starts.shape[1], len(starts) + len(peaks)
    places, walls = np.empty((most, dimensions)), np.empty((0, 2, dimensions))
    ceilings, values, tolls = np.full(most, np.inf), np.empty(most), np.empty(most)
    is_settled = True
    for _ in range(rounds):
        size = count + len(starts) * is_settled  # New peaks are sought once the known ones are low enough.
        for at in range(size):
            for axis in range(dimensions):
                places[at, axis] = peaks[at, axis] if at < count else starts[at - count, axis]
        local_maxima(terms, power, runs, None, places[:size], _CLIMBING_STEPS, walls, ceilings, values, tolls)
        known, is_met = count, True
        for at in range(size):
            is_new = values[at] > price + slack
            is_met &= not is_new
            for other in range(at if is_new else 0):
                is_new &= values[other] != values[at]
            if is_new and count < len(peaks):
                for other in range(known):
                    apart = 0.0
                    for axis in range(dimensions):
                        apart += abs(peaks[other, axis] - places[at, axis])
                    is_new &= apart > _SAME * abs(places[at, 0])
                for axis in range(dimensions):
                    peaks[count, axis] = places[at, axis]
                count += is_new
        if is_met and is_settled:
            return price, count, True
        for _ in range(_SWEEPS):
            price, is_settled = _sweep(terms, power, labels, masses, peaks[:count], price, slack)
            if is_settled:
                break
    return price, count, False
