import threading
from concurrent.futures import Future, ThreadPoolExecutor

import highspy
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import certify
from tests.brute_force import awkward_problem, exact_costs, optimum
from tests.waiting import PATIENCE


def lp_value(costs, k, y=None):
    """Algorithm 4 written out in full, optionally with its openings given."""
    n, m = costs.shape
    below = np.block([[np.eye(n * m), -np.tile(np.eye(m), (n, 1))], [np.zeros(n * m), np.ones(m)]])
    equal = np.hstack([np.kron(np.eye(n), np.ones(m)), np.zeros((n, m))])
    bounds = [(0, 1)] * (n * m) + [(0, 1 if y is None else y[j] + 1e-9) for j in range(m)]
    objective = np.append(costs, np.zeros(m))
    return linprog(objective, below, np.append(np.zeros(n * m), k), equal, np.ones(n), bounds).fun


@pytest.mark.parametrize("method", ["auto", "full", "finished by HiGHS"])
@pytest.mark.parametrize("scale", [1, 1e-9, 1e11])
def test_value_and_openings_are_those_of_the_whole_lp(method, scale, monkeypatch):
    if method == "finished by HiGHS":
        method = "auto"
        monkeypatch.setattr("certify.solver.discrete.relaxation._STEPS_BEFORE_HIGHS", 1)
        monkeypatch.setattr("certify.solver.discrete.relaxation._STEPS_PER_PAIR", 0)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        costs, k = rng.random((24, 16)) if seed % 2 else cdist(*rng.random((2, 20, 2))), 1 + seed // 2
        result, value = certify.relaxation(costs * scale, k, method, metric="precomputed"), lp_value(costs, k)
        assert value * (1 - 1e-5) <= result.lower_bound / scale <= value * (1 + 1e-9)
        assert result.y.sum() <= k + 1e-6
        assert lp_value(costs, k, result.y) == pytest.approx(value, rel=1e-5)


def test_a_large_lp_that_needs_many_steps_is_not_left_to_the_simplex_method(monkeypatch):
    monkeypatch.setattr("certify.solver.discrete.relaxation._STEPS_BEFORE_HIGHS", 1)
    monkeypatch.delattr("certify_lp.lagrangian.ascent.Ascent.finish_with_highs")
    bound = certify.relaxation(np.random.default_rng(0).random((1500, 2)), 12).lower_bound
    assert bound == pytest.approx(162.173298, rel=1e-6)


def test_awkward_problems_stay_below_the_optimum():
    for seed in range(200):
        data, k, keywords = awkward_problem(seed)
        best = optimum(exact_costs(data, **keywords), k, keywords.get("fixed", ()))
        if best < np.inf:
            quick, full = (
                certify.relaxation(data, k, way, **keywords).lower_bound for way in ("auto", "full")
            )
            assert max(quick, full) <= best
            assert quick == pytest.approx(full, rel=1e-5, abs=1e-11 * best), seed


def test_kmeans_means_centres_among_the_points_here():
    result = certify.relaxation(load_iris().data, 3, objective="kmeans")
    assert result.lower_bound == pytest.approx(83.91, rel=1e-5)
    assert result.instance.centers == "data"
    with pytest.raises(certify.InputError, match="among the candidates"):
        certify.relaxation(load_iris().data, 3, objective="kmeans", centers="anywhere")


def pause_highs(monkeypatch, pause):
    """Each solver calls `pause` at its first iteration. Returns the list that collects the solvers."""
    solvers = []

    class Pausing(highspy.Highs):
        def __init__(self):
            super().__init__()
            once = [pause]
            self.cbSimplexInterrupt.subscribe(lambda _: once and once.pop()())
            solvers.append(self)

    monkeypatch.setattr(highspy, "Highs", Pausing)
    return solvers


@pytest.mark.quick
def test_two_threads_can_be_inside_highs_at_once(monkeypatch):
    costs, both = np.random.default_rng(0).random((24, 16)), threading.Barrier(2, timeout=PATIENCE)
    met = []
    pause_highs(monkeypatch, lambda: met.append(both.wait()))
    with ThreadPoolExecutor(2) as threads:
        futures = [threads.submit(certify.relaxation, costs, k, "full", metric="precomputed") for k in (2, 3)]
        for future in futures:
            future.add_done_callback(lambda done: done.exception() and both.abort())
        values = [future.result(PATIENCE).lower_bound for future in futures]
    assert sorted(met) == [0, 1]
    assert values == pytest.approx([lp_value(costs, 2), lp_value(costs, 3)], rel=1e-5)


@pytest.mark.quick
def test_ctrl_c_stops_highs_and_is_raised(monkeypatch):
    def ctrl_c(*_):
        raise KeyboardInterrupt

    cancelled, cancel = threading.Event(), highspy.Highs.cancelSolve
    monkeypatch.setattr(highspy.Highs, "cancelSolve", lambda solver: (cancel(solver), cancelled.set()))
    solvers = pause_highs(monkeypatch, lambda: cancelled.wait(PATIENCE))
    monkeypatch.setattr(Future, "result", ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        certify.relaxation(np.random.default_rng(0).random((24, 16)), 3, "full", metric="precomputed")
    assert solvers[0].getModelStatus() == highspy.HighsModelStatus.kInterrupt
