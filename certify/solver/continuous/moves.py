"""Moves that take free centres out of a local optimum, by adding some and removing others."""

import numpy as np

from certify.solver.continuous import lloyd_kernels as kernels
from certify.solver.continuous.lloyd import descend
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline

_WORK_PER_CALL = 50_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.
_BREATH_STEPS = 6  # Enough to show which centres are least missed.
_TINY_WORK = 8000  # Below this, Python takes longer to start a descent than the descent does.
_RESTARTS, _REPEATS = 60, 6  # A clustering that comes up so often is the best in 49 of 50 tiny problems.


def is_tiny(cloud: PointSet, k: int) -> bool:
    """Whether a compiled loop may do the work of Python's, which knows of side conditions and of the clock."""
    return type(cloud) is PointSet and cloud.work(k) <= _TINY_WORK


def restarted(cloud: PointSet, k: int, random: np.random.Generator) -> Fit:
    """The best of many descents from k-means++, for a tiny problem."""
    draws, boxes = random.random((_RESTARTS, k, 2)), (cloud.low, cloud.high, cloud.run)
    return cloud.fit(
        kernels.best_of_restarts(cloud.points, cloud.weights, cloud.power, *boxes, draws, _REPEATS)
    )


def kmeans_plusplus(cloud: PointSet, k: int, random: np.random.Generator, deadline: Deadline) -> Fit:
    """Greedy k-means++."""
    first = cloud.fit(cloud.points[[int(random.random() * len(cloud.points))]])
    return with_more(cloud, first, random.random((k - 1, 2)), deadline)


def with_more(cloud: PointSet, fit: Fit, draws: Floats, deadline: Deadline) -> Fit:
    """Add a centre for each row of `draws`, at the best of as many costly points as it has columns."""
    points, labels, distance = cloud.points, fit.labels.copy(), fit.first.copy()
    centres, batch = [fit.centres], 1 + _WORK_PER_CALL // (points.size * draws.shape[1])
    for head in range(0, len(draws), batch):
        if head and deadline.expired:
            centres.append(points[np.linspace(0, len(points) - 1, len(draws) - head).astype(np.int64)])
            break
        part, label = draws[head : head + batch], len(fit.centres) + head
        chosen = kernels.draw_far_points(points, cloud.weights, cloud.power, part, labels, distance, label)
        centres.append(points[chosen])
    return cloud.fit(np.concatenate(centres), labels)


def with_fewer(cloud: PointSet, fit: Fit, count: int, noise: Floats | float = 1.0) -> Fit:
    """Remove the centres that are missed least, but no two neighbours: each covers for the other."""
    k = len(fit.centres)
    loss = np.bincount(fit.labels, cloud.weights * (fit.second**cloud.power - fit.first**cloud.power), k)
    loss = np.multiply(loss, noise, dtype=np.float64)
    kept = np.ones(k, np.bool_)
    for left in range(count - 1, -1, -1):
        remaining = np.flatnonzero(kept)
        gone = remaining[loss[remaining].argmin()]
        kept[gone] = False
        if left:
            apart = np.square(fit.centres - fit.centres[gone]).sum(axis=1)
            loss[apart <= 1.5 * apart[kept].min()] = np.inf
    renumbered = np.maximum(np.cumsum(kept) - 1, 0)
    return cloud.fit(fit.centres[kept], renumbered[fit.labels])


def breathed(cloud: PointSet, fit: Fit, count: int, random: np.random.Generator, deadline: Deadline) -> Fit:
    """Add centres, let all settle a little, and remove as many (after Fritzke's breathing k-means)."""
    more = with_more(cloud, fit, random.random((count, 2)), deadline)
    more = descend(cloud, more, deadline, 1e-4, _BREATH_STEPS)
    return with_fewer(cloud, more, count, 1 + 0.5 * random.random(len(more.centres)))


def swapped(cloud: PointSet, fit: Fit, count: int, random: np.random.Generator, deadline: Deadline) -> Fit:
    """Remove centres, with a leaning to the least useful, and draw as many anew."""
    fewer = with_fewer(cloud, fit, count, 0.01 + random.random(len(fit.centres)))
    return with_more(cloud, fewer, random.random((count, 1)), deadline)


def shaken(cloud: PointSet, fit: Fit, count: int, random: np.random.Generator, deadline: Deadline) -> Fit:
    """Move the centres around a random point towards random members of their clusters."""
    k, n = len(fit.centres), len(cloud.points)
    members, drawn = np.zeros(k, np.int64), random.integers(n, size=8 * k)
    members[fit.labels[drawn]] = drawn
    apart = np.square(fit.centres - cloud.points[drawn[0]]).sum(axis=1)
    near = np.argsort(apart)[: 4 * count + 2]
    centres = fit.centres.copy()
    centres[near] += (cloud.points[members[near]] - centres[near]) * (0.4 + 0.6 * random.random())
    return cloud.fit(centres, fit.labels)


def grafted(cloud: PointSet, fit: Fit, donor: Floats, random: np.random.Generator) -> Fit | None:
    """Around a place where the donor's centres differ, take those instead. None if no disc has as many of both."""
    k = len(donor)
    strangeness = np.cumsum(PointSet(donor, np.ones(k), 2).fit(fit.centres).first ** 2)
    place = donor[min(int(np.searchsorted(strangeness, random.random() * strangeness[-1])), k - 1)]
    both = np.concatenate([fit.centres, donor])
    order = np.argsort(np.square(both - place).sum(axis=1))
    balanced = np.flatnonzero(np.cumsum(np.where(order < k, 1, -1)) == 0) + 1
    balanced = balanced[(balanced >= 6) & (balanced <= k + 8)]
    if not len(balanced):
        return None
    inside = order[: random.choice(balanced)]
    centres = fit.centres.copy()
    centres[inside[inside < k]] = both[inside[inside >= k]]
    return cloud.fit(centres, cloud.fit(centres, fit.labels).labels)
