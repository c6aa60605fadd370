"""What each method achieves on fixed seeds, with about twice the work that it needs.

Bounds stay true when a method is broken, so no other test would notice a loss of strength. Each pin is
also run with one of its parts switched off, and must then fail.
"""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn.datasets import load_wine

import certify
from certify.readers import read_instance
from certify.solver import snapping
from certify.solver.discrete.local_search import feasible_start
from certify.solver.discrete.parts import driver as parts
from certify.solver.presolve import presolve
from certify_lp.branch_and_cut import node as nodes
from certify_lp.branch_and_cut.cuts import rounds as cutting
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.pdhg import Pdhg
from certify_lp.runtime.deadline import Deadline
from certify_lp.semidefinite import admm

UNIFORM = np.random.default_rng(0).random((1500, 2))
GRID = np.indices((14, 14)).reshape(2, -1).T


def lagrangian_bound():
    presolved = presolve(read_instance(UNIFORM))
    start = feasible_start(presolved, 12, np.random.default_rng(0))
    ascent = Ascent(presolved.problem(12), start)
    *_, bound = ascent.rounds(
        lambda: start.cost, lambda: ascent.iterations > 900 or ascent.value > 162.17329, Deadline()
    )
    assert 162.17329 <= bound.value <= 162.1732985


def cuts():
    result = certify.solve(GRID, 10, gap=0, metric="manhattan")
    assert result.lower_bound == result.upper_bound == 412
    assert len(result.grounds.evidence.steps) <= 4


def tree():
    result = certify.solve(
        np.random.default_rng(0).integers(1, 1000, (70, 70)), 7, gap=0, metric="precomputed"
    )
    assert result.lower_bound == result.upper_bound == 4220
    assert len(result.grounds.evidence.steps) <= 130


def separate_parts():
    """Trees get the memory for about a hundred nodes."""
    grid = np.indices((10, 10)).reshape(2, -1).T * 10
    points = np.vstack([grid + 1000 * step for step in range(4)])
    with patch("certify_lp.branch_and_cut.tree.MOST_BYTES", 1_000_000):
        result = certify.solve(points, 44, gap=0, metric="euclidean-floor")
    assert result.lower_bound == result.upper_bound == 4520


def column_generation():
    for objective, optimum, most_boxes in (("kmeans", 11.764938, 6000), ("kmedian", 77.58575, 11000)):
        result = certify.solve(UNIFORM[:600], 8, objective=objective, centers="anywhere", time_limit=None)
        assert (result.grounds.evidence.kind, result.status) == ("boxes", "within_gap")
        assert result.upper_bound == pytest.approx(optimum, rel=1e-4)
        assert len(result.grounds.evidence.splits) <= most_boxes


def semidefinite_bound():
    wine = load_wine().data
    result = certify.solve((wine - wine.mean(axis=0)) / wine.std(axis=0), 3, objective="kmeans")
    assert (result.grounds.evidence.kind, result.status) == ("semidefinite", "within_gap")
    assert result.upper_bound == pytest.approx(1277.928489)


def snapped_search():
    """The wide gap ends the run at the first bounds, so the clustering is the search's own."""
    points = np.random.default_rng(1).random((12_000, 2))
    assert certify.solve(points, 20, gap=0.99, objective="kmeans", centers="data").upper_bound < 100.5


def least_open_candidate(rows, y, states, count):
    return [np.array([np.argmin(np.where(states == 0, y, 2))])]


def idle_restart(self):
    self.iterations += 20


SWITCHES = {
    lagrangian_bound: (Pdhg, "restart", idle_restart),
    cuts: (cutting, "violated_cuts", lambda *_: []),
    tree: (nodes, "branching_sets", least_open_candidate),
    separate_parts: (parts, "solve_parts", lambda *_: None),
    column_generation: (RestrictedMaster, "add_columns", lambda *_: None),
    semidefinite_bound: (admm.Admm, "_renew_cuts", lambda *_: None),
    snapped_search: (snapping, "PARAMS", snapping.PARAMS._replace(search_pairs=np.inf)),
}


@pytest.mark.parametrize("pin", SWITCHES)
def test_the_method_keeps_its_strength(pin):
    pin()


@pytest.mark.parametrize("pin", SWITCHES)
@pytest.mark.thorough
def test_the_pin_fails_when_its_part_is_switched_off(pin, monkeypatch):
    monkeypatch.setattr(*SWITCHES[pin])
    with pytest.raises(AssertionError):
        pin()
