"""A large network gets a true answer before its shortest paths are all known."""

import networkx as nx
import numpy as np
import pytest

import certify
from tests.brute_force import assert_proof_holds


def roads(directed, side=40):
    graph, rng = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)), np.random.default_rng(0)
    graph = graph.to_directed() if directed else graph
    nx.set_edge_attributes(
        graph, {edge: rng.random() * (rng.random() > 0.05) for edge in graph.edges}, "weight"
    )
    return graph


@pytest.mark.parametrize(
    ("directed", "objective", "k"), [(False, "kmedian", 12), (True, "kmeans", 5), (True, "kmedian", 900)]
)
def test_without_time_the_cost_is_that_of_the_nearest_centres(directed, objective, k, tmp_path):
    graph, weights = roads(directed), np.arange(1600) % 3 * 0.7
    result = certify.solve(graph, k, objective=objective, weights=weights, fixed=[7], time_limit=0)
    assert (result.status, result.lower_bound, bool(result.instance.pending_network)) == (
        "time_limit",
        0,
        True,
    )
    assert 7 in result.center_indices
    assert len(set(result.center_indices)) == k
    nearest = nx.multi_source_dijkstra_path_length(
        graph.reverse() if directed else graph, set(result.center_indices)
    )
    power = 2 if objective == "kmeans" else 1
    assert result.upper_bound == pytest.approx(
        sum(weights[node] * far**power for node, far in nearest.items())
    )
    assert_proof_holds(result, graph, tmp_path / "proof")


def test_the_first_clustering_is_near_the_proved_one():
    hurried, proved = (certify.solve(roads(False), 12, gap=0.01, time_limit=limit) for limit in (0, None))
    assert proved.status in ("within_gap", "optimal")
    assert hurried.upper_bound < 1.25 * proved.lower_bound
