"""A keyword is declared once, and a side condition is refused by whatever doesn't know it."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import certify
from certify.cli import main
from certify.problem.keywords import KEYWORDS, Keyword, Role
from certify.proof.checker import KINDS, derived_lower_bound
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from certify.solver.presolve import presolve

pytestmark = pytest.mark.quick
TWINS = np.array([[0.0], [0], [5], [9]])


@pytest.mark.parametrize("command", ["solve", "audit", "sweep", "stability", "export"])
def test_each_keyword_is_an_option(command, capsys):
    main([command, "--help"])
    text = capsys.readouterr().out
    assert [name for name in KEYWORDS if f"--{name.replace('_', '-')}" not in text] == []


def test_each_keyword_is_a_parameter_of_the_estimator():
    model = clone(certify.CertifiedClustering(2, standardize=True))
    assert set(KEYWORDS) - set(model.get_params()) == {"weights"}
    model.fit(TWINS)
    assert model.inertia_ == pytest.approx(8 / TWINS.var())
    assert model.predict(TWINS).tolist() == model.labels_.tolist()
    with pytest.raises(TypeError, match="colour"):
        certify.CertifiedClustering(colour=1)


def test_a_new_side_condition_stops_merging_and_is_refused_by_the_checker(monkeypatch, tmp_path):
    monkeypatch.setitem(KEYWORDS, "toll", Keyword(Role.CONDITION, float, "PRICE", ""))
    assert presolve(read_instance(TWINS)).costs.n_clients == 3
    assert presolve(read_instance(TWINS, toll=1.0)).costs.n_clients == 4
    result = certify.solve(TWINS, 2, toll=1.0)
    assert "toll" in str(result)
    certify.save(result, tmp_path / "proof")
    assert "doesn't hold for toll" in certify.verify(tmp_path / "proof", TWINS).reason


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_evidence_accepts_an_unknown_condition(kind):
    problem = replace(checker_problem(read_instance(TWINS)), conditions={"toll": 1})
    with pytest.raises(Rejected, match="toll"):
        derived_lower_bound(problem, 2, np.arange(4), np.arange(4), kind, {})


def test_each_stage_logs_its_work_and_why_it_stopped(tmp_path, capsys):
    np.savetxt(
        tmp_path / "grid.csv", np.indices((14, 14)).reshape(2, -1).T, "%d", ",", header="x,y", comments=""
    )
    arguments = ["solve", str(tmp_path / "grid.csv"), "-k", "20", "--metric", "manhattan", "--gap", "0"]
    assert main([*arguments, "--verbose"]) == 0
    lines = {line.split(":")[0]: line for line in capsys.readouterr().err.splitlines()}
    assert "steps" in lines["Lagrangian ascent"]
    assert lines["Lagrangian ascent"].endswith("stopped as the LP leaves a gap")
    assert "nodes" in lines["branch and cut"]
    assert lines["branch and cut"].endswith("bounds 276 to 276; stopped as the gap was reached")
    assert not logging.getLogger("certify").handlers
