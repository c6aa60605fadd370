"""Each kind of input that a planner has gives the optimum of enumeration, and a proof that verifies."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph

import certify
from certify.readers import read_instance
from tests.brute_force import assert_proof_holds, exact_costs, optimum

pytestmark = pytest.mark.quick

N, M = 9, 6
CLIENTS, SITES = [f"home {i}" for i in range(N)], [f"site {j}" for j in range(M)]


def saved(frame, path, **options):
    frame.to_csv(path, **{"index": False, **options})
    return path


def travel_times(rng):
    times = rng.integers(0, 30, (N, M)) / 2
    times[:, 1:][rng.random((N, M - 1)) < 0.4] = np.inf
    return times


def roads(rng, kind):
    graph = kind()
    graph.add_nodes_from(CLIENTS)
    for i, j in [*((i, (i + 1) % N) for i in range(N)), *rng.integers(0, N, (8, 2))]:
        graph.add_edge(CLIENTS[i], CLIENTS[j], weight=rng.integers(0, 400) / rng.choice([1, 1, 1, 1, 4]))
    return graph, nx.floyd_warshall_numpy(graph)


def graph(rng, folder):
    network, distances = roads(rng, rng.choice([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))
    weights = rng.integers(1, 5, N)
    nx.set_node_attributes(network, dict(zip(CLIENTS, weights, strict=True)), "people")
    keywords = {"weights": "people", "candidates": CLIENTS[:2:-1], "fixed": [CLIENTS[7]]}
    return network, keywords, distances[:, :2:-1], weights, [1]


def edge_list(rng, folder):
    directed = rng.random() < 0.5
    network, distances = roads(rng, nx.DiGraph if directed else nx.Graph)
    weights = rng.integers(1, 5, N)
    demand = saved(pd.DataFrame({"node": CLIENTS, "people": weights})[::-1], folder / "demand.csv")
    keywords = {"weights": demand, "format": "arcs" if directed else None}
    return saved(nx.to_pandas_edgelist(network), folder / "roads.csv"), keywords, distances, weights, []


def origins_and_destinations(rng, folder):
    times, weights = travel_times(rng), rng.integers(1, 5, N)
    rows = [(SITES[j], CLIENTS[i], times[i, j], weights[i]) for i, j in np.argwhere(times < np.inf)]
    table = pd.DataFrame(rows, columns=["destination", "origin", "minutes", "people"])
    return saved(table, folder / "od.csv"), {"weights": "people", "fixed": "site 0"}, times, weights, [0]


def labelled_matrix(rng, folder):
    times = travel_times(rng)
    (folder / "open.txt").write_text("site 2\nsite 0\n")
    path = saved(pd.DataFrame(times, CLIENTS, SITES), folder / "times.csv", index=True)
    return path, {"format": "matrix", "fixed": folder / "open.txt"}, times, None, [0, 2]


def numbered_matrix(rng, folder):
    times = travel_times(rng)
    path = saved(pd.DataFrame(times, range(11, 11 + N), range(101, 101 + M)), folder / "m.csv", index=True)
    return path, {"metric": "precomputed", "fixed": "103"}, times, None, [2]


def sparse_file(rng, folder):
    times = travel_times(rng)
    rows, columns = np.nonzero(times < np.inf)
    sparse.save_npz(folder / "m.npz", sparse.coo_array((times[rows, columns], (rows, columns)), (N, M)))
    return folder / "m.npz", {"metric": "precomputed"}, times, None, []


def addresses(rng, folder):
    homes, sites = (rng.uniform([30, -125], [70, -60], (n, 2)) for n in (N, M))
    weights = rng.random(N)
    table = pd.DataFrame({"name": CLIENTS, "Lon": homes[:, 1], "Lat": homes[:, 0], "people": weights})
    depots = pd.DataFrame({"latitude": sites[:, 0], "longitude": sites[:, 1], "rent": 3.5, "name": SITES})
    keywords = {
        "metric": "haversine",
        "weights": "people",
        "candidates": saved(depots, folder / "depots.csv"),
        "fixed": saved(depots[4:5], folder / "open.csv"),
    }
    distances = 6371.0088 * haversine_distances(np.radians(homes), np.radians(sites))
    return saved(table, folder / "homes.csv"), keywords, distances, weights, [4]


def standardized_frame(rng, folder):
    points, sites = rng.normal(5, [1, 100], (N, 2)), rng.normal(5, [1, 100], (M, 2))
    table = pd.DataFrame(sites, columns=["a", "b"])[["b", "a"]]
    keywords = {"standardize": True, "candidates": table, "fixed": saved(table[3:4], folder / "open.csv")}
    distances = cdist(points / points.std(axis=0), sites / points.std(axis=0))
    return pd.DataFrame(points, CLIENTS, ["a", "b"]), keywords, distances, None, [3]


def directions(rng, folder):
    points = rng.integers(1, 4, (N, 3)) * rng.choice([-1, 1, 1], (N, 3))
    np.save(folder / "points.npy", points)
    return folder / "points.npy", {"metric": "cosine"}, cdist(points, points, "cosine").clip(0), None, []


KINDS = [
    graph,
    edge_list,
    origins_and_destinations,
    labelled_matrix,
    numbered_matrix,
    sparse_file,
    addresses,
    standardized_frame,
    directions,
]


@pytest.mark.parametrize("kind", KINDS)
def test_against_enumeration(kind, tmp_path):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data, keywords, distances, weights, fixed = kind(rng, tmp_path)
        k, objective = 2 + seed % 3, ("kmedian", "kmeans")[seed % 2]
        summed = "kmedian" if kind is directions else objective  # spherical k-means squares nothing
        best = float(optimum(exact_costs(distances, summed, "precomputed", weights), k, fixed))
        result = certify.solve(data, k, gap=0, objective=objective, centers="data", **keywords)
        assert result.status == "optimal"
        assert result.upper_bound == pytest.approx(best, rel=1e-9, abs=1e-12)
        assert result.lower_bound <= best * (1 + 1e-12)
        assert set(fixed) <= set(result.center_indices)
        assert_proof_holds(result, data, tmp_path / "proof")


@pytest.mark.parametrize("longest", [5, 100, 10_000, 10**7])
def test_shortest_paths_agree_with_networkx_at_every_scale(longest):
    """Short whole lengths take another method, which must notice paths too long for it."""
    rng = np.random.default_rng(longest)
    for edges in (25, 200):
        network = nx.gnm_random_graph(30, edges, seed=1, directed=True)
        nx.set_edge_attributes(network, {e: int(rng.integers(longest)) for e in network.edges}, "weight")
        assert np.array_equal(read_instance(network).matrix, nx.floyd_warshall_numpy(network))


def test_an_asymmetric_matrix_runs_from_clients_to_candidates():
    times = np.array([[0, 1, 9], [9, 0, 9], [9, 1, 0]])
    assert certify.solve(times, 1, metric="precomputed").upper_bound == 2
    assert certify.solve(times.T, 1, metric="precomputed").upper_bound == 10


def test_short_neighbour_lists_are_not_taken_for_free_travel():
    lists = kneighbors_graph(np.arange(12.0)[:, None] ** 1.1, 1, mode="distance")
    with pytest.raises(certify.InputError, match="same_points"):
        certify.solve(lists, 2, metric="precomputed")
    with pytest.raises(certify.InputError, match="serve"):
        certify.solve(lists, 2, metric="precomputed", same_points=True)


def test_clients_that_are_left_out_are_named():
    islands = nx.Graph([("a", "b"), ("b", "c"), ("far", "off")])
    with pytest.raises(certify.InputError, match="far"):
        certify.solve(islands, 1)
    assert certify.solve(islands, 1, weights={"off": 0, "far": 0, "a": 1, "b": 1, "c": 1}).center_names == [
        "b"
    ]


def test_one_hot_and_repeated_rows_leave_no_cluster_empty():
    frame = pd.get_dummies(pd.Series(list("aaaaabbbccd")))
    for keywords in ({}, {"objective": "kmeans"}, {"metric": "cosine"}):
        assert set(certify.solve(frame, 3, **keywords).labels) == {0, 1, 2}


def test_float32_far_from_the_origin_is_measured_exactly():
    points = (np.array([[0], [1], [2], [50], [53]]) + 2**23).astype(np.float32)
    assert certify.solve(points, 2, objective="kmeans", centers="data").upper_bound == 11


def test_pairs_that_could_be_either_kind_need_a_format():
    table = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "km": [1.0, 2.0]})
    with pytest.raises(certify.InputError, match=r"'edges'.*'od'"):
        read_instance(table)
    with pytest.raises(certify.InputError, match="'b' is an origin and a destination"):
        read_instance(table, format="od")
    assert read_instance(table, format="edges").matrix[0].tolist() == [0, 1, 3]
    assert certify.solve(table, 2, format="od", same_points=True, symmetric=False).upper_bound == 1
    assert certify.solve(table, 2, format="od", same_points=False).upper_bound == 3
    with pytest.raises(certify.InputError, match="row 2, column 'km': an earlier row"):
        read_instance(pd.concat([table, table * [1, 1, 2]]), format="od", symmetric=True)


def test_further_columns_do_not_turn_edges_into_points():
    table = pd.DataFrame({"remark": "ok", "source": ["a", "b"], "target": ["b", "c"], "km": [1.0, 2.0]})
    assert read_instance(table).matrix[0].tolist() == [0, 1, 3]
    with pytest.raises(certify.InputError, match="seems to list pairs"):
        read_instance(table.assign(lanes=2))
    assert read_instance(table.assign(lanes=2), columns="source,target,lanes").matrix.max() == 4


def test_edges_without_lengths_count_one_each(tmp_path):
    (tmp_path / "roads.edges").write_text("# a path\n3 1\n1 2\n")
    instance = read_instance(tmp_path / "roads.edges")
    assert (instance.source.client_names, instance.matrix[2].tolist()) == ([1, 2, 3], [1, 2, 0])
    (tmp_path / "links.csv").write_text("source,target\na,b\nb,c\n")
    assert read_instance(tmp_path / "links.csv").matrix[0].tolist() == [0, 1, 2]


def test_the_length_of_edges_is_never_guessed():
    network = nx.Graph([(0, 1, {"minutes": 3, "km": 2})])
    with pytest.raises(certify.InputError, match="'km', 'minutes'"):
        read_instance(network)
    assert read_instance(network, columns="km").matrix.max() == 2
    for bad in (-1, math.nan, "far"):
        with pytest.raises(certify.InputError, match="edge from 0 to 1"):
            read_instance(nx.Graph([(0, 1, {"weight": bad})]))


def test_fixed_sites_go_by_any_of_their_names():
    sites = pd.DataFrame({"name": ["Port", "Mill", "Yard"], "id": [2, 0, 1], "x": [0.5, 4, 9]})
    for fixed, index in (("Yard", 2), ("2", 0), (["Mill"], 1)):
        assert read_instance(sites, fixed=fixed).fixed.tolist() == [index]
    assert read_instance(sites[["name", "x"]], fixed="2, Port").fixed.tolist() == [2, 0]
    with pytest.raises(certify.InputError, match="'7' is unknown"):
        read_instance(sites, fixed="7")


def test_identifiers_come_back():
    frame = pd.DataFrame({"x": [0.0, 1, 2, 10]}, index=[40, 7, "c", "d"])
    result = certify.solve(frame, 2, weights=pd.Series({"d": 1, "c": 1, 7: 1, 40: 9}))
    assert result.center_names == [40, "d"]
    rows = certify.assignments(result)
    assert rows.index.equals(frame.index)
    assert rows["cost"].tolist() == pytest.approx([0, 1, 2, 0])
    assert certify.assignments(certify.solve(nx.path_graph("abc"), 1)).row(0)[:4] == ("a", 0, "b", 1)
