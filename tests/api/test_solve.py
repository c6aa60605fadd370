import math
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import certify
from tests.brute_force import assert_proof_holds, awkward_problem, cost_at, exact_costs, optimum
from tests.waiting import PATIENCE


def check_against_enumeration(data, k, keywords, path, **options):
    costs = exact_costs(data, **keywords)
    best = optimum(costs, k, keywords.get("fixed", ()))
    if best == math.inf:
        with pytest.raises(certify.InputError, match="leaves out row"):
            certify.solve(data, k, **keywords)
        return None
    result = certify.solve(data, k, **options, **keywords)
    assert result.lower_bound <= best <= result.upper_bound
    assert assert_proof_holds(result, data, path).lower_bound <= best
    if result.labels is not None:
        centres = result.center_indices
        assert len(set(centres)) == k
        assert set(keywords.get("fixed", ())) <= set(centres)
        paid = sum(row[centres[label]] for row, label in zip(costs, result.labels, strict=True))
        assert paid <= result.upper_bound <= cost_at(costs, centres) * (1 + 1e-12)
    if result.status == "optimal":
        assert result.upper_bound <= best * (1 + 1e-9)
    return result


@pytest.mark.parametrize(
    "batch",
    [
        pytest.param(batch, marks=[pytest.mark.thorough] * (batch >= 4))
        for batch in range(int(os.environ.get("CERTIFY_BATCHES", 12)))
    ],
)
def test_small_problems_are_proved_at_their_true_optimum(batch, tmp_path):
    """Bounds, status, labels and the checker all agree with enumeration in exact arithmetic."""
    for seed in range(100 * batch, 100 * batch + 100):
        result = check_against_enumeration(*awkward_problem(seed), tmp_path / "p", gap=0)
        assert result is None or result.status == "optimal", seed


@pytest.mark.parametrize("options", [{"time_limit": 1e-3}, {"time_limit": 1e-9}, {"gap": 0.2}])
def test_an_early_stop_claims_nothing_false(options, tmp_path):
    for seed in range(100):
        check_against_enumeration(*awkward_problem(seed), tmp_path / "p", **options)


@pytest.mark.parametrize("whole", [True, False])
def test_problems_that_need_cuts_and_branching(whole, tmp_path):
    """Random matrices have weak LPs, so these proofs are real trees."""
    branched = with_cuts = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = rng.integers(0, 30, (50, 22)).astype(float) if whole else rng.random((50, 22))
        result = check_against_enumeration(
            data, 3 + seed % 2, {"metric": "precomputed"}, tmp_path / "p", gap=0
        )
        assert result.status == "optimal"
        branched += len(result.grounds.evidence.steps) > 3
        with_cuts += len(result.grounds.evidence.members) > 0
    assert branched
    assert with_cuts


@pytest.mark.parametrize(
    "points",
    [np.indices((9, 9)).reshape(2, -1).T, np.eye(40), np.indices((2,) * 5).reshape(5, -1).T],
    ids=["grid", "one-hot", "cube"],
)
def test_ties_are_proved(points, tmp_path):
    result = certify.solve(points, 7, gap=0)
    assert result.status == "optimal"
    assert len(set(result.labels)) == 7
    assert_proof_holds(result, points, tmp_path / "p")


def test_iris():
    result = certify.solve(load_iris().data, 3, objective="kmeans", centers="data")
    assert result.upper_bound == pytest.approx(83.91)
    assert result.center_indices.tolist() == [7, 78, 120]


@pytest.mark.parametrize(("objective", "cost"), [("kmeans", 1_550_461), ("kmedian", 51_194.70)])
def test_digits(objective, cost, tmp_path):
    points = load_digits().data
    result = certify.solve(points, 10, gap=0, objective=objective, centers="data")
    assert result.status == "optimal"
    assert result.upper_bound == pytest.approx(cost, abs=0.005)
    assert_proof_holds(result, points, tmp_path / "p")


@pytest.mark.parametrize("number", range(1, 41))
def test_or_library_is_proved_at_the_published_optimum(number, data_dir, tmp_path):
    optima = dict(
        line.split() for line in (data_dir / "orlib/pmedopt.txt").read_text().splitlines()[1:] if line.strip()
    )
    path = data_dir / f"orlib/pmed{number}.txt"
    result = certify.solve(path, gap=0, time_limit=None)
    assert result.status == "optimal"
    assert result.lower_bound == result.upper_bound == int(optima[f"pmed{number}"])
    assert_proof_holds(result, path, tmp_path / "p")


@pytest.mark.parametrize("calls", [2, 5, 8, 12])
def test_ctrl_c_leaves_a_valid_proof(calls, tmp_path):
    data, seen = np.random.default_rng(0).random((150, 150)), []

    def interrupt(snapshot):
        seen.append(snapshot)
        if len(seen) == calls:
            raise KeyboardInterrupt

    result = certify.solve(data, 12, gap=0, metric="precomputed", progress=interrupt)
    assert result.status == "interrupted"
    assert all(past.lower_bound <= result.lower_bound < result.upper_bound for past in result.history)
    assert_proof_holds(result, data, tmp_path / "p")


def test_the_thread_count_changes_nothing():
    code = (
        "import certify, numpy as np; r = np.random.default_rng(1)\n"
        "for c in (certify.solve(r.integers(0, 9, (60, 45)), 6, gap=0, metric='precomputed'),"
        " certify.solve(r.random((2000, 2)), 8, gap=0.001)):\n"
        "    print(c.center_indices, c.lower_bound, len(c.grounds.evidence.steps))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, "NUMBA_NUM_THREADS": threads}, timeout=PATIENCE
        )
        for threads in "13"
    }
    assert len(outputs) == 1
