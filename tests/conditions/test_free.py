"""Outliers and sizes with free centres, against all partitions."""

import math
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, minimize
from sklearn.datasets import load_iris, make_blobs

import certify
from certify.proof.archive import read_archive, write_archive
from certify.proof.checker import evidence_bound
from certify.proof.checker.problem import Problem
from certify.proof.saving import fingerprint
from certify.readers import read_instance
from certify_lp.geometry.counts import Counts, Sizes
from certify_lp.geometry.transport import transport
from certify_lp.runtime.deadline import Deadline
from tests.conditions.cases import seeds

IRIS = load_iris().data


class FreeCase:
    def __init__(self, seed, objective="kmeans", dimensions=None):
        rng = np.random.default_rng([seed, 16])
        n, self.k = int(rng.integers(3, 8)), int(rng.integers(1, 4))
        places = rng.integers(-8, 8, (n + 2, dimensions or rng.choice([1, 2, 3, 5, 14]))) + 0.5
        places[0] *= rng.choice([1, 1, 1000])
        self.points = places[rng.integers(n + 2, size=n)] * 2.0 ** rng.choice([0, 0, -40, 40])
        self.weights = rng.integers(1, 40, n) / 8 if rng.random() < 0.5 else np.ones(n)
        least, self.objective = int(rng.integers(1, 4)), objective
        stated = {
            "outliers": int(rng.integers(1, 3)),
            "size_min": least,
            "size_max": least + int(rng.integers(3)),
        }
        self.conditions = {
            name: stated[name] for name in rng.permutation(list(stated))[: rng.integers(1, 4)].tolist()
        }
        kind = (
            {"objective": "kmeans", "metric": "cosine"}
            if objective == "spherical"
            else {"objective": objective}
        )
        self.keywords = {**kind, "centers": "anywhere", "weights": self.weights, **self.conditions}
        self.cluster_cost = cache(self._cluster_cost)

    def _cluster_cost(self, rows):
        """Exact for k-means, and else a hair above the least."""
        if not rows:
            return 0
        points, weights = self.points[list(rows)], self.weights[list(rows)]
        if self.objective == "spherical":
            units = points / np.linalg.norm(points, axis=1, keepdims=True)
            return weights.sum() - np.linalg.norm(weights @ units) + 1e-13
        if self.objective == "kmedian":
            scale = np.abs(points).max()

            def cost(centre):
                return weights @ np.linalg.norm(points / scale - centre, axis=1)

            return (
                scale
                * min(minimize(cost, points.mean(axis=0) / scale).fun, *map(cost, points / scale))
                * (1 + 1e-12)
            )
        exact, masses = np.frompyfunc(Fraction, 1, 1)(points), np.frompyfunc(Fraction, 1, 1)(weights)
        return masses @ ((exact - masses @ exact / masses.sum()) ** 2).sum(axis=1)

    def cost(self, labels):
        stated, clusters = (
            self.conditions,
            [tuple(i for i, own in enumerate(labels) if own == j) for j in range(self.k)],
        )
        fits = all(stated.get("size_min", 0) <= len(rows) <= stated.get("size_max", 99) for rows in clusters)
        if not fits or list(labels).count(-1) > stated.get("outliers", 0):
            return math.inf
        return sum(map(self.cluster_cost, clusters))

    def optimum(self):
        options = range(-("outliers" in self.conditions), self.k)
        return min(
            map(self.cost, product(options[: len(options) - self.k + 1], *[options] * (len(self.points) - 1)))
        )


@pytest.mark.quick
@pytest.mark.parametrize(("objective", "count"), [("kmeans", 50), ("kmedian", 12), ("spherical", 12)])
def test_the_bounds_enclose_the_best_partition(objective, count, tmp_path):
    closed = solved = 0
    for seed in seeds(count):
        case = FreeCase(seed, objective)
        optimum, limit = case.optimum(), 0 if seed % 5 == 4 else None
        if optimum == math.inf:
            with pytest.raises(certify.InputError, match="size_m"):
                certify.solve(case.points, case.k, **case.keywords)
            continue
        result = certify.solve(case.points, case.k, 1e-3, limit, **case.keywords)
        assert result.lower_bound <= optimum, seed
        assert case.cost(result.labels) <= result.upper_bound * (
            1 + 1e-3 * (objective != "kmeans")
        ) + 1e-12 * (objective == "spherical"), seed
        certify.save(result, tmp_path / "proof")
        verdict = certify.verify(tmp_path / "proof", case.points)
        assert verdict.valid, (seed, verdict.reason)
        assert verdict.lower_bound <= optimum, seed
        solved, closed = solved + 1, closed + (result.gap <= 1e-3)
    assert closed >= solved / 4


@pytest.mark.thorough
def test_no_evidence_proves_too_much_for_other_conditions(tmp_path):
    for seed in seeds(30):
        case = FreeCase(seed)
        if case.optimum() == math.inf:
            continue
        result = certify.solve(case.points, case.k, 1e-3, **case.keywords)
        certify.save(result, tmp_path / "proof")
        for name in ("outliers", "size_min", "size_max"):
            (header, arrays), other = read_archive(tmp_path / "proof"), FreeCase(seed)
            if other.conditions.pop(name, None):
                del header["keywords"][name], other.keywords[name]
            else:
                other.conditions[name] = other.keywords[name] = header["keywords"][name] = 2
            write_archive(tmp_path / "edited", header, dict(arrays))
            assert not certify.verify(tmp_path / "edited", case.points).valid, (seed, name)
            if other.conditions.get("size_min", 0) <= other.conditions.get("size_max", 99):
                header["fingerprint"] = fingerprint(read_instance(case.points, **other.keywords))
                write_archive(tmp_path / "edited", header, dict(arrays))
                verdict = certify.verify(tmp_path / "edited", case.points)
                assert not verdict.valid or verdict.lower_bound <= other.optimum() <= verdict.upper_bound, (
                    seed,
                    name,
                )


@pytest.mark.thorough
def test_any_multipliers_and_tolls_give_a_true_bound():
    positive = 0
    for seed in seeds(60):
        case, rng = FreeCase(seed, dimensions=1 + seed % 2), np.random.default_rng(seed)
        if not 0 < (optimum := case.optimum()) < math.inf or case.conditions.keys() == {"outliers"}:
            continue
        result = certify.solve(case.points, case.k, 1e-3, **case.keywords)
        fields, order = dict(vars(result.grounds.evidence)), np.argsort(result.grounds.client_groups)
        points = case.points[order]
        problem = Problem(
            "euclidean", 2, True, case.weights[order], order[:0], points, points, conditions=case.conditions
        )
        for noise in (1e-3, 0.03, 1) * (result.grounds.evidence.kind == "tolls"):
            shaken = {
                name: fields[name]
                + noise * float(optimum) * rng.normal(size=len(fields[name])) * (rng.random() < 0.7)
                for name in ("multipliers", "tolls")
            }
            if "size_min" not in case.conditions:
                shaken["multipliers"] = np.abs(shaken["multipliers"])
            bound = evidence_bound(problem, case.k, "tolls", fields | shaken)
            assert bound <= optimum, seed
            positive += bound > 0.5 * optimum
    assert positive >= 10


@pytest.mark.parametrize(("n", "k"), [(12, 3), (60, 7), (900, 3)])
def test_the_assignment_is_the_cheapest_that_has_the_sizes(n, k):
    for seed in range(2000 // (n + 100)):
        rng = np.random.default_rng(seed)
        outliers, table = (
            int(rng.choice([0, n // 10])),
            rng.integers(9, size=(k, n)) * rng.random((k, 1)) ** 3,
        )
        sizes = Sizes(int(rng.integers(n // k + 1)), -(-n // k) + int(rng.integers(3)))
        table = np.vstack([table, np.zeros((int(outliers > 0), n))])
        labels, _ = transport(
            table, Counts(outliers, sizes), Deadline(), rng.normal(size=len(table)) if seed % 2 else None
        )
        counts = np.bincount(labels, minlength=k + 1)
        assert sizes.least <= counts[:k].min() <= counts[:k].max() <= sizes.most
        assert counts[k] <= outliers
        # Each cluster has a seat for each row, and a bonus fills those that make up its least size.
        seats = np.append(np.arange(k).repeat(sizes.most), np.full(outliers, k))
        bonus = 100.0 * np.append(np.tile(np.arange(sizes.most) < sizes.least, k), np.zeros(outliers))
        rows, chosen = linear_sum_assignment(table[seats].T - bonus)
        assert table[labels, rows].sum() == pytest.approx(table[seats[chosen], rows].sum())


def test_iris_in_three_equal_clusters_has_its_published_optimum():
    result = certify.solve(IRIS, 3, objective="kmeans", size_min=50, size_max=50, time_limit=None)
    assert result.upper_bound == pytest.approx(81.2778)
    assert result.gap <= 1e-4
    assert np.bincount(result.labels).tolist() == [50, 50, 50]


@pytest.mark.parametrize(("dimensions", "n", "gap"), [(2, 7000, 1e-3), (40, 600, 0.02)])
def test_scattered_outliers_are_left_out_and_the_clusters_recovered(dimensions, n, gap, tmp_path):
    rng = np.random.default_rng(0)
    centres = 12 * np.eye(dimensions + 2, dimensions, -1)[:4] + 12 * (np.arange(4) == 3)[:, None]
    points, truth = make_blobs(n, centers=centres, random_state=0)
    points = np.vstack(
        [points, rng.choice([-1, 1], (n // 10, dimensions)) * rng.uniform(50, 5000, (n // 10, dimensions))]
    )
    result = certify.solve(points, 4, gap, None, objective="kmeans", outliers=n // 10)
    assert result.gap <= gap
    assert (result.labels[n:] == -1).all()
    assert len(set(zip(truth, result.labels[:n], strict=True))) == 4
    certify.save(result, tmp_path / "proof")
    assert certify.verify(tmp_path / "proof", points).valid


def test_sizes_raise_the_bound_above_the_plain_optimum_on_many_points(tmp_path):
    points = np.random.default_rng(0).lognormal(sigma=0.5, size=(6500, 2))
    result = certify.solve(points, 4, 0.01, None, objective="kmeans", size_min=1600, size_max=1650)
    assert result.gap <= 0.01
    assert result.lower_bound > 1.05 * certify.solve(points, 4, 0.01, objective="kmeans").upper_bound
    certify.save(result, tmp_path / "proof")
    assert certify.verify(tmp_path / "proof", points).valid


def test_the_other_calls_know_them():
    stated = {"objective": "kmeans", "size_min": 40, "size_max": 50, "outliers": 3}
    model = certify.CertifiedClustering(3, gap=1e-3, **stated).fit(IRIS)
    assert np.bincount(model.labels_ + 1).tolist()[0] == 3
    for given in (model, model.certificate_, model.labels_):
        audit = certify.audit(IRIS, given, gap=1e-3, **stated)
        assert audit.status == "within_gap"
        assert audit.upper_bound == pytest.approx(model.inertia_)
    assert certify.audit(IRIS, load_iris().target, gap=1e-3, **stated).status == "beaten"
    with pytest.raises(certify.InputError, match="more than size_max"):
        certify.audit(IRIS, certify.solve(IRIS, 3, objective="kmeans").labels, **stated)
    rows = certify.sweep(IRIS, [2, 3, 4], 1e-3, **stated)
    assert [row.certificate.status for row in rows] == ["infeasible", "within_gap", "infeasible"]
