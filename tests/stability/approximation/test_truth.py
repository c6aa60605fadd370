"""No nearly optimal solution moves more than `high` or a firm point, and every rival is what it claims."""

import os
from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import certify
from tests.brute_force import cost_at, exact_costs
from tests.stability.cases import solved_awkward_problems

SEEDS = int(os.environ.get("CERTIFY_SEEDS", "40"))


def moved_shares(labels, others, weights, k):
    """For each row of `others`, the share that it moves under the best of all matchings."""
    kept = [(np.array(match)[others] == labels) @ weights for match in permutations(range(k))]
    return 1 - np.max(kept, axis=0) / weights.sum()


def assert_true_of(found, core, others, weights):
    """`others` holds the labels of nearly optimal solutions, one in each row."""
    labels, k = found.certificate.labels, found.certificate.k
    assert moved_shares(labels, others, weights, k).max(initial=0) <= found.high + 1e-12
    firm = others[:, core.mask]
    assert ((firm[:, :, None] == firm[:, None]) == (labels[core.mask, None] == labels[core.mask])).all()
    assert not (core.mask & core.moved).any()


def assert_rival_holds(found, costs, weights):
    """`costs` are the unweighted ones at the rival's centres."""
    rival, certificate, served = found.rival, found.certificate, weights > 0
    paid = costs[served, rival.labels[served]]
    np.testing.assert_allclose(paid, costs[served].min(axis=1), rtol=1e-9)
    assert weights[served] @ paid <= (1 + found.eps) * certificate.optimum.high * (1 + 1e-12)
    moved = moved_shares(
        certificate.labels[served], rival.labels[None, served], weights[served], certificate.k
    )
    assert found.low <= moved[0] + 1e-12
    return moved[0]


def assert_proof_gives_the_same(found, data, path):
    certify.save(found, path)
    verification = certify.verify(path, data)
    assert verification.valid, verification.reason
    assert [(each.low, each.high, each.verdict) for each in verification.stability] == [
        (found.low, found.high, found.verdict)
    ]


def small_problem(seed):
    rng = np.random.default_rng(seed)
    k, d = rng.integers(2, 5), rng.choice([1, 2, 2, 3, 6])
    n = rng.integers(k + 1, 10 if k < 4 else 8)
    points = rng.normal(size=(k, d))[rng.integers(k, size=n)] * rng.choice([1, 4, 30]) + rng.normal(
        size=(n, d)
    )
    points = points.round() if seed % 4 == 0 else points
    points[0] += 100 * (seed % 5 == 0)
    weights = rng.choice([0.0, 0.3, 1, 2, 7], n) if seed % 3 == 0 else np.ones(n)
    weights[:k] = np.maximum(weights[:k], 1)
    return points * rng.choice([1, 1e-8, 1e8]), weights, int(k), float(rng.choice([0, 0.01, 0.1, 0.5]))


def nearly_optimal_centres(points, weights, k, power, threshold, rng):
    """Every partition's means, and centres drawn around those until the cost reaches the threshold."""
    members = np.array(list(product([0], *[range(k)] * (len(points) - 1))))[:, None] == np.arange(k)[:, None]
    means = (
        (members * (weights + 1e-30)) @ points / np.maximum(members @ (weights + 1e-30), 1e-300)[..., None]
    )

    def distances(centres):
        return np.linalg.norm(points[None, :, None] - centres[:, None], axis=3) ** power

    def fits(centres):
        return distances(centres).min(axis=2) @ weights <= threshold

    centres = np.concatenate([means, points[np.array(list(combinations(range(len(points)), k)))]])
    centres = centres[fits(centres)]
    if len(centres):
        drawn = centres[rng.integers(len(centres), size=600)]
        steps = rng.normal(size=drawn.shape) * (rng.random((600, k, 1)) < 0.6) * np.ptp(points)
        for _ in range(14):
            drawn = np.where(fits(drawn + steps)[:, None, None], drawn + steps, drawn)
            steps /= 2
        centres = np.concatenate([centres, drawn])
    table = distances(centres) * (
        1 + 1e-15 * rng.random((len(centres), len(points), k))
    )  # breaks ties at random
    return np.unique(table.argmin(axis=2), axis=0)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
@pytest.mark.thorough
def test_free_centres_against_all_partitions_and_random_centres(objective, tmp_path):
    verdicts, power = [], 2 if objective == "kmeans" else 1
    for seed in range(SEEDS if power == 2 else SEEDS // 2):
        (points, weights, k, eps), rng = small_problem(seed), np.random.default_rng(seed)
        problem = {"objective": objective, "centers": "anywhere", "weights": weights, "gap": 0.3}
        certificate = certify.solve(points, k, **problem)
        if seed % 7 == 0:
            labels = np.where(
                rng.random(len(points)) < 0.15, rng.integers(k, size=len(points)), certificate.labels
            )
            certificate = certify.audit(points, labels, given="labels", k=k, **problem)
        found, core = certify.approximation_stability(certificate, eps), certify.stable_core(certificate, eps)
        others = nearly_optimal_centres(points, weights, k, power, core.threshold, rng)
        assert_true_of(found, core, others, weights)
        if found.rival:
            moved = assert_rival_holds(found, cdist(points, found.rival.centers) ** power, weights)
            assert seed % 4 == 0 or found.low == pytest.approx(moved)
        assert_proof_gives_the_same(found, points, tmp_path / "proof")
        verdicts.append(found.verdict)
    assert verdicts.count("stable") > (0.3 if power == 2 else 0.1) * len(verdicts)
    assert "unstable" in verdicts


@pytest.mark.thorough
def test_candidates_against_all_sets_of_centres(tmp_path):
    verdicts = []
    for seed, (data, keywords, certificate) in enumerate(solved_awkward_problems(range(3 * SEEDS))):
        if (k := certificate.k) > 5:
            continue
        eps, weights, fixed = (
            [0, 0.02, 0.3][seed % 3],
            certificate.instance.weights,
            keywords.get("fixed", []),
        )
        exact, rng = exact_costs(data, **keywords), np.random.default_rng(seed)
        unweighted = np.array(exact_costs(data, **keywords | {"weights": None}), float)
        found, core = certify.approximation_stability(certificate, eps), certify.stable_core(certificate, eps)
        free = [j for j in range(len(exact[0])) if j not in fixed]
        threshold = (1 + Fraction(eps)) * Fraction(certificate.upper_bound)
        for centres in ([*fixed, *rest] for rest in combinations(free, k - len(fixed))):
            if cost_at(exact, centres) <= threshold:
                # Equal candidates count as one, and other ties go either way.
                table = np.unique(unweighted[:, centres], axis=1)
                is_nearest = table == table.min(axis=1, keepdims=True)
                others = (is_nearest * rng.uniform(1, 2, (6, *table.shape))).argmax(axis=2)
                assert_true_of(found, core, others, weights)
        if found.rival:
            assert set(fixed) <= set(found.rival.center_indices)
            assert_rival_holds(found, unweighted[:, found.rival.center_indices], weights)
        assert_proof_gives_the_same(found, data, tmp_path / "proof")
        verdicts.append(found.verdict)
    assert verdicts.count("stable") > 0.5 * len(verdicts)
    assert "unstable" in verdicts


def test_two_clusters_that_can_merge_may_free_a_centre_to_split_a_third():
    points = np.repeat([0, 1.01, 100, 101], 2)
    certificate = certify.solve(points, 3, objective="kmeans")
    found, core = certify.approximation_stability(certificate, 0.03), certify.stable_core(certificate, 0.03)
    assert (found.verdict, found.low, core.fraction) == ("unstable", 0.5, 0)
