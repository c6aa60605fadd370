"""Problems that need cuts, trees and regions, against HiGHS on a model of its own and against published optima."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

import certify
from certify.solver.discrete import assignment
from tests.conditions.cases import seeds


def by_highs(costs, k, penalty=None, outliers=0, opening_costs=None, capacities=None, demands=None, **sizes):
    """The usual MIP, in x, y, the penalized and the outliers. Returns inf if it has no solution."""
    n, m = costs.shape
    each, eye = sparse.kron(np.ones((1, n)), sparse.eye(m)), sparse.eye
    load = each if demands is None else sparse.kron(demands[None], eye(m))
    most = np.full(m, sizes.get("size_max", n) if capacities is None else capacities)
    rows = [
        ([sparse.kron(eye(n), np.ones((1, m))), None, eye(n), eye(n)], np.ones(n), np.ones(n)),
        ([eye(n * m), -each.T, None, None], np.full(n * m, -np.inf), np.zeros(n * m)),
        ([None, np.ones((1, m)), None, None], [k * (opening_costs is None)], [k]),
        ([None, None, None, np.ones((1, n))], [0], [outliers]),
        ([load, -sparse.diags(most * 1.0), None, None], np.full(m, -np.inf), np.zeros(m)),
        ([each, -sizes.get("size_min", 0) * eye(m), None, None], np.zeros(m), np.full(m, np.inf)),
    ]
    blocks, low, high = zip(*rows, strict=True)
    prices = np.concatenate(
        [
            costs.ravel(),
            np.full(m, 0 if opening_costs is None else opening_costs),
            np.full(n, penalty or np.inf),
            np.zeros(n),
        ]
    )
    found = milp(
        np.where(prices < np.inf, prices, 0),
        constraints=LinearConstraint(sparse.bmat(blocks), np.concatenate(low), np.concatenate(high)),
        integrality=1,
        bounds=Bounds(0, prices < np.inf),
        options={"mip_rel_gap": 0},
    )
    return np.inf if found.status == 2 else found.fun


def check(matrix, k, conditions, tmp_path):
    limit, keywords = conditions.pop("max_distance", np.inf), {"metric": "precomputed", "same_points": False}
    optimum = by_highs(np.where(matrix <= limit, matrix, np.inf), k, **conditions)
    keywords |= conditions | ({"max_distance": limit} if limit < np.inf else {})
    if optimum == np.inf:
        with pytest.raises(certify.InputError, match=r"^no |short by|room for"):
            certify.solve(matrix, k, gap=0, time_limit=None, **keywords)
        return None
    result = certify.solve(matrix, k, gap=0, time_limit=None, **keywords)
    assert result.status == "optimal"
    assert result.upper_bound == pytest.approx(optimum, rel=1e-7)
    certify.save(result, tmp_path / "proof")
    verdict = certify.verify(tmp_path / "proof", matrix)
    assert verdict.valid, verdict.reason
    return result


def some_of(rng, **options):
    return {name: value for name, value in options.items() if rng.random() < 0.5}


@pytest.mark.parametrize("seed", seeds(12))
@pytest.mark.thorough
def test_weak_lps_are_closed_by_cuts_and_branches(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 100, (36, 24)) + rng.random((36, 24)) * (seed % 2)
    conditions = some_of(rng, penalty=30, outliers=3, opening_costs=rng.integers(40, 80, 24), max_distance=45)
    check(matrix, 5, conditions, tmp_path)


# With the last two seeds, some assignments exceed a capacity by a hair.
@pytest.mark.parametrize("seed", dict.fromkeys([*seeds(12), 45, 522]))
def test_tight_loads_are_closed_by_branching_on_assignments(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix = cdist(rng.random((22, 2)), rng.random((10, 2))) * 100
    demands = rng.integers(1, 20, 22) + rng.random(22) * (seed % 3 == 0)
    loads = [
        {"capacities": demands.sum() / 4 * rng.uniform(1, 1.15, 10), "demands": demands},
        {"size_min": 5, "size_max": 6},
    ]
    conditions = some_of(rng, penalty=45, outliers=2, opening_costs=rng.integers(20, 60, 10), max_distance=50)
    check(np.floor(matrix) if seed % 4 < 2 else matrix, 4, conditions | loads[seed % 3 == 2], tmp_path)


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.thorough
def test_regions_keep_every_condition(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix = np.floor(cdist(rng.random((48, 2)), rng.random((22, 2))) * 100)
    conditions = some_of(rng, penalty=30, outliers=2, opening_costs=rng.integers(1, 9, 22))
    check(matrix, 14, conditions | {"capacities": 22, "demands": rng.integers(1, 10, 48)}, tmp_path)


@pytest.mark.skipif("CERTIFY_DATA" not in os.environ, reason="needs the public data")
@pytest.mark.parametrize("name", ["cap71", "cap131", "B1.1", "1011EuclS", "MO1", "cpmp01", "cpmp11", "SJC1"])
def test_published_optima(name, tmp_path):
    folder = Path(os.environ["CERTIFY_DATA"])
    with (folder / "published/location.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["instance"] == name)
    metric = "euclidean-floor" if name.startswith("cpmp") else None
    result = certify.solve(folder / row["file"], gap=0, time_limit=None, metric=metric)
    assert (result.status, result.upper_bound) == ("optimal", pytest.approx(float(row["value"]), abs=0.01))
    certify.save(result, tmp_path / "proof")
    assert certify.verify(tmp_path / "proof", folder / row["file"]).valid


def test_past_the_deadline_a_first_solution_is_only_made_to_fit(monkeypatch):
    rng, passes, reassign = np.random.default_rng(0), [], assignment.reassign
    points, demands = rng.normal(size=(9000, 2)) ** 3, rng.integers(1, 20, 9000)
    monkeypatch.setattr(assignment, "reassign", lambda *given: passes.append(given[-1]) or reassign(*given))
    most = demands.sum() // 5
    found = certify.solve(points, 6, candidates=points[:40], capacities=most, demands=demands, time_limit=0)
    assert np.bincount(found.labels, demands).max() <= most
    assert 0 < sum(passes) <= 10
