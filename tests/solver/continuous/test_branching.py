"""Branching for free centres: it closes the relaxation's gap, and no tree proves too much."""

from functools import cache

import numpy as np
import pytest

import certify
from certify.proof.checker import evidence_bound
from certify.proof.checker.problem import Problem, Rejected


def optimum(points, k, least=0):
    """Over all partitions, by dynamic programming on the sets of points."""
    sets = np.arange(2 ** len(points))
    members = sets[:, None] >> np.arange(len(points)) & 1
    sizes = members.sum(axis=1)
    costs = members @ np.square(points).sum(axis=1) - np.square(members @ points).sum(axis=1) / sizes.clip(1)
    best = costs = np.where(sizes >= least, costs, np.inf)
    for _ in range(k - 1):
        best = np.where(sets[:, None] & sets == sets, best[sets[:, None] ^ sets] + costs, np.inf).min(axis=1)
    return best[-1]


def rings(seed):
    """Two pentagons leave a gap, as the relaxation takes each side by half."""
    angles = 0.4 * np.pi * np.arange(10)
    points = np.column_stack([np.cos(angles) + 3.5 * (np.arange(10) > 4), np.sin(angles), np.zeros(10)])
    points += np.random.default_rng(seed).normal(0, 0.03, points.shape)
    return points[:, : 2 + (seed % 3 == 2)], 5, {"size_min": 2} if seed % 4 == 3 else {}


@cache
def solved(seed):
    points, k, stated = rings(seed)
    return certify.solve(points, k, time_limit=None, objective="kmeans", **stated)


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_closes_the_gap_of_odd_rings(seed, tmp_path):
    (points, k, stated), result = rings(seed), solved(seed)
    best = optimum(points, k, stated.get("size_min", 0))
    assert result.method == "branch and price on regions"
    assert best * (1 - 1e-4) <= result.lower_bound <= best
    certify.save(result, tmp_path / "proof")
    verdict = certify.verify(tmp_path / "proof", points)
    assert verdict.valid, verdict.reason
    assert verdict.lower_bound <= best


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_an_edited_tree_never_proves_more_than_the_optimum(seed):
    (points, k, stated), grounds, rng = rings(seed), solved(seed).grounds, np.random.default_rng(seed)
    points, best = points[np.argsort(grounds.client_groups)], optimum(points, k, stated.get("size_min", 0))
    problem = Problem(
        "euclidean", 2, True, np.ones(len(points)), np.empty(0, int), points, points, conditions=stated
    )
    edits = {
        "bonuses": lambda values: values * rng.choice([0, 0.5, 3, -1], values.shape),
        "corners": lambda values: values + rng.normal(0, 0.3, values.shape),
        "multipliers": lambda values: values * rng.uniform(1, 1.2),
        "steps": lambda values: np.where(
            (values >= 0) & [False, True], rng.integers(3, size=values.shape), values
        ),
    }
    for name in [*edits] * 3:
        fields = vars(grounds.evidence) | {name: edits[name](getattr(grounds.evidence, name))}
        try:
            assert evidence_bound(problem, k, "regions", fields) <= best, name
        except Rejected:
            assert name != "multipliers"
    with pytest.raises(Rejected):
        evidence_bound(problem, k, "regions", vars(grounds.evidence) | {"steps": grounds.evidence.steps[:-1]})


def test_pr299_is_closed_where_the_published_root_leaves_a_gap(data_dir):
    points = np.loadtxt(data_dir / "mssc/pr299.txt", skiprows=1)
    result = certify.solve(points, 8, time_limit=None, objective="kmeans")
    assert result.gap <= 1e-4
    assert result.method == "branch and price on regions"
