from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import certify
from tests.brute_force import awkward_problem, exact_costs, optimum
from tests.stability.cases import proposition_5_8


def best_neighbour(costs, centres, size, fixed=()):
    others, best = np.setdiff1d(np.arange(costs.shape[1]), centres), np.inf
    for count in range(1, min(size, len(others)) + 1):
        offers = costs[:, list(combinations(others, count))].min(axis=2)
        for leaving in combinations(np.setdiff1d(centres, fixed), count):
            rest = costs[:, np.setdiff1d(centres, leaving)].min(axis=1, initial=np.inf)
            best = min(best, np.minimum(offers, rest[:, None]).sum(axis=0).min())
    return best


@pytest.mark.thorough
def test_no_swap_of_several_centres_improves_awkward_problems():
    for seed in range(200):
        data, k, keywords = awkward_problem(seed)
        costs, fixed, size = exact_costs(data, **keywords), keywords.get("fixed", ()), 2 + seed % 3
        if optimum(costs, k, fixed) < np.inf:
            found = certify.local_search(data, k, size, **keywords)
            best = best_neighbour(np.array(costs, float), found.center_indices, size, fixed)
            assert best >= found.cost * (1 - 2e-9)


@pytest.mark.parametrize("size", [2, 3])
def test_a_start_moves_exactly_if_it_has_a_better_neighbour(size):
    """Random matrices have many single-swap optima, and a weak LP."""
    moved = 0
    for seed in range(60):
        costs = np.random.default_rng(seed).random((40, 22)) * 20
        costs = costs.round() if seed % 2 else costs
        start = certify.local_search(costs, 6, size - 1, range(6), metric="precomputed")
        found = certify.local_search(costs, 6, size, start.center_indices, metric="precomputed")
        can_improve = best_neighbour(costs, start.center_indices, size) < start.cost * (1 - 1e-11)
        assert (found.cost < start.cost) == can_improve
        assert best_neighbour(costs, found.center_indices, size) >= found.cost * (1 - 1e-11)
        moved += can_improve
    assert moved >= 3


@pytest.mark.parametrize(("k", "stuck_at", "cost", "best"), [(10, 2, 300, 120), (6, 1, 108, 43.2)])
def test_proposition_5_8_traps_small_swaps_only(k, stuck_at, cost, best):
    distances, start = proposition_5_8(k, 0.6), range(k, 2 * k)
    for size, expected in ((stuck_at, cost), (stuck_at + 1, best)):
        found = certify.local_search(distances, k, size, start, metric="precomputed")
        assert found.cost == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 2])
def test_the_papers_rule_makes_a_swap_exactly_if_it_gains_enough(size):
    stopped_early = 0
    for seed in range(30):
        points = np.random.default_rng(seed).random((25, 2))
        costs, found = cdist(points, points), certify.local_search(points, 5, size, range(5), eps=1)
        best = best_neighbour(costs, found.center_indices, size)
        assert best > found.cost * (1 - 1 / 25)
        again = certify.local_search(points, 5, size, found.center_indices, eps=1)
        assert again.center_indices.tolist() == found.center_indices.tolist()
        stopped_early += best < found.cost
    assert stopped_early


@pytest.mark.parametrize("option", [{"swap_size": 0}, {"swap_size": 1.5}, {"eps": -1}, {"eps": 2}])
def test_bad_options_are_named(option):
    with pytest.raises(certify.InputError, match=next(iter(option))):
        certify.local_search(np.eye(4), 2, **option)
