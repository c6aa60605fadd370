"""The checker's own searches, against matrices, exact sums and forgeries."""

from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import certify
from certify.problem import network
from certify.proof.archive import read_archive, write_archive
from certify.proof.checker import searches
from certify.proof.checker.distances import Distances
from certify.proof.checker.pairs import Pairs
from certify.proof.checker.problem import merged
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from tests.networks import as_large, awkward_network, roads

OF_A_MATRIX = Path(__file__).parents[1] / "version-2-network-matrix.proof"


@pytest.mark.parametrize("seed", range(16))
def test_entries_and_near_pairs_are_those_of_the_matrix(seed, monkeypatch):
    monkeypatch.setattr(searches, "_ARCS_AT_ONCE", 300 if seed % 3 else 2**20)
    monkeypatch.setattr("certify.proof.checker.network._MOST_SETS", 1 + seed % 2)
    (graph, keywords), rng = awkward_network(seed, 140), np.random.default_rng(seed)
    with as_large():
        instance = read_instance(graph, **keywords, penalty=1)
    served, m = instance.weights > 0, instance.n_candidates
    groups, columns = np.full(140, -1), rng.permutation(m)
    groups[served] = rows = rng.permutation(n := served.sum())
    problem = merged(checker_problem(instance), groups, columns)
    table = np.asarray(instance.network)[served][np.ix_(np.argsort(rows), np.argsort(columns))]
    chosen = rng.integers(0, m, n)
    assert np.array_equal(problem.entries(np.arange(n), chosen), table[np.arange(n), chosen])
    distances = Distances(problem)
    costs = distances.costs_at(table, np.arange(n)[:, None], np.arange(m), -1)
    radii = np.nextafter(np.sort(costs)[np.arange(n), rng.integers(0, m // 3, n)], np.inf)
    costs = np.minimum(costs, radii[:, None])
    for rough in (False, True):
        found = np.tile(radii[:, None], m)
        for clients, block, tile in Pairs(distances).visit(radii, np.arange(m), rough, lambda *tile: tile):
            found[np.ix_(clients, block)] = np.minimum(tile, radii[clients, None])
        assert ((costs * (1 - 1e-12 * rough) <= found) & (found <= costs)).all()


@pytest.mark.parametrize("step", [0.99 * 2.0**-53, 1.01 * 2.0**-53])
def test_bounds_hold_for_the_exact_sums_where_every_addition_rounds_one_way(step, tmp_path):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from((node + 1, node, step if node else 1.0) for node in range(300))
    with as_large():
        certify.save(
            result := certify.solve(graph, 1, 0, candidates=[0], weights={300: 1}), tmp_path / "proof"
        )
        verdict = certify.verify(tmp_path / "proof", graph)
    assert (verdict.valid, result.status) == (True, "optimal")
    assert verdict.lower_bound <= 1 + 299 * Fraction(step) <= verdict.upper_bound


def merge_two_nodes(header, arrays):
    arrays["groups/clients"] = np.maximum(arrays["groups/clients"], 1) - 1


def raise_the_multipliers(header, arrays):
    arrays["evidence/digits"] = arrays["evidence/digits"] * 1.5


def move_a_centre(header, arrays):
    arrays["clustering/centres"] = np.append(0, arrays["clustering/centres"][1:])


def pass_for_a_matrix(header, arrays):
    header["fingerprint"] = header["fingerprint"].removeprefix("arcs:")


def test_forgeries_and_other_networks_are_refused(tmp_path):
    graph, path = roads(9, directed=True), tmp_path / "proof"
    reasons = {
        merge_two_nodes: "nodes of a network are merged",
        raise_the_multipliers: "its evidence gives",
        move_a_centre: "the clustering costs",
        pass_for_a_matrix: "other data",
    }
    with as_large():
        certify.save(certify.solve(graph, 3, 0.01), path)
        assert certify.verify(path, graph).valid
        for forge, reason in reasons.items():
            forge(*(proof := read_archive(path)))
            write_archive(tmp_path / "forged", *proof)
            assert reason in certify.verify(tmp_path / "forged", graph).reason
        graph[0][1]["weight"] /= 2
        assert "other data" in certify.verify(path, graph).reason


def test_a_proof_about_the_matrix_of_a_large_network_still_verifies(monkeypatch):
    graph = roads(39)
    nx.set_node_attributes(graph, {node: 1.0 if node % 500 else np.nan for node in graph}, "people")
    assert certify.verify(OF_A_MATRIX, graph).valid
    monkeypatch.setattr(network, "MOST_DISTANCES", 10**5)
    assert "needs all 1,521 × 381 distances" in certify.verify(OF_A_MATRIX, graph).reason
