"""The verdict on ordinary data, in proofs, and at the edges."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs

import certify
from certify.proof.archive import read_archive, write_archive

IRIS = load_iris().data
NOISE = np.random.default_rng(0).random((500, 10))


@pytest.fixture(scope="module")
def iris():
    return certify.solve(IRIS, 3, objective="kmeans")


@pytest.mark.quick
def test_iris_is_stable_and_says_so(iris):
    found, core = certify.approximation_stability(iris), certify.stable_core(iris)
    assert (found.verdict, found.low) == ("stable", 0.02)
    assert found.high <= 0.06
    assert str(found).startswith("Stable: every clustering within 1% of the best cost groups at least 9")
    assert core.fraction >= 0.85
    assert core.by_cluster[iris.labels[0]].tolist() == [1, 0, 0]  # setosa
    assert sorted(set(core.firmness)) == ["firm", "movable", "undecided"]


def test_wine_is_stable_in_thirteen_dimensions():
    wine = certify.solve(load_wine().data, 3, objective="kmeans", standardize=True)
    assert certify.approximation_stability(wine).verdict == "stable"
    assert certify.stable_core(wine).fraction >= 0.65


@pytest.mark.parametrize(
    "problem", [{"objective": "kmeans"}, {"centers": "anywhere"}, {"metric": "manhattan"}]
)
def test_noise_is_unstable(problem):
    found = certify.approximation_stability(certify.solve(NOISE, 5, gap=0.5, **problem))
    assert (found.verdict, found.high) == ("unstable", 1)
    assert found.low > 0.3
    assert len(found.moved) == round(500 * found.low)
    assert "Unstable: a clustering that costs" in found.statement


@pytest.mark.parametrize("problem", [{}, {"objective": "kmeans", "centers": "data"}, {"metric": "cosine"}])
def test_iris_in_two_is_stable_among_the_points(problem):
    found = certify.approximation_stability(certify.solve(IRIS, 2, **problem))
    assert found.verdict == "stable"


def test_a_far_cluster_is_firm_though_the_rest_is_noise():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 400)
    points = np.vstack([np.c_[np.cos(angles), np.sin(angles)], 6 + 0.1 * rng.normal(size=(100, 2))])
    analysis = certify.analyze(certify.solve(points, 4, objective="kmeans"), eps=0.05)
    assert analysis.verdict == "unstable"
    assert analysis.core.mask.tolist() == [False] * 400 + [True] * 100


def test_a_far_cluster_that_a_spare_centre_may_split_is_not_firm():
    points, _ = make_blobs(300, centers=[(0, 0), (30, 0), (0, 30)], random_state=0)
    core = certify.stable_core(certify.solve(points, 4, objective="kmeans"), 0.05)
    assert core.fraction == 0


def test_an_audit_is_about_the_given_labels(iris):
    labels = iris.labels.copy()
    labels[:20] = labels[60]
    audited = certify.audit(IRIS, labels, objective="kmeans")
    found, core = certify.approximation_stability(audited), certify.stable_core(audited)
    assert found.verdict == "unstable"
    assert found.low >= 20 / 150
    assert set(core.firmness[:20]) == {"movable"}
    assert set(core.firmness[20:50]) == {"firm"}


def test_the_shortlist_holds_the_planted_number_of_segments():
    points, _ = make_blobs(400, 2, centers=[(0, 0), (9, 1), (4, 8), (13, 9), (-5, 9)], random_state=0)
    sweep = certify.sweep(points, range(2, 9), objective="kmeans", gap=0.01, stability=True)
    assert 5 in sweep.shortlist
    assert len(sweep.shortlist) <= 3
    assert [row.verdict for row in sweep[3:]] == ["stable", "unstable", "unstable", "unstable"]
    assert certify.sweep(points, [2], gap=0.5).shortlist is None


@pytest.mark.parametrize("problem", [{"objective": "kmeans"}, {}, {"metric": "manhattan"}])
def test_one_cluster_and_a_cost_of_zero_are_stable(problem):
    one = certify.approximation_stability(certify.solve(IRIS, 1, **problem), time_limit=0)
    exact = certify.approximation_stability(certify.solve([[0, 0], [0, 0], [3, 4]], 2, **problem))
    assert [(each.verdict, each.low, each.high) for each in (one, exact)] == [("stable", 0, 0)] * 2


def test_without_time_or_a_clustering_the_verdict_is_unknown(iris, tmp_path):
    for found in (
        certify.approximation_stability(iris, time_limit=0),
        certify.approximation_stability(replace(iris, clustering=None)),
    ):
        assert (found.verdict, found.low, found.high, found.rival) == ("unknown", 0, 1, None)
        assert " 0%" not in found.statement
    certify.save(certify.analyze(iris, time_limit=0), tmp_path / "proof")
    assert [each.verdict for each in certify.verify(tmp_path / "proof", IRIS).stability] == ["unknown"] * 3


@pytest.mark.parametrize(
    "option", [{"eps": -1}, {"eps": np.nan}, {"max_moved": 1}, {"max_moved": 10}, {"max_moved": None}]
)
def test_bad_options_are_named(iris, option):
    with pytest.raises(certify.InputError, match=next(iter(option))):
        certify.approximation_stability(iris, **option)


@pytest.mark.parametrize("name", ["version-2-pushes.proof", "version-2-surcharges.proof"])
def test_the_saved_proofs_of_version_2_still_verify(name):
    verification = certify.verify(Path(__file__).parents[2] / "proof" / name, IRIS)
    assert [each.verdict for each in verification.stability] == ["stable"]


def claim(**changes):
    return lambda header, _: header["stability"]["verdicts"][0].update(changes)


FORGERIES = {
    "a lower high": (claim(high=0.005), "at most 0.005 can move"),
    "a higher low": (claim(low=0.5), "a rival moves 0.5"),
    "a wider eps": (claim(eps=0.5), "can move"),
    "a narrower eps": (claim(eps=1e-6), "a rival costs"),
    "another verdict": (claim(verdict="unstable"), "verdict"),
    "a stricter verdict": (claim(max_moved=0.001), "verdict"),
    "a raised bound": (lambda h, a: h["stability"]["probes"][0].update(bound=1e9), "a probe claims"),
    "no probes": (lambda h, a: h["stability"].update(probes=[]), "can move"),
    "other homes": (lambda h, a: a["stability/homes"].fill(0), "probe|can move"),
    "no rival": (
        lambda h, a: [a.pop(name) for name in list(a) if name.startswith("rivals")],
        "a rival moves",
    ),
    "a broken header": (lambda h, a: h.update(stability=7), "malformed"),
}


@pytest.fixture(scope="module", params=["anywhere", "data"])
def proof(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("verdict") / "proof"
    certificate = certify.solve(IRIS, 3, objective="kmeans", centers=request.param)
    certify.save(found := certify.approximation_stability(certificate, max_moved=0.15), path)
    return path, found


def verify_edited(path, edit):
    header, arrays = read_archive(path)
    edit(header, arrays)
    write_archive(path.with_name("edited"), header, arrays)
    return certify.verify(path.with_name("edited"), IRIS)


@pytest.mark.parametrize("name", FORGERIES)
def test_forged_verdicts_are_refused(proof, name):
    edit, reason = FORGERIES[name]
    verification = verify_edited(proof[0], edit)
    assert (verification.valid, verification.stability) == (False, ())
    assert re.search(reason, verification.reason)


@pytest.mark.thorough
def test_no_edit_of_the_arrays_yields_a_false_verdict(proof):
    path, honest = proof
    for seed in range(120):
        rng = np.random.default_rng(seed)

        def edit(header, arrays, rng=rng, seed=seed):
            name = rng.choice(
                [name for name in arrays if re.match("stability|rivals|probes/./(terms|groups)", name)]
            )
            values = arrays[name].reshape(-1)
            changed = rng.random(len(values)) < rng.choice([0.02, 0.3, 1])
            scaled = rng.permutation(values) if seed % 2 else values * rng.choice([0, 0.5, 0.98, 1.02, 2])
            values[changed] = scaled.astype(values.dtype)[changed]
            header["stability"]["verdicts"][0].update(low=0, high=1, verdict="unknown")

        for found in verify_edited(path, edit).stability:
            assert found.high >= honest.low
            assert found.low <= honest.high
