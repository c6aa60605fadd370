"""The bounds that follow from sums over rows, against enumeration and exact fractions."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from certify.problem.partitioned import Block
from certify.proof.checker.streamed.grid import Grid, merged_tallies
from certify.proof.checker.streamed.moments import Features, moment_bound
from certify.proof.checker.streamed.nearest import cost_of, nearest
from certify.proof.checker.streamed.row_index import RowIndex, distinct_rows
from certify.proof.checker.streamed.spreading import (
    bound_for_points,
    most_met,
    relative_error,
    spreading_cost,
)
from certify.solver.streamed.grid_bound import compiled_tally
from certify.solver.streamed.moment_bound import margin_prices

pytestmark = pytest.mark.quick


def random_grid(random, points, exponent):
    tiles = np.unique(np.floor(points / 2.0**exponent), axis=0)
    tiles = tiles[random.random(len(tiles)) < 0.7] if len(tiles) > 3 else tiles
    return Grid(points.shape[1], np.array([exponent]), tiles, random.integers(3, size=len(tiles)))


def exact_corners(grid, points, weights):
    """The weight of each corner, and the sum of the variances."""
    depths = dict(zip(map(tuple, grid.tiles.T.tolist()), grid.depths.tolist(), strict=True))
    corners, variance, tile = defaultdict(Fraction), Fraction(0), Fraction(2) ** grid.exponent
    for row, weight in zip(points.tolist(), map(Fraction, weights.tolist()), strict=True):
        point = [Fraction(x) for x in row]
        side = tile / 2 ** depths.get(tuple(x // tile for x in point), 0)
        for steps in itertools.product((0, 1), repeat=len(point)):
            corner = [(x // side + step) * side for x, step in zip(point, steps, strict=True)]
            share = weight * math.prod(1 - abs(x - v) / side for x, v in zip(point, corner, strict=True))
            corners[tuple(corner)] += share
            variance += share * sum((x - v) ** 2 for x, v in zip(point, corner, strict=True))
    return {corner: weight for corner, weight in corners.items() if weight}, variance


def least_squares(points, weights, k):
    """The optimum of k-means, in fractions."""
    rows, masses = [[Fraction(x) for x in row] for row in points.tolist()], list(map(Fraction, weights))
    costs = {(): 0}
    for size in range(1, len(rows) + 1):
        for members in itertools.combinations(range(len(rows)), size):
            pairs = itertools.combinations(members, 2)
            costs[members] = sum(
                masses[i] * masses[j] * sum((a - b) ** 2 for a, b in zip(rows[i], rows[j], strict=True))
                for i, j in pairs
            ) / sum(masses[i] for i in members)
    return min(
        sum(costs[tuple(i for i, own in enumerate((0, *labels)) if own == label)] for label in range(k))
        for labels in itertools.product(range(k), repeat=len(rows) - 1)
    )


@pytest.mark.parametrize(
    ("dimensions", "scale", "offset"), [(2, 1, 0), (2, 1e-60, 0), (2, 1, 3e15), (4, 1e60, 1e61)]
)
def test_both_tallies_give_the_exact_corners(dimensions, scale, offset):
    random = np.random.default_rng(dimensions)
    points, weights = random.normal(size=(60, dimensions)) * scale + offset, random.random(60)
    points[0] *= 1e30
    grid = random_grid(random, points, math.frexp(scale)[1] - 1)
    corners, variance = exact_corners(grid, points, weights)
    halves = [[Block(points[part], weights[part])] for part in (slice(25), slice(25, None))]
    for tally in (
        grid.tally([(points, weights)]),
        merged_tallies([compiled_tally(grid, half) for half in halves]),
    ):
        assert tally.strays.size
        cells = grid.cells(tally)
        places, masses = cells.corners()
        found = {
            tuple(map(Fraction, place)): mass for place, mass in zip(places.T.tolist(), masses, strict=True)
        }
        assert found.keys() == corners.keys()
        assert [found[corner] for corner in corners] == pytest.approx(list(corners.values()), rel=1e-9)
        assert (
            variance
            <= spreading_cost(cells, 2, 2, relative_error(cells))
            <= variance * (1 + Fraction(1, 10**9))
        )


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_no_centres_make_the_corners_dearer_than_allowed(power, seed):
    random, dimensions, k = np.random.default_rng(seed), 1 + seed % 3, 1 + seed % 2
    hot = random.normal(size=(k, dimensions)) * 3
    points = (
        hot[random.integers(k, size=3000)]
        + random.normal(size=(3000, dimensions)) * random.random((3000, 1)) ** 3
    )
    weights = random.random(3000)
    grid = random_grid(random, points, -3)
    cells = grid.cells(grid.tally([(points, weights)]))
    (corners, masses), allowed = cells.corners(), spreading_cost(cells, k, power, relative_error(cells))

    def cost(rows, amounts, centres):
        return amounts @ np.linalg.norm(rows[:, None] - centres, axis=2).min(axis=1) ** power

    shares = []
    for centres in hot + random.normal(size=(20, k, dimensions)) * np.geomspace(1e-4, 3, 20)[:, None, None]:
        own, spread = cost(points, weights, centres), cost(corners.T, masses, centres)
        assert bound_for_points(spread, allowed, cells, grid.side, power) <= own
        shares.append((spread - own) / allowed)
    assert max(shares) > (0.999 if power == 2 else 0.1)


@pytest.mark.parametrize(("width", "dimensions"), [(1, 3), (2, 2), (5, 2), (16, 2), (7, 3), (9, 1)])
def test_no_ball_meets_more_cubes_than_counted(width, dimensions):
    lows = np.array(list(itertools.product(range(-10, 11), repeat=dimensions)))
    places = np.random.default_rng(0).random((40, 1, dimensions))
    distances = np.linalg.norm(np.clip(places, lows, lows + 1) - places, axis=2)
    assert (
        0.7 * most_met(width, dimensions)
        <= (distances < width / 2).sum(axis=1).max()
        <= most_met(width, dimensions)
    )


def test_a_spreading_cost_of_second_order_for_k_median():
    points = np.random.default_rng(0).random((20_000, 2))
    costs = []
    for depth in (4, 6):
        grid = Grid(2, np.array([0]), np.zeros((1, 2)), np.array([depth]))
        cells = grid.cells(grid.tally([(points, np.ones(len(points)))]))
        costs.append(spreading_cost(cells, 1, 1, relative_error(cells)))
    assert costs[1] < costs[0] / 10


@pytest.mark.parametrize("seed", range(8))
def test_no_prices_lift_the_moment_bound_above_the_optimum(seed):
    random, k, scale = np.random.default_rng(seed), 2 + seed % 2, 10.0 ** (40 * (seed % 3 - 1))
    centres, labels = random.normal(size=(k, 3)) * (2, 30)[seed // 4], np.arange(7) % k
    points, weights = (centres[labels] + random.normal(size=(7, 3)) + 1e6) * scale, 0.5 + random.random(7)
    length = math.frexp(scale)[1]
    sites, knots = centres * scale / 2.0**length, np.broadcast_to([0.0, 3.0], (k, k - 1, 2))
    radius = np.array([1e9 if seed % 4 else np.abs(sites).max()])
    features = Features(3, np.full(3, 1e6 * scale), np.array([length, 0]), radius, sites, knots)
    moments, optimum = features.moments([(points, weights)]), least_squares(points, weights, k)
    bounds = []
    for variance in (0.1, 0.3, 1, 3):
        prices = margin_prices(features, np.bincount(labels, weights) / weights.sum(), variance)
        for noise in (0, 1e-3, 0.1):
            shaken = (prices + noise * random.random(prices.shape) * prices.mean())[
                np.tri(len(prices), dtype=bool)
            ]
            bounds.append(moment_bound(features, moments, k, shaken))
    assert max(bounds) <= optimum
    assert seed < 5 or max(bounds) > 0.8 * optimum


def test_equal_rows_are_found():
    rows = np.random.default_rng(0).integers(-20, 20, (2, 5000)) * 0.25
    rows[:, :2] = [[0.0, -0.0], [1, 1]]
    distinct, groups = distinct_rows(rows)
    assert np.array_equal(distinct[:, groups], rows)
    assert distinct.shape[1] == len(np.unique(rows + 0.0, axis=1).T)
    index = RowIndex(distinct)
    assert len(index.tables) > 1
    assert np.array_equal(index.find(rows), groups)
    assert (index.find(rows + 0.125) == -1).all()


@pytest.mark.parametrize("dimensions", [2, 9])
def test_costs_enclose_the_exact_ones_beside_a_far_outlier(dimensions):
    random = np.random.default_rng(0)
    points, centres = random.normal(size=(50, dimensions)), random.normal(size=(5, dimensions))
    points[:20] += 1e12
    centres[:2] += 1e12
    squares = [
        [
            sum((Fraction(x) - Fraction(c)) ** 2 for x, c in zip(point, centre, strict=True))
            for centre in centres
        ]
        for point in points
    ]
    labels = nearest(points, centres)
    assert labels.tolist() == [row.index(min(row)) for row in squares]
    cost = cost_of(points, np.ones(50), centres, labels, 2)
    assert cost.rounded(dimensions, -1) < sum(map(min, squares)) < cost.rounded(dimensions, +1)
    assert cost_of(centres, np.ones(5), centres, np.arange(5), 2).rounded(dimensions, +1) == 0
    assert cost_of(centres * 1e-200, np.ones(5), 0 * centres, np.arange(5), 2).rounded(dimensions, +1) > 0
