"""Problems for the bounds from eigenvalues, and their exact optima."""

from fractions import Fraction
from functools import cache

import numpy as np

from certify.proof.checker import derived_lower_bound
from certify.proof.checker.problem import Problem
from certify_lp.bracket import Bracket
from certify_lp.runtime.deadline import Deadline


def exact_kmeans(points, weights, k):
    """The least cost over all partitions, as a fraction, and labels that attain it."""
    rows = [[Fraction(x) for x in row] for row in points.tolist()]
    masses = [Fraction(w) for w in weights.tolist()]
    squares = [[sum((a - b) ** 2 for a, b in zip(p, q, strict=True)) for q in rows] for p in rows]

    @cache
    def scatter(subset):
        members = [i for i in range(len(rows)) if subset >> i & 1]
        pairs = sum(masses[i] * masses[j] * squares[i][j] for i in members for j in members if j < i)
        return pairs / sum(masses[i] for i in members)

    @cache
    def best(subset, parts):
        if parts == 1:
            return scatter(subset), (subset,)
        options, part = [], subset
        while part := (part - 1) & subset:
            if part & subset & -subset and (subset ^ part).bit_count() >= parts - 1:
                cost, others = best(subset ^ part, parts - 1)
                options.append((cost + scatter(part), (part, *others)))
        return min(options)

    cost, subsets = best(2 ** len(rows) - 1, k)
    return cost, np.array([[subset >> i & 1 for subset in subsets].index(1) for i in range(len(rows))])


def tiny_problem(seed):
    """Distinct points, weights and k, with ties, far clusters, extreme scales and 1 to 30 dimensions."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(4, 9), rng.choice([1, 2, 3, 8, 30])
    points = rng.integers(0, 3, (n, d)) + 0.0 if rng.random() < 0.3 else rng.normal(size=(n, d))
    points += rng.choice([0, 0, 5, 1e3, 1e7]) * rng.normal(size=(3, d))[rng.integers(0, 3, n)]
    scale, shift = [(1, 0), (1, 1e9), (1e-9, 0), (1e11, 0), (1e-60, 0), (1e80, 0)][seed % 6]
    points = np.unique(np.vstack([points, [[7] * d, [8] * d]])[-9:] * scale + shift, axis=0)
    weights = 10 ** (rng.choice([0, 0, 1, 8]) * rng.uniform(-1, 1, len(points)))
    return points, weights, int(rng.integers(1, min(5, len(points))))


def blobs(n, d, k, spacing, seed=0):
    """Gaussian clusters, with the labels and cost of Lloyd's method from their true centres."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    points = spacing * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d))
    for _ in range(30):
        centres = np.array([points[labels == a].mean(axis=0) for a in range(k)])
        squares = np.square(points[:, None] - centres).sum(axis=2)
        labels = squares.argmin(axis=1)
    return points, labels, squares.min(axis=1).sum()


def bracket_at(cost, gap=1e-4, deadline=None, progress=None):
    bracket = Bracket(gap, deadline or Deadline(), progress)
    bracket.offer_upper(float(cost), "a clustering")
    return bracket


def checked(points, weights, k, kind, fields, power=2, metric="euclidean", free=True):
    """The bound that the checker derives."""
    problem = Problem(metric, power, free, weights, np.empty(0, np.int64), points, points)
    rows = np.arange(len(points))
    return derived_lower_bound(problem, k, rows, rows, kind, fields)


def rechecked(points, weights, k, bracket):
    evidence = bracket.evidence()
    return checked(points, weights, k, evidence.kind, vars(evidence))
