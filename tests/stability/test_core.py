from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris

import certify
from tests.brute_force import cost_at, exact_costs
from tests.stability.cases import certificate_at, solved_awkward_problems


def sets_within(costs, k, threshold, fixed=()):
    free = [j for j in range(costs.shape[1]) if j not in fixed]
    sets = np.array([(*fixed, *rest) for rest in combinations(free, k - len(fixed))])
    totals = np.concatenate([costs[:, part].min(axis=2).sum(axis=0) for part in np.array_split(sets, 50)])
    return sets[totals <= threshold * (1 + 1e-12)]


def assert_grouped_alike(costs, centres, labels, mask):
    """However ties are broken, except between centres with the same costs."""
    table = np.unique(costs[:, centres], axis=1)[mask]
    is_nearest = table == table.min(axis=1, keepdims=True, initial=np.inf)
    assert (is_nearest.sum(axis=1) == 1).all()
    assert np.array_equal(is_nearest @ is_nearest.T, labels[mask, None] == labels[mask])


@pytest.mark.thorough
def test_awkward_problems_get_no_false_claim():
    claimed = []
    for data, keywords, certificate in solved_awkward_problems(range(200)):
        exact = exact_costs(data, **keywords)
        costs = np.array(exact, float)
        for eps in (0, 0.05, 0.5):
            core = certify.stable_core(certificate, eps)
            if not core.applies:
                assert "does not apply" in core.statement
                continue
            threshold = (1 + Fraction(eps)) * Fraction(certificate.upper_bound)
            for centres in sets_within(costs, certificate.k, core.threshold, keywords.get("fixed", ())):
                if cost_at(exact, centres) <= threshold:
                    assert_grouped_alike(costs, centres, certificate.labels, core.mask)
            weights = certificate.instance.weights
            assert core.fraction == pytest.approx(weights @ core.mask / weights.sum())
            assert not (core.mask & core.moved).any()
            claimed.append(core.fraction)
    assert np.mean(claimed) > 0.6


@pytest.mark.parametrize("seed", range(12))
def test_clusters_of_mixed_quality_from_centres_that_need_not_be_optimal(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(28, 2)) + rng.choice([0, 3, 12], (4, 2)).repeat(7, axis=0)
    points = (3 * points).round() if seed % 2 else points
    keywords = {"objective": "kmeans", "weights": rng.integers(1, 4, 28)}
    costs = cdist(points, points, "sqeuclidean") * keywords["weights"][:, None]
    found = certify.local_search(points, 4, start=range(4), eps=1, **keywords)
    certificate = certificate_at(points, found.center_indices, **keywords)
    for eps in (0.02, 0.1, 0.3):
        core = certify.stable_core(certificate, eps)
        for centres in sets_within(costs, 4, core.threshold):
            assert_grouped_alike(costs, centres, certificate.labels, core.mask)


def test_a_far_cluster_is_kept_when_the_others_can_be_rearranged():
    angles = np.arange(24) * np.pi / 12
    points = np.vstack([np.c_[np.cos(angles), np.sin(angles)], 100 + 0.01 * np.eye(3, 2)])
    core = certify.stable_core(certify.solve(points, 4), 0.01)
    assert core.mask.tolist() == [False] * 24 + [True] * 3


def test_iris_equals_enumeration():
    points = load_iris().data
    certificate = certify.solve(points, 3, objective="kmeans", centers="data")
    costs = cdist(points, points, "sqeuclidean")
    sets = sets_within(costs, 3, 1.05 * certificate.upper_bound)
    for eps, size in ((0.001, 150), (0.01, 141), (0.05, 122)):
        core, stays = certify.stable_core(certificate, eps), np.ones(150, bool)
        for centres in sets[costs[:, sets].min(axis=2).sum(axis=0) <= core.threshold]:
            stays &= certificate.labels[centres][costs[:, centres].argmin(axis=1)] == certificate.labels
        assert (core.mask.tolist(), stays.sum()) == (stays.tolist(), size)


def test_digits_leave_no_point_undecided():
    certificate = certify.solve(load_digits().data, 10, objective="kmeans", centers="data")
    for eps, size in ((0.001, 1648), (0.01, 1008)):
        core = certify.stable_core(certificate, eps)
        assert (core.mask.sum(), core.moved.sum()) == (size, 1797 - size)


@pytest.mark.parametrize("eps", [-0.01, np.nan, np.inf, None])
def test_a_bad_eps_is_named(eps):
    with pytest.raises(certify.InputError, match="eps"):
        certify.stable_core(certify.solve(np.eye(3), 2), eps)
