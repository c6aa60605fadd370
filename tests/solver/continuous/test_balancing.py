"""Tiny problems are settled by restarts and balanced multipliers, without a master."""

import numpy as np
import pytest

import certify
from certify.solver.continuous import balancing, driver
from certify.solver.continuous.column_generation import ColumnGeneration
from certify.solver.continuous.iterated_search import IteratedSearch
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import PointSet
from certify_lp.runtime.deadline import Deadline
from tests.brute_force import assert_proof_holds


def optimum_on_a_line(line, weights, k, power):
    """By dynamic programming over runs of the sorted points."""

    def cost(x, w):
        return min(w @ np.abs(x - centre) ** power for centre in ([w @ x / w.sum()] if power == 2 else x))

    n = len(line)
    runs = np.full((n + 1, n + 1), np.inf)
    for head, tail in zip(*np.triu_indices(n + 1, 1), strict=True):
        runs[head, tail] = cost(line[head:tail], weights[head:tail])
    best = runs[0]
    for _ in range(k - 1):
        best = (best[:, None] + runs).min(axis=0)
    return best[n]


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_most_tiny_problems_need_no_column_generation(objective, monkeypatch, tmp_path):
    monkeypatch.setattr(ColumnGeneration, "run", lambda *_: None)
    monkeypatch.setattr(driver._Methods, "_improve", lambda *_: None)
    monkeypatch.setattr(driver._Methods, "_semidefinite", lambda *_: None)
    monkeypatch.setattr(driver._Methods, "_median_bounds", lambda *_: None)
    rng, closed = np.random.default_rng(3), 0
    for points in rng.random((20, 40, 2)):
        found = certify.solve(
            points, 4, objective=objective, centers="anywhere", weights=rng.uniform(1, 3, 40)
        )
        closed += found.gap <= 1e-4
        assert_proof_holds(found, points, tmp_path / "p")
    assert closed >= 16


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("scale", [1, 1e-60, 1e60])
def test_the_bound_is_true_from_any_clustering_and_close_from_the_best(power, scale):
    rng = np.random.default_rng(1)
    line, weights = np.sort(rng.random(16)) * scale, rng.uniform(1, 5, 16)
    optimum, bounds = optimum_on_a_line(line, weights, 3, power), []
    for start in (None, line[:3, None], line[-3:, None]):
        search = IteratedSearch(PointSet(line[:, None], weights, power), 3, Bracket(1e-4, Deadline()), 0)
        search.begin(start)
        balancing.offer_balanced(search)
        bounds.append(search.bracket.lower)
    assert optimum * (1 - 1e-4) <= bounds[0] <= max(bounds) <= optimum
