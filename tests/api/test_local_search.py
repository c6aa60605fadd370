import numpy as np
import pytest
from scipy.spatial.distance import cdist

import certify
from tests.brute_force import awkward_problem, exact_costs, optimum


def best_single_swap(costs, centres, fixed=()):
    totals = [np.inf]
    for out in set(centres) - set(fixed):
        rest = costs[:, [j for j in centres if j != out]].min(axis=1, initial=np.inf)
        totals.append(np.minimum(costs, rest[:, None]).sum(axis=0).min())
    return min(totals)


def test_no_swap_improves_awkward_problems():
    for seed in range(300):
        data, k, keywords = awkward_problem(seed)
        costs, fixed = exact_costs(data, **keywords), keywords.get("fixed", ())
        if optimum(costs, k, fixed) < np.inf:
            found = certify.local_search(data, k, **keywords)
            assert best_single_swap(np.array(costs, float), found.center_indices, fixed) >= found.cost * (
                1 - 1e-11
            )


@pytest.mark.parametrize(("n", "d", "k"), [(2000, 2, 1), (2000, 2, 7), (1500, 20, 5), (900, 3, 70)])
def test_no_swap_improves_problems_too_large_to_store(n, d, k):
    points = np.random.default_rng(n + k).standard_t(3, (n, d))
    found, costs = certify.local_search(points, k), cdist(points, points)
    assert found.cost == pytest.approx(costs[:, found.center_indices].min(axis=1).sum())
    assert best_single_swap(costs, found.center_indices) >= found.cost * (1 - 1e-11)


def test_a_locally_optimal_start_is_kept():
    points = np.random.default_rng(0).random((300, 2))
    start = certify.local_search(points, 12).center_indices
    assert certify.local_search(points, 12, start=start, seed=5).center_indices.tolist() == start.tolist()


@pytest.mark.parametrize(
    ("start", "message"), [([0], "lists 1"), ([0, 9], "start"), ([0, 1], "fixed centre 2")]
)
def test_bad_starts(start, message):
    with pytest.raises(certify.InputError, match=message):
        certify.local_search(np.eye(4), 2, start=start, fixed=[2])
