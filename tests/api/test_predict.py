import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import certify

pytestmark = pytest.mark.quick

RNG = np.random.default_rng(0)
OLD, NEW = RNG.normal(size=(40, 2)) * [1, 1000] + [5, 0], RNG.normal(size=(30, 2)) * [1, 1000] + [5, 0]


def test_new_rows_come_in_the_users_units_and_columns(tmp_path):
    old = pd.DataFrame(OLD, columns=["a", "b"]).assign(w=1.0)
    found = certify.solve(old, 4, objective="kmeans", standardize=True, weights="w", missing="drop", gap=1)
    expected = cdist((NEW - OLD.mean(axis=0)) / OLD.std(axis=0), found.centers).argmin(axis=1)
    new = pd.DataFrame({"other": 7.5, "b": NEW[:, 1], "a": NEW[:, 0]})
    new.to_csv(tmp_path / "new.csv", index=False)
    for rows in (new, NEW, NEW.tolist(), tmp_path / "new.csv", np.column_stack([NEW, np.ones(30)])):
        assert found.predict(rows).tolist() == expected.tolist()
    assert found.predict(NEW[0]).tolist() == found.predict(new.iloc[0]).tolist() == [expected[0]]
    assert found.predict([[np.nan, 1], NEW[1]]).tolist() == [-1, expected[1]]
    with pytest.raises(certify.InputError, match="the column 'a' is unknown"):
        found.predict(new[["b"]])
    with pytest.raises(certify.InputError, match="5 columns, but the clusters have 2"):
        found.predict(np.ones((3, 5)))


def test_directions_and_degrees():
    found = certify.solve(OLD / [1, 300], 3, objective="kmeans", metric="cosine", gap=1)
    assert (
        found.predict(NEW / [1, 300]).tolist()
        == cdist(NEW / [1, 300], found.centers, "cosine").argmin(1).tolist()
    )
    found = certify.solve(pd.DataFrame({"lon": [10.0, 60], "lat": [60.0, 10]}), 2)
    assert found.predict([[11, 59], [59, 11]]).tolist() == [0, 1]


def test_a_row_out_of_reach_has_no_cluster():
    found = certify.solve([[0], [1], [10], [11]], 2, max_distance=2)
    assert found.predict([0.5, 5, 10.5]).tolist() == [0, -1, 1]


def test_distances_and_nodes():
    found = certify.solve(cdist(OLD, OLD[:8]), 3, metric="precomputed")
    distances = cdist(NEW, OLD[:8])
    assert found.predict(distances).tolist() == distances[:, found.center_indices].argmin(axis=1).tolist()
    assert found.predict([np.inf] * 8).tolist() == [-1]
    pairs = pd.DataFrame({"origin": list("aabb"), "destination": list("PQPQ"), "minutes": [1, 5, 5, 1]})
    new = pd.DataFrame({"origin": list("ccd"), "destination": list("QPQ"), "minutes": [9, 2, 1]})
    assert certify.solve(pairs, 2, format="od").predict(new).tolist() == [0, 1]
    assert certify.solve(nx.path_graph("abcdef"), 2).predict(["f", "a"]).tolist() == [1, 0]
    assert certify.solve(nx.grid_2d_graph(1, 6), 2).predict([(0, 5), (0, 0)]).tolist() == [1, 0]
