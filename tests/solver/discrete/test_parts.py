"""Separate parts, forced on small problems, against HiGHS on the usual integer programme."""

import numpy as np
import pytest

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
    tuned(monkeypatch, driver, nodes_before_parts=1)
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
