import math
from fractions import Fraction
from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AffinityPropagation, AgglomerativeClustering, BisectingKMeans, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import certify
from certify import InputError, audit
from certify.results.comparison import matched_clusters
from certify.solver import group_centres
from tests.brute_force import assert_proof_holds, awkward_problem, exact_costs, optimum
from tests.eigenvalue_cases import blobs, exact_kmeans, tiny_problem

LINE = np.array([[0.0, 0], [1, 0], [2, 0], [10, 0], [11, 0], [12, 0]])
RIGHT, WRONG = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]


def scatter(points, labels):
    return sum(np.square(points[labels == a] - points[labels == a].mean(axis=0)).sum() for a in set(labels))


@pytest.mark.parametrize("seed", range(60))
def test_labels_are_costed_at_their_best_candidates_and_the_excess_is_true(seed, tmp_path):
    data, k, keywords = awkward_problem(seed)
    fixed, costs = keywords.get("fixed", []), exact_costs(data, **keywords)
    k = min(k, len(costs), 4)
    if len(fixed) > k:
        fixed = keywords["fixed"] = fixed[:k]
    labels = np.random.default_rng(seed).permutation(len(costs)) % k
    totals = [[sum(column) for column in zip(*np.array(costs)[labels == a], strict=True)] for a in range(k)]
    cost = min(
        sum(totals[a][fixed[hosts.index(a)]] if a in hosts else min(totals[a]) for a in range(k))
        for hosts in permutations(range(k), len(fixed))
    )
    if cost == math.inf:
        with pytest.raises(InputError, match="serve"):
            audit(data, labels, given="labels", **keywords)
        return
    result = audit(data, labels, given="labels", gap=0, **keywords)
    excess = cost - Fraction(optimum(costs, k, fixed))
    assert cost <= result.upper_bound == pytest.approx(float(cost), rel=1e-9)
    assert result.labels.tolist() == labels.tolist()
    assert result.excess.low <= excess <= result.excess.high
    assert (result.status == "optimal") == (result.better is None) == (excess <= 1e-9 * cost)
    assert_proof_holds(result, data, tmp_path / "audit.proof")


@pytest.mark.parametrize("seed", range(12))
def test_the_excess_is_true_for_free_centres(seed, tmp_path):
    points, weights, k = tiny_problem(seed)
    best, _ = exact_kmeans(points, weights, k)
    labels = np.arange(len(points)) % k
    cost = sum(exact_kmeans(points[labels == a], weights[labels == a], 1)[0] for a in range(k))
    result = audit(points, labels, objective="kmeans", weights=weights, gap=0.01)
    assert result.lower_bound <= best <= cost <= result.upper_bound <= cost * (1 + 1e-6)
    assert result.excess.low <= Fraction(result.upper_bound) - best <= result.excess.high
    assert_proof_holds(result, points, tmp_path / "audit.proof")


def test_a_poor_clustering_gets_a_better_one_and_no_flattering_status():
    """With medoids, 2 pays 8 to go with 10, 11 and 12; the optimum costs 4."""
    result = audit(LINE, ["b", "b", "a", "a", "a", "a"])
    assert (result.upper_bound, result.better.cost, result.lower_bound) == pytest.approx((12, 4, 4), rel=1e-4)
    assert result.status == "beaten"
    assert result.moved.tolist() == [2]
    assert result.clustering.group_names[result.counterparts[result.better.labels[2]]] == "b"
    assert result.excess == pytest.approx((8, 8), rel=1e-4)
    assert result.relative_excess == pytest.approx((2, 2), rel=1e-3)
    assert "cheaper than yours exists" in str(result)


@pytest.mark.parametrize(
    "labels",
    [
        list("xxxyyy"),
        np.array([7, 7, 7, -5, -5, -5]),
        [0.5, 0.5, 0.5, 2.5, 2.5, 2.5],
        np.array(RIGHT, bool),
        np.array(RIGHT)[:, None],
        [1, 1, 1, "1", "1", "1"],
        [("a", 1)] * 3 + [("a", 2)] * 3,
        pd.Categorical(list("xxxyyy")),
        pd.Series(pd.to_datetime(["2020"] * 3 + ["2021"] * 3)),
        pd.DataFrame({"group": RIGHT}),
        dict(zip([5, 0, 4, 1, 3, 2], "yxyxyx", strict=True)),
        iter(RIGHT),
    ],
)
def test_labels_may_be_of_any_type(labels):
    result = audit(LINE, labels, gap=0)
    assert (result.upper_bound, result.status, result.better) == (pytest.approx(4), "optimal", None)


def test_labels_come_from_a_column_a_file_a_shuffled_series_or_a_graph(tmp_path):
    frame = pd.DataFrame({"x": LINE[:, 0], "y": LINE[:, 1], "g": 50 * np.array(WRONG)}, index=list("abcdef"))
    frame.to_csv(tmp_path / "data.csv")
    (tmp_path / "labels.txt").write_text("p\np\nq\nq\nq\nq\n")
    graph = nx.path_graph(6)
    graph.edges[2, 3]["weight"] = 8
    nx.set_edge_attributes(graph, {edge: 1 for edge in graph.edges if edge != (2, 3)}, "weight")
    nx.set_node_attributes(graph, dict(enumerate(WRONG)), "side")
    for data, labels in [
        (frame, "g"),
        (frame.to_numpy(), 2),
        (tmp_path / "data.csv", "g"),
        (LINE, tmp_path / "labels.txt"),
        (frame[["x", "y"]], frame["g"].iloc[[3, 0, 5, 1, 4, 2]]),
        (graph, "side"),
    ]:
        result = audit(data, labels)
        assert result.upper_bound == pytest.approx(12)
        assert_proof_holds(result, data, tmp_path / "audit.proof")


@pytest.mark.parametrize(
    ("clustering", "keywords", "centers", "cost"),
    [
        ([4, 0], {}, "data", 5),
        ([4, 0], {"objective": "kmeans"}, "data", 7),
        ([4, 0], {"objective": "kmeans", "centers": "anywhere"}, "anywhere", 7),
        ([[0, 0], [11, 0]], {}, "data", 5),
        ([[0.5, 0], [11, 0]], {}, "anywhere", 4.5),
        ([[0, 0], [11, 0]], {"standardize": True}, "data", 5 / LINE[:, 0].std()),
        (WRONG, {"centers": "anywhere"}, "anywhere", 12),
        (RIGHT, {"fixed": [0]}, "data", 5),
        (RIGHT, {"k": 3}, "data", 4),
    ],
)
def test_the_kind_of_centres_follows_the_clustering(clustering, keywords, centers, cost):
    result = audit(LINE, clustering, **keywords)
    assert (result.instance.centers, result.upper_bound) == (centers, pytest.approx(cost))
    assert result.k == keywords.get("k", 2)


def test_matrices_take_labels_and_indices():
    matrix = cdist(LINE, LINE[[0, 1, 3, 4]])
    sparse = csr_array((matrix[matrix < 9.5], np.nonzero(matrix < 9.5)))
    for data in (matrix, sparse):
        assert audit(data, WRONG, metric="precomputed").upper_bound == 12
        assert audit(data, [2, 0], metric="precomputed").excess == (2, 2)
    with pytest.raises(InputError, match="can serve data, row 0"):
        audit(sparse, [2, 3], metric="precomputed")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "euclidean-floor", "cosine"])
@pytest.mark.parametrize("power", [1, 2])
def test_pruning_finds_each_groups_best_candidate(metric, power, monkeypatch):
    monkeypatch.setattr(group_centres, "_PAIRS_AT_ONCE", 3000)
    points, labels, _ = blobs(900, 3, 3, 1.0)
    points, weights = 3 * points, np.random.default_rng(0).random(900) ** 4
    distances = cdist(points, points, {"manhattan": "cityblock", "cosine": "cosine"}.get(metric, "euclidean"))
    exponent = 1 if metric == "cosine" else power  # spherical k-means squares nothing
    costs = weights[:, None] * (np.floor(distances) if "floor" in metric else distances) ** exponent
    keywords = {"metric": metric, "objective": ["kmedian", "kmeans"][power - 1], "centers": "data"}
    result = audit(points, labels, weights=weights, gap=1, **keywords)
    assert result.upper_bound == pytest.approx(sum(costs[labels == a].sum(axis=0).min() for a in range(3)))


def test_fitted_models_are_costed_as_they_cluster():
    points = blobs(90, 3, 3, 6.0)[0]
    model = KMeans(3, n_init=5, random_state=0).fit(points)
    for given in (model, make_pipeline("passthrough", model), certify.solve(points, 3, objective="kmeans")):
        result = audit(points, given)
        assert (result.instance.objective, result.instance.centers) == ("kmeans", "anywhere")
        assert (result.upper_bound, result.better) == (pytest.approx(model.inertia_), None)
    for model in (AgglomerativeClustering(5), GaussianMixture(5, random_state=0)):
        labels = model.fit_predict(points)
        cost = audit(points, model, objective="kmeans", gap=1).upper_bound
        assert cost == pytest.approx(scatter(points, labels))
    model = BisectingKMeans(7, random_state=0).fit(points)
    assert audit(points, model, gap=1).upper_bound == pytest.approx(model.inertia_)
    model = AffinityPropagation(random_state=0).fit(points)
    assert audit(points, model, gap=1).center_indices.tolist() == model.cluster_centers_indices_.tolist()


def test_a_model_is_matched_to_the_columns_by_their_titles(tmp_path):
    frame = pd.DataFrame(blobs(60, 3, 2, 6.0)[0], columns=list("abc"))
    model = KMeans(2, n_init=3, random_state=0).fit(frame[["c", "a"]])
    frame[["a", "c"]].to_csv(tmp_path / "data.csv", index=False)
    centres = pd.DataFrame(model.cluster_centers_, columns=["c", "a"])
    for data, given in ((frame, model), (tmp_path / "data.csv", model), (frame[["a", "c"]], centres)):
        assert audit(data, given, objective="kmeans", gap=1).upper_bound == pytest.approx(model.inertia_)


def test_centres_in_another_space_are_not_taken_at_face_value():
    points = blobs(60, 3, 3, 6.0)[0] + 100
    pipeline = make_pipeline(StandardScaler(), KMeans(3, n_init=3, random_state=0)).fit(points)
    with pytest.raises(InputError, match="labels don't fit these rows"):
        audit(points, pipeline[-1])
    result = audit(pipeline[:-1].transform(points), pipeline[-1], gap=1)
    assert result.upper_bound == pytest.approx(pipeline[-1].inertia_)


def test_noise_needs_a_rule(tmp_path):
    frame = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12, 30], "w": 1.0})
    model = DBSCAN(1.5, min_samples=2).fit(frame[["x"]].to_numpy())
    for given in (model, model.labels_, model.labels_.astype(str)):
        with pytest.raises(InputError, match="marks noise in 1 row"):
            audit(frame, given, weights="w")
    for rule, k, cost in (("ignore", 2, 4), ("nearest", 2, 23), ("cluster", 3, 4)):
        result = audit(frame, model, weights="w", noise=rule)
        assert (result.k, result.upper_bound) == (k, pytest.approx(cost))
        assert_proof_holds(result, frame, tmp_path / "audit.proof")


@pytest.mark.parametrize(
    ("clustering", "keywords", "message"),
    [
        (RIGHT[1:], {}, "5 labels, but the data has 6 rows"),
        ([0, 0, None, 1, 1, 1], {}, "row 2: the label is missing"),
        ([0, 0, 0, np.nan, 1, 1], {}, "row 3: the label is missing"),
        (["a", "a", "a", np.nan, "b", "b"], {}, "row 3: the label is missing"),
        (pd.array([0, pd.NA, 0, 1, 1, 1], "Int64"), {}, "row 1: the label is missing"),
        (np.ma.masked_equal(WRONG, 1), {}, "row 2: the label is missing"),
        ([-1] * 6, {"noise": "ignore"}, "every row"),
        ([], {}, "empty"),
        (2.5, {}, "must be labels"),
        ([[0, 0, 0], [1, 1, 1]], {}, "3 columns, but the points have 2"),
        ([[0, np.nan], [1, 1]], {}, "NaN"),
        ([[0, 0], [1]], {}, "ragged"),
        ([0, 6], {}, "out of the range"),
        ([[0.5, 0], [11, 0]], {"centers": "data"}, "centre 0 is not one of the candidates"),
        ([[0, 0], [11.5, 0]], {"metric": "manhattan"}, "centre 1 is not one of the candidates"),
        ([1, 4], {"fixed": [0]}, "lacks the fixed centre 0"),
        ([0, 1, 2, 3, 4, 7], {"candidates": np.eye(8)[:, :2]}, "say which"),
        (RIGHT, {"k": 1}, "has 2 clusters"),
        (RIGHT, {"noise": "drop"}, "unknown"),
        (KMeans(2), {}, "KMeans is not fitted"),
        (make_pipeline(DBSCAN()), {}, "DBSCAN is not fitted"),
        ("group", {}, "group"),
    ],
)
def test_bad_clusterings_get_a_clear_error(clustering, keywords, message):
    with pytest.raises(InputError, match=message):
        audit(LINE, clustering, **keywords)


def test_without_time_the_clustering_is_still_costed_in_full():
    points, _, _ = blobs(300, 2, 3, 1.0)
    labels = np.arange(300) % 3
    result = audit(points, labels, time_limit=0)
    assert result.upper_bound == pytest.approx(
        sum(cdist(points[labels == a], points).sum(axis=0).min() for a in range(3))
    )
    assert (result.status, result.better_status) == ("beaten", "time_limit")


@pytest.mark.parametrize("seed", range(20))
def test_the_matching_keeps_most_rows_together(seed):
    before, after = np.random.default_rng(seed).integers(0, 5, (2, 9))
    partners = matched_clusters(before, after, 5)
    assert sorted(partners) == list(range(5))
    most = max((np.array(order)[after] == before).sum() for order in permutations(range(5)))
    assert (partners[after] == before).sum() == most


def test_a_model_that_is_optimal_but_for_its_last_digits_is_not_beaten(tmp_path):
    points = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 100, axis=0)
    centres = certify.solve(points, 3, objective="kmeans").centers + 1e-3
    result = audit(points, centres, objective="kmeans")
    assert result.status == "within_gap"
    assert result.better.cost < result.upper_bound
    assert str(result).startswith("No clustering is more than")
    assert_proof_holds(result, points, tmp_path / "proof")


@pytest.mark.parametrize(("excess", "status"), [(0.009, "within_gap"), (0.011, "beaten")])
def test_an_audit_goes_on_until_the_gap_of_the_given_clustering_is_met(excess, status, tmp_path):
    points = np.random.default_rng(1).random((400, 2))
    best = certify.solve(points, 4, objective="kmeans")
    shifts = np.linspace(0, 0.05, 200)
    costs = [cdist(points, best.centers + shift, "sqeuclidean").min(axis=1).sum() for shift in shifts]
    shift = shifts[np.searchsorted(costs, best.upper_bound / (1 - excess))]
    result = audit(points, best.centers + shift, objective="kmeans", gap=0.01)
    assert result.status == status
    assert (result.gap <= 0.01) == (status == "within_gap")
    assert_proof_holds(result, points, tmp_path / "proof")
