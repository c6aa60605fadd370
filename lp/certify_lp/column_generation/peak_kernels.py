"""Climbs to the peaks of ρ. A row of `terms` is a point, its weight and its multiplier.

`runs` holds the two corners of the box around each RUN points.
"""

import numpy as np

from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian.selection import kth_greatest
from certify_lp.runtime.arrays import Floats, Indices
from certify_lp.runtime.compiled import inlined, kernel

RUN = 64
_DEEPENINGS = 4  # Searches ever further out for rows that make up the least size, before all are taken.


@kernel
def best_toll(gains: Floats, sizes: Sizes, settled: int, low: float, high: float) -> float:
    """The toll in this range that admits an allowed number of rows. `settled` more gain at least `high`."""
    positive = settled
    for gain in gains:
        positive += gain > 0
    if high > 0 and (positive > sizes.most or low > 0):
        rank, low = sizes.most - settled, max(low, 0.0)
    elif low < 0 and (positive < sizes.least or high < 0):
        rank, high = sizes.least - settled, min(high, 0.0)
    else:
        return 0.0
    if rank < 0 or rank > len(gains):
        return high if rank < 0 else low
    first_out, last_in = kth_greatest(gains, rank + 1) if rank < len(gains) else low, high
    for gain in gains[:rank]:
        last_in = min(last_in, gain)
    first_out, last_in = min(max(first_out, low), high), max(last_in, low)
    return last_in if first_out == -np.inf else (first_out + last_in) / 2


@inlined
def squared_to_run(runs: Floats, cell: int, places: Floats, j: int) -> float:
    squared = 0.0
    for axis in range(places.shape[1]):
        squared += max(runs[cell, 0, axis] - places[j, axis], places[j, axis] - runs[cell, 1, axis], 0.0) ** 2
    return squared


@inlined
def cost_at(terms: Floats, power: int, i: int, places: Floats, j: int) -> float:
    squared = 0.0
    for axis in range(places.shape[1]):
        squared += (terms[i, axis] - places[j, axis]) ** 2
    return float(terms[i, places.shape[1]] * (squared if power == 2 else np.sqrt(squared)))


@kernel
def reaches(terms: Floats, n_runs: int) -> Floats:
    """For each run, the greatest multiplier for a unit of weight, and the least weight."""
    reach, weight = np.empty((n_runs, 2)), terms.shape[1] - 2
    for cell in range(n_runs):
        most, lightest = 0.0, np.inf
        for i in range(cell * RUN, min(cell * RUN + RUN, len(terms))):
            most, lightest = (
                max(most, terms[i, weight + 1] / terms[i, weight]),
                min(lightest, terms[i, weight]),
            )
        reach[cell, 0], reach[cell, 1] = most, lightest
    return reach


@inlined
def may_gain(
    power: int, runs: Floats, reach: Floats, cell: int, places: Floats, j: int, floor: float
) -> bool:
    """Whether a point of the run may gain more than `floor` at this place."""
    most = reach[cell, 0] - min(floor, 0.0) / reach[cell, 1]
    return bool(squared_to_run(runs, cell, places, j) <= (most if power == 2 else most * most))


@inlined
def _gather(
    terms: Floats,
    power: int,
    runs: Floats,
    reach: Floats,
    places: Floats,
    j: int,
    floor: float,
    gainers: Indices,
    gains: Floats,
) -> int:
    count = np.uint64(0)
    for cell in range(len(runs)):
        if may_gain(power, runs, reach, cell, places, j, floor):
            for i in range(np.uint64(cell * RUN), np.uint64(min(cell * RUN + RUN, len(terms)))):
                gain = terms[i, places.shape[1] + 1] - cost_at(terms, power, i, places, j)
                gainers[count], gains[count] = i, gain
                count += np.uint64(gain > floor)
    return int(np.int64(count))


@kernel
def local_maxima(
    terms: Floats,
    power: int,
    runs: Floats,
    sizes: Sizes | None,
    places: Floats,
    steps: int,
    walls: Floats,
    ceilings: Floats,
    values: Floats,
    tolls: Floats,
) -> None:
    """Move each of `places` uphill by mean shift or Weiszfeld's steps, and find ρ and the toll where it ends.

    Where ρ is above its ceiling, the multipliers are lowered until it isn't. With `walls`, each stays within its own.
    """
    n, dimensions = len(terms), places.shape[1]
    pull, reach = np.empty(dimensions), reaches(terms, len(runs))
    gainers, gains = np.empty(n, np.uint32), np.empty(n)
    if sizes is not None:
        depth = np.abs(terms[:, dimensions + 1]).mean() / 2
    for j in range(len(places)):
        floor, deepenings, ceiling = 0.0, 0, ceilings[j]
        for step in range(steps + 1):
            gained = mass = stuck = force = toll = rebate = 0.0
            count = _gather(terms, power, runs, reach, places, j, floor, gainers, gains)
            if sizes is not None:
                while count < sizes.least and floor > -np.inf:
                    floor, deepenings = (
                        3 * floor - depth if deepenings < _DEEPENINGS else -np.inf,
                        deepenings + 1,
                    )
                    count = _gather(terms, power, runs, reach, places, j, floor, gainers, gains)
                toll = best_toll(gains[:count].copy(), sizes, 0, floor, np.inf)
                rebate = toll * (sizes.most if toll > 0 else sizes.least)
            for axis in range(dimensions):
                pull[axis] = 0.0
            for at in range(count):
                i = gainers[at]
                gained, share = (
                    gained + max(gains[at] - toll, 0.0),
                    terms[i, dimensions] * (gains[at] >= toll),
                )
                if power == 1:
                    cost = terms[i, dimensions + 1] - gains[at]
                    stuck += 0.0 if cost else share
                    share = share * (share / cost) if cost else 0.0
                mass += share
                for axis in range(dimensions):
                    pull[axis] += share * (terms[i, axis] - places[j, axis])
            value = gained + rebate
            if step == steps or not mass or (step and value <= values[j] + 1e-12 * abs(values[j])):
                values[j], tolls[j] = value, toll
                kept = max(1 - (value - ceiling) / gained, 0.0) if gained else 0.0
                if sizes is not None and rebate > ceiling:  # The toll has to fall too.
                    toll = ceiling / (sizes.most if ceiling > 0 else max(sizes.least, 1))
                for at in range(count if value > ceiling else 0):
                    terms[gainers[at], dimensions + 1] -= max(gains[at] - toll, 0.0) * (1 - kept)
                break
            values[j], stride = value, 1.0 if step == steps - 1 else 1.8
            if stuck:
                for axis in range(dimensions):
                    force += (pull[axis] / stuck) ** 2
                stride *= 1 - 1 / np.sqrt(max(force, 1.0))
            for axis in range(dimensions):
                places[j, axis] += stride * pull[axis] / mass
                if len(walls):
                    places[j, axis] = min(max(places[j, axis], walls[j, 0, axis]), walls[j, 1, axis])


@kernel
def tolled_pairs(
    terms: Floats,
    power: int,
    runs: Floats,
    places: Floats,
    tolls: Floats,
    start: Indices,
    site: Indices,
    cost: Floats,
) -> int:
    """Count the pairs whose cost and toll are below the multiplier, and store them as far as there is room."""
    reach, near, size = reaches(terms, len(runs)), np.empty(len(places), np.int64), 0
    keys = np.empty(len(places))
    for cell in range(len(runs)):
        count = 0
        for j in range(len(places)):
            if may_gain(power, runs, reach, cell, places, j, tolls[j]):
                at, key = count, cost_at(terms, power, cell * RUN, places, j) + tolls[j]
                while at and keys[at - 1] > key:  # so that the run's rows come out nearly sorted
                    near[at], keys[at], at = near[at - 1], keys[at - 1], at - 1
                near[at], keys[at], count = j, key, count + 1
        for i in range(cell * RUN, min(cell * RUN + RUN, len(terms))):
            for j in near[:count]:
                value = cost_at(terms, power, i, places, j) + tolls[j]
                if size < len(site):
                    site[size], cost[size] = j, value
                size += value < terms[i, places.shape[1] + 1]
            start[i + 1] = size
    return size
