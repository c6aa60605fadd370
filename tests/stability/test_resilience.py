import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import certify
from tests.brute_force import cost_at, exact_costs
from tests.stability.cases import certificate_at, proposition_5_8, solved_awkward_problems


def other_sets(data, keywords, centres):
    """All other choices of centres, with duplicate candidates counted as one."""
    places = data.T if keywords.get("metric") == "precomputed" else keywords.get("candidates", data)
    first = {tuple(places[j].tolist()): j for j in [*range(len(places)), *centres]}
    fixed = list(keywords.get("fixed", ()))
    free = sorted({*first.values(), *centres} - {*fixed})
    sets = ([*fixed, *rest] for rest in combinations(free, len(centres) - len(fixed)))
    return np.array([each for each in sets if {*each} != {*centres}], int).reshape(-1, len(centres))


def perturbed(costs, centres, alpha):
    floors = [Fraction(alpha) * min(row[j] for j in centres) for row in costs]
    return [
        [max(cost, floor) if j in centres else cost for j, cost in enumerate(row)]
        for row, floor in zip(costs, floors, strict=True)
    ]


def assert_bracket_is_true(data, keywords, result):
    centres, costs = result.centers.tolist(), exact_costs(data, **keywords)
    if result.low > 1:
        raised, sets = perturbed(costs, centres, result.low), other_sets(data, keywords, centres)
        rough = np.array(raised, float)[:, sets].min(axis=2).sum(axis=0)
        assert min(cost_at(raised, each) for each in sets[np.argsort(rough)[:5]]) > cost_at(raised, centres)
    if result.high < math.inf:
        raised, witness = perturbed(costs, centres, result.high), result.witness
        assert {*witness.centers} != {*centres}
        assert cost_at(raised, witness.centers) <= cost_at(raised, centres) * (1 + Fraction(1, 10**50))
        assert witness.rival_cost == pytest.approx(float(cost_at(raised, witness.centers)))


def test_awkward_problems_get_a_true_bracket_within_one_percent():
    verdicts = []
    for data, keywords, certificate in solved_awkward_problems(range(250)):
        result = certify.resilience(certificate)
        if result.applies:
            assert_bracket_is_true(data, keywords, result)
            assert result.high <= 1.01 * result.low or result.low >= 1e6
        else:
            assert "does not apply" in result.statement
        verdicts.append(result.unique)
    assert min(verdicts.count("holds"), verdicts.count("fails")) > 20


def test_random_matrices_whose_relaxation_is_weak():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = 1 + rng.random((40, 16))
        keywords = {"metric": "precomputed", "weights": rng.integers(1, 5, 40)}
        result = certify.resilience(certificate_at(data, range(4), **keywords))
        assert_bracket_is_true(data, keywords, result)
        assert 1 < result.low < result.high <= 1.01 * result.low


def test_no_random_perturbation_below_the_bracket_changes_the_optimum():
    rng = np.random.default_rng(1)
    points = np.repeat(10 * rng.random((9, 2)), rng.integers(1, 9, 9) ** 2, axis=0)
    result = certify.resilience(certify.solve(points, 3, gap=0))
    sites = np.unique(points, axis=0, return_index=True)[1]
    sets, costs = np.array(list(combinations(range(9), 3))), cdist(points[sites], points[sites])
    costs *= np.unique(points, axis=0, return_counts=True)[1][:, None]
    assert result.low > 1.05
    for _ in range(300):
        raised = costs * rng.choice([1, result.low], costs.shape)
        assert {*sites[sets[raised[:, sets].min(axis=2).sum(axis=0).argmin()]]} == {*result.centers}


def test_iris():
    result = certify.resilience(certify.solve(load_iris().data, 3, objective="kmeans", centers="data"))
    assert 1.007 < result.low < result.high == pytest.approx(1.008, abs=5e-4)
    assert (result.centers.tolist(), result.unique) == ([7, 78, 120], "holds")


def test_duplicates_allow_a_factor_of_five_in_any_form():
    points = np.array([0.0] * 5 + [100] * 5 + [1, 101])[:, None]
    rows, columns = np.indices((12, 12)).reshape(2, -1)
    sparse = csr_array((cdist(points, points).ravel(), (rows, columns)))
    for data, keywords in ((points, {}), (points, {"fixed": [3]}), (sparse, {"metric": "precomputed"})):
        result = certify.resilience(certify.solve(data, 2, **keywords))
        assert 4.99 < result.low < 5 <= result.high < 5.0001


def test_proposition_5_8_is_resilient_up_to_where_its_local_optimum_ties():
    result = certify.resilience(certify.solve(proposition_5_8(6, 0.6), 6, metric="precomputed"))
    assert 2.49 < result.low < 2.5 == pytest.approx(result.high)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "haversine"])
def test_either_point_of_a_pair_is_exactly_as_good(metric):
    points = np.array([[0.1, 0.7], [0.13, 0.6], [50.3, 0.2], [50.1, 0.9], [50.2, 0.4]])
    result = certify.resilience(certify.solve(points, 2, gap=0, metric=metric))
    assert (result.low, result.high, result.unique) == (1, 1, "fails")
    assert "not unique" in result.statement


def test_a_tie_within_rounding_is_unknown():
    result = certify.resilience(certify.solve([[0.1, 0.3], [0.2, 0]], 1, gap=0, metric="precomputed"))
    assert (result.low, result.unique) == (1, "unknown")
    assert 1 < result.high < 1 + 1e-9


def test_centres_that_are_not_proved_optimal_limit_nothing(monkeypatch):
    monkeypatch.setattr("certify.stability.discrete._MOST_NEAR_PAIRS", 1)
    result = certify.resilience(certificate_at(load_iris().data, [0, 1, 2]))
    assert (result.low, result.high, result.unique) == (1, math.inf, "unknown")
    assert result.witness.rival_cost <= result.witness.cost


def test_a_factor_beyond_the_square_root_of_the_largest_float_is_found():
    certificate = certify.solve([[1.0, 1e80]], 1, objective="kmeans", metric="precomputed")
    assert certify.resilience(certificate, time_limit=None).high == pytest.approx(1e160)
