import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import certify
from tests.stability.cases import proposition_5_8


def random_solutions(seed):
    """(data, keywords, weighted costs, local, reference) in a metric, often with ties."""
    rng = np.random.default_rng(seed)
    n, m, power = rng.integers(3, 30), rng.integers(2, 16), 1 + seed % 2
    points, sites = (rng.integers(0, rng.choice([4, 1000]), (size, 2)).astype(float) for size in (n, m))
    order = rng.permutation(m) if seed % 3 else np.argsort(sites[:, 0])
    k = rng.integers(1, m // 2 + 1)
    local, reference = order[:k], rng.choice(m, k, replace=False) if seed % 5 < 2 else order[-k:]
    weights = np.append(1, rng.integers(0, 4, n - 1))
    keywords = {"objective": ["kmedian", "kmeans"][power - 1], "weights": weights}
    distances = cdist(points, sites, "cityblock" if seed % 7 < 3 else "euclidean")
    if seed % 11 < 4:
        data, keywords["metric"] = distances, "precomputed"
    else:
        data = points
        keywords |= {"candidates": sites, "metric": "manhattan" if seed % 7 < 3 else "euclidean"}
    return data, keywords, distances**power * weights[:, None], np.sort(local), np.sort(reference)


def test_theorem_5_3_and_each_swap_hold_on_thousands_of_pairs_of_solutions():
    high_degrees = 0
    for seed in range(2000):
        data, keywords, costs, local, reference = random_solutions(seed)
        size = 1 + seed // 2 % 3
        result = certify.pairing(data, local, reference, size, **keywords)
        paid, ideal = costs[:, local].min(axis=1), costs[:, reference].min(axis=1)
        noise = 1e-9 * (paid.sum() + ideal.sum())
        for swap in result.swaps:
            centres = [*np.setdiff1d(local, swap.leaving), *swap.entering]
            assert swap.change == pytest.approx((costs[:, centres].min(axis=1) - paid).sum(), abs=noise)
            assert swap.change <= swap.bound + noise
            assert len(swap.leaving) == len(swap.entering) <= size
        assert sorted(f for swap in result.swaps for f in swap.entering) == sorted({*reference} - {*local})
        assert result.lhs <= result.rhs + result.slack + noise
        assert (result.holds, result.broken) == (True, ())
        assert sum(pair.excess for pair in result.pairs) == pytest.approx((paid - ideal).sum(), abs=noise)
        assert result.slack or paid.sum() <= result.ratio * ideal.sum() + noise
        high_degrees += bool(result.degree_classes["high"])
    assert high_degrees > 200


def test_both_sides_and_the_graph_follow_their_definitions():
    rng = np.random.default_rng(0)
    points, local, reference = rng.random((80, 2)), np.arange(8), np.arange(5, 13)
    result, distances = certify.pairing(points, local, reference, 2), cdist(points, points)
    paid, ideal = distances[:, local], distances[:, reference]
    left, won = paid.argmin(axis=1) < 5, ideal.argmin(axis=1) >= 3
    assert result.lhs == pytest.approx(paid[left | won].min(axis=1).sum())
    assert result.rhs == pytest.approx(
        ideal[won & ~left].min(axis=1).sum() + 4 * ideal[left].min(axis=1).sum()
    )
    assert {f: [*result.graph[f]] for f in range(8, 13)} == {
        f: [distances[f, :5].argmin()] for f in range(8, 13)
    }


@pytest.mark.parametrize(
    ("k", "costs", "changes"), [(10, (300, 120), [3.6, 2.4, -3.6]), (6, (108, 43.2), [1.2, -2.4])]
)
def test_proposition_5_8(k, costs, changes):
    distances, local = proposition_5_8(k, 0.6), np.arange(k, 2 * k)
    result = certify.pairing(distances, local, range(k), metric="precomputed")
    assert (result.local_cost, result.reference_cost) == pytest.approx(costs)
    assert [swap.change for swap in result.swaps] == pytest.approx([changes[0]] * k)
    assert (result.slack, result.holds) == (0, True)
    for size, change in enumerate(changes, 1):
        mixed = certify.pairing(distances, local, [*range(size), *local[size:]], size, metric="precomputed")
        assert [swap.change for swap in mixed.swaps] == pytest.approx([change])
        assert bool(mixed.improving) == ("saves" in mixed.statement) == (change < 0)


@pytest.mark.parametrize("far", [100.0, np.inf])
def test_a_step_that_needs_the_triangle_inequality_is_reported_as_broken(far):
    distances = np.array([[1, far, 0.5, far], [far, 1, far, 0.5], [1, far, far, 1], [far, 1, 1, far]])
    for data in (distances, csr_array(np.where(distances < np.inf, distances, 0))):
        result = certify.pairing(data, [0, 1], [2, 3], metric="precomputed", same_points=False)
        assert [swap.change >= far - 2 for swap in result.broken] == [True, True]
        assert "triangle inequality" in result.statement


@pytest.mark.parametrize(
    ("local", "reference", "message"),
    [([0, 1], [2], "same size"), ([], [], "no centres"), ([0, 0], [1, 2], "twice"), ([0], [1], "can serve")],
)
def test_bad_solutions_are_named(local, reference, message):
    with pytest.raises(certify.InputError, match=message):
        certify.pairing([[0, 1, 1], [np.inf, 1, 1]], local, reference, metric="precomputed")
