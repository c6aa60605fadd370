"""Workbooks and GeoJSON, read back by other programs."""

import json
import re
import shutil
import subprocess

import networkx as nx
import openpyxl
import pandas as pd
import pytest

import certify

pytestmark = pytest.mark.quick

NAMES = ["=1+1", '"}],{\\', "<r><t>x</t></r>", "http://example.org", "東京\n"]
ISLANDS = pd.DataFrame(
    {"name": NAMES, "lon": [179.0, -179, 178, 20, 21], "lat": [-17.0, -18, -16, 5, 5], "=w": [5, 1, 1, 2, 1]}
)


def features(result, path):
    certify.write_assignments(result, path)
    found = {}
    for feature in json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)["features"]:
        found.setdefault(feature["properties"]["kind"], []).append(
            feature["properties"] | feature["geometry"]
        )
    return found


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(tmp_path):
    ISLANDS.assign(zip=["00501"] * 5, key=2**60 + 1).to_csv(tmp_path / "a.csv", index=False)
    found = certify.solve(tmp_path / "a.csv", 2, weights="=w", columns="lon,lat")
    certify.write_assignments(found, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["rows", "clusters", "summary"]
    assert not [
        cell for sheet in book for row in sheet for cell in row if cell.data_type == "f" or cell.hyperlink
    ]
    rows = {title: list(cells) for title, *cells in book["rows"].iter_cols(values_only=True)}
    assert [name.strip() for name in rows["name"]] == [name.strip() for name in NAMES]
    assert (rows["lon"], rows["=w"]) == (ISLANDS["lon"].tolist(), ISLANDS["=w"].tolist())
    assert (rows["zip"][0], rows["key"][0]) == ("00501", str(2**60 + 1))
    assert rows["distance"] == pytest.approx(certify.assignments(found)["distance"].to_list())


def test_geojson_has_longitude_first_and_is_cut_at_the_date_line(tmp_path):
    found = features(
        certify.solve(ISLANDS.assign(id=range(5), Kind="atoll"), 2, weights="=w", fixed=[3]),
        tmp_path / "a.geojson",
    )
    assert [each["name"] for each in found["client"]] == NAMES
    assert [each["coordinates"] for each in found["client"]] == ISLANDS[["lon", "lat"]].to_numpy().tolist()
    assert [(each["coordinates"], each["fixed"]) for each in found["center"]] == [
        ([179, -17], False),
        ([20, 5], True),
    ]
    assert found["line"][1]["coordinates"] == [[[-179, -18], [-180, -17.5]], [[180, -17.5], [179, -17]]]
    assert found["client"][0]["Kind.2"] == "atoll"
    assert found["line"][4]["coordinates"] == [[21, 5], [20, 5]]
    if shutil.which("ogrinfo"):
        listing = subprocess.run(["ogrinfo", "-al", tmp_path / "a.geojson"], capture_output=True, check=True)
        assert (listing.stdout.count(b"POINT ("), listing.stdout.count(b"LINESTRING (")) == (7, 5)
        assert not listing.stderr
        assert len(set(re.findall(rb"OGRFeature.*", listing.stdout))) == 12


def test_geojson_of_an_audit_of_a_network_has_both_plans_at_their_nodes(tmp_path):
    roads = nx.path_graph("abcde")
    nx.set_node_attributes(roads, {node: (at, at * at) for at, node in enumerate("abcde")}, "pos")
    audit = certify.audit(roads, sites=["a"], weights={"a": 1, "d": 3, "e": 1})
    found = features(audit, tmp_path / "a.geojson")
    assert [(each["plan"], each["coordinates"]) for each in found["center"]] == [
        ("yours", [0, 0]),
        ("better", [3, 9]),
    ]
    assert len(found["line"]) == 6
    assert [text.xy for text in certify.plot_map(audit.better).texts] == [(3, 9)]


def test_an_edge_list_is_placed_by_its_file_of_weights(tmp_path):
    (tmp_path / "roads.csv").write_text("source,target,km\na,b,1\nb,c,2\n")
    (tmp_path / "nodes.csv").write_text("node,people,lat,lon\nc,9,50.5,7.5\na,1,51.5,8.5\nb,0,52.5,9.5\n")
    plan = certify.solve(tmp_path / "roads.csv", 1, weights=tmp_path / "nodes.csv")
    found = features(plan, tmp_path / "a.geojson")
    assert [(each["center"], each["weight"], each["coordinates"]) for each in found["center"]] == [
        ("c", 10, [7.5, 50.5])
    ]


def test_left_out_rows_have_no_line_and_dropped_ones_no_place(tmp_path):
    points = [[0, 0], [0, 1], [50, 50], [float("nan"), 0]]
    found = features(certify.solve(points, 1, outliers=1, missing="drop"), tmp_path / "a.geojson")
    assert ([each["cluster"] for each in found["client"]], len(found["line"])) == ([0, 0, -1], 2)
    nobody = features(certify.solve(points[:3], opening_costs=9, penalty=1), tmp_path / "a.geojson")
    assert list(nobody) == ["client"]


def test_data_without_places_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(certify.InputError, match="GeoJSON needs places"):
        certify.write_assignments(certify.solve([[0, 0, 0], [1, 1, 1]], 1), tmp_path / "a.geojson")
    assert list(tmp_path.iterdir()) == []
