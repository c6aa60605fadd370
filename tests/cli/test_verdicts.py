"""The verdict on stability through the commands."""

import json

import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris

import certify
from certify.cli import stability, sweep, verify


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)

    def invoked(command, line):
        result = CliRunner().invoke(command, line.split())
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoked


def test_a_verdict_is_printed_written_and_verified(run):
    line = (
        "iris.csv -k 3 --objective kmeans --ignore target --eps 0.01 --json --save a.proof --output rows.csv"
    )
    record = json.loads(run(stability.command, line))
    assert (record["verdict"], record["approximation"][0]["low"]) == ("stable", 0.02)
    assert set(pl.read_csv("rows.csv")["firmness"][:50]) == {"firm"}  # setosa
    assert "Stable: every clustering within 1%" in run(verify.command, "a.proof iris.csv")


def test_the_species_are_not_stable(run):
    assert run(stability.command, "iris.csv --labels target --objective kmeans --eps 0.01").startswith(
        "Unstable"
    )


def test_a_sweep_lists_its_verdicts(run):
    record = json.loads(
        run(sweep.command, "iris.csv -k 2..3 --objective kmeans --ignore target --stability --json")
    )
    assert ([row["verdict"] for row in record["rows"]], record["shortlist"]) == (["stable"] * 2, [2, 3])


def test_assignments_of_an_analysis_have_the_firmness():
    analysis = certify.analyze(certify.solve(load_iris().data, 3, objective="kmeans"), eps=0.01)
    assert (certify.assignments(analysis)["firmness"] == "firm").to_list() == analysis.core.mask.tolist()
