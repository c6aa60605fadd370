import csv
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("options", "status", "passes"),
    [("--sites b,e", 0, True), ("--sites a,b", 4, False), ("--sites b,e --time-limit 0", 3, None)],
)
def test_the_gate_sets_the_exit_status(run, options, status, passes):
    assert json.loads(run(f"audit a.csv --within 0.02 --json {options}", status).out)["passes"] is passes


def test_relaxation_gives_its_solution_by_name(run):
    record = json.loads(run("relaxation a.csv -k 2 --json -o lp.csv").out)
    assert record["lower_bound"] == pytest.approx(6, rel=1e-5)
    assert {each["candidate"]: round(each["value"], 3) for each in record["y"] if each["value"] > 1e-3} == {
        "b": 1,
        "e": 1,
    }
    assert [each["client"] for each in record["duals"]] == list("abcdef")
    assert 1 == record["integrality_gap"]["low"] <= record["integrality_gap"]["high"] < 1.0001
    assert "x,a,b," in Path("lp.csv").read_text()
    assert "the LP is tight" in run("relaxation a.csv -k 2").out


def test_an_exported_model_comes_with_its_key(run):
    run("export a.csv -k 2 --penalty 5 -o m.lp")
    with open("m.key.csv") as file:
        key = {row["variable"]: (row["client"], row["candidate"]) for row in csv.DictReader(file)}
    assert (key["x_0_4"], key["y_2"], key["u_5"], len(key)) == (("a", "e"), ("", "c"), ("f", ""), 48)


def test_a_map_of_data_without_places_is_refused_before_the_search(run):
    assert "GeoJSON needs places" in run("solve a.csv -k 2 --columns x --save p -o a.geojson", 2).err
    assert not Path("p").exists()
