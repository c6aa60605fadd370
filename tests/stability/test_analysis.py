import math
import re
import signal
from dataclasses import replace

import networkx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import certify
from certify.stability import analysis as stages
from certify.stability.schedule import Schedule
from tests.brute_force import exact_costs, optimum
from tests.stability.cases import solved_awkward_problems


def verdicts(analysis):
    return [theorem.verdict for theorem in analysis.theorems]


def assert_reads_well(analysis):
    assert not re.search(r"\b(nan|inf|None)\b|np\.", analysis.summary())


def blobs(spread, n=20, k=3):
    return np.random.default_rng(0).normal(size=(k * n, 2)) * spread + np.eye(k, 2).repeat(n, axis=0)


@pytest.mark.thorough
def test_awkward_problems_get_an_answer_and_a_true_cost_separation():
    for data, keywords, certificate in solved_awkward_problems(range(300, 420)):
        analysis = certify.analyze(certificate, eps=0.02, delta=[0, 0.3, 1][len(data) % 3])
        assert_reads_well(analysis)
        assert analysis.pairing.reference_cost == pytest.approx(certificate.upper_bound)
        if analysis.orss.applies:
            costs, fixed = exact_costs(data, **keywords), keywords.get("fixed", ())
            ratio = optimum(costs, certificate.k, fixed) / optimum(costs, certificate.k - 1, fixed)
            assert analysis.orss.low <= ratio <= analysis.orss.high <= analysis.orss.low + 1e-3


@pytest.mark.parametrize("delta", [0, 0.2])
def test_rings_and_the_three_properties_follow_their_definitions(delta):
    seen = set()
    for seed in range(15):
        rng = np.random.default_rng(seed)
        points, weights = blobs(rng.choice([0.001, 0.01, 0.1], (60, 1))), rng.integers(1, 4, 60)
        certificate = certify.solve(points, 3 + seed % 2, weights=weights)
        analysis = certify.analyze(certificate, eps=0, delta=delta, seed=seed)
        found, margin, eps = analysis.structure, analysis.beta.margin, analysis.structure.eps
        local = analysis.pairing.local[cdist(points, points[analysis.pairing.local]).argmin(axis=1)]
        for i, paid in enumerate(cdist(certificate.centers, points)):
            inside = weights * (certificate.labels == i)
            ring, innermost = (inside * (paid <= e * margin / inside.sum()) for e in (eps, eps**2))
            match = np.bincount(local, innermost).argmax()
            others = (weights - inside) @ (analysis.beta.kept & (local == match))
            properties = (
                inside @ paid <= eps**3 * margin,
                innermost @ (local == match) >= (1 - eps) * innermost.sum(),
                others <= eps * innermost.sum(),
            )
            assert found.ring_shares[i] == pytest.approx(ring.sum() / inside.sum())
            assert (found.cheap[i], found.captured[i] >= 1 - eps, found.intruders[i] <= eps) == properties
            assert (found.matches[i], found.good[i]) == (match, all(properties))
            seen.add(all(properties))
    assert seen == {True, False}


def test_free_centres_are_never_given_a_discrete_claim():
    analysis = certify.analyze(certify.solve(load_iris().data, 3, objective="kmeans"))
    assert verdicts(analysis) == ["vacuous", "does not apply", "fails"]
    assert analysis.orss.low <= 78.851441 / 152.347952 <= analysis.orss.high < 0.525
    assert (analysis.resilience.applies, analysis.resilience.unique) == (False, "does not apply")
    assert analysis.pairing.reference_cost == pytest.approx(78.851441)
    assert len(analysis.pairing.sites) <= 6
    assert "Our form of Theorem 5.3" in analysis.pairing.statement or not analysis.pairing.pairs


def test_noise_has_no_stable_core():
    noise = np.random.default_rng(0).random((500, 10))
    found, other = (certify.solve(noise, 5, gap=0.5, objective="kmeans", seed=seed) for seed in (0, 1))
    assert other.upper_bound < 1.01 * found.upper_bound
    assert adjusted_rand_score(found.labels, other.labels) < 0.6
    assert certify.stable_core(found, time_limit=2).fraction == 0


def test_theorem_4_2_counts_all_its_terms_and_the_given_clustering():
    """β is 2·400/20 = 40, which allows (74.07 + 125 + 112.5)/40 = 7.79 of the 5 clusters to fall short."""
    points = np.array([[400.0 * j, y] for j in range(5) for y in (0, 4)])
    analysis = certify.analyze(certify.solve(points, 5, gap=0))
    assert analysis.structure.allowed == pytest.approx(7.789, abs=1e-3)
    assert (analysis.theorems[0].verdict, analysis.theorems[0].swap_size) == ("vacuous", 16)
    audited = certify.analyze(certify.audit(points, [0, 0, 1, 1, 2, 2, 3, 3, 3, 4]))
    assert audited.structure.allowed * audited.beta.value == pytest.approx(311.574, abs=1e-3)


def test_a_stage_that_ran_out_of_its_share_gets_the_time_that_is_left(monkeypatch):
    run = Schedule.run
    monkeypatch.setattr(Schedule, "run", lambda self, share, work: run(self, 0, work))
    analysis = certify.analyze(certify.solve(blobs(0.1), 3, gap=0))
    assert "time" not in analysis.summary()
    assert (analysis.core.fraction, analysis.structure.applies, analysis.resilience.unique) == (
        1,
        True,
        "holds",
    )


def test_theorem_6_2_needs_the_optimum():
    certificate = certify.solve(blobs(0.005), 3, gap=0, objective="kmeans")
    assert verdicts(certify.analyze(certificate))[2] == "holds"
    unproved = replace(certificate, lower_bound=certificate.upper_bound / 2, status=certify.Status.TIME_LIMIT)
    assert verdicts(certify.analyze(unproved))[2] == "unknown"


def test_theorems_4_2_and_5_2_hold_for_heavy_points_far_apart():
    points = np.array([0.0] * 5 + [100] * 5 + [1, 101])[:, None]
    first, second, _ = certify.analyze(certify.solve(points + 1e5 * (points > 50), 2)).theorems
    assert (first.verdict, first.swap_size, second.verdict, second.swap_size) == ("holds", 2, "holds", 2)
    assert verdicts(certify.analyze(certify.solve(blobs(0.01), 3)))[1] == "fails"


def test_theorems_do_not_apply_without_the_triangle_inequality():
    squared = cdist(blobs(0.1), blobs(0.1), "sqeuclidean")
    analysis = certify.analyze(certify.solve(squared, 3, metric="precomputed"))
    assert verdicts(analysis) == ["does not apply"] * 3
    assert analysis.resilience.low > 1


def test_points_their_matrix_and_their_graph_give_the_same_figures():
    points = blobs(0.3, 11)
    matrix = cdist(points, points)
    forms = [
        (matrix, {"metric": "precomputed"}),
        (csr_array(matrix), {"metric": "precomputed", "same_points": True}),
        (networkx.from_numpy_array(matrix), {}),
    ]
    expected = certify.analyze(certify.solve(points, 3, gap=0))
    for data, keywords in forms:
        analysis = certify.analyze(certify.solve(data, 3, gap=0, **keywords))
        assert analysis.beta.value == pytest.approx(expected.beta.value)
        assert analysis.resilience.high == pytest.approx(expected.resilience.high)
        assert analysis.core.mask.tolist() == expected.core.mask.tolist()
        assert verdicts(analysis) == verdicts(expected)


@pytest.mark.parametrize("centers", ["data", "anywhere"])
def test_an_audit_pairs_the_given_centres_with_the_best(centers):
    points, labels = blobs(0.05), np.repeat([0, 1, 2, 2], [10, 10, 20, 20])
    certificate = certify.audit(points, labels, objective="kmeans", centers=centers)
    analysis = certify.analyze(certificate)
    assert analysis.beta.subject.startswith("the given clustering")
    assert analysis.beta.low == pytest.approx(analysis.beta.margin / certificate.better.cost)
    assert analysis.pairing.reference_cost == pytest.approx(certificate.better.cost)
    assert analysis.pairing.local_cost > 10 * certificate.better.cost
    assert analysis.pairing.improving
    assert not analysis.core.mask[certificate.moved].any()
    if centers == "data":
        assert (analysis.core.mask.sum(), analysis.core.moved.sum()) == (30, 30)


def test_without_a_clustering_or_without_time_all_is_unknown():
    certificate = certify.solve(blobs(0.1), 3)
    for analysis in (certify.analyze(replace(certificate, clustering=None)), certify.analyze(certificate, 0)):
        assert_reads_well(analysis)
        assert (analysis.beta.value, analysis.separation.gamma, analysis.pairing) == (None, None, None)
        assert (analysis.resilience.low, analysis.resilience.high, analysis.core.fraction) == (1, math.inf, 0)
        assert verdicts(analysis)[:2] == ["unknown"] * 2


def test_ctrl_c_keeps_what_is_done(monkeypatch):
    monkeypatch.setattr(stages, "is_metric", lambda *_: signal.raise_signal(signal.SIGINT))
    analysis = certify.analyze(certify.solve(blobs(0.1), 3))
    assert (analysis.interrupted, analysis.beta.applies, analysis.core.finished) == (True, True, True)
    assert (analysis.verdict, analysis.pairing) == ("stable", None)
    assert "interrupted" in analysis.summary()


def test_a_problem_too_large_for_proofs_still_gets_a_witness(monkeypatch):
    certificate = certify.solve(blobs(0.2, 41), 3, gap=0)
    exact = certify.resilience(certificate)
    monkeypatch.setattr("certify.stability.discrete._MOST_NEAR_PAIRS", 10)
    analysis = certify.analyze(certificate)
    assert analysis.resilience.low == 1 < exact.low <= analysis.resilience.high < 1.5
    assert "a limit on time or size" in analysis.core.statement


@pytest.mark.parametrize("option", [{"eps": []}, {"eps": [0.1, -1]}, {"delta": 2}, {"time_limit": -1}])
def test_bad_options_are_named(option):
    with pytest.raises(certify.InputError, match=next(iter(option))):
        certify.analyze(certify.solve(np.eye(3), 2), **option)


@pytest.mark.parametrize("call", ["analyze", "beta", "resilience", "separation", "stable_core"])
def test_data_in_place_of_a_certificate_is_refused(call):
    with pytest.raises(certify.InputError, match="result of solve"):
        getattr(certify, call)(np.eye(3))
