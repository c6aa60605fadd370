"""Cosine and haversine distances keep their relative precision, however short they are."""

from itertools import combinations

import mpmath
import numpy as np
import pytest

import certify
from certify_lp.geometry.metrics import EARTH_RADIUS_KM
from tests.brute_force import assert_proof_holds


def true_distance(first, second, metric):
    a, b = (mpmath.matrix(row.tolist()) for row in (first, second))
    if metric == "haversine":
        a, b = (
            mpmath.matrix(
                [mpmath.cospi(x / 180) * f(y / 180) for f in (mpmath.cospi, mpmath.sinpi)]
                + [mpmath.sinpi(x / 180)]
            )
            for x, y in (a, b)
        )
    chord = mpmath.norm(a / mpmath.norm(a) - b / mpmath.norm(b))
    return chord**2 / 2 if metric == "cosine" else 2 * EARTH_RADIUS_KM * mpmath.asin(chord / 2)


def tight_groups(seed, metric):
    """Two groups far apart, each up to 15 digits narrow; on the globe also at a pole or the date line."""
    rng = np.random.default_rng(seed)
    if metric == "cosine":
        middles = rng.normal(size=(2, rng.choice([2, 3, 40])))
    else:
        middles = np.array([[48.1, 11.5], [[-33, 180], [89.99, 20], [0, 0]][seed % 3]])
    points = np.repeat(middles, 4, axis=0)
    points += rng.normal(size=points.shape) * 10.0 ** -rng.integers(3, 14)
    if metric == "cosine":
        return points * 10 ** rng.uniform(-5, 5, (8, 1))
    return np.column_stack([points[:, 0], (points[:, 1] + 180) % 360 - 180])


@pytest.mark.parametrize("metric", ["cosine", "haversine"])
@pytest.mark.parametrize("seed", range(24))
def test_short_distances_are_proved_optimal(metric, seed, tmp_path):
    points, k = tight_groups(seed, metric), 2 + seed % 2
    weights = 10 ** np.random.default_rng(seed).uniform(0, 6, 8)
    result = certify.solve(points, k, gap=0, metric=metric, weights=weights)
    with mpmath.workdps(60):
        costs = [
            [w * true_distance(a, b, metric) for b in points] for w, a in zip(weights, points, strict=True)
        ]
        best = min(sum(min(row[j] for j in chosen) for row in costs) for chosen in combinations(range(8), k))
        verdict = assert_proof_holds(result, points, tmp_path / "proof")
        assert verdict.lower_bound <= best <= verdict.upper_bound
    assert result.status == "optimal"


@pytest.mark.parametrize(
    ("points", "k", "metric"),
    [
        ([[48.1, 11.5], [48.101, 11.5]], 1, "haversine"),
        (np.random.default_rng(0).normal([48.1, 11.5], 0.02, (300, 2)), 6, "haversine"),
        (np.random.default_rng(0).normal(1, 1e-6, (200, 5)), 4, "cosine"),
        ([[1, 2, 3], [3, 6, 9], [1, 2, 3.000001]], 1, "cosine"),
    ],
)
def test_a_city_and_nearly_parallel_rows_are_proved_optimal(points, k, metric, tmp_path):
    result = certify.solve(points, k, gap=0, metric=metric)
    assert result.status == "optimal"
    assert_proof_holds(result, points, tmp_path / "proof")
