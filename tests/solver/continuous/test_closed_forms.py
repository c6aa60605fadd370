import numpy as np
import pytest

from certify.solver.continuous.closed_forms import offer_closed_forms
from tests.eigenvalue_cases import blobs, bracket_at, exact_kmeans, rechecked, tiny_problem


def closed_forms(points, weights, k, labels, cost):
    bracket = bracket_at(cost, gap=0)
    offer_closed_forms(points, weights, k, labels, bracket)
    assert bracket.lower <= rechecked(points, weights, k, bracket)
    return bracket


@pytest.mark.parametrize("seed", range(100, 160))
def test_no_bound_exceeds_the_enumerated_optimum(seed):
    points, weights, k = tiny_problem(seed)
    optimum, labels = exact_kmeans(points, weights, k)
    bracket = closed_forms(points, weights, k, labels, optimum)
    assert bracket.lower <= optimum
    assert k > 1 or bracket.closed


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e9), (1e-9, 0), (1e11, 0)])
def test_well_separated_clusters_are_proved_optimal(scale, shift):
    points, labels, _ = blobs(3000, 40, 6, 3.0)
    points = points * scale + shift
    cost = sum(500 * (points[labels == a] - shift).var(axis=0).sum() for a in range(6))
    assert cost * (1 - 1e-9) < closed_forms(points, np.ones(3000), 6, labels, cost).lower <= cost


def test_the_margin_bound_fades_gradually():
    points, labels, cost = blobs(3000, 40, 6, 1.1)
    assert 0.97 * cost < closed_forms(points, np.ones(3000), 6, labels, cost).lower < cost


@pytest.mark.parametrize("shape", [(200, 20), (20, 200)])
def test_the_spectral_bound_is_the_scatter_beyond_the_leading_directions(shape):
    points = np.random.default_rng(0).normal(size=shape)
    singular = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    bracket = closed_forms(points, np.ones(shape[0]), 4, np.arange(shape[0]) % 4, 1e9)
    assert bracket.lower == pytest.approx(np.square(singular[3:]).sum(), rel=1e-9)
