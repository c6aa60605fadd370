"""Another solver finds our values in the exported models."""

import copy
import pickle

import highspy
import numpy as np
import pandas as pd
import pulp
import pytest

import certify
from certify.reporting.outputs import model as export
from certify.reporting.outputs import model_files
from certify_lp.lagrangian import pulp_model
from tests.conditions.cases import random_case

pytestmark = pytest.mark.quick


def value_of(path):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("mip_rel_gap", 0)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return highs.getObjectiveValue()


@pytest.mark.parametrize("name", ["model.lp", "model.MPS"])
def test_files_give_the_relaxation_and_the_optimum(tmp_path, name):
    rng, gaps = np.random.default_rng(0), []
    for seed in range(6):
        times = rng.random((14, 10)) + 9 * (rng.random((14, 10)) < 0.75)
        times[:, 1:][rng.random((14, 9)) < 0.2] = np.inf
        problem = {"metric": "precomputed", "weights": rng.integers(0, 4, 14), "fixed": [4] * (seed % 2)}
        problem["objective"] = ("kmedian", "kmeans")[seed % 3 == 0]
        values = []
        for integer in (False, True):
            certify.export(times, 3, tmp_path / name, integer, **problem)
            values.append(value_of((tmp_path / name).rename(tmp_path / name.lower())))
        assert values[0] == pytest.approx(certify.relaxation(times, 3, **problem).lower_bound, rel=1e-5)
        assert values[1] == pytest.approx(certify.solve(times, 3, gap=0, **problem).upper_bound, rel=1e-4)
        gaps.append(values[1] / values[0])
    assert max(gaps) > 1.001


@pytest.mark.parametrize("loads", [False, True], ids=["nearest", "loads"])
def test_files_with_side_conditions_have_the_enumerated_optimum(tmp_path, monkeypatch, loads):
    monkeypatch.setattr(model_files, "_PIECE", 37)  # so that rows and columns straddle the pieces
    cases = [(case, case.optimum()) for case in (random_case(seed, loads) for seed in range(8))]
    cases = [(case, optimum) for case, optimum in cases if 1e-3 < optimum < 1e6]
    assert len(cases) > 2
    for case, optimum in cases:
        for path in (tmp_path / "m.lp", tmp_path / "m.mps"):
            certify.export(case.data, case.k, path, True, **case.keywords)
            assert value_of(path) == pytest.approx(float(optimum))


def test_files_keep_all_digits_in_short_lines(tmp_path):
    costs = np.random.default_rng(0).random((40, 1)) * 10.0 ** np.arange(-20, 20)[:, None]
    for path in (tmp_path / "m.lp", tmp_path / "m.mps"):
        certify.export(costs, 1, path, metric="precomputed")
        words = path.read_text().split()
        assert set(costs.ravel()) <= {float(word) for word in words if word[0].isdigit()}
        assert max(map(len, path.read_text().splitlines())) < 255


def test_files_and_the_key_need_none_of_pulps_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(pulp_model, "_built", None)
    model = certify.export([0, 1, 5], 1, tmp_path / "m.lp", weights=[1, 0, 2])
    assert isinstance(model, pulp.LpProblem)
    assert list(model.key["variable"]) == [f"{kind}_{j}" for kind in ("y", "x_0", "x_2") for j in range(3)]


def test_any_first_use_gives_a_plain_model():
    def renamed(model):
        model.name = "mine"
        assert model.name == "mine"
        return model

    uses = [copy.copy, lambda model: repr(model) and model]
    if pulp.__version__ < "4":  # whose models can't be renamed or pickled
        uses += [renamed, lambda model: pickle.loads(pickle.dumps(model))]
    for use in uses:
        model = use(certify.export([0, 1, 5], 1))
        assert type(model) is pulp.LpProblem
        model.solve(pulp.HiGHS(msg=False))
        assert (model.objective.value(), len(model.key)) == (pytest.approx(5), 12)


def test_a_side_constraint_speaks_of_the_users_indices():
    model = certify.export([0, 1, 2, 2, 10], 1, integer=True)
    variables = model.variablesDict()
    model += variables["y_2"] + variables["y_3"] == 0
    model.solve(pulp.HiGHS(msg=False))
    assert (variables["y_1"].value(), model.objective.value()) == pytest.approx((1, 12))


def test_names_never_reach_the_file(tmp_path):
    certify.export(pd.DataFrame({"x": [0.5, 2]}, ["\nEnd\n", "evil >= 1"]), 1, tmp_path / "m.lp")
    assert "evil" not in (tmp_path / "m.lp").read_text()
    assert value_of(tmp_path / "m.lp") == 1.5


def test_refusals(tmp_path):
    with pytest.raises(certify.InputError, match="the limit is"):
        certify.export(np.arange(int(export.MOST_PAIRS**0.5) + 1), 2)
    with pytest.raises(certify.InputError, match=r"\.lp or \.mps"):
        certify.export([1, 2], 1, tmp_path / "model.txt")
    with pytest.raises(certify.InputError, match="among the candidates"):
        certify.export([1, 2], 1, centers="anywhere")
    assert not list(tmp_path.iterdir())
