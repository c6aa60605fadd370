"""The checkers for free centres, on evidence that no solver made."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.proof.checker import derived_lower_bound
from certify.proof.checker.kinds import boxes, medians
from certify.proof.checker.problem import Problem, Rejected
from certify.solver.continuous import secant_bound


def free_problem(points, weights, power):
    return Problem("euclidean", power, True, weights, np.empty(0, np.int64), points, points)


def plain(points):
    return {"origin": np.zeros(points.shape[1]), "axes": np.empty((0, points.shape[1]))}


def random_tree(rng, dimensions, n_inner):
    splits, waiting = [], 1
    while waiting:
        is_inner = n_inner > 0 and (waiting == 1 or rng.random() < 0.8)
        splits.append(rng.integers(dimensions) if is_inner else -1)
        waiting, n_inner = waiting + 2 * is_inner - 1, n_inner - is_inner
    return np.array(splits)


def exact_box_bound(points, weights, k, multipliers, splits):
    """docs/evidence-boxes.md for k-means, in fractions and without its shortcuts."""
    exact = np.vectorize(Fraction, otypes=[object])
    corners, greatest = [(points.min(axis=0), points.max(axis=0))], Fraction(0)
    x, w, levels = exact(points), exact(weights), exact(multipliers)
    for node, axis in enumerate(splits):
        low, high = corners[node]
        if axis >= 0:
            is_cut, middle = np.arange(len(low)) == axis, (low + high) / 2
            corners += [(low, np.where(is_cut, middle, high)), (np.where(is_cut, middle, low), high)]
            continue
        low, high = exact(low), exact(high)
        a = (np.maximum(np.maximum(low - x, x - high), 0) ** 2).sum(axis=1)
        b = (np.maximum(x - low, high - x) ** 2).sum(axis=1)
        tops, ends = np.maximum(levels - w * a, 0), np.maximum(levels - w * b, 0)
        slopes = (tops - ends) / np.where(b > a, b - a, Fraction(1))
        y = np.minimum(np.maximum(slopes @ x / (slopes.sum() or Fraction(1)), low), high)
        greatest = max(greatest, (tops - slopes * (((x - y) ** 2).sum(axis=1) - a)).sum())
    return levels.sum() - k * greatest


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([1, 1e-9, 1e11]), st.sampled_from([0, 1e9]))
def test_the_box_bound_is_just_below_its_exact_value(seed, scale, shift):
    rng = np.random.default_rng(seed)
    n, d = 8, int(rng.integers(1, 4))
    points, weights = (rng.normal(size=(n, d)) + shift) * scale, rng.uniform(0.5, 2, n)
    multipliers, splits = rng.uniform(0, 3, n) * scale**2, random_tree(rng, d, 25)
    found = boxes.lower_bound(free_problem(points, weights, 2), 1, multipliers, splits, **plain(points))
    exact = max(exact_box_bound(points, weights, 1, multipliers, splits), 0)
    assert float(exact) - (1e-5 if shift else 1e-10) * multipliers.sum() <= found
    assert Fraction(found) <= exact


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([1, 2]), st.sampled_from([1, 1e-160, 1e-9, 1e11, 1e140]))
def test_no_multipliers_tree_or_frame_prove_too_much(seed, power, scale):
    """Two clients in the plane and one centre cost 5 for k-median and 12.5 for k-means."""
    rng = np.random.default_rng(seed)
    scale = 2.0 ** np.round(np.log2(scale))
    points, optimum = np.array([[0.0, 0], [3, 4]]) * scale, [5, Fraction(25, 2)][power - 1]
    multipliers = 10 ** rng.uniform(0, rng.choice([2, 17])) * rng.choice([1, 1, 1.1], 2) * scale**power
    frame = {
        "origin": rng.normal(size=2) * scale * 10 ** rng.choice([0, 9]),
        "axes": rng.uniform(-2, 2, (2, 2)),
    }
    frame = frame if seed % 2 else plain(points)
    problem = free_problem(points, np.ones(2), power)
    found = boxes.lower_bound(problem, 1, multipliers, random_tree(rng, 2, int(rng.integers(400))), **frame)
    assert Fraction(found) <= optimum * Fraction(scale) ** power


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"splits": np.array([0, -1])}, "don't form a tree"),
        ({"splits": np.array([-1, 0, -1])}, "don't form a tree"),
        ({"splits": np.empty(0, np.int8)}, "don't form a tree"),
        ({"splits": np.array([2, -1, -1])}, "axis"),
        ({"splits": np.array([0] + [0, -1] * 400 + [-1, -1])}, "too deep"),
        ({"multipliers": np.array([1.0, -1])}, "negative"),
        ({"multipliers": np.array([1.0, np.nan])}, "not finite"),
        ({"multipliers": np.array([1e308, 1e308])}, "too large"),
        ({"multipliers": np.ones(3)}, "shape"),
        ({"axes": np.full((1, 2), 1e200)}, "out of range"),
    ],
)
def test_malformed_boxes_are_rejected(change, reason):
    points = np.array([[0.0, 0], [3, 4]])
    fields = {"multipliers": np.ones(2), "splits": np.array([-1]), **plain(points), **change}
    with pytest.raises(Rejected, match=reason):
        boxes.lower_bound(free_problem(points, np.ones(2), 2), 1, **fields)


def test_boxes_hold_among_candidates_but_not_for_other_metrics():
    points = np.array([[0.0, 0], [3, 4]])
    problem, fields = free_problem(points, np.ones(2), 2), (np.full(2, 25.0), np.array([-1]))
    assert boxes.lower_bound(replace(problem, free=False), 1, *fields, **plain(points)) == pytest.approx(12.5)
    with pytest.raises(Rejected, match="other distances"):
        derived_lower_bound(
            replace(problem, metric="euclidean-floor"), 1, np.arange(2), np.arange(2), "boxes", {}
        )


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_no_centres_or_labels_make_the_median_bound_pass_the_optimum(seed):
    """On a line, some optimum has its centres on clients."""
    rng = np.random.default_rng(seed)
    labels = np.array([0, 0, 0, 1, 1, 1, rng.integers(2)])
    line, weights = rng.normal(size=7) + rng.choice([1, 5, 30]) * labels, rng.uniform(0.2, 2, 7)
    apart = np.abs(line[:, None] - line)
    optimum = (np.minimum(apart[:, None], apart) @ weights).min()
    centres = line[[rng.integers(3), 3 + rng.integers(3)]] + rng.choice([0, 0.1]) * rng.normal(size=2)
    found = medians.lower_bound(free_problem(line[:, None], weights, 1), 2, centres[:, None], labels)
    assert found <= optimum


def test_the_factor_for_centres_among_the_points_is_not_too_small(monkeypatch):
    """The corners of a regular simplex come as close to the factor √2 as their number allows."""
    monkeypatch.setattr(secant_bound, "_group_counts", lambda *_: [])
    found = certify.solve(np.eye(40), 2, centers="anywhere")
    optimum = min((size * (size - 1)) ** 0.5 + ((40 - size) * (39 - size)) ** 0.5 for size in range(1, 21))
    assert "among the points" in found.method
    assert 0.97 * optimum < found.lower_bound <= optimum
