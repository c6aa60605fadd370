"""Another solver finds our values in the exported models."""

import highspy
import numpy as np
import pandas as pd
import pulp
import pytest

import certify
from certify.reporting.outputs import model as export

pytestmark = pytest.mark.quick


def value_of(path):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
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
