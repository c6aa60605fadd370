import numpy as np
import pytest

from certify_lp.runtime import threads
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite.bound import offer_semidefinite
from certify_lp.semidefinite.halving import matched_groups, moments_of
from tests.eigenvalue_cases import blobs, bracket_at, exact_kmeans, rechecked, tiny_problem


@pytest.mark.parametrize("seed", range(48))
def test_no_bound_exceeds_the_enumerated_optimum(seed):
    """The solver claims no more than the checker derives, whether it starts from good labels or bad."""
    points, weights, k = tiny_problem(seed)
    optimum, labels = exact_kmeans(points, weights, k)
    for start, cost in ((labels, optimum), (np.arange(len(points)) % k, 3 * optimum)):
        bracket = bracket_at(cost)
        offer_semidefinite(points, weights, k, start, bracket)
        assert bracket.lower <= rechecked(points, weights, k, bracket) <= optimum
        if k > 1 and start is labels and weights.max() < 100 * weights.min():
            assert bracket.lower > 0.8 * optimum


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e9), (1e-9, 0), (1e11, 0)])
def test_cuts_close_the_gap_that_the_plain_relaxation_leaves_on_iris(scale, shift):
    """The published optimum is 78.8514, and the plain relaxation reaches about 75.5."""
    from sklearn.cluster import KMeans
    from sklearn.datasets import load_iris

    points, counts = np.unique(load_iris().data, axis=0, return_counts=True)
    labels = KMeans(3, n_init=10, random_state=0).fit(points, sample_weight=counts).labels_
    points, weights = points * scale + shift, counts + 0.0
    bracket = bracket_at(78.85145 * scale**2, gap=1e-3)
    offer_semidefinite(points, weights, 3, labels, bracket)
    assert 78.77 < bracket.lower / scale**2 <= rechecked(points, weights, 3, bracket) / scale**2 < 78.8515


def test_a_far_outlier_costs_no_accuracy():
    points, labels, cost = blobs(90, 10, 3, 1.0)
    points, labels = np.vstack([points, np.full(10, 1e8)]), np.append(labels, 3)
    bracket = bracket_at(cost, gap=0.01)
    offer_semidefinite(points, np.ones(91), 4, labels, bracket)
    assert 0.99 * cost <= bracket.lower <= rechecked(points, np.ones(91), 4, bracket) <= cost


def test_groups_give_the_same_bound_on_any_number_of_threads(monkeypatch):
    points, labels, cost = blobs(1100, 12, 4, 1.2)
    weights, bounds = np.ones(1100), []
    for count in (1, 2):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        bracket = bracket_at(cost, gap=0.01)
        offer_semidefinite(points, weights, 4, labels, bracket)
        bounds.append(bracket.lower)
    assert len(bracket.evidence().sizes) > 1
    assert 0.99 * cost <= bounds[0] == bounds[1] <= rechecked(points, weights, 4, bracket) <= cost


@pytest.mark.parametrize("offers", [1, 3, 5])
def test_an_interrupted_bound_still_checks(offers):
    """Work may stop with some groups unsolved, or with groups of two sizes."""
    points, labels, cost = blobs(520, 12, 4, 0.7)
    deadline = Deadline()
    bracket = bracket_at(cost, 0, deadline)
    bracket._progress = lambda _: len(bracket.history) > offers and deadline.interrupt()
    offer_semidefinite(points, np.ones(520), 4, labels, bracket)
    assert deadline.interrupted
    assert 0 < bracket.lower <= rechecked(points, np.ones(520), 4, bracket) <= cost


def test_it_stops_by_itself_where_the_gap_is_out_of_reach():
    points, labels, cost = blobs(120, 30, 5, 0.0)
    bracket = bracket_at(cost, gap=0)
    offer_semidefinite(points, np.ones(120), 5, labels, bracket)
    assert 0.9 * cost < bracket.lower < 0.999 * cost


def test_groups_match_the_whole_cluster_by_cluster():
    """Random groups of 50 from a cluster would stray from its mean by 10/50 in squared distance."""
    points, labels, _ = blobs(1600, 10, 4, 3.0)
    groups = matched_groups(moments_of(points, np.ones(1600), labels), labels, 3, Deadline())
    assert sorted(np.concatenate(groups)) == list(range(1600))
    strays = []
    for rows in groups:
        assert np.abs(np.bincount(labels[rows]) - 50).max() <= 1
        for a in range(4):
            mean = points[rows[labels[rows] == a]].mean(axis=0)
            strays.append(np.square(mean - points[labels == a].mean(axis=0)).sum())
    assert np.mean(strays) < 0.04


@pytest.mark.parametrize(("scale", "weight"), [(1e-95, 1e-300), (1e-170, 1), (1e90, 1e-300), (1e90, 1e40)])
def test_costs_at_the_ends_of_the_range_of_floats_give_true_bounds(scale, weight):
    points, weights = blobs(7, 3, 2, 1.0)[0] * scale, np.full(7, float(weight))
    optimum, labels = exact_kmeans(points, weights, 2)
    bracket = bracket_at(max(float(optimum), 1e-300))
    offer_semidefinite(points, weights, 2, labels, bracket)
    assert bracket.lower <= rechecked(points, weights, 2, bracket) <= optimum
    assert scale < 1 or bracket.lower > 0.9 * optimum
