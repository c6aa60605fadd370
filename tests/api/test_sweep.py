from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from certify import InputError, sweep
from tests.brute_force import assert_proof_holds, awkward_problem, exact_costs, optimum
from tests.eigenvalue_cases import blobs, exact_kmeans, tiny_problem


def assert_ratio_is_bracketed(row, best, best_with_fewer):
    if 0 < best_with_fewer < np.inf:
        assert row.orss.applies
        assert 0 <= row.orss.low <= Fraction(best) / Fraction(best_with_fewer) <= row.orss.high <= 1
    else:
        assert (row.orss.low, row.orss.high, row.orss.applies) == (0, 1, False)


@pytest.mark.parametrize("seed", range(30))
def test_rows_bracket_the_enumerated_optima_and_their_ratios(seed, tmp_path):
    """Also where k − 1 is no row, or too few to serve everyone or to include the fixed centres."""
    data, _, keywords = awkward_problem(seed)
    costs, fixed = exact_costs(data, **keywords), keywords.get("fixed", [])
    best = {k: optimum(costs, k, fixed) for k in range(max(1, len(fixed)), len(costs[0]) + 1)}
    ks = [k for k in best if best[k] < np.inf and k != 3][:4] or [3]
    rows = sweep(data, ks[::-1], gap=0, **keywords)
    assert [row.k for row in rows] == ks
    for row in rows:
        assert row.certificate.status == "optimal"
        assert row.certificate.lower_bound <= best[row.k] <= row.certificate.upper_bound
        assert_ratio_is_bracketed(row, best[row.k], best.get(row.k - 1, np.inf))
        assert not row.orss.applies or row.orss.high - row.orss.low < 1e-8
        assert_proof_holds(row.certificate, data, tmp_path / "row.proof")


@pytest.mark.parametrize("seed", range(4))
def test_ratios_are_true_for_free_centres(seed, tmp_path):
    points, weights, _ = tiny_problem(seed)
    best = [exact_kmeans(points, weights, k)[0] for k in (1, 2, 3)]
    for row in sweep(points, [2, 3], gap=0.01, objective="kmeans", weights=weights):
        assert_ratio_is_bracketed(row, best[row.k - 1], best[row.k - 2])
        assert_proof_holds(row.certificate, points, tmp_path / "row.proof")


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
def test_costs_never_rise_with_k_even_without_time(objective):
    rows = sweep(blobs(300, 2, 5, 3.0)[0], range(1, 13), time_limit=0, objective=objective)
    assert len(rows) == 12
    assert all(a.certificate.upper_bound >= b.certificate.upper_bound for a, b in pairwise(rows))


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
def test_an_executor_changes_no_result(objective):
    points = blobs(120, 2, 4, 2.0)[0]
    with ThreadPoolExecutor(3) as executor:
        both = [sweep(points, [2, 3, 6], objective=objective, executor=given) for given in (None, executor)]
    for here, there in zip(*both, strict=True):
        assert here.orss == there.orss
        assert here.certificate.optimum == there.certificate.optimum
        assert np.array_equal(here.certificate.labels, there.certificate.labels)


def test_an_interrupted_sweep_keeps_a_valid_row_for_each_k(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    points = blobs(200, 2, 4, 2.0)[0]
    rows = sweep(points, range(3, 7), progress=interrupt)
    assert rows.interrupted
    assert [row.certificate.status for row in rows] == ["interrupted"] * 4
    assert_proof_holds(rows[-1].certificate, points, tmp_path / "row.proof")


@pytest.mark.parametrize(
    ("ks", "message"),
    [
        ([], "empty"),
        (3, "must list"),
        ("2..3", "must list"),
        ([0, 1], "at least 1"),
        ([2.5], "whole"),
        ([9], "only 4"),
    ],
)
def test_bad_values_of_k_get_a_clear_error(ks, message):
    with pytest.raises(InputError, match=message):
        sweep(np.eye(4), ks)


def test_an_address_is_no_executor():
    with pytest.raises(InputError, match="executor takes"):
        sweep(np.eye(4), [2], executor="scheduler:8786")


def test_a_vast_range_is_refused_for_its_true_cause():
    points = np.arange(100_000.0)
    with pytest.raises(InputError, match="k is 999999999, but there are only 100000 points"):
        sweep(points, range(2, 10**9))
    with pytest.raises(InputError, match="100,000 points allow at most 4,000 values of k"):
        sweep(points, range(2, 100_000))
