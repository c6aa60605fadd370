"""The grid bound on data in memory. The rows from which it is used are lowered, to keep this quick."""

import pickle

import numpy as np
import pytest

import certify
from certify.proof.checker import KINDS, evidence_bound
from certify.proof.checker.conditions import LOADS, NAMES
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from certify.solver import presolve
from certify.solver.streamed import grid_plan, in_memory, sampling
from tests.partitioned.cases import cost_of, forged, mixture, verified

POINTS, CLUSTERS = mixture(20_000, 2, 4, 4)


@pytest.fixture(autouse=True)
def few_rows_count_as_many(monkeypatch):
    monkeypatch.setattr(presolve, "GRID_ROWS", 10_000)
    monkeypatch.setattr(in_memory, "PARAMS", in_memory.PARAMS._replace(block_rows=3000, partition_rows=6000))
    monkeypatch.setattr(sampling, "PARAMS", sampling.PARAMS._replace(rows=4000))


@pytest.mark.parametrize(
    ("objective", "centers"), [("kmeans", "anywhere"), ("kmedian", "anywhere"), ("kmedian", "data")]
)
def test_a_grid_settles_the_problem_without_presolve(objective, centers, tmp_path, monkeypatch):
    monkeypatch.setattr(presolve, "_reduced", None)
    points, weights = POINTS + 1e9, np.random.default_rng(0).integers(3, size=len(POINTS)) / 3
    points[5], points[9], weights[5] = 1e14, np.nan, 1
    found = certify.solve(
        points, 5, gap=0.02, objective=objective, centers=centers, weights=weights, missing="drop"
    )
    assert (found.grounds.evidence.kind, found.status, found.labels[9]) == ("grid", "within_gap", -1)
    kept = found.labels >= 0
    cost = cost_of(points[kept], found.centers, found.labels[kept], found.instance.power, weights[kept])
    assert found.upper_bound == pytest.approx(cost, rel=1e-9)
    assert centers == "anywhere" or np.array_equal(points[found.center_indices], found.centers)
    assert verified(found, points, tmp_path / "grid.proof").certificate.grounds.evidence.kind == "grid"


def test_an_audit_finds_a_better_clustering_on_the_grid(tmp_path):
    audit = certify.audit(POINTS, np.arange(len(POINTS)) % 4, objective="kmeans", gap=0.01)
    assert (audit.status, audit.better_status, audit.grounds.evidence.kind) == (
        "beaten",
        "within_gap",
        "grid",
    )
    verified(audit, POINTS, tmp_path / "audit.proof")


def test_the_points_themselves_take_over_where_a_grid_is_too_coarse(monkeypatch):
    monkeypatch.setattr(in_memory, "PARAMS", in_memory.PARAMS._replace(many_rows=0, most_cells=64))
    monkeypatch.setattr(grid_plan, "PARAMS", grid_plan.PARAMS._replace(tile=(2, 2), few_tiles=0))
    seen = []
    found = certify.solve(POINTS, 4, gap=2e-3, objective="kmeans", progress=seen.append)
    assert (found.grounds.evidence.kind, found.status) == ("boxes", "within_gap")
    assert [each.lower_bound for each in seen] == sorted(each.lower_bound for each in seen)
    assert 0 < next(filter(None, (each.lower_bound for each in found.history))) < found.lower_bound


def test_a_problem_with_a_forbidden_candidate_gets_no_grid():
    presolved = presolve.presolve(read_instance(POINTS))
    copy = presolved.without(0)
    assert (presolved.suits_grid, copy.suits_grid) == (True, False)
    assert np.array_equal(pickle.loads(pickle.dumps(presolved)).client_groups, copy.client_groups)


def test_forged_grids_are_refused(tmp_path):
    found, path = certify.solve(POINTS, 4, gap=0.02, objective="kmeans"), tmp_path / "grid.proof"
    verified(found, POINTS, path)

    def reason(name, change):
        def edit(_, arrays):
            arrays[f"evidence/{name}"] = change(arrays[f"evidence/{name}"])

        return certify.verify(forged(path, edit), POINTS).reason

    assert "more weight" in reason("weights", lambda weights: weights * (1 + 1e-6))
    assert "twice" in reason("corners", lambda corners: corners[np.arange(len(corners)) // 2])
    assert "no point lies near" in reason("corners", lambda corners: corners * 1.01)
    assert "corner" in reason("exponent", lambda exponent: exponent + 1)
    assert "too many cells" in reason("depths", lambda depths: 0 * depths + 12)
    assert "claims the lower bound" in reason("multipliers", lambda multipliers: multipliers * 1.5)


def test_a_grid_refuses_every_side_condition():
    assert not KINDS["grid"].supports & (NAMES | LOADS | {"surcharges"})
    limited = read_instance(POINTS[::1000], outliers=1)
    with pytest.raises(Rejected, match="doesn't hold for outliers"):
        evidence_bound(checker_problem(limited), 2, "grid", {})
