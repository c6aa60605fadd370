"""Side conditions among candidates: against the plain problem, published optima, and HiGHS on the usual MIP."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

import certify
from certify.readers import read_instance
from reports.benchmarks.harness import Table, data_path, published, timed, timed_check

LIMIT = 60
"""Seconds for each solver and instance, unless a row says otherwise."""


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


def against_plain(cases: list[tuple[str, int]]) -> Table:
    table = Table(
        "TSPLIB, to a gap of 0.01%", ["instance", "k", "condition", "gap", "seconds", "times the plain"]
    )
    for name, k in cases:
        points = read_instance(data_path(f"tsplib/{name}.tsp")).points
        plain, base = timed(certify.solve, points, k, time_limit=LIMIT)
        table.add(name, k, "none", f"{plain.gap:.3%}", base, 1.0)
        lengths = np.linalg.norm(points - plain.centers[plain.labels], axis=1)
        conditions = {
            "2% of outliers": {"outliers": 0.02},
            "a penalty that 5% exceed": {"penalty": np.quantile(lengths, 0.95)},
            "a limit of 0.9 of the longest": {"max_distance": 0.9 * lengths.max()},
        }
        for words, keywords in conditions.items():
            result, seconds = timed(certify.solve, points, k, time_limit=LIMIT, **keywords)
            table.add(name, k, words, f"{result.gap:.3%}", seconds, seconds / base)
    return table


def against_published(title: str, files: list[str], has_peer: bool, limit: float = LIMIT) -> Table:
    header = ["instance", "published", "cost", "gap", "certify (s)", "check (s)", *["HiGHS (s)"] * has_peer]
    table, values = (
        Table(title, header),
        {row["file"]: row["value"] for row in published("published/location.csv")},
    )
    ours = theirs = proved = 0
    for file in files:
        path = data_path(file)
        metric = "euclidean-floor" if path.name.startswith("cpmp") else None
        result, seconds = timed(certify.solve, path, gap=0, time_limit=limit, metric=metric)
        cells = [f"{result.upper_bound:.2f}", f"{result.gap:.2%}", seconds, timed_check(result, path)[0]]
        if has_peer:
            instance, stated = result.instance, result.instance.conditions
            costs = instance.matrix if instance.points is None else cdist(instance.points, instance.points)
            loads = stated.get("capacities"), stated.get("demands")
            peer = location_by_highs(
                np.floor(costs) if metric else costs, result.k, stated.get("opening_costs", 0), *loads
            )
            cells, theirs = [*cells, peer_cell(*peer)], theirs + peer[1]
        table.add(path.name, values.get(file, "none"), *cells)
        ours, proved = ours + seconds, proved + (result.status == "optimal")
    table.summary = f"{proved} of {len(files)} are proved within {limit} s each, in {ours:.1f} s in all."
    if has_peer:
        table.summary += f" HiGHS takes {theirs:.0f} s, or {theirs / ours:.1f} times as long."
    return table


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


def files_of(folder: str, *patterns: str) -> list[str]:
    return [
        f"{folder}/{path.name}" for pattern in patterns for path in sorted(data_path(folder).glob(pattern))
    ]


def run(quick: bool) -> list[Table]:
    for warm_up in ("uflp/D1.1", "cpmp/cpmp10.txt"):
        certify.solve(data_path(warm_up), gap=0)
    certify.solve(np.random.default_rng(0).random((1500, 2)), 5, max_distance=0.4, outliers=3)
    if quick:
        return [
            against_plain([("rl1304", 10)]),
            against_published("Opening costs", files_of("uflp", "cap7*"), True),
            against_published("Capacities", files_of("cpmp", "cpmp0[12]*"), True),
            coverage((0.06,), 1000, 100),
        ]
    tsplib = [(name, k) for name in ("rl1304", "fl1400", "pcb3038", "rl5934") for k in (10, 100)]
    return [
        against_plain(tsplib),
        against_published("Opening costs", files_of("uflp", "cap*", "[B-E]*", "*Eucl*"), True),
        against_published(
            "Opening costs with weak LPs", files_of("uflp", "M*", "*Gap*", "*Chess*", "*FPP*"), False
        ),
        coverage((0.04, 0.06, 0.08, 0.1), 10_000, 1000),
        against_published("Capacities, OR-Library", files_of("cpmp", "cpmp*"), True),
        against_published("Capacities, São José dos Campos", files_of("cpmp", "SJC*"), False, 120),
        against_published("Capacities, to 1,304 points", files_of("cpmp", "lin*", "u7*", "rl*"), False, 30),
        against_published("Capacities, 3,038 points", files_of("cpmp", "p3038*"), False, 120),
    ]
