from contextlib import suppress

import numpy as np
import pytest

from certify.proof.checker.eigenvalues import enclosed_eigenvalues
from certify.proof.checker.problem import Rejected
from certify_lp.semidefinite.bound import offer_semidefinite
from tests.eigenvalue_cases import blobs, bracket_at, checked, exact_kmeans, tiny_problem


def honest_fields(points, weights, k, labels, cost):
    bracket = bracket_at(cost, gap=0)
    offer_semidefinite(points, weights, k, labels, bracket)
    return vars(bracket.evidence())


@pytest.fixture(scope="module")
def proof():
    points, labels, cost = blobs(30, 5, 3, 0.5)
    return points, np.ones(30), honest_fields(points, np.ones(30), 3, labels, cost)


def test_eigenvalues_are_enclosed_even_if_lapack_errs(monkeypatch):
    """The path's Laplacian has the eigenvalues 2 − 2cos(πi/(n + 1))."""
    matrix = 2 * np.eye(40) - np.eye(40, k=1) - np.eye(40, k=-1)
    truth = 2 - 2 * np.cos(np.pi * np.arange(1, 41) / 41)
    values, error = enclosed_eigenvalues(matrix)
    assert np.abs(values - truth).max() <= error < 1e-10
    wrong = truth + 0.01, np.linalg.eigh(matrix)[1] * 0.9999
    monkeypatch.setattr(np.linalg, "eigh", lambda _: wrong)
    values, error = enclosed_eigenvalues(matrix)
    assert 0.009 < np.abs(values - truth).max() <= error


@pytest.mark.parametrize("seed", range(36))
def test_no_evidence_gives_a_false_bound(seed):
    """Any labels and width, and honest semidefinite evidence with its numbers changed in any way."""
    points, weights, k = tiny_problem(seed)
    optimum, labels = exact_kmeans(points, weights, k)
    rng = np.random.default_rng(seed)
    for width in (1, 2, 30):
        assert checked(points, weights, k, "spectral", {"width": np.array([width])}) <= optimum
    for forged in (labels, *(rng.permutation(labels) for _ in range(10))):
        assert checked(points, weights, k, "margins", {"labels": forged}) <= optimum
    fields = honest_fields(points, weights, k, labels, optimum)
    for _ in range(30 if fields else 0):
        size = 10.0 ** rng.choice([-3, -1, 0, 2, 12, 200])
        count = rng.integers(0, 20)
        changes = [
            {"units": fields["units"] * (1 + size) ** rng.choice([-1, 1])},
            {
                "caps": (fields["caps"] * (1 + min(size, 100) * rng.normal(size=len(fields["caps"])))).astype(
                    int
                )
            },
            {"members": rng.permutation(fields["members"])},
            {
                "cuts": np.vstack([fields["cuts"], rng.integers(0, len(points), (count, 3))]),
                "multipliers": np.append(fields["multipliers"], size * rng.random(count)),
                "cut_counts": fields["cut_counts"] + count,
            },
        ]
        with suppress(Rejected):
            assert checked(points, weights, k, "semidefinite", fields | changes[rng.integers(4)]) <= optimum


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("members", lambda members: members // 2, "two groups"),
        ("members", lambda members: members + 1, "out of range"),
        ("sizes", lambda _: np.array([27, 3]), "no more than k"),
        ("sizes", lambda _: np.array([10**9]), "out of range"),
        ("units", lambda units: -units, "not positive"),
        ("units", lambda units: units * np.nan, "not finite"),
        ("caps", lambda caps: caps[1:], "shape"),
        ("caps", lambda caps: caps * 1.0, "type"),
        ("multipliers", lambda multipliers: -multipliers, "negative"),
        ("cuts", lambda cuts: cuts - 30, "out of range"),
        ("cut_counts", lambda counts: counts - 1, "doesn't match"),
    ],
)
def test_malformed_evidence_is_rejected(proof, name, change, reason):
    points, weights, fields = proof
    with pytest.raises(Rejected, match=reason):
        checked(points, weights, 3, "semidefinite", fields | {name: change(fields[name])})


@pytest.mark.parametrize("problem", [{"power": 1}, {"metric": "manhattan"}, {"metric": "euclidean-floor"}])
def test_other_costs_are_rejected(proof, problem):
    points, weights, fields = proof
    others = {"spectral": {"width": np.array([5])}, "margins": {"labels": np.arange(30) % 3}}
    for kind, given in (others | {"semidefinite": fields}).items():
        with pytest.raises(Rejected, match=r"hold for (k-median|other distances)"):
            checked(points, weights, 3, kind, given, **problem)


def test_labels_with_too_few_clusters_are_rejected(proof):
    """Their cost could exceed the optimum for k."""
    with pytest.raises(Rejected, match="k clusters"):
        checked(*proof[:2], 3, "margins", {"labels": np.arange(30) % 2})
