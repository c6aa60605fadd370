"""Branches on the number of centres in a set, and their proofs."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import certify
from certify.proof import checker
from certify.proof.archive import read_archive, write_archive
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify_lp.branch_and_bound.quotas import Neighbourhoods
from tests.conditions.cases import seeds
from tests.conditions.test_larger import by_highs, check

WITHOUT_QUOTAS = Path(__file__).parents[1] / "proof" / "version-2-knapsacks.proof"
MATRIX = {"metric": "precomputed", "same_points": False}


def crowded(seed, n, m, k):
    """Whole distances, and capacities that leave little room."""
    rng = np.random.default_rng(seed)
    points, demands = rng.integers(0, 100, (n, 2)), rng.integers(1, 20, n)
    return cdist(points, points[:m]).round(), {"capacities": demands.sum() * 1.05 // k, "demands": demands}


def quota_steps(steps):
    return np.flatnonzero((steps[:, 5] == 2) & (steps[:, 4] < 0))


def with_quotas(count):
    """The first small problems whose proofs have such a branch."""
    found = []
    for seed in range(20 * count):
        matrix, loads = crowded(seed, 24, 14, 4)
        result = certify.solve(matrix, 4, gap=0, time_limit=None, **MATRIX, **loads)
        if len(quota_steps(result.grounds.evidence.steps)):
            found.append((matrix, result, by_highs(matrix, 4, **loads)))
        if len(found) == count:
            return found
    raise AssertionError("too few proofs have quotas")


@pytest.fixture(scope="module")
def solved():
    return with_quotas(len(seeds(4)))


def test_the_optimum_is_proved_and_checked(solved, tmp_path):
    for matrix, result, optimum in solved:
        assert (result.lower_bound, result.upper_bound) == pytest.approx((optimum, optimum))
        certify.save(result, tmp_path / "proof")
        assert certify.verify(tmp_path / "proof", matrix).valid


def test_no_edit_of_the_quotas_proves_too_much(solved, tmp_path):
    rng, derived = np.random.default_rng(0), set()
    for _, result, optimum in solved:
        certify.save(result, tmp_path / "proof")
        arrays = read_archive(tmp_path / "proof")[1]
        groups = arrays["groups/clients"], arrays["groups/candidates"]
        for _ in range(40):
            fields = {name[9:]: array.copy() for name, array in arrays.items() if name[:9] == "evidence/"}
            steps, bonuses = fields["steps"], fields["bonuses"]
            steps[rng.choice(quota_steps(steps)), 4] += rng.integers(-1, 2)
            bonuses *= rng.choice([1, 1, 0.5, 2, -1, 1000], len(bonuses)) ** rng.integers(2)
            try:
                bound = checker.derived_lower_bound(
                    checker_problem(result.instance), 4, *groups, "knapsacks", fields
                )
            except Rejected:
                continue
            derived.add(np.sign(bound - round(optimum)))
    assert derived == {-1, 0}


@pytest.mark.parametrize("bonuses", [np.zeros_like, lambda bonuses: bonuses[:-1]])
def test_a_proof_needs_its_bonuses(solved, bonuses, tmp_path):
    matrix, result, _ = solved[0]
    certify.save(result, tmp_path / "proof")
    header, arrays = read_archive(tmp_path / "proof")
    write_archive(
        tmp_path / "forged", header, arrays | {"evidence/bonuses": bonuses(arrays["evidence/bonuses"])}
    )
    assert not certify.verify(tmp_path / "forged", matrix).valid


def test_a_leaf_without_multipliers_may_not_list_missing_sites(solved, tmp_path):
    matrix, result, _ = solved[0]
    certify.save(result, tmp_path / "proof")
    header, arrays = read_archive(tmp_path / "proof")
    arrays["evidence/steps"][-1, :2] = 0, len(arrays["evidence/sites"]) + 1
    write_archive(tmp_path / "forged", header, arrays)
    assert "lacks its sites" in certify.verify(tmp_path / "forged", matrix).reason


def test_quotas_make_the_tree_much_smaller(monkeypatch):
    matrix, loads = crowded(3, 60, 60, 7)
    few = certify.solve(matrix, 7, gap=0, time_limit=None, **MATRIX, **loads)
    monkeypatch.setattr(Neighbourhoods, "halves", lambda *_: ())
    many = certify.solve(matrix, 7, gap=0, time_limit=None, **MATRIX, **loads)
    assert few.lower_bound == many.lower_bound == few.upper_bound
    assert 3 * len(few.grounds.evidence.steps) < len(many.grounds.evidence.steps)


def test_a_saved_proof_without_bonuses_still_verifies():
    assert "evidence/bonuses" not in read_archive(WITHOUT_QUOTAS)[1]
    rows = np.arange(24)[:, None] ** 2 * [11, 61] % [101, 89]
    verification = certify.verify(WITHOUT_QUOTAS, rows)
    assert verification.valid
    # HiGHS's optimum for Manhattan distances, k = 4, capacities of 51 and the demands 1 + i² mod 17.
    assert verification.lower_bound == pytest.approx(597)


@pytest.mark.parametrize("seed", [19, 91, 110])
def test_steps_stay_long_enough_below_branches_that_gain_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    clients, sites = (rng.integers(0, 100, (n, 2))[rng.integers(n, size=n)] for n in (20, 14))
    matrix, demands = cdist(clients, sites).round(), rng.integers(1, 3, 20)
    result = check(matrix, 6, {"capacities": demands.sum() // 6 + 2, "demands": demands}, tmp_path)
    assert result.lower_bound == pytest.approx(result.upper_bound)
    assert len(result.grounds.evidence.steps) < 500
