"""solve, audit, save and verify on Dask arrays and DataFrames."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import certify
from certify import InputError
from certify.readers.partitioned.shards import shard_of
from certify.solver.streamed import driver, moment_bound
from tests.partitioned.cases import chunked, cost_of, forged, mixture, verified

POINTS, CLUSTERS = mixture(4000, 2, 3, 4)
KMEANS = {"objective": "kmeans", "gap": 0.01}


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_sorted_rows_in_the_plane(objective, tmp_path):
    found = certify.solve(chunked(POINTS), 3, objective=objective, centers="anywhere", gap=0.01)
    assert (found.status, found.grounds.evidence.name) == ("within_gap", "grid")
    assert isinstance(found.labels, da.Array)
    labels = found.labels.compute()
    assert found.upper_bound == pytest.approx(
        cost_of(POINTS, found.centers, labels, found.instance.power), rel=1e-9
    )
    in_memory = certify.solve(POINTS, 3, objective=objective, centers="anywhere", gap=0.01)
    assert found.lower_bound <= in_memory.upper_bound
    assert in_memory.lower_bound <= found.upper_bound
    assert "4,000 rows, 2 columns, in 5 partitions" in found.summary()
    frame = dd.from_pandas(pd.DataFrame(POINTS, columns=["x", "y"]), npartitions=2)
    for same in (da.from_array(POINTS, chunks=(1500, 1)), frame, POINTS):
        loaded = verified(found, same, tmp_path / "plane.proof").certificate
    assert np.array_equal(loaded.labels.compute(), labels)
    verified(loaded, POINTS, tmp_path / "again.proof")


def test_moments_bound_wide_sorted_rows_beside_a_far_outlier(tmp_path):
    points = mixture(6000, 24, 3, 0.9)[0].astype(np.float32) + 100
    points[77] = 1e9
    found = certify.solve(chunked(points), 4, objective="kmeans", gap=0.02)
    assert (found.status, found.method) == ("within_gap", moment_bound.METHOD)
    path = tmp_path / "wide.proof"
    verified(found, chunked(points, 2), path)

    def negated(_, arrays):
        arrays["evidence/prices"] = -arrays["evidence/prices"]

    assert "negative" in certify.verify(forged(path, negated), points).reason
    as_median = forged(path, lambda header, _: header["keywords"].update(objective="kmedian"))
    assert "doesn't hold for k-median" in certify.verify(as_median, points).reason


def test_shards_bound_what_moments_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(moment_bound, "PARAMS", moment_bound.PARAMS._replace(most_features=0))
    points = mixture(3500, 12, 6, 6)[0]
    found, path = certify.solve(chunked(points), 6, objective="kmeans", gap=0.02), tmp_path / "shards.proof"
    assert (found.status, found.method) == ("within_gap", "the bounds of 4 shards")
    verified(found, chunked(points, 3), path)

    def repeated(_, arrays):
        arrays |= {name.replace("/0/", "/00/"): array for name, array in arrays.items() if "/0/" in name}

    assert "out of range" in certify.verify(forged(path, repeated), points).reason
    fewer = forged(path, lambda _, arrays: arrays.update({"evidence/count": np.array([5])}))
    assert "in a shard" in certify.verify(fewer, points).reason


def test_shards_mix_sorted_and_periodic_rows():
    rows = np.arange(6000)
    for clusters in (rows // 2000, rows % 3):
        assert np.bincount(shard_of(rows, 6) * 3 + clusters).min() > 280


@pytest.mark.parametrize(
    ("points", "k", "cost"), [([[0, 0], [0, 1], [9, 0], [9, 2]], 2, 2.5), ([[1, 2]] * 4, 3, 0)]
)
def test_a_few_points_are_solved_to_optimality(points, k, cost, tmp_path):
    found = certify.solve(chunked(np.array(points), 3), k, objective="kmeans", gap=0)
    assert (found.status, found.centers.shape) == ("optimal", (k, 2))
    assert found.lower_bound <= cost <= found.upper_bound
    verified(found, np.array(points), tmp_path / "few.proof")


def test_costs_that_underflow_verify_in_other_partitions(tmp_path):
    points = np.array([[0.0], [0], [0], [0], [1e-200]])
    found = certify.solve(chunked(points), 1, objective="kmeans")
    assert found.upper_bound > 0
    verified(found, points, tmp_path / "tiny.proof")


def test_a_frame_with_weights_gaps_and_other_columns(tmp_path):
    weights = np.random.default_rng(0).integers(3, size=len(POINTS))
    table = pd.DataFrame(
        {"id": np.arange(4000), "x": POINTS[:, 0], "y": POINTS[:, 1], "w": weights, "town": "Ely"}
    )
    table.loc[[3, 3500], "x"] = np.nan
    frame = dd.from_pandas(table, npartitions=8)
    frame = frame[(frame.id < 500) | (frame.id >= 1500)]  # which leaves empty partitions
    found = certify.solve(frame, 3, weights="w", missing="drop", **KMEANS)
    rows, labels = frame.compute(), found.labels.compute()
    assert found.instance.source.columns == ("x", "y")
    assert rows.id[labels < 0].tolist() == [3, 3500]
    rows, labels = rows[labels >= 0], labels[labels >= 0]
    cost = cost_of(rows[["x", "y"]].to_numpy(), found.centers, labels, 2, rows.w.to_numpy())
    assert (found.upper_bound, found.status) == (pytest.approx(cost, rel=1e-9), "within_gap")
    verified(found, frame, tmp_path / "frame.proof")
    assert not certify.verify(tmp_path / "frame.proof", frame.assign(w=frame.w + 1)).valid
    beside = certify.solve(frame, 3, columns="x,y", weights=frame.w, missing="drop", **KMEANS)
    assert beside.optimum == found.optimum
    verified(beside, frame, tmp_path / "beside.proof")


def test_audits_of_centres_models_and_labels(tmp_path):
    data, model = chunked(POINTS), KMeans(3, random_state=0).fit(POINTS)
    audit = certify.audit(data, model, gap=0.01)
    assert (audit.status, audit.upper_bound) == ("within_gap", pytest.approx(model.inertia_))
    assert np.array_equal(audit.labels.compute(), model.labels_)
    assert certify.audit(data, POINTS[:3], **KMEANS).status == "beaten"
    labels = np.where(np.arange(4000) % 50, CLUSTERS, 0) * 10
    means = np.array([POINTS[labels == label].mean(axis=0) for label in (0, 10, 20)])
    frame = dd.from_pandas(
        pd.DataFrame(POINTS, columns=["x", "y"]).assign(kind=labels.astype(str)), npartitions=3
    )
    for rows, given in ((data, da.from_array(labels, chunks=999)), (frame, "kind")):
        audit = certify.audit(rows, given, **KMEANS)
        assert audit.upper_bound == pytest.approx(cost_of(POINTS, means, labels // 10), rel=1e-9)
        assert (audit.status, audit.better_status) == ("beaten", "within_gap")
        assert np.array_equal(audit.labels.compute(), labels // 10)
        assert verified(audit, rows, tmp_path / "audit.proof").certificate.better.cost <= audit.better.cost
    median = {"centers": "anywhere", "gap": 0.5}
    in_memory = certify.audit(POINTS, labels, **median).upper_bound
    assert certify.audit(data, labels, **median).upper_bound == pytest.approx(in_memory, rel=1e-6)


def test_a_gate_is_decided_and_saved(tmp_path):
    for centres, passes in (
        (KMeans(3, random_state=0).fit(POINTS).cluster_centers_, True),
        (POINTS[:3], False),
    ):
        audit = certify.audit(chunked(POINTS), centres, within=0.02, objective="kmeans")
        assert audit.passes is passes
        assert audit.summary().startswith("Passes" if passes else "Fails")
        assert verified(audit, POINTS, tmp_path / "gate.proof").as_record()["passes"] is passes
    with pytest.raises(InputError, match="sites can't be used"):
        certify.audit(chunked(POINTS), sites=POINTS[:3], objective="kmeans")


def test_forged_claims_are_refused(tmp_path):
    found, path = certify.solve(chunked(POINTS), 3, **KMEANS), tmp_path / "plane.proof"
    verified(found, POINTS, path)
    for claim, reason in (
        ({"lower_bound": found.lower_bound * 1.0001}, "claims the lower bound"),
        ({"costs": {"clustering": found.upper_bound * (1 - 1e-9)}}, "claims the cost"),
        ({"status": "optimal"}, "claims optimality"),
        ({"status": "beaten"}, "no better one"),
        ({"k": 4}, "claims the lower bound"),
        ({"k": 2}, "1 to 2 centres"),
        ({"evidence": "moments"}, "malformed"),
        ({"keywords": {"objective": "kmeans", "outliers": 3}}, "outliers can't be used"),
    ):
        assert (
            reason
            in certify.verify(
                forged(path, lambda header, _, claim=claim: header.update(claim)), POINTS
            ).reason
        )
    assert "their order differ" in certify.verify(path, POINTS[::-1]).reason


def test_no_time_and_ctrl_c_leave_a_costed_clustering(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    for status, keywords in (("time_limit", {"time_limit": 0}), ("interrupted", {"progress": interrupt})):
        found = certify.solve(chunked(POINTS), 3, **KMEANS, **keywords)
        assert (found.status, found.lower_bound) == (status, 0)
        verified(found, POINTS, tmp_path / "early.proof")
    monkeypatch.setattr(driver, "PARAMS", driver.PARAMS._replace(most_cells=1))
    assert (
        certify.solve(chunked(POINTS), 3, objective="kmeans", gap=1e-7, time_limit=None).status == "stalled"
    )


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"objective": "kmedian"}, "centres among the points need the data in memory"),
        ({"outliers": 5}, "outliers can't be used"),
        ({"size_max": 2000}, "size_max can't be used"),
        ({"standardize": True}, "standardize can't be used"),
        ({"metric": "cosine"}, "only euclidean"),
        ({"start": "spectral"}, "start can't be used"),
        ({"weights": np.ones(5)}, "one value for each of the 4,000 rows"),
        ({"weights": np.zeros(4000)}, "the weights are all zero"),
        ({"k": 4001}, "only 4000 points"),
    ],
)
def test_what_is_unsupported_is_named(keywords, cause):
    with pytest.raises(InputError, match=cause):
        certify.solve(chunked(POINTS), **{"k": 3, **KMEANS, **keywords})


def test_nothing_gathers_the_rows(tmp_path):
    found = certify.solve(chunked(POINTS), 3, objective="kmeans", gap=1)
    certify.write_assignments(found, tmp_path / "labels")
    assert np.array_equal(pd.read_parquet(tmp_path / "labels").cluster, found.labels.compute())
    for call in (
        certify.analyze,
        certify.assignments,
        certify.profiles,
        lambda _: certify.sweep(chunked(POINTS), [2, 3]),
    ):
        with pytest.raises(InputError, match="needs the data in memory"):
            call(found)
    with pytest.raises(InputError, match="at most 5 columns"):
        certify.solve(da.ones((10, 6)), 2, centers="anywhere")
    with pytest.raises(InputError, match="marks noise"):
        certify.audit(chunked(POINTS), CLUSTERS - 1, **KMEANS)
