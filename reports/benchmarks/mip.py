"""Opening costs, coverage and capacities, against HiGHS on the usual MIP."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

import certify
from reports.benchmarks.conditions import against_published, files_of, warm_up
from reports.benchmarks.harness import Table, timed

LIMIT = 60
"""Seconds for each solver and instance."""


def by_highs(prices, constraints, integrality, gap=0.0) -> tuple[float, float]:
    """The gap that HiGHS reaches, and its seconds, which leave out building the model."""
    options = {"mip_rel_gap": gap, "time_limit": LIMIT}
    found, seconds = timed(
        milp, prices, constraints=constraints, integrality=integrality, bounds=Bounds(0, 1), options=options
    )
    return 1.0 if found.x is None else found.mip_gap, seconds


def location_by_highs(costs, k, opening=0.0, capacities=None, demands=None) -> tuple[float, float]:
    """The strong formulation, with x_ij ≤ y_j for each pair."""
    n, m = costs.shape
    blocks = [
        ([sparse.kron(sparse.eye(n), np.ones((1, m))), None], np.ones(n), np.ones(n)),
        (
            [sparse.eye(n * m), -sparse.kron(np.ones((n, 1)), sparse.eye(m))],
            np.full(n * m, -np.inf),
            np.zeros(n * m),
        ),
        ([None, np.ones((1, m))], [0], [k]),
    ]
    if capacities is not None:
        loads = [sparse.kron(demands[None], sparse.eye(m)), -sparse.diags(capacities)]
        blocks.append((loads, np.full(m, -np.inf), np.zeros(m)))
    matrix, low, high = zip(*blocks, strict=True)
    constraints = LinearConstraint(sparse.bmat(matrix), np.concatenate(low), np.concatenate(high))
    integrality = np.append(np.full(n * m, capacities is not None), np.ones(m))
    return by_highs(np.append(costs, np.full(m, opening)), constraints, integrality)


def peer_cell(gap: float, seconds: float) -> str:
    return f"{seconds:.3g}" if seconds < LIMIT else f"over {LIMIT}, at {gap:.2%}"


def on_the_same(result) -> tuple[str, float]:
    instance, stated = result.instance, result.instance.conditions
    costs = instance.matrix if instance.points is None else np.floor(cdist(instance.points, instance.points))
    loads = stated.get("capacities"), stated.get("demands")
    gap, seconds = location_by_highs(costs, result.k, stated.get("opening_costs", 0), *loads)
    return peer_cell(gap, seconds), seconds


def coverage(radii: tuple[float, ...], n: int, m: int) -> Table:
    header = ["radius", "covered", "gap", "certify (s)", "HiGHS (s)"]
    table, rng = (
        Table(f"Coverage of {n:,} uniform clients by 25 of {m:,} sites, to 0.1%", header),
        np.random.default_rng(0),
    )
    clients, sites, weights = rng.random((n, 2)), rng.random((m, 2)), rng.integers(1, 100, n)
    for radius in radii:
        keywords = {"objective": "coverage", "max_distance": radius, "candidates": sites, "weights": weights}
        result, seconds = timed(certify.solve, clients, 25, gap=1e-3, time_limit=LIMIT, **keywords)
        matrix = sparse.bmat(
            [
                [sparse.csr_array(cdist(clients, sites) <= radius) * 1.0, sparse.eye(n)],
                [np.ones((1, m)), None],
            ]
        )
        constraints = LinearConstraint(matrix, np.append(np.ones(n), 0), np.append(np.full(n, np.inf), 25))
        peer = by_highs(np.append(np.zeros(m), weights), constraints, np.arange(m + n) < m, 1e-3)
        covered = f"{1 - result.upper_bound / weights.sum():.1%}"
        table.add(radius, covered, f"{result.gap:.2%}", seconds, peer_cell(*peer))
    return table


def run(quick: bool) -> list[Table]:
    warm_up()
    opening = files_of("uflp", "cap7*") if quick else files_of("uflp", "cap*", "[B-E]*", "*Eucl*")
    return [
        against_published("Opening costs", opening, 0, LIMIT, on_the_same),
        coverage((0.06,), 1000, 100) if quick else coverage((0.06, 0.08, 0.1), 10_000, 1000),
        against_published(
            "Capacities", files_of("cpmp", "cpmp0[12]*" if quick else "cpmp*"), 0, LIMIT, on_the_same
        ),
    ]
