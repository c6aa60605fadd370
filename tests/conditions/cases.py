"""Small problems with random side conditions, and their optima by enumeration in exact fractions."""

import math
import os
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product

import numpy as np
from scipy import sparse


def seeds(count):
    """CERTIFY_SEEDS asks for a longer run."""
    return range(int(os.environ.get("CERTIFY_SEEDS", count)))


@dataclass
class Case:
    data: object
    k: int | None
    keywords: dict
    distances: list
    """Exact, clients by candidates, to the objective's power; None where a pair can't serve."""

    @property
    def weights(self):
        return [Fraction(weight) for weight in self.keywords.get("weights", np.ones(len(self.distances)))]

    def each(self, name, default, count):
        return [Fraction(value) for value in np.full(count, self.keywords.get(name, default), float)]

    def price(self):
        price = self.keywords.get("penalty", 1 if self.keywords["objective"] == "coverage" else None)
        return math.inf if price is None else Fraction(price)

    def cost(self, centres, chosen):
        """Of one candidate, or None, for each client. It is inf for what is no solution."""
        weights, m, stated = self.weights, len(self.distances[0]), self.keywords
        clients = [i for i, weight in enumerate(weights) if weight]
        if any(chosen[i] is not None and self.distances[i][chosen[i]] is None for i in clients):
            return math.inf
        demands = self.each("demands", stated.get("weights", 1), len(weights))
        for j in centres:
            members = [i for i in clients if chosen[i] == j]
            if not stated.get("size_min", 0) <= len(members) <= stated.get("size_max", math.inf):
                return math.inf
            if "capacities" in stated and sum(demands[i] for i in members) > self.each("capacities", 0, m)[j]:
                return math.inf
        penalties = sorted((weights[i] * self.price() for i in clients if chosen[i] is None), reverse=True)
        served = sum(weights[i] * self.distances[i][chosen[i]] for i in clients if chosen[i] is not None)
        opening = self.each("opening_costs", 0, m)
        return served + sum(penalties[stated.get("outliers", 0) :]) + sum(opening[j] for j in centres)

    def cost_of(self, clustering):
        centres = clustering.center_indices.tolist()
        assert len(set(centres)) == len(centres)
        assert len(centres) in self.sizes()
        assert set(self.keywords.get("fixed", ())) <= set(centres)
        return self.cost(centres, [None if label < 0 else centres[label] for label in clustering.labels])

    def sizes(self):
        return range((self.k or len(self.distances[0])) + 1) if "opening_costs" in self.keywords else [self.k]

    def optimum(self, without=None):
        others, fixed = set(range(len(self.distances[0]))) - {without}, set(self.keywords.get("fixed", ()))
        sizes = self.sizes() if "size_min" in self.keywords else range(max(self.sizes()) + 1)
        choices = (
            centres for size in sizes for centres in combinations(others, size) if fixed <= set(centres)
        )
        return min(map(self._best_at, choices), default=math.inf)

    def _best_at(self, centres):
        if self.keywords.keys() & {"capacities", "size_min", "size_max"}:
            may_leave = self.price() < math.inf or "outliers" in self.keywords
            options = [
                [j for j in centres if row[j] is not None] + [None] * may_leave for row in self.distances
            ]
            return min((self.cost(centres, chosen) for chosen in product(*options)), default=math.inf)
        paid = [
            weight * min([self.price(), *(row[j] for j in centres if row[j] is not None)])
            for weight, row in zip(self.weights, self.distances, strict=True)
            if weight
        ]
        opening = self.each("opening_costs", 0, len(self.distances[0]))
        spared = self.keywords.get("outliers", 0)
        return sum(sorted(paid, reverse=True)[spared:]) + sum(opening[j] for j in centres)


def random_case(seed, loads=False):
    """All numbers are multiples of 1/8 before scaling, so that ties and exact limits are common."""
    rng = np.random.default_rng([seed, loads])
    n, m = (rng.integers(3, 7), rng.integers(2, 5)) if loads else (rng.integers(3, 16), rng.integers(2, 9))
    step, scale = rng.choice([1, 1, 1 / 8]), rng.choice([1, 1, 1, 2.0**-30, 2.0**30])
    objective = str(rng.choice(["kmedian", "kmedian", "kmeans", "coverage"]))
    keywords, power = {"objective": objective, "centers": "data"}, 1 + (objective == "kmeans")

    def amounts(low, high, size=None):
        return rng.integers(low / step, high / step, size) * step

    if (form := rng.choice(["points", "sites", "matrix", "sparse"])) in ("points", "sites"):
        data = amounts(0, 8, (n, 2))[rng.integers(n, size=n)] * scale
        sites = (
            data[: 4 if loads else 9]
            if form == "points"
            else amounts(0, 8, (m, 2))[rng.integers(m, size=m)] * scale
        )
        if len(sites) < n or form == "sites":
            keywords["candidates"] = sites
        keywords["metric"], m = "manhattan", len(sites)
        lengths = np.abs(data[:, None] - sites).sum(axis=2)
    else:
        lengths = amounts(0, 12, (n, m))[rng.integers(n, size=n)] * scale
        lengths[rng.random((n, m)) < rng.choice([0, 0.3])] = np.inf
        rows, columns = np.nonzero(lengths < np.inf)
        data = (
            lengths
            if form == "matrix"
            else sparse.coo_array((lengths[rows, columns], (rows, columns)), (n, m))
        )
        keywords |= {"metric": "precomputed", "same_points": False, "symmetric": False}
    if rng.random() < 0.6:
        keywords["weights"] = np.append(amounts(int(loads), 6, n - 1), 1)
    k, unit = (
        int(rng.integers(1, min(m, 3 if loads else m) + 1)),
        scale**power if objective != "coverage" else 1,
    )
    if objective == "coverage" or rng.random() < 0.35:
        keywords["max_distance"] = float(amounts(0, 12) * scale)
    if rng.random() < 0.35:
        keywords["penalty"] = float(amounts(0, 8**power) * unit)
    if rng.random() < 0.4:
        keywords["outliers"] = int(rng.integers(1, min(n, 4)))
    if rng.random() < 0.25:
        keywords["fixed"] = rng.permutation(m)[: rng.integers(1, k + 1)].tolist()
    if rng.random() < 0.4:
        keywords["opening_costs"] = amounts(0, 12**power, rng.choice([None, m])) * unit
        k = k if rng.random() < 0.5 else None
    if loads and rng.random() < 0.55:
        keywords["capacities"] = amounts(2, 14, rng.choice([None, m]))
        if rng.random() < 0.6:
            keywords["demands"] = amounts(0, 6, n)
    if loads and ("capacities" not in keywords or rng.random() < 0.4):
        least = int(rng.integers(1, 3))
        sizes = [{"size_min": least}, {"size_max": least + int(rng.integers(3))}]
        keywords |= [*sizes, sizes[0] | sizes[1]][rng.integers(3)]
    limit = keywords.get("max_distance", 1e100)
    distances = [
        [None if length > limit else Fraction(length) ** power * (objective != "coverage") for length in row]
        for row in lengths.tolist()
    ]
    return Case(data, k, keywords, distances)
