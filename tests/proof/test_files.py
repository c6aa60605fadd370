"""A proof file restates its problem, and no damage or forgery makes it yield a false bound."""

import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import certify
from certify.proof.archive import MOST_INFLATION, read_archive, write_archive
from tests.brute_force import exact_costs, optimum

FIXTURE = Path(__file__).with_name("version-1.proof")
# Each client is near few sites, so that the LP leaves a gap and the proof has to branch.
TIMES = np.fromfunction(lambda i, j: 1 + (3 * i * i + 7 * j * j + 11 * i * j + i) % 31, (30, 14))
TIMES[TIMES > 9] = 40
PROBLEM = {"metric": "precomputed", "weights": 1 + np.arange(30) % 2}
K = 4
BEST = optimum(exact_costs(TIMES, **PROBLEM), K)


def make_fixture(path=FIXTURE):
    """Run by hand, and only when a new format version appears: `python -m tests.proof.test_files`."""
    certify.save(certify.solve(TIMES, K, gap=0, **PROBLEM), path)


@pytest.fixture
def proof(tmp_path):
    make_fixture(tmp_path / "proof")
    return tmp_path / "proof"


def verify_edited(path, edit, data=TIMES):
    header, arrays = read_archive(path)
    edit(header, arrays)
    write_archive(path.with_name("edited"), header, arrays)
    return certify.verify(path.with_name("edited"), data)


def test_the_saved_proof_of_version_1_still_verifies():
    verdict = certify.verify(FIXTURE, TIMES)
    assert (verdict.valid, verdict.lower_bound, verdict.upper_bound) == (True, BEST, BEST)
    assert len(read_archive(FIXTURE)[1]["evidence/steps"]) > 2


@pytest.mark.parametrize("keywords", [{}, {"objective": "kmeans"}, {"time_limit": 0}, {"standardize": True}])
def test_loading_gives_the_certificate_back(tmp_path, keywords):
    points = np.random.default_rng(0).random((40, 2))
    saved = certify.solve(points, 3, gap=0.01, **keywords)
    certify.save(saved, tmp_path / "first")
    certify.save(certify.load(tmp_path / "first", points), tmp_path / "second")
    loaded = certify.load(tmp_path / "second", points)
    for name in (
        "k",
        "lower_bound",
        "upper_bound",
        "status",
        "labels",
        "centers",
        "center_indices",
        "method",
    ):
        assert np.array_equal(getattr(loaded, name), getattr(saved, name))
    assert points[-1].tobytes() not in b"".join(
        a.tobytes() for a in read_archive(tmp_path / "first")[1].values()
    )


def test_the_fingerprint_is_of_the_numbers_and_not_of_their_spelling(tmp_path):
    frame = pd.DataFrame({"x": [0.0, 1.5, 7], "y": [2, 3, 9.25], "z": [5, 1, 1], "w": [1, 2, 3]})
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    certify.save(certify.solve(tmp_path / "a.csv", 2, columns="x,y", weights="w"), tmp_path / "weighted")
    certify.save(certify.solve(tmp_path / "a.csv", 2, columns="x,y"), tmp_path / "plain")
    assert certify.verify(tmp_path / "weighted", frame[["w", "y", "x"]].assign(x=[-0.0, 1.5, 7])).valid
    assert certify.verify(tmp_path / "plain", frame[["x", "y"]].to_numpy()).valid
    for other in (frame.assign(w=[1, 2, 4]), frame.assign(x=[5e-324, 1.5, 7]), frame[::-1], frame[:2], [1]):
        assert "for other data" in certify.verify(tmp_path / "weighted", other).reason
    with pytest.raises(certify.InputError, match="other data"):
        certify.load(tmp_path / "weighted", frame[:2])


def cut_steps(header, arrays):
    arrays["evidence/steps"] = arrays["evidence/steps"][:-1]


def close_every_candidate(header, arrays):
    arrays["evidence/steps"] = np.array([[*arrays["evidence/steps"][0, :2], 14, 0, 0, 0]])
    arrays["evidence/sites"] = np.arange(14)


def no_evidence(header, arrays):
    header.update(evidence="zero", lower_bound=0.0)
    for name in [name for name in arrays if name.startswith("evidence/")]:
        del arrays[name]


def copy_as_better(header, arrays):
    header["costs"]["better"] = header["costs"]["clustering"]
    arrays.update({f"better/{part}": arrays[f"clustering/{part}"] for part in ("labels", "centres")})


def test_whole_costs_are_optimal_only_at_their_bound(tmp_path):
    distances = np.array([[2e9, 2e9 + 1]])
    certify.save(certify.solve(distances, 1, gap=0, metric="precomputed"), tmp_path / "proof")

    def take_the_dearer_site(header, arrays):
        header["costs"]["clustering"] = 2e9 + 1
        arrays["clustering/centres"] = np.array([1])

    verdict = verify_edited(tmp_path / "proof", take_the_dearer_site, distances)
    assert (verdict.valid, verdict.lower_bound, verdict.upper_bound) == (False, 2e9, 2e9 + 1)
    assert "claims optimality" in verdict.reason


FORGERIES = {
    "a raised bound": (lambda h, a: h.update(lower_bound=h["lower_bound"] + 1e-9), "claims the lower"),
    "a lowered cost": (lambda h, a: h.update(costs={"clustering": float(BEST - 1)}), "claims the cost"),
    "a missing branch": (cut_steps, "branch"),
    "a wrong fixing": (close_every_candidate, "claims the lower"),
    "edited multipliers": (lambda h, a: a["evidence/digits"].__imul__(1.5), "claims the lower|too large"),
    "more centres": (lambda h, a: h.update(k=K + 1), "claims the lower"),
    "fewer centres": (lambda h, a: h.update(k=K - 1), "centres"),
    "optimal without evidence": (no_evidence, "claims optimality"),
    "other labels": (lambda h, a: a["clustering/labels"].fill(0), "claims the cost"),
    "unequal rows merged": (lambda h, a: a["groups/candidates"].fill(0), "rows that differ"),
    "other weights": (lambda h, a: a["keywords/weights"].fill(9), "other data"),
    "weights from a file": (
        lambda h, a: (a.pop("keywords/weights"), h["keywords"].update(weights=__file__)),
        "column",
    ),
    "an unknown kind": (lambda h, a: h.update(evidence="trust"), "unknown"),
    "a missing field": (lambda h, a: a.pop("evidence/digits"), "malformed"),
    "a copy that is called better": (copy_as_better, "not cheaper"),
    "beaten by nothing": (lambda h, a: h.update(status="beaten"), "no better one"),
    "a newer version": (lambda h, a: h.update(version=3), "version 3"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries_are_refused(proof, name):
    edit, reason = FORGERIES[name]
    verdict = verify_edited(proof, edit)
    assert not verdict.valid
    assert verdict.lower_bound <= BEST <= verdict.upper_bound
    with pytest.raises(certify.InputError, match=reason):
        certify.load(proof.with_name("edited"), TIMES)


def test_a_bound_among_the_points_is_no_bound_for_free_centres(tmp_path):
    points = np.array([[0.0], [2], [10], [12]])
    certificate = certify.solve(points, 2, objective="kmeans", centers="data")
    certify.save(certificate, tmp_path / "proof")

    def set_free(header, arrays):
        header["keywords"]["centers"] = "anywhere"
        arrays["clustering/centres"] = certificate.centers

    assert "free centres" in verify_edited(tmp_path / "proof", set_free, points).reason


def test_the_history_of_a_loaded_proof_claims_no_more_than_was_proved(proof):
    verdict = verify_edited(proof, lambda header, arrays: arrays.update(history=np.array([[0, 1e9, 0]])))
    assert [(past.lower_bound, past.upper_bound) for past in verdict.certificate.history] == [(BEST, BEST)]


def mutate(rng, header, arrays):
    if rng.random() < 0.2:
        part = rng.choice([header, header["keywords"], header["costs"]])
        name = rng.choice(sorted(set(part) - {"k", "arrays"}))
        part[name] = [None, -1, 1e300, 10**400, "x", [], [[]], {}, True][rng.integers(9)]
        return
    name = rng.choice([name for name, array in arrays.items() if array.size])
    array, at = arrays[name], rng.integers(arrays[name].size)
    changes = [
        array[:-1],
        array[::-1],
        array[None],
        array.flat[0],
        array.astype(rng.choice(["f4", "u8", "?"])),
    ]
    if rng.random() < 0.25:
        arrays[name] = np.asarray(changes[rng.integers(len(changes))])
        return
    arrays[name] = array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    extremes = [np.nan, np.inf, 1e300] if array.dtype.kind == "f" else [2**62, -(2**63), 10**6]
    old = array.flat[at]
    array.flat[at] = [0, 1, -1, old + 1, old - 1, 2 * old, *extremes][rng.integers(9)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("dimensions", "objective"),
    [(None, None), (2, "kmeans"), (12, "kmeans"), (2, "kmedian"), (12, "kmedian")],
)
def test_mutations_never_crash_the_checker_or_yield_a_false_bound(proof, dimensions, objective):
    data, low, high, rng = TIMES, BEST, BEST, np.random.default_rng(0)
    if dimensions:
        data = rng.random((16, dimensions))
        certificate = certify.solve(
            data, 3, gap=0.01 if dimensions == 2 else 0.4, objective=objective, centers="anywhere"
        )
        certify.save(certificate, proof)
        low, high = certificate.lower_bound, certificate.upper_bound
    outcomes = set()
    for _ in range(200):
        verdict = verify_edited(proof, lambda header, arrays: mutate(rng, header, arrays), data)
        assert verdict.lower_bound <= high
        assert verdict.upper_bound >= low
        outcomes.add(verdict.valid)
    assert outcomes == {True, False}


def test_cut_and_damaged_files_are_refused(proof):
    whole, rng = proof.read_bytes(), np.random.default_rng(0)
    for length in range(0, len(whole), 97):
        proof.write_bytes(whole[:length])
        assert "cut short" in certify.verify(proof, TIMES).reason
    for at in rng.integers(len(whole), size=300):
        proof.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :])
        verdict = certify.verify(proof, TIMES)
        assert (verdict.lower_bound, verdict.upper_bound) == ((BEST, BEST) if verdict.valid else (0, np.inf))


def test_an_inflated_file_is_refused_before_it_is_unpacked(proof):
    length = MOST_INFLATION + 2**21
    header = {"format": "certify-proof", "version": 1, "arrays": {"a": {"type": "|u1", "shape": [length]}}}
    with zipfile.ZipFile(proof, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("a", bytes(length))
    tracemalloc.start()
    verdict = certify.verify(proof, TIMES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "longer than a file of this size" in verdict.reason
    assert peak < 2**21


def test_a_failed_save_leaves_the_old_file_and_no_other(proof, monkeypatch):
    before, certificate = proof.read_bytes(), certify.load(proof, TIMES)

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(certify.InputError, match="No space"):
        certify.save(certificate, proof)
    assert [path.read_bytes() for path in proof.parent.iterdir()] == [before]


def test_a_proof_never_replaces_its_data(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n3,5\n")
    with pytest.raises(certify.InputError, match="is an input"):
        certify.save(certify.solve(tmp_path / "a.csv", 1), tmp_path / "a.csv")


if __name__ == "__main__":
    make_fixture()


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_row_that_is_dropped_for_its_weight_is_dropped_again_by_the_checker(metric, tmp_path):
    data, weights = np.random.default_rng(0).random((9, 4)), np.array([1, 2, np.nan, *range(1, 7)])
    certify.save(certify.solve(data, 2, weights=weights, missing="drop", metric=metric), tmp_path / "proof")
    assert certify.verify(tmp_path / "proof", data).valid
    assert certify.load(tmp_path / "proof", data).labels[2] == -1
