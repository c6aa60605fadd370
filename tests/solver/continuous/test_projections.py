import numpy as np
import pytest

from certify import InputError, solve
from certify.solver.continuous.projections import ball_candidates, project_and_cluster, spectral_local_search
from certify_lp.runtime.deadline import Deadline
from tests.brute_force import awkward_problem, exact_costs, optimum


@pytest.mark.parametrize("method", [project_and_cluster, spectral_local_search])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e9), (1e-9, 0)])
def test_planted_clusters_are_found_under_much_noise(method, scale, shift):
    """Neighbours tell little in 300 dimensions, but the projection recovers each cluster's weighted mean."""
    rng = np.random.default_rng(0)
    labels, weights = np.arange(400) % 4, rng.uniform(1, 2, 400)
    points = 0.5 * rng.normal(size=(4, 300))[labels] + rng.normal(size=(400, 300))
    found = (method(points * scale + shift, weights, 4, 0, Deadline()) - shift) / scale
    for a in range(4):
        mean = np.average(points[labels == a], axis=0, weights=weights[labels == a])
        assert np.abs(found - mean).max(axis=1).min() < 1e-5


def test_the_candidates_come_nearer_to_a_clusters_mean_than_any_point():
    points = np.random.default_rng(0).normal(size=(200, 20))
    points[100:, 0] += 50
    sites = ball_candidates(points, np.ones(200), 2, np.random.default_rng(0))
    assert np.square(sites - points[:100].mean(axis=0)).sum(axis=1).min() < 0.1
    assert np.square(points - points[:100].mean(axis=0)).sum(axis=1).min() > 5


@pytest.mark.parametrize("seed", range(40))
def test_a_start_changes_no_optimum(seed):
    data, k, keywords = awkward_problem(seed)
    start = ["project", "spectral"][seed % 2]
    if keywords["metric"] == "precomputed":
        with pytest.raises(InputError, match="coordinates"):
            solve(data, k, start=start, **keywords)
        return
    best = optimum(exact_costs(data, **keywords), k, keywords.get("fixed", ()))
    assert solve(data, k, gap=0, start=start, **keywords).upper_bound == pytest.approx(float(best), rel=1e-8)


@pytest.mark.parametrize("start", ["project", "spectral"])
def test_free_centres_take_a_start(start):
    points = np.array([[0, 0, 0], [0, 0, 2], [9, 9, 9], [9, 9, 11], [9, 9, 11.0]])
    assert solve(points, 2, objective="kmeans", start=start).upper_bound == pytest.approx(2 + 8 / 3)
    with pytest.raises(InputError, match="start 'random' is unknown"):
        solve(points, 2, start="random")
