"""Separate parts, forced on small problems, against HiGHS on the usual integer programme."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import certify
from certify.solver.discrete import driver
from certify.solver.discrete.parts import answer, partition
from certify.solver.discrete.parts import driver as parts
from certify_lp.branch_and_cut.cuts import rounds
from tests.brute_force import assert_proof_holds
from tests.islands import islands, optimum_by_highs


def tuned(monkeypatch, module, **values):
    monkeypatch.setattr(module, "PARAMS", module.PARAMS._replace(**values))


@pytest.fixture
def eager(monkeypatch):
    """No cuts, and parts with tight borders from the first node on."""
    monkeypatch.setattr(rounds, "violated_cuts", lambda *_: [])
    tuned(monkeypatch, driver, open_before_parts=1)
    tuned(monkeypatch, partition, margin=0, calm_cells=2)
    tuned(monkeypatch, parts, greatest_share=1)


def solved_in_parts(seeds, monkeypatch, path):
    """The claims of each proof that has parts, as (most, length of the order, price)."""
    found = []
    for seed in seeds:
        tuned(monkeypatch, answer, nodes_before_order=1 if seed % 2 else 0)
        matrix, k, keywords = islands(seed)
        gap = 0.004 if seed % 5 == 0 else 0
        result, best = (
            certify.solve(matrix, k, gap, None, **keywords),
            optimum_by_highs(matrix, k, **keywords),
        )
        assert result.lower_bound <= best * (1 + 1e-12) <= result.upper_bound * (1 + 2e-12), seed
        assert result.gap <= max(gap, 1e-9), seed
        assert_proof_holds(result, matrix, path / "parts.proof")
        if (evidence := result.grounds.evidence).kind == "parts":
            found.append(np.column_stack([evidence.claims[:, [1, -1]], evidence.prices]))
    return found


def test_parts_prove_the_optimum(eager, monkeypatch, tmp_path):
    found = solved_in_parts(range(8), monkeypatch, tmp_path)
    assert len(found) >= 4
    assert np.vstack(found)[:, 1].any(), "no part was eliminated"


def test_parts_are_solved_for_single_counts_where_no_price_shares_the_centres(eager, monkeypatch, tmp_path):
    found = solved_in_parts([132, 164, 245], monkeypatch, tmp_path)
    assert any(claims[:, 2].any() and not claims[:, 2].all() for claims in found)


@pytest.mark.thorough
def test_parts_prove_many_more_optima(eager, monkeypatch, tmp_path):
    assert len(solved_in_parts(range(8, 80), monkeypatch, tmp_path)) >= 30


@pytest.mark.parametrize("n_turns", [2, 5, 8])
def test_an_interruption_leaves_a_bound_that_holds(eager, monkeypatch, tmp_path, n_turns):
    advance, calls = answer.Answer.advance, []

    def interrupted(self, *arguments):
        calls.append(advance(self, *arguments))
        if len(calls) == n_turns:
            self.bracket.deadline.interrupt()

    monkeypatch.setattr(answer.Answer, "advance", interrupted)
    matrix, k, keywords = islands(132)
    result = certify.solve(matrix, k, gap=0, **keywords)
    assert result.status == "interrupted"
    assert result.lower_bound <= optimum_by_highs(matrix, k, **keywords)
    assert_proof_holds(result, matrix, tmp_path / "parts.proof")


def other_inputs(seed):
    """Three small grids with holes, under each kind of costs."""
    rng = np.random.default_rng(seed)
    grid = np.indices((7, 7)).reshape(2, -1).T
    points = np.vstack([grid[rng.random(49) < 0.9] + 20 * step for step in range(3)]).astype(float)
    apart, weights = cdist(points, points), rng.uniform(1, 1.05, len(points))
    roads = nx.from_numpy_array(np.where(apart < 1.5, apart, 0))
    roads.add_weighted_edges_from((0, node, 90.0) for node in (60, 110))
    return {
        "tiny": (points * 1e-40, {"weights": weights}),
        "k-means": (points, {"objective": "kmeans", "centers": "data"}),
        "haversine": (points / 100, {"metric": "haversine"}),
        "coverage": (points, {"objective": "coverage", "max_distance": 1, "weights": weights}),
        "limit": (points, {"max_distance": 2.1}),
        "sparse": (csr_array(np.where(apart < 3, apart + 1, 0)), {"metric": "precomputed"}),
        "network": (roads, {}),
    }


@pytest.mark.parametrize("kind", other_inputs(0))
def test_parts_agree_with_one_tree_for_every_kind_of_costs(eager, monkeypatch, tmp_path, kind):
    for seed in range(40):
        (data, keywords), k = other_inputs(seed)[kind], 22 + seed % 9
        result = certify.solve(data, k, gap=0, **keywords)
        assert_proof_holds(result, data, tmp_path / "parts.proof")
        if result.grounds.evidence.kind == "parts":
            break
    assert (result.grounds.evidence.kind, result.status) == ("parts", "optimal")
    tuned(monkeypatch, driver, open_before_parts=np.inf)
    assert result.upper_bound == pytest.approx(
        certify.solve(data, k, gap=0, **keywords).upper_bound, rel=2e-9, abs=0
    )
