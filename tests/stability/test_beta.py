import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import certify
from tests.brute_force import exact_costs
from tests.stability.cases import certificate_at, solved_awkward_problems


def margin_by_definition(costs, weights, labels, delta):
    """`costs` are unweighted, with one column a cluster."""
    weights, clusters = [Fraction(str(round(w, 12))) for w in weights], range(len(costs[0]))
    sizes = [sum(w for w, label in zip(weights, labels, strict=True) if label == j) for j in clusters]
    least = math.inf
    for i in clusters:
        members = [
            (min([math.inf] + [sizes[j] * row[j] for j in clusters if j != i and row[j] < math.inf]), w)
            for row, w, label in zip(costs, weights, labels, strict=True)
            if label == i
        ]
        dropped = 0
        for margin, weight in sorted(members):
            dropped += weight
            if dropped > Fraction(str(delta)) * sizes[i]:
                least = min(least, margin)
    return least


def test_awkward_problems_agree_with_the_definition_and_the_curve():
    for data, keywords, certificate in solved_awkward_problems(range(150)):
        unweighted = exact_costs(data, **keywords | {"weights": None})
        costs = [[row[j] for j in certificate.center_indices] for row in unweighted]
        for delta in (0, 0.25, 0.6):
            result = certify.beta(certificate, delta)
            margin = margin_by_definition(costs, certificate.instance.weights, certificate.labels, delta)
            if margin == math.inf or certificate.upper_bound == 0:
                assert (result.value, result.applies) == (math.inf, False)
                assert "does not apply" in result.statement
                continue
            assert result.value == pytest.approx(float(margin) / certificate.upper_bound, rel=1e-9, abs=0)
            assert result.low <= result.value <= result.high
            deltas, values = result.curve
            assert values[np.searchsorted(deltas, delta + 1e-13, side="right") - 1] == result.value


def test_many_centres_of_uneven_size_are_pruned_without_loss():
    rng = np.random.default_rng(0)
    points, weights = rng.standard_t(2, (3000, 2)), rng.exponential(size=3000) ** 3
    certificate = certificate_at(points, np.arange(0, 3000, 15), weights=weights)
    scaled = cdist(points, certificate.centers) * np.bincount(certificate.labels, weights)
    scaled[np.arange(3000), certificate.labels] = np.inf
    result = certify.beta(certificate)
    assert result.margins == pytest.approx(scaled.min(axis=1))
    assert result.rivals.tolist() == scaled.argmin(axis=1).tolist()
    assert result.by_cluster == pytest.approx(result.margins[result.limiting] / certificate.upper_bound)


def test_a_worse_clustering_can_have_a_greater_beta_and_is_not_called_the_optimum():
    points = np.array([4.0, 5, 8, 9, 17, 26])[:, None]
    best = certify.beta(certify.solve(points, 2, gap=0, objective="kmeans", centers="data"))
    other = certify.beta(certificate_at(points, [1, 5], objective="kmeans"))
    assert (round(best.value, 2), best.subject) == (0.76, "the proved optimum")
    assert round(other.value, 2) == 5.38
    assert "not proved optimal" in other.statement


def test_a_delta_of_029_excuses_29_of_100_points():
    points = np.concatenate([np.arange(100.0), 1e4 + np.arange(100.0)])[:, None]
    assert certify.beta(certify.solve(points, 2), 0.29).kept.sum() == 2 * 71


@pytest.mark.parametrize("delta", [-0.1, 1.5, math.nan, "a"])
def test_a_bad_delta_is_named(delta):
    with pytest.raises(certify.InputError, match="delta"):
        certify.beta(certify.solve(np.eye(3), 2), delta)


def test_shares_of_many_equal_weights_are_exact_enough_to_excuse_the_right_number():
    """Adding 0.1 a few hundred thousand times in float64 is off by more than the tolerance."""
    points = np.append(np.linspace(0, 1, 400_000), [1e4, 1e4 + 1])[:, None]
    certificate = certify.solve(points, 2, gap=1, objective="kmeans", weights=np.full(len(points), 0.1))
    for delta in (0.25, 0.5, 0.75):
        assert (~certify.beta(certificate, delta).kept[:-2]).sum() == 400_000 * delta
