import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import certify
from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Problem
from certify_lp.costs.points import PointCosts, embed
from certify_lp.geometry.metrics import EARTH_RADIUS_KM, Metric
from certify_lp.geometry.spatial_order import spatial_order
from tests.brute_force import assert_proof_holds

REFERENCES = {
    "euclidean": cdist,
    "manhattan": lambda a, b: cdist(a, b, "cityblock"),
    "cosine": lambda a, b: cdist(a, b, "cosine"),
    "haversine": lambda a, b: haversine_distances(np.radians(a), np.radians(b)) * EARTH_RADIUS_KM,
}
# The least whole r at which each rounded distance is no more than r, from the exact square.
AT_MOST = {
    "euclidean-floor": lambda square, r: square < (r + 1) ** 2,
    "euclidean-round": lambda square, r: 4 * square < (2 * r + 1) ** 2,
    "euclidean-ceil": lambda square, r: square <= r**2,
    "att": lambda square, r: square <= 10 * r**2,
}


def both_implementations(points, sites, metric, power=1, weights=None):
    weights = np.ones(len(points)) if weights is None else weights
    placed = (embed(each, Metric(metric)) for each in (points, sites))
    problem = Problem(metric, power, False, weights, np.empty(0, int), points, sites)
    return PointCosts(*placed, weights, Metric(metric), power, (weights % 1 == 0).all()), Distances(problem)


@pytest.mark.parametrize("metric", REFERENCES)
@pytest.mark.parametrize("power", [1, 2])
def test_pairs_below_the_radii_are_all_found(metric, power):
    rng = np.random.default_rng(power)
    points, sites, weights = (
        rng.uniform(-90, 90, (700, 2)),
        rng.uniform(-90, 90, (333, 2)),
        rng.random(700) + 0.1,
    )
    points = points[spatial_order(points)]
    expected = REFERENCES[metric](sites, points) ** power * weights
    costs, checker = both_implementations(points, sites, metric, power, weights)
    radii = np.quantile(expected, 0.05, axis=0) * rng.uniform(0, 2, 700)
    start, end, client, cost = costs.gather(radii, np.arange(333))
    site = np.repeat(np.arange(333), end - start)
    np.testing.assert_array_equal([site, client], np.nonzero(expected < radii))
    np.testing.assert_allclose(cost, expected[site, client], rtol=1e-9, atol=1e-14)
    np.testing.assert_allclose(
        costs.nearest(np.arange(333))[1:], np.sort(expected, axis=0)[:3], rtol=1e-9, atol=1e-14
    )
    low, high = (checker.costs(np.arange(700), np.arange(333)[:, None], side) for side in (-1, 1))
    np.testing.assert_allclose([low, high], [expected, expected], rtol=1e-9, atol=1e-12)
    assert (costs.dense(np.arange(333)) * (1 - costs.relative_error) - costs.absolute_error <= low).all()


@pytest.mark.parametrize("metric", AT_MOST)
@pytest.mark.parametrize("step", [1, 0.1, 0.5, 67117698])
def test_rounded_distances_are_exact(metric, step):
    """Grids put many distances on the very steps; (67117698, 11586) defeats the floating-point root."""
    rng = np.random.default_rng(0)
    points = np.vstack(
        [rng.integers(0, 40, (40, 2)) * float(step), [[0, 0], [67117698 if step > 1 else 3, 11586]]]
    )
    costs, checker = both_implementations(points, points, metric)
    everyone = np.arange(len(points))
    found = costs.dense(everyone)
    for side in (-1, 1):
        np.testing.assert_array_equal(checker.costs(everyone, everyone[:, None], side), found)
    for (i, j), distance in np.ndenumerate(found):
        square = sum((Fraction(a) - Fraction(b)) ** 2 for a, b in zip(points[i], points[j], strict=True))
        assert AT_MOST[metric](square, int(distance))
        assert distance == 0 or not AT_MOST[metric](square, int(distance) - 1)


def test_opposite_ends_of_the_earth_are_proved_to_the_last_digits(tmp_path):
    places = np.array([[10.0, 20.0], [-10.0, -160.0]])
    result = certify.solve(places, 1, gap=0, metric="haversine")
    assert result.status == "optimal"
    assert result.lower_bound <= math.pi * EARTH_RADIUS_KM <= result.upper_bound
    assert_proof_holds(result, places, tmp_path / "p")
