"""Independent answers for small problems with centres among the candidates, in exact arithmetic."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import combinations

import numpy as np

import certify


def exact_distance(point, site, metric, power):
    """The distance to this power: exact, or to 60 digits where it is a root."""
    steps = [Fraction(float(a)) - Fraction(float(b)) for a, b in zip(point, site, strict=True)]
    if metric == "manhattan":
        return sum(map(abs, steps)) ** power
    square = sum(step * step for step in steps)
    if metric == "euclidean-floor":
        return Fraction(math.isqrt(math.floor(square)) ** power)
    with localcontext(prec=60):
        return square if power == 2 else Fraction((Decimal(square.numerator) / square.denominator).sqrt())


def exact_costs(data, objective="kmedian", metric="euclidean", weights=None, candidates=None, **_):
    power = 2 if objective == "kmeans" else 1
    if metric == "precomputed":
        table = [
            [Fraction(value) ** power if value < math.inf else value for value in row]
            for row in data.tolist()
        ]
    else:
        sites = data if candidates is None else candidates
        table = [[exact_distance(point, site, metric, power) for site in sites] for point in data]
    weights = np.ones(len(table)) if weights is None else weights
    return [
        [Fraction(float(w)) * value if w else 0 for value in row]
        for w, row in zip(weights, table, strict=True)
    ]


def cost_at(costs, centres):
    return sum(min(row[j] for j in centres) for row in costs)


def optimum(costs, k, fixed=()):
    """Floats pick out the sets that may be best, and fractions decide among those."""
    free = [j for j in range(len(costs[0])) if j not in fixed]
    sets = np.array([(*fixed, *rest) for rest in combinations(free, k - len(fixed))])
    rough = np.array(costs, float)[:, sets].min(axis=2).sum(axis=0)
    if rough.min() in (0, math.inf):
        return rough.min()
    return min(cost_at(costs, centres) for centres in sets[rough <= rough.min() * (1 + 1e-12)])


def awkward_problem(seed):
    """(data, k, keywords), mixing ties, duplicates, extreme scales, zero weights and every kind of costs."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(1, 15), rng.integers(1, 6)
    metric = rng.choice(
        ["euclidean", "euclidean", "euclidean-floor", "manhattan", "precomputed", "precomputed"]
    )
    keywords = {"objective": str(rng.choice(["kmedian", "kmeans"])), "centers": "data", "metric": str(metric)}
    whole, scale = (
        rng.random() < 0.5,
        rng.choice([1, 1, 1, 1e-9, 1e11 if metric != "euclidean-floor" else 1e8]),
    )
    shift = 0 if metric == "precomputed" else rng.choice([0, 0, 0, 1e9])
    dtype = np.float32 if rng.random() < 0.15 else np.float64

    def draw(*shape):
        values = rng.integers(0, 4, shape) if whole else 5 * rng.random(shape) ** rng.choice([1, 8])
        return (values * scale + shift).astype(dtype)

    m = n
    if metric == "precomputed":
        m = rng.integers(1, 13)
        data = draw(n, m)
        if rng.random() < 0.3:
            data[rng.random((n, m)) < 0.5] = np.inf
            data[np.arange(n), rng.integers(0, m, n)] = scale
    else:
        data = draw(n, d)
        if rng.random() < 0.3:
            m = rng.integers(1, 13)
            keywords["candidates"] = draw(m, d)
    if rng.random() < 0.3:
        data = data[rng.integers(0, n, n)]
    if rng.random() < 0.5:
        weights = (
            rng.integers(0, 4, n)
            * rng.choice([1.0, 0.1])
            * 10.0 ** (rng.integers(-4, 5, n) * (rng.random() < 0.2))
        )
        weights[rng.integers(n)] = 1
        keywords["weights"] = weights
    k = int(rng.choice([1, m, *rng.integers(1, min(m, 5) + 1, 6)]))
    if rng.random() < 0.2:
        keywords["fixed"] = rng.choice(m, rng.integers(1, k + 1), replace=False).tolist()
    return data, k, keywords


def assert_proof_holds(certificate, data, path):
    """The checker, on its own, derives at least what the certificate claims."""
    certify.save(certificate, path)
    verdict = certify.verify(path, data)
    assert verdict.valid, verdict.reason
    assert certificate.lower_bound <= verdict.lower_bound <= verdict.upper_bound <= certificate.upper_bound
    return verdict
