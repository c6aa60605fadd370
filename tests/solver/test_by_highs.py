"""`solve(lp="highs")` and the LP's solution by name, against the whole LP in scipy."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import certify
from tests.brute_force import optimum

pytestmark = pytest.mark.quick

RNG = np.random.default_rng(4)
TIMES = RNG.random((16, 12)) + 9 * (RNG.random((16, 12)) < 0.75)  # Its LP leaves a gap.


def lp_value(costs, k):
    n, m = costs.shape
    serve = np.hstack([np.kron(np.eye(n), np.ones(m)), np.zeros((n, m))])
    links = np.vstack([np.hstack([np.eye(n * m), -np.tile(np.eye(m), (n, 1))]), [0] * (n * m) + [1] * m])
    return linprog(np.append(costs, np.zeros(m)), links, [0] * (n * m) + [k], serve, np.ones(n), (0, 1)).fun


@pytest.mark.parametrize("scale", [1e-30, 1e-7, 1, 1e12, 1e30])
def test_the_duals_prove_the_lps_value_at_any_scale(scale, tmp_path):
    found = certify.solve(TIMES * scale, 3, metric="precomputed", lp="highs")
    assert found.lower_bound / scale == pytest.approx(lp_value(TIMES, 3), rel=1e-8)
    assert "HiGHS" in found.method
    assert found.status == "stalled"
    certify.save(found, tmp_path / "a.proof")
    assert certify.verify(tmp_path / "a.proof", TIMES * scale).valid


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"objective": "kmeans", "weights": np.geomspace(1e-4, 1e4, 30), "fixed": [3]},
        {"outliers": 3},
        {"penalty": 0.2, "opening_costs": 0.5},
        {"objective": "coverage", "max_distance": 0.25},
    ],
)
def test_it_agrees_with_the_engine_and_the_fractional_solution_attains_it(keywords):
    points = np.random.default_rng(2).random((30, 2))
    points[1] = points[0]
    found, relaxed = (
        certify.solve(points, 4, lp="highs", **keywords),
        certify.relaxation(points, 4, **keywords),
    )
    value = relaxed.lower_bound
    assert found.lower_bound == pytest.approx(
        np.ceil(value - 1e-4) if "max_distance" in keywords else value, rel=1e-5
    )
    weights, table = keywords.get("weights", np.ones(30)), certify.fractional_solution(relaxed)
    costs = weights[:, None] * cdist(points, points) ** (2 if keywords.get("objective") == "kmeans" else 1)
    costs, penalty = (
        (np.where(costs > 0.25, 1e9, 0), 1)
        if "max_distance" in keywords
        else (costs, keywords.get("penalty", 0))
    )
    x, shares = np.zeros((30, 30)), table.filter(variable="x")
    x[shares["client"], shares["candidate"]] = shares["value"]
    opening = keywords.get("opening_costs", 0)
    assert (x <= relaxed.y + 1e-9).all()
    assert (costs * x).sum() + penalty * (30 - x.sum()) + opening * relaxed.y.sum() == pytest.approx(
        value, rel=1e-4
    )
    if "fixed" not in keywords:
        duals = table.filter(variable="dual")["value"].to_numpy()
        savings = np.maximum(np.maximum(duals[:, None] - costs, 0).sum(axis=0) - opening, 0)
        counted = np.sort(duals)[: 30 - keywords.get("outliers", 0)]
        assert counted.sum() - np.sort(savings)[-4:].sum() == pytest.approx(value, rel=1e-7)


def test_the_integrality_gap_encloses_the_true_ratio():
    found = certify.integrality_gap(certify.relaxation(TIMES, 3, metric="precomputed"))
    ratio = float(optimum(TIMES.tolist(), 3)) / lp_value(TIMES, 3)
    assert 1 < found.low <= ratio <= found.high < ratio * 1.0001


def test_what_highs_can_not_do_is_refused_or_left_unproved():
    for keywords, message in (
        ({"capacities": 9}, "no capacities"),
        ({"centers": "anywhere"}, "among the candidates"),
    ):
        with pytest.raises(certify.InputError, match=message):
            certify.solve(TIMES, 3, lp="highs", **keywords)
    with pytest.raises(certify.InputError, match="lp 'gurobi' is unknown"):
        certify.solve(TIMES, 3, lp="gurobi")
    assert certify.solve(TIMES, 3, lp="highs", time_limit=0).status == "time_limit"
