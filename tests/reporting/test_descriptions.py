"""Distances, runners-up, profiles and remarks, against scipy and pandas."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine

import certify
from certify.reporting.remarks import remarks
from certify.reporting.text import noise_band

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("error::RuntimeWarning")]

RNG = np.random.default_rng(0)
PLANE, WIDE = RNG.random((40, 2)), RNG.normal(size=(40, 40))
CASES = {
    "plane": lambda: (certify.solve(PLANE, 4, objective="kmeans", weights=np.arange(40), gap=1), "euclidean"),
    "manhattan": lambda: (certify.solve(PLANE, 4, metric="manhattan"), "cityblock"),
    "wide": lambda: (certify.solve(WIDE + 1e6, 4), "euclidean"),
    "directions": lambda: (certify.solve(WIDE, 4, metric="cosine"), "cosine"),
    "not nearest": lambda: (certify.audit(PLANE, np.arange(40) % 3, k=5, gap=1), "euclidean"),
    "outliers": lambda: (certify.solve(PLANE, 3, outliers=4), "euclidean"),
    "coverage": lambda: (certify.solve(PLANE, 3, objective="coverage", max_distance=0.3), "euclidean"),
}


@pytest.mark.parametrize("case", CASES)
def test_distances_runners_up_and_their_summaries(case):
    found, metric = CASES[case]()
    labels, weights, rows = found.labels, found.instance.weights, certify.assignments(found)
    table = cdist(found.instance.points, found.centers[: labels.max() + 1], metric)
    own = np.where(labels >= 0, table[np.arange(40), labels], np.nan)
    table[np.arange(40), labels] = table[labels < 0] = np.inf
    table[table > found.instance.conditions.get("max_distance", np.inf)] = np.inf
    other = np.where(np.isfinite(table.min(axis=1)), table.min(axis=1), np.nan)
    assert rows["distance"].to_numpy() == pytest.approx(own, nan_ok=True, abs=1e-9)
    assert rows["runner_up"].to_list() == np.where(np.isnan(other), -1, table.argmin(axis=1)).tolist()
    assert rows["margin"].to_numpy() == pytest.approx(other - own, nan_ok=True, abs=1e-9)
    served = (labels >= 0) & (weights > 0)
    assert certify.distance_summary(found).mean == pytest.approx(
        np.average(own[served], weights=weights[served])
    )
    for profile in certify.profiles(found)[: labels.max() + 1].to_dicts():
        members = (labels == profile["cluster"]) & (weights > 0)
        p90 = np.quantile(own[members], 0.9, weights=weights[members], method="inverted_cdf")
        expected = np.average(own[members], weights=weights[members]), float(p90), own[members].max()
        assert [profile[f"{name}_distance"] for name in ("mean", "p90", "max")] == pytest.approx(expected)


def test_profiles_are_in_the_users_units_and_titles():
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(
        species=iris.target_names[iris.target], size=np.arange(150) % 7 + 0.5, w=iris.target + 1
    )
    frame.iloc[0, 0] = np.nan
    found = certify.solve(frame, 3, objective="kmeans", standardize=True, weights="w", missing="drop", gap=1)
    table, kept = certify.profiles(found), frame[1:].assign(cluster=found.labels[1:])
    for cluster, group in kept.groupby("cluster"):
        row = table.iloc[cluster]
        assert (row["size"], row["weight"]) == (len(group), group["w"].sum())
        assert row["size.2"] == pytest.approx(np.average(group["size"], weights=group["w"]))
        assert row["petal width (cm)"] == pytest.approx(
            np.average(group["petal width (cm)"], weights=group["w"])
        )
        shares = group.groupby("species")["w"].sum() / group["w"].sum()
        assert row["species"].startswith(f"{shares.idxmax()} {shares.max():.0%}")
    setosa = table.iloc[found.labels[1]]
    assert "low petal length (cm)" in setosa["sets_apart"]
    nearest = certify.assignments(found).query(f"cluster == {found.labels[1]}")["distance"].idxmin()
    assert setosa["typical"].startswith(f"row {nearest},")


def test_a_random_category_sets_nothing_apart():
    frame = pd.DataFrame(RNG.normal(size=(300, 3)), columns=list("abc")).assign(
        kind=RNG.choice(list("PQRSTUVW"), 300)
    )
    table = certify.profiles(certify.solve(frame, 25, objective="kmeans", gap=1))
    assert not table["sets_apart"].str.contains("kind").any()


def test_a_network_has_its_unit_and_counts_only_clients():
    roads = nx.Graph([("a", "b", {"minutes": 4}), ("b", "c", {"minutes": 6})])
    found = certify.solve(roads, 1, columns="minutes", weights={"a": 3, "c": 1})
    assert certify.profiles(found).select("center", "size", "mean_distance", "max_distance").row(0) == (
        "a",
        2,
        2.5,
        10,
    )
    assert "mean distance 2.5 minutes" in " ".join(str(found).split())
    assert "10 furlongs" in str(
        certify.solve(roads, 1, columns="minutes", weights={"a": 3, "c": 1}, unit="furlongs")
    )
    with pytest.raises(certify.InputError, match="are in km"):
        certify.solve(PLANE, 2, metric="haversine", unit="miles")


def test_remarks_name_outliers_and_a_deciding_scale_but_nothing_in_noise():
    def said(data, k, **keywords):
        return " ".join(remarks(certify.solve(data, k, objective="kmeans", gap=1, **keywords).clustering))

    noise, wine = np.random.default_rng(0).normal(size=(300, 4)), load_wine(as_frame=True).data
    assert "only 2 outlying points (row 300, row 301)" in said(np.vstack([noise, [[30] * 4, [31] * 4]]), 3)
    assert "The scale of proline" in said(wine, 3)
    assert said(wine, 3, standardize=True) == said(noise, 2) == said(noise, 25) == said(noise, 150) == ""


@pytest.mark.parametrize(("d", "objective"), [(1, "kmeans"), (1, "kmedian"), (2, "kmeans"), (8, "kmedian")])
def test_evenly_spread_points_lie_near_the_band_of_noise_and_islands_above_it(d, objective):
    points = np.random.default_rng(0).random((1500, d))
    islands = points + 10 * (np.arange(1500) % 4)[:, None]
    even, apart = (
        certify.beta(certify.solve(each, 4, objective=objective, gap=1)) for each in (points, islands)
    )
    low, high = noise_band(even)
    assert low < even.value < 1.1 * high < apart.value
