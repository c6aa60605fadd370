"""Large networks give the answers of their matrices, without building them."""

import networkx as nx
import numpy as np
import pytest

import certify
from certify.problem.network import Network
from certify.readers import read_instance
from certify.solver.discrete.annealing import anneal
from certify.solver.discrete.driver import search_discrete
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.presolve import presolve
from certify_lp.bracket import Bracket
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.runtime.deadline import Deadline
from tests.brute_force import assert_proof_holds, exact_costs, optimum
from tests.networks import as_large, awkward_network, roads, typical_length


@pytest.fixture
def no_matrix(monkeypatch):
    monkeypatch.delattr(Network, "__getitem__")


def outcome(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except certify.InputError:
        return None


@pytest.mark.parametrize("seed", range(16))
def test_the_bounds_hold_the_optimum_by_enumeration(seed, tmp_path):
    (graph, keywords), k, fixed = awkward_network(seed, 13), 2 + seed % 3, [1] * (seed % 5 == 0)
    targets = keywords.get("candidates", slice(None))
    table = nx.floyd_warshall_numpy(graph)[:, targets]
    best = optimum(
        exact_costs(table, keywords["objective"], "precomputed", keywords.get("weights")), k, fixed
    )
    names = np.arange(13)[targets][fixed].tolist()
    with as_large():
        result = outcome(certify.solve, graph, k, 0, fixed=names or None, **keywords)
        assert (result is None) == (best == np.inf)
        if result:
            assert result.lower_bound <= best <= result.upper_bound <= best * (1 + 1e-9) + 1e-280
            assert_proof_holds(result, graph, tmp_path / "proof")


def conditions_for(seed, graph, keywords):
    length = typical_length(graph)
    cost = length ** (2 if keywords["objective"] == "kmeans" else 1)
    m = len(keywords.get("candidates", graph))
    return [
        {"penalty": 9 * cost},
        {"outliers": 6},
        {"max_distance": 9 * length, "outliers": 12},
        {"opening_costs": cost * (20 + np.arange(m) % 9), "penalty": 90 * cost},
        {"objective": "coverage", "max_distance": 3 * length},
    ][seed % 5]


@pytest.mark.parametrize("seed", range(10))
def test_side_conditions_give_the_bounds_of_the_matrix(seed, tmp_path):
    graph, keywords = awkward_network(seed, 220)
    keywords |= conditions_for(seed, graph, keywords)
    tabled = outcome(certify.solve, graph, 12, 0.02, **keywords)
    with as_large():
        searched = outcome(certify.solve, graph, 12, 0.02, **keywords)
        assert (searched is None) == (tabled is None)
        if searched:
            assert searched.instance.network
            assert (searched.gap <= 0.02) == (tabled.gap <= 0.02)
            assert max(searched.lower_bound, tabled.lower_bound) <= min(
                searched.upper_bound, tabled.upper_bound
            )
            assert_proof_holds(searched, graph, tmp_path / "proof")


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"objective": "kmeans", "fixed": [5, 77], "weights": np.arange(144) % 3},
        {"candidates": list(range(0, 144, 5))},
        {"max_distance": 6.0},
        {"opening_costs": 300.0 * (np.arange(144) != 70)},
        {"size_max": 40},
    ],
)
def test_audited_groups_get_the_centres_of_the_matrix(keywords):
    graph, labels = roads(12, directed=True), np.arange(144) // 48 * 2 + np.arange(144) % 12 // 6
    tabled = certify.audit(graph, labels, given="labels", gap=1, **keywords)
    with as_large():
        searched = certify.audit(graph, labels, given="labels", gap=1, **keywords)
    assert searched.upper_bound == pytest.approx(tabled.upper_bound, rel=1e-11)


def test_sizes_and_missing_weights(tmp_path):
    graph, weights = roads(6), np.where(np.arange(36) == 4, np.nan, 1)
    for keywords in ({"size_max": 13}, {"weights": weights, "missing": "drop"}):
        tabled = certify.solve(graph, 3, 0, **keywords)
        with as_large():
            assert_proof_holds(searched := certify.solve(graph, 3, 0, **keywords), graph, tmp_path / "proof")
        assert searched.upper_bound == pytest.approx(tabled.upper_bound, rel=1e-9)
    assert searched.labels[4] == -1


@pytest.mark.usefixtures("no_matrix")
def test_no_call_builds_the_matrix_of_a_large_network(tmp_path):
    graph = roads(39, directed=True)
    hurried, proved = (certify.solve(graph, 40, 0.02, limit) for limit in (0, None))
    assert (hurried.status, proved.status) == ("time_limit", "within_gap")
    assert_proof_holds(proved, graph, tmp_path / "proof")
    nearest = nx.multi_source_dijkstra_path_length(graph.reverse(), set(hurried.center_indices))
    assert hurried.upper_bound == pytest.approx(sum(nearest.values()), rel=1e-11)
    assert certify.assignments(hurried)["cost"].sum() == pytest.approx(hurried.upper_bound)
    assert certify.audit(graph, hurried.labels, given="labels", gap=0.03).status == "beaten"
    assert proved.lower_bound < certify.local_search(graph, 40).cost < 1.03 * proved.lower_bound
    assert all(row.certificate.gap <= 0.05 for row in certify.sweep(graph, [39, 40], 0.05).rows)


def test_too_few_centres_for_the_parts_are_refused_by_a_count():
    graph = nx.disjoint_union_all([roads(4, directed=True)] * 3)
    graph.add_weighted_edges_from([(0, 48, 1), (1, 49, 1)])  # two dead ends, which the first part can reach
    with as_large():
        with pytest.raises(certify.InputError, match="has 4 parts"):
            certify.solve(graph, 3)
        assert certify.solve(graph, 3, outliers=1).status == certify.solve(graph, 4).status == "optimal"
        with pytest.raises(certify.InputError, match="no candidate can serve 49"):
            certify.solve(graph, 3, candidates=[48, 20, 40])


def test_stability_is_that_of_the_matrix():
    graph = roads(6)
    graph[14][15]["weight"] = 0
    tabled = certify.analyze(certify.solve(graph, 3, 0))
    with as_large():
        searched = certify.analyze(certify.solve(graph, 3, 0))
    assert searched.certificate.instance.network
    assert [each.verdict for each in searched.theorems] == [each.verdict for each in tabled.theorems]


def test_annealing_leaves_a_local_optimum_far_behind():
    problem, rng = presolve(read_instance(roads(40))).problem(30), np.random.default_rng(0)
    bracket = Bracket(0, Deadline())
    ascent = Ascent(problem, start := search_discrete(problem, bracket, rng))
    *_, root = ascent.rounds(lambda: start.cost, lambda: ascent.iterations > 300, bracket.deadline)
    bracket.offer_lower(root.bound, None, "")
    anneal(ascent, GuidedSearch(problem, bracket), rng)
    assert bracket.upper - root.bound < 0.5 * (start.cost - root.bound)
