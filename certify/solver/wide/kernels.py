"""The loops of Hartigan's transfers and of the neighbour bound."""

import numpy as np

from certify_lp.geometry.wide_kernels import squared_distance
from certify_lp.runtime.arrays import Floats, Indices, Ints, Rows, Singles
from certify_lp.runtime.compiled import kernel


@kernel
def take_own(products: Singles, norms: Singles, offsets: Singles, labels: Ints, factors: Singles) -> Singles:
    """What each point would save by leaving its cluster, which is then struck from its choices."""
    savings = np.full(len(labels), np.inf, np.float32)
    for at in range(len(labels)):
        j = labels[at]
        if j >= 0:
            savings[at] = factors[j] * (norms[at] + offsets[j] - products[j, at])
            products[j, at] = -np.inf
    return savings


@kernel
def transfer(
    points: Rows,
    weights: Floats,
    rows: Ints,
    targets: Ints,
    labels: Ints,
    means: Floats,
    masses: Floats,
    sizes: Ints,
) -> float:
    """Move each row to its target if that still pays, or if it has no cluster. Returns the fall in cost."""
    saved = 0.0
    for at in range(len(rows)):
        i, target = rows[at], targets[at]
        source, weight = labels[i], weights[i]
        joined = masses[target] + weight
        if source >= 0:
            left = masses[source] - weight
            if source == target or sizes[source] == 1 or left < 1e-9 * weight:
                continue
            saving = masses[source] / left * squared_distance(points, i, means, source)
            price = masses[target] / joined * squared_distance(points, i, means, target)
            if not price < saving * (1 - 1e-10):
                continue
            saved += weight * (saving - price)
            share = weight / left
            for axis in range(points.shape[1]):
                means[source, axis] += share * (means[source, axis] - points[i, axis])
            masses[source] = left
            sizes[source] -= 1
        share = weight / joined
        for axis in range(points.shape[1]):
            means[target, axis] += share * (points[i, axis] - means[target, axis])
        masses[target], labels[i] = joined, target
        sizes[target] += 1
    return saved


@kernel
def tally_neighbours(
    starts: Ints, others: Indices, costs: Singles, shares: Floats, levels: Floats, shifts: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each point: what it saves below its level, the weight down there, and how often others count on it."""
    n = len(levels)
    savings, masses, demand = np.zeros(n), np.zeros(n), np.zeros(n)
    for j in range(n):
        saving = mass = 0.0
        for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            i = np.uint32(others[at])
            room = levels[j] - costs[at] - shifts[i]
            saving, mass = saving + shares[i] * max(room, 0.0), mass + shares[i] * (room > 0)
        savings[j], masses[j], part = saving, mass, shares[j] / max(mass, 1e-100)
        for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            i = np.uint32(others[at])
            demand[i] += part * (levels[j] - costs[at] - shifts[i] > 0)
    return savings, masses, demand
