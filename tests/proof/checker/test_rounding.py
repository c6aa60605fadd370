"""The solver and the checker agree, and reported intervals hold, where rounding matters most."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

import certify
from certify.proof.checker.clustering import upper_bound
from certify.proof.checker.problem import Rejected, directed_sum
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from tests.brute_force import assert_proof_holds, exact_costs, optimum

POINTS = np.random.default_rng(0).normal(size=(12, 2))


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
def test_proofs_verify_at_scales_near_underflow(tmp_path, objective):
    for exponent in range(-146, -128, 2):
        data = POINTS * 10.0**exponent
        result = certify.solve(data, 3, gap=0.01, objective=objective, centers="data")
        assert_proof_holds(result, data, tmp_path / "proof")


def test_proofs_verify_with_subnormal_weights_on_equal_rows(tmp_path):
    data = np.tile(POINTS, (2, 1)) * 1e99
    result = certify.solve(data, 3, gap=0, objective="kmeans", centers="data", weights=np.full(24, 1e-321))
    assert result.status == "optimal"
    assert_proof_holds(result, data, tmp_path / "proof")


def test_directed_sums_enclose_the_exact_one_and_equal_it_where_they_can():
    for values in np.random.default_rng(0).random((50, 5)) ** 9:
        low, high = directed_sum(values, -1), directed_sum(values, +1)
        assert low <= sum(map(Fraction, values)) <= high <= np.nextafter(low, np.inf)
    assert directed_sum(np.array([0.25, 0.5]), -1) == directed_sum(np.array([0.25, 0.5]), +1) == 0.75


@pytest.mark.parametrize("form", ["dense", "sparse", "points"])
def test_a_row_of_weight_zero_leaves_whole_costs_exact(form):
    data = np.random.default_rng(0).integers(1, 50, (8, 6)).astype(float)
    keywords = {"metric": "precomputed", "weights": np.sign(np.arange(8))}
    if form == "points":
        keywords |= {"metric": "manhattan", "candidates": data[::-1].copy()}
    data[0] += 0.5
    result = certify.solve(csr_array(data) if form == "sparse" else data, 2, gap=0, **keywords)
    assert result.status == "optimal"
    assert result.lower_bound == result.upper_bound == optimum(exact_costs(data, **keywords), 2)


def test_the_excess_holds_where_costs_have_wide_margins(tmp_path):
    """The cosine distances of nearly parallel rows are known to few digits."""
    for seed in range(8):
        slopes = np.random.default_rng(seed).random(12) * 1e-7
        data, angles = np.column_stack([np.ones(12), slopes]), np.arctan(slopes)
        costs = 2 * np.sin((angles[:, None] - angles) / 2) ** 2
        yours = np.argsort(slopes)[:2]
        best = min(costs[:, [i, j]].min(axis=1).sum() for i in range(12) for j in range(i))
        excess = costs[:, yours].min(axis=1).sum() - best
        result = certify.audit(data, yours, given="indices", metric="cosine")
        assert 0.999 * excess < result.excess.low <= excess <= result.excess.high
        certify.save(result, tmp_path / "proof")
        assert certify.load(tmp_path / "proof", data).excess == result.excess


def test_a_centre_whose_cost_would_overflow_is_refused():
    problem = checker_problem(read_instance(POINTS, objective="kmeans", weights=np.full(12, 5e7)))
    with pytest.raises(Rejected, match="too far"):
        upper_bound(problem, 1, np.zeros(12, int), np.full((1, 2), 9e149))
