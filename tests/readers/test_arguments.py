"""Weights, labels and centres in the forms that people have at hand."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import certify
from certify import InputError

pytestmark = pytest.mark.quick

X = [0.0, 1.5, 2, 10, 11.5, 12]
HOMES = {"x": X, "people": [1, 1, 9, 300, 2, 2], "zone": [7, 7, 7, 50, 50, 50]}
LINE = np.c_[X, np.zeros(6)]
ROAD = nx.path_graph([10, 20, 30, 40, 50, 60])


@pytest.mark.parametrize("frame", [pd.DataFrame(HOMES), pl.DataFrame(HOMES)])
def test_a_column_passed_as_weights_or_labels_is_not_clustered(frame, tmp_path):
    solved = certify.solve(frame, 2, weights=frame["people"], ignore="zone")
    audited = certify.audit(frame, frame["zone"], weights=frame["people"])
    ignored = certify.audit(frame, frame["zone"], weights=frame["people"], ignore=["zone", "people"])
    chosen = certify.audit(frame, frame["zone"], weights=frame["people"], columns="x")
    for result in (solved, audited, ignored, chosen):
        assert result.upper_bound == pytest.approx(9.5)
        certify.save(result, tmp_path / "a.proof")
        assert certify.verify(tmp_path / "a.proof", frame).valid


def test_a_series_that_only_shares_a_title_keeps_its_own_values():
    frame = pd.DataFrame({"x": X, "y": 0.0})
    assert certify.solve(frame, 2, weights=frame["y"] + 2).upper_bound == pytest.approx(8)


def test_an_array_of_distances_is_not_silently_taken_for_points():
    distances = np.abs(np.subtract.outer(X, X))
    with pytest.raises(InputError, match="metric='precomputed'"):
        certify.solve(distances, 2)
    assert certify.solve(distances, 2, metric="euclidean").instance.dimensions == 6
    assert certify.solve(nx.to_numpy_array(ROAD), 2).instance.dimensions == 6


def test_tuples_as_labels_are_not_silently_taken_for_centres():
    labels = [(zone, 1) for zone in HOMES["zone"]]
    with pytest.raises(InputError, match="given='labels'"):
        certify.audit(LINE, labels)
    assert certify.audit(LINE, labels, given="labels").upper_bound == pytest.approx(4)
    assert certify.audit(LINE[[0, 0, 1]], LINE[[0, 0, 1]]).upper_bound == 0


def test_groups_may_come_as_sets():
    assert certify.audit(ROAD, [{10, 20}, {30, 40, 50, 60}]).upper_bound == 5
    assert certify.audit(LINE, [{0, 1, 2}, {3, 4, 5}]).upper_bound == pytest.approx(4)
    with pytest.raises(InputError, match="20 in two groups"):
        certify.audit(ROAD, [{10, 20}, {20, 30, 40, 50, 60}])
    with pytest.raises(InputError, match="no entry for 60"):
        certify.audit(ROAD, [{10, 20}, {30, 40, 50}])


def test_every_list_of_centres_takes_names():
    grid = nx.grid_2d_graph(1, 6)
    assert certify.local_search(ROAD, 2, start=["20", 4]).center_names == [20, 50]
    assert certify.local_search(grid, 2, start=[(0, 1), (0, 4)]).cost == 4
    assert certify.pairing(ROAD, ["10", "20"], ["20", "50"]).local_cost == 10
    assert certify.solve(ROAD, 1, fixed=[10]).center_names == [10]


def test_a_mapping_of_weights_names_the_client_that_it_lacks():
    with pytest.raises(InputError, match="weights has no entry for 'b'"):
        certify.solve(pd.DataFrame({"x": X}, list("abcdef")), 2, weights={"a": 5})


@pytest.mark.parametrize(("call", "second"), [("solve", 2), ("sweep", [2]), ("audit", HOMES["zone"])])
def test_progress_must_be_a_function(call, second):
    with pytest.raises(InputError, match="progress takes a function"):
        getattr(certify, call)(LINE, second, progress=True)


def test_a_column_number_out_of_range_is_told_in_the_same_counting():
    with pytest.raises(InputError, match="columns 0 to 1, not 2"):
        certify.solve(LINE, 2, weights=2)


def test_rows_with_several_levels_of_names_are_named_plainly():
    frame = pd.DataFrame({"x": X}, index=pd.MultiIndex.from_product([[1, 2], list("abc")]))
    assert str(certify.solve(frame, 2).center_names) == "[(1, 'b'), (2, 'b')]"
