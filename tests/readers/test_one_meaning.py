"""Input that could mean two things is asked about, and the answer survives a proof."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans, SpectralClustering
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import StandardScaler

import certify
from certify import InputError
from certify.proof.archive import read_archive, write_archive
from certify.readers import read_instance

PLACES = np.array([[58.0, 5.0], [58.0, 7.5], [59.0, 5.0], [41.0, 2.0]])
TOWNS = pd.DataFrame({"town": list("pqrs"), "lon": PLACES[:, 1], "lat": PLACES[:, 0]})
KILOMETRES = 6371.0088 * haversine_distances(np.radians(PLACES))
ONE_CENTRE = KILOMETRES.sum(axis=0).min()
TRIPS = "origin,destination,km\nInn,P,1\n{},Q,8\nBay,P,9\nBay,Q,2\n"
ONE_WAY = "origin,destination,km\na,b,1\na,c,5\nb,c,4\n"
TRIANGLE = ",a,b,c\na,0,0,0\nb,1,0,0\nc,5,4,0\n"
MATRIX = {"metric": "precomputed"}
SHOPS = "shop_no,city,x,y\n4,Ur,0.5,0\n1,Uruk,3,0\n9,Kish,7,0\n"
ARFF = "% a\n@relation r\n@attribute a real\n@attribute kind {1,2}\n@data\n1,2\n4,1\n9,2\n"


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


@pytest.fixture
def proved(tmp_path):
    def proved(data, k=1, **keywords):
        certify.save(result := certify.solve(data, k, **keywords), tmp_path / "proof")
        loaded = certify.load(tmp_path / "proof", data)
        assert loaded.labels.tolist() == result.labels.tolist()
        return loaded

    return proved


@pytest.mark.parametrize(
    ("content", "stated", "answer", "cost"),
    [
        (TOWNS.assign(people=[1, 1, 1, 1]).to_csv(), {}, {"weights": "people"}, ONE_CENTRE),
        (TOWNS.to_csv(), {"objective": "kmeans"}, {"metric": "haversine"}, (KILOMETRES**2).sum(0).min()),
        ("kid,club,min\n1,N,4\n1,S,1\n2,N,2\n2,S,9\n3,N,1\n3,S,1\n", {}, {"format": "od"}, 7),
        ("InputID,TargetID,Distance\n1,7,4\n1,8,1\n2,7,2\n2,8,9\n", MATRIX, {"format": "od"}, 6),
        (TRIPS.format("INN"), {}, {"ignore_case": True}, 10),
        (TRIPS.format("Inn."), {}, {"ignore_case": True}, 10),
        (ONE_WAY, {"same_points": True}, {"symmetric": True}, 5),
        (ONE_WAY, {"same_points": True}, {"symmetric": False}, 9),
        (TRIANGLE, MATRIX, {"symmetric": True}, 5),
        (TRIANGLE, MATRIX, {"symmetric": False}, 0),
        (",a,b,c\na,1,.5,.25\nb,.5,1,0\nc,.25,0,1\n", MATRIX, {"same_points": False}, 1.25),
        ("n,x,y\na,1,0\nb,3,0\nc,8,0\n,4,0\n", {}, {"totals": False}, 8),
        ("n,x,y\na,1,0\nb,3,0\nc,8,0\n,4,0\n", {}, {"totals": True}, 7),
        ("x,y\n?,NA\n1,0\n3,\n4,0\n", {}, {"missing": "drop"}, 3),
        ("n,x\n京都、奈良,1\nb,3.5\n".encode("shift_jis"), {}, {"encoding": "shift_jis"}, 2.5),
        ("a_id,b_id,x\n1,2,0.5\n2,1,3\n7,8,4\n", {"fixed": "1"}, {"id": "b_id"}, 3.5),
    ],
)
def test_a_question_names_the_keyword_that_settles_it(saved, proved, content, stated, answer, cost):
    with pytest.raises(InputError, match=next(iter(answer))):
        certify.solve(saved(content), 1, **stated)
    assert proved(saved(content), **stated, **answer).upper_bound == pytest.approx(cost)


@pytest.mark.parametrize(
    ("content", "keywords", "cost"),
    [
        (TOWNS.to_csv(), {}, ONE_CENTRE),
        (TOWNS.rename(columns={"lon": "X", "lat": "Y"}).to_csv(), {"metric": "haversine"}, ONE_CENTRE),
        *((f"{title},x,y\n70,0,0\n3,0,1\n900,0,3\n", {}, 3) for title in ("FID", "OBJECTID", "geonameid")),
        ("acid,x\n4,0\n0,3\n", {}, 5),
        ("n,0-9,10-19\na,0.5,1\nb,3.5,5\n", {}, 5),
        ("a,b\n0,0\n3,4\n", {"metric": "cityblock"}, 7),
        (TRIPS.format("Cafe\u0301 X").replace("Inn", "Café\xa0X"), {}, 10),
        ("origin,destination,km\na,P,\na,Q,7\nb,P,1\nb,Q,2\n", {}, 9),
        (",a,b\na,-1e-7,0.5\nb,0.5,0\n", MATRIX, 0.5),
        (SHOPS, {"fixed": "1"}, 6.5),
        (SHOPS, {"fixed": [9], "id": "shop_no"}, 10.5),
        (ARFF, {}, 8),
        ("a b {'weight': 3}\nb c {'weight': 0.5}\n", {}, 3.5),
    ],
)
def test_what_has_one_meaning_is_read_so(saved, proved, content, keywords, cost):
    assert proved(saved(content), **keywords).upper_bound == pytest.approx(cost)


def test_geojson_keeps_every_digit_and_clusters_no_property(saved, proved):
    points = [{"type": "Point", "coordinates": [lon + 1e-9, lat]} for lat, lon in PLACES]
    features = [
        {"type": "Feature", "geometry": p, "properties": {"seats": 1.5 * n}} for n, p in enumerate(points)
    ]
    result = proved(saved(json.dumps({"type": "FeatureCollection", "features": features})))
    assert result.upper_bound == pytest.approx(ONE_CENTRE)
    assert result.instance.points[0].tolist() == [58, 5 + 1e-9]


@pytest.mark.parametrize("name", ["№5", "°C", "×", "東京"])
def test_valid_utf8_is_never_taken_for_another_codec(saved, name):
    assert list(read_instance(saved(f"n,x\n{name},0.5\n")).source.client_names) == [name]


def test_graphml_with_lengths_as_text(tmp_path, proved):
    roads = nx.MultiDiGraph(
        [(7, 8, {"length": "2.5", "osmid": "41"}), (9, 8, {"length": "4", "osmid": "42"})]
    )
    nx.write_graphml(roads, tmp_path / "roads.graphml")
    result = proved(tmp_path / "roads.graphml")
    assert (result.center_names, result.upper_bound) == ([8], pytest.approx(6.5))


@pytest.mark.parametrize(
    ("content", "name"), [(b"%PDF-1.7 1 2", "PDF"), ('[{"x": 1}]', "JSON"), ("<?xml ?><kml/>", "XML")]
)
def test_other_formats_are_named(saved, content, name):
    with pytest.raises(InputError, match=name):
        read_instance(saved(content))


def test_demand_never_vanishes(saved, proved):
    trips, demand = saved(TRIPS.format("Inn")), saved("place,people\nBay,2\nInn,1\nFen,500\n", "demand.csv")
    for weights in (demand, {"Bay": 2, "Inn": 1, "Fen": 500}, pd.Series({"Bay": 2, "Inn": 1, "Fen": 500})):
        with pytest.raises(InputError, match="nobody can serve 'Fen'"):
            certify.solve(trips, 1, weights=weights)
    result = certify.solve(trips, 1, weights=demand, missing="drop")
    assert result.upper_bound == 12
    assert "with the weight 500" in result.instance.source.notes[-1]


def test_junctions_have_no_demand(saved, proved):
    roads, demand = (
        saved("source,target,km\n1,2,5\n2,3,1\n3,4,2\n"),
        saved("node,people\n4,9\n2,2\n", "d.csv"),
    )
    result = proved(roads, weights=demand)
    assert result.upper_bound == 6
    assert "4 nodes, 2 clients" in str(result)
    assert proved(roads, fixed=[1]).center_names == [1]
    with pytest.raises(InputError, match="may be the candidate of that name"):
        certify.solve(roads, 1, fixed=np.array([1]))


def test_a_site_is_never_taken_for_a_row_number(saved):
    with pytest.raises(InputError, match="'2' is unknown"):
        certify.solve(saved(SHOPS), 2, fixed="1,2", columns="x,y")
    with pytest.raises(InputError, match="pass the text '4'"):
        certify.solve(saved(SHOPS + "2,Nippur,8,0\n6,Eridu,9,0\n"), 2, fixed=[4])


def test_id_joins_and_name_is_shown(saved, proved):
    demand = saved("shop,people\n9,10\n4,1\n1,1\n", "demand.csv")
    result = proved(saved(SHOPS), id="shop_no", name="city", weights=demand)
    assert (result.center_names, result.upper_bound) == (["Kish"], pytest.approx(10.5))
    assert certify.assignments(result).row(0)[:4] == (4, "Ur", 0, "Kish")


def test_fixed_sites_elsewhere_become_candidates(saved, proved):
    result = proved(saved(SHOPS), 2, fixed=saved("city,x,y\nLagash,6,0\n", "open.csv"))
    assert result.upper_bound == pytest.approx(3.5)
    assert [6, 0] in result.centers.tolist()


@pytest.mark.parametrize("keywords", [{}, {"objective": "kmeans"}, {"standardize": True}])
def test_dropped_rows_change_nothing_and_are_no_centres(proved, keywords):
    points = np.random.default_rng(0).random((12, 2))
    holed = np.insert(points, [0, 5], [np.nan, 1], axis=0)
    for k in (3, 12):
        result = proved(holed, k, missing="drop", gap=0, **keywords)
        assert result.upper_bound == pytest.approx(certify.solve(points, k, gap=0, **keywords).upper_bound)
        assert np.flatnonzero(result.labels < 0).tolist() == [0, 6]
        assert result.center_indices is None or not {0, 6} & {*result.center_indices}
    audited = certify.audit(holed, np.arange(14) % 2, missing="drop", **keywords)
    assert np.flatnonzero(audited.labels < 0).tolist() == [0, 6]


def test_the_estimator_reads_tables_as_solve_does():
    holed = pd.concat([TOWNS, pd.DataFrame({"town": ["t"]})], ignore_index=True)
    model = certify.CertifiedClustering(1, "kmedian", candidates=TOWNS[["lat", "lon"]], missing="drop").fit(
        holed
    )
    assert model.inertia_ == pytest.approx(ONE_CENTRE)
    assert model.predict(holed).tolist() == model.labels_.tolist() == [0, 0, 0, 0, -1]
    assert model.score(holed) == pytest.approx(-ONE_CENTRE)


def test_a_model_keeps_its_own_metric_and_units():
    frame = TOWNS[["lon", "lat"]]
    model = KMeans(2, random_state=0).fit(frame)
    assert certify.audit(frame, model).upper_bound == pytest.approx(model.inertia_)
    scaled = KMeans(2, random_state=0).fit(StandardScaler().fit_transform(frame))
    assert certify.audit(frame, scaled, standardize=True).upper_bound == pytest.approx(scaled.inertia_)
    assert certify.audit(
        PLACES, DBSCAN(9, min_samples=1, metric="minkowski", p=1).fit(PLACES)
    ).upper_bound == pytest.approx(3.5)
    similar = SpectralClustering(2, affinity="precomputed", random_state=0).fit(np.exp(-KILOMETRES / 999))
    for other in (DBSCAN(9, min_samples=1, metric="chebyshev").fit(PLACES), similar):
        with pytest.raises(InputError, match="the model goes by"):
            certify.audit(PLACES, other)


@pytest.mark.parametrize("kind", [sparse.dia_array, sparse.bsr_array])
def test_sparse_layouts_that_pad_with_zeros_are_refused(kind):
    with pytest.raises(InputError, match="COO or CSR"):
        read_instance(kind(KILOMETRES), **MATRIX)


def test_free_centres_never_replace_a_declared_distance(saved):
    text = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: MAN_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n"
    with pytest.raises(InputError, match="MAN_2D"):
        read_instance(saved(text), centers="anywhere")


@pytest.mark.parametrize(
    ("content", "keywords", "cost"),
    [
        (TRIANGLE, MATRIX | {"symmetric": False}, 0),
        (TRIPS.format("INN"), {"ignore_case": False}, 11),
        (TOWNS.to_csv(), {"metric": "euclidean", "columns": "lat"}, 1),
    ],
)
def test_a_proof_without_answers_gets_no_questions(saved, tmp_path, content, keywords, cost):
    certify.save(certify.solve(saved(content), 2, **keywords), tmp_path / "proof")
    header, arrays = read_archive(tmp_path / "proof")
    for later in ("missing", "symmetric", "ignore_case"):
        header["keywords"].pop(later, None)
    write_archive(tmp_path / "proof", header, arrays)
    assert certify.load(tmp_path / "proof", saved(content)).upper_bound == pytest.approx(cost)
