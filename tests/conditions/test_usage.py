"""Side conditions as users meet them: bad input, files, commands, sweeps, audits, reports and the estimator."""

import json
import math

import networkx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import certify
from certify.cli import main

pytestmark = pytest.mark.quick
LINE = np.array([[0.0], [1], [2], [10], [11], [12], [50]])
TOWNS = "town,x,y,rent,beds,need\nAsh,0,0,5,9,4\nElm,1,0,1,9,4\nOak,2,0,5,9,4\nYew,9,0,2,9,1\n"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"outliers": -1}, "outliers must be a number of 0 or more"),
        ({"outliers": 1.5}, "whole number of rows"),
        ({"outliers": True}, "outliers must be a number"),
        ({"outliers": 7}, "none of the 7 rows"),
        ({"penalty": math.nan}, "penalty must be a number"),
        ({"penalty": [1, 2]}, "penalty must be a number"),
        ({"penalty": 1, "centers": "anywhere"}, "can't be used with penalty"),
        ({"max_distance": "far"}, "max_distance must be a number"),
        ({"max_distance": math.inf}, "max_distance must be at most"),
        ({"max_distance": 1}, "within max_distance = 1 with k = 2.*leaves out row 6"),
        ({"max_distance": 3, "candidates": [[1], [11]]}, "no candidate can serve row 6"),
        ({"objective": "coverage"}, "needs max_distance"),
        ({"opening_costs": [1, 2]}, "each of the 7 candidates"),
        ({"opening_costs": [1, 2, -3, 4, 5, 6, 7]}, "opening_costs, row 2"),
        ({"opening_costs": "rent"}, "no number, column or file"),
        ({"demands": 1}, "capacities, which are missing"),
        ({"capacities": 3}, "short by 1: with k = 2"),
        ({"capacities": 9, "demands": [1, 1, 1, 1, 1, 1, 10]}, "row 6 is above the greatest capacity"),
        ({"capacities": 7, "demands": 2}, "no solution exists with k = 2"),
        ({"capacities": 6, "demands": [1, 1, 1, 1, 1, 1, 5], "size_max": 4}, "no solution exists with k = 2"),
        ({"size_max": 3}, "room for 6 rows, but there are 7"),
        ({"size_min": 4}, "needs 8 rows for 2 clusters"),
        ({"size_min": 3, "size_max": 2}, "above size_max"),
        ({"size_max": 2.5}, "size_max must be a whole number"),
        ({"size_max": 5, "weights": [0, 1, 1, 1, 1, 1, 1]}, "row 0 has the weight 0"),
        ({"penalty": 1, "start": "project"}, "does not apply under side conditions"),
    ],
)
def test_bad_input_names_its_cause(keywords, message):
    with pytest.raises(certify.InputError, match=message):
        certify.solve(LINE, 2, **keywords)


def test_a_share_of_outliers_is_rounded_down_as_written():
    points = np.arange(100.0)
    assert len(certify.solve(points, 2, outliers=0.29).clustering.left_out) == 29
    assert len(certify.solve(points, 2, outliers=0.019).clustering.left_out) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "haversine", "euclidean-round"])
@pytest.mark.parametrize("objective", ["kmedian", "kmeans", "coverage"])
def test_a_client_at_exactly_the_limit_is_served(metric, objective, tmp_path):
    for seed in range(5):
        points = np.random.default_rng(seed).uniform(1, 60, (90, 2))
        if metric == "haversine":
            lengths = haversine_distances(np.radians(points), np.radians(points[:1])) * 6371.0088
        else:
            lengths = cdist(points, points[:1], {"manhattan": "cityblock"}.get(metric, metric.split("-")[0]))
        lengths = np.floor(lengths + 0.5) if metric == "euclidean-round" else lengths
        keywords = {"metric": metric, "objective": objective, "candidates": points[:1], "penalty": 1e12}
        limit = np.sort(lengths.ravel())[60]
        for limit_given, expected in ((limit, lengths <= limit), (limit * (1 - 1e-7), lengths < limit)):
            result = certify.solve(points, 1, gap=0, max_distance=limit_given, **keywords)
            assert ((result.labels == 0).tolist(), result.status) == (expected.ravel().tolist(), "optimal")
            certify.save(result, tmp_path / "proof")
            assert certify.verify(tmp_path / "proof", points).valid


def test_decimal_demands_fill_a_capacity():
    assert certify.solve([[0], [1]], 1, capacities=0.3, demands=[0.1, 0.2]).status == "optimal"


def test_a_sweep_says_how_few_sites_will_do(tmp_path):
    rows = certify.sweep(LINE, range(1, 5), max_distance=1)
    assert [row.certificate.status for row in rows] == ["infeasible"] * 2 + ["optimal"] * 2
    assert [row.certificate.upper_bound for row in rows] == [
        math.inf,
        math.inf,
        pytest.approx(4),
        pytest.approx(3),
    ]
    assert "The fewest centres that will do are 3" in str(rows)
    assert "No solution exists" in str(rows[0].certificate)
    for result in (rows, rows[0].certificate):
        certify.report(result, tmp_path / "report.png")
    with pytest.raises(certify.InputError, match="no solution"):
        certify.save(rows[0].certificate, tmp_path / "proof")
    with pytest.raises(certify.InputError, match="with k = 2"):
        certify.sweep(LINE, [1, 2], max_distance=1)


def test_a_sweep_under_size_min_may_rise_and_end():
    rows = certify.sweep(LINE, range(1, 5), size_min=2)
    assert [row.certificate.upper_bound for row in rows] == pytest.approx([70, 43, 41, math.inf])
    assert not any(row.orss.applies for row in rows)


def test_amounts_come_from_columns_files_and_mappings(tmp_path):
    (towns := tmp_path / "towns.csv").write_text(TOWNS)
    (rents := tmp_path / "rents.csv").write_text("town,rent\nYew,2\nOak,5\nElm,1\nAsh,5\n")
    by_name = {"Yew": 2, "Oak": 5, "Elm": 1, "Ash": 5}
    for given in ("rent", rents, by_name, [5, 1, 5, 2]):
        result = certify.solve(towns, columns=["x", "y"], opening_costs=given)
        assert (result.center_names, result.upper_bound) == (["Elm", "Yew"], pytest.approx(5))
    result = certify.solve(towns, opening_costs="rent", capacities="beds", demands="need")
    assert (result.instance.source.columns, result.upper_bound) == (("x", "y"), pytest.approx(9))
    certify.save(result, tmp_path / "proof")
    assert certify.load(tmp_path / "proof", towns).labels.tolist() == result.labels.tolist()
    with pytest.raises(certify.InputError, match="no entry for 'Ash'"):
        certify.solve(towns, columns=["x", "y"], opening_costs={"Elm": 1})


def test_a_network_takes_conditions():
    result = certify.solve(networkx.path_graph(9), 3, size_min=3, max_distance=1)
    assert (result.center_names, result.upper_bound) == ([1, 4, 7], 6)


def test_a_dropped_row_is_no_cheap_site():
    points = [[0.0], [math.nan], [1.0]]
    result = certify.solve(points, missing="drop", opening_costs=[5, 0, 4])
    assert (result.center_indices.tolist(), result.upper_bound) == ([2], pytest.approx(5))


def test_the_commands(tmp_path, capsys):
    (towns := tmp_path / "towns.csv").write_text(TOWNS)
    problem = [str(towns), "--columns", "x,y"]
    files = ["--save", str(tmp_path / "a.proof"), "-o", str(tmp_path / "rows.csv")]
    assert main(["solve", *problem, "--opening-costs", "rent", "--penalty", "1.5", "--json", *files]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["upper_bound"], record["left_out"]) == (pytest.approx(4.5), [3])
    assert record["conditions"] == {"penalty": 1.5, "opening_costs": [5, 1, 5, 2]}
    assert (tmp_path / "rows.csv").read_text().splitlines()[-1].endswith("-1,,1.5,,-1,")
    assert main(["verify", str(tmp_path / "a.proof"), str(towns), "--json"]) == 0
    assert main(["sweep", *problem, "-k", "1..3", "--size-max", "2", *files]) == 0
    assert "none exists" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.glob("a_k*")) == ["a_k2.proof", "a_k3.proof"]
    assert main(["sweep", *problem, "-k", "1..3", "--max-distance", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0]["status"] == "infeasible"
    assert main(["stability", *problem, "-k", "2", "--outliers", "1"]) != 0
    assert "not defined under side conditions" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [" 2 3\n 9 4.\n capacity 1.\n 7\n 1 5\n 7\n 1 5\n 7\n 9\n 2\n", "FILE: a\n2 3 0\n1 4 1 1 9\n2 1 5 5 2\n"],
)
def test_facility_location_files(text, tmp_path):
    (path := tmp_path / "sites").write_text(text)
    assert certify.solve(path).upper_bound == 9
    assert certify.solve(path, opening_costs=0).upper_bound == 4
    path.write_text(text[:-3])
    with pytest.raises(certify.InputError, match="2 sites and 3 clients"):
        certify.solve(path)


def test_capacitated_files(tmp_path):
    (path := tmp_path / "depots").write_text("4 2\n0 0 4 2\n1 0 4 2\n2 0 4 2\n9 0 4 2\n")
    assert certify.solve(path).upper_bound == pytest.approx(8)
    path.write_text("5 2\n0 0 4 2\n1 0 4 2\n")
    with pytest.raises(certify.InputError, match="announces 5 points"):
        certify.solve(path)


def test_audits(tmp_path):
    audit = certify.audit(LINE, [-1, 0, 0, 1, 1, 1, 1], outliers=1)
    assert (audit.status, audit.moved.tolist(), audit.better.cost) == ("beaten", [0, 6], pytest.approx(4))
    fewer = certify.audit(LINE, [1], given="indices", opening_costs=5)
    more = certify.audit(LINE, range(7), given="indices", opening_costs=5)
    assert (fewer.better.k, more.better.k, more.better.cost) == (3, 3, pytest.approx(19))
    for result in (audit, fewer, more):
        certify.report(result, tmp_path / "report.png")
    for clustering, keywords, message in [
        ([-1, -1, 0, 1, 1, 1, 1], {"outliers": 1}, "leaves out 2 rows, but outliers is 1"),
        ([0, 0, 0, 1, 1, 1, 1], {"max_distance": 5}, "no candidate can serve its whole group"),
        ([0, 1, 1, 1, 1, 1, 1], {"size_min": 2}, "less than size_min"),
        ({1, 4}, {"capacities": 4}, "audit the labels instead"),
    ]:
        with pytest.raises(certify.InputError, match=message):
            certify.audit(LINE, clustering, **keywords)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_opening_nothing_can_be_best(metric, tmp_path):
    data = LINE if metric == "euclidean" else cdist(LINE, LINE)
    result = certify.solve(data, opening_costs=100, penalty=1, metric=metric)
    assert (result.status, result.upper_bound, result.clustering.k) == ("optimal", pytest.approx(7), 0)
    assert certify.assignments(result)["cost"].to_list() == [1] * 7
    assert len(certify.site_alternatives(result)) == 0
    certify.report(result, tmp_path / "report.png")
    certify.save(result, tmp_path / "proof")
    assert certify.load(tmp_path / "proof", data).upper_bound == result.upper_bound


def test_what_is_not_defined_under_conditions_says_so():
    result = certify.solve(LINE, 2, penalty=5)
    assert not certify.beta(result).applies
    assert "does not apply" in certify.beta(result).statement
    notions = (
        certify.analyze,
        certify.approximation_stability,
        certify.stable_core,
        certify.resilience,
        certify.separation,
    )
    calls = [
        *(lambda notion=notion: notion(result) for notion in notions),
        lambda: certify.sweep(LINE, [2], stability=True, penalty=5),
        lambda: certify.local_search(LINE, 2, penalty=5),
        lambda: certify.pairing(LINE, [0, 3], [1, 4], penalty=5),
    ]
    for call in calls:
        with pytest.raises(certify.InputError, match="does not apply under side conditions, here penalty"):
            call()


def test_the_estimator():
    model = certify.CertifiedClustering(None, "kmedian", opening_costs=5, penalty=4, max_distance=3).fit(LINE)
    assert model.labels_.tolist() == model.predict(LINE).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert model.predict([[4], [4.5]]).tolist() == [0, -1]
    assert model.transform(LINE).shape == (7, 2)
    assert -model.score(LINE) == pytest.approx(model.inertia_) == 18
    sized = certify.CertifiedClustering(2, centers="data", size_max=4).fit(LINE)
    assert certify.audit(LINE, sized).status == "optimal"
