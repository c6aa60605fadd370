"""Folders of Parquet files, the commands, and what goes wrong with files, rows and workers."""

import json
import os
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import certify
from certify import InputError
from certify.cli import main
from certify.readers.partitioned import scheduling
from certify.solver.streamed import driver, shard_bound, state
from tests.partitioned.cases import chunked, mixture, verified, write_folder

POINTS, CLUSTERS = mixture(4000, 2, 3, 4)
KMEANS = {"objective": "kmeans", "gap": 0.01}


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "points", x=POINTS[:, 0], y=POINTS[:, 1], cluster=CLUSTERS)


def test_the_commands_solve_label_audit_and_verify_a_folder(folder, tmp_path, capsys):
    proof, labels, options = (
        tmp_path / "p.proof",
        tmp_path / "labels",
        ["--objective", "kmeans", "--gap", "0.01", "--json"],
    )
    solve = ["solve", str(folder), "-k", "3", *options, "--save", str(proof), "--output", str(labels)]
    assert main(solve) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["status"], record["columns"], record["n"]) == ("within_gap", ["x", "y"], 4000)
    written = pd.read_parquet(labels)
    assert (len(os.listdir(labels)), written.row.tolist()) == (4, list(range(4000)))
    nearest = np.linalg.norm(POINTS[:, None] - record["center_coordinates"], axis=2).argmin(axis=1)
    assert np.array_equal(written.cluster, nearest)
    assert main(solve) == 2
    assert "exists already" in capsys.readouterr().err
    assert main(["audit", str(folder), "--labels", "cluster", *options]) == 0
    assert json.loads(capsys.readouterr().out)["upper_bound"] >= record["lower_bound"]
    script = (
        "import sys; from certify.cli import main; sys.exit(main(sys.argv[1:]) or 'numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "verify", proof, folder], check=True)
    (folder / "part-10.parquet").unlink()
    assert main(["verify", str(proof), str(folder)]) == 1
    assert "'part-10.parquet' is missing" in capsys.readouterr().out


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def overwritten(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(200) + content[204:])


def with_a_gap(path):
    pd.read_parquet(path).assign(y=lambda rows: rows.y.mask(rows.index == 777)).to_parquet(path)


def nudged(path):
    rows = pd.read_parquet(path)
    rows.loc[5, "x"] = np.nextafter(rows.x[5], 99)
    rows.to_parquet(path, row_group_size=500)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (cut_short, "part-5.parquet is damaged"),
        (overwritten, "part-5.parquet is damaged"),
        (with_a_gap, "part-5.parquet, row 777, column 'y': the coordinate is NaN"),
        (lambda path: pd.read_parquet(path)[["x"]].to_parquet(path), "part-5.parquet has no column 'y'"),
    ],
)
def test_a_bad_file_is_named(folder, harm, cause):
    harm(folder / "part-5.parquet")
    with pytest.raises(InputError, match=cause):
        certify.solve(folder, 3, **KMEANS)


@pytest.mark.parametrize(("harm", "cause"), [(os.remove, "is missing"), (nudged, "has changed")])
def test_a_file_that_changes_between_passes_is_named(folder, tmp_path, harm, cause):
    found, path = certify.solve(folder, 3, **KMEANS), tmp_path / "p.proof"
    verified(found, folder, path)
    with pytest.raises(InputError, match=f"part-5.parquet {cause}"):
        certify.solve(
            folder, 3, **KMEANS, progress=lambda now: now.lower_bound or harm(folder / "part-5.parquet")
        )
    with pytest.raises(InputError, match=f"part-5.parquet {cause}"):
        found.labels.compute()
    assert "part-5.parquet" in certify.verify(path, folder).reason


def test_a_missing_file_is_noticed_if_the_folder_lists_it(tmp_path):
    dd.from_array(POINTS, 1000, ["x", "y"]).to_parquet(tmp_path, write_metadata_file=True)
    assert certify.solve(tmp_path, 3, objective="kmeans", gap=1).instance.source.columns == ("x", "y")
    (tmp_path / "part.2.parquet").unlink()
    with pytest.raises(InputError, match=r"part\.2\.parquet is missing"):
        certify.solve(tmp_path, 3, **KMEANS)


@pytest.mark.parametrize("read", [1, 2, 3])
@pytest.mark.parametrize(
    ("fault", "cause"), [(lambda block: 1 / 0, "can't be read: ZeroDivision"), (np.negative, "has changed")]
)
def test_a_chunk_that_fails_or_changes_in_any_pass_is_named(read, fault, cause):
    reads = Counter()

    def flaky(block, block_id=None):
        reads[block_id] += 1
        return (
            fault(block)
            if block_id == (3, 0) and reads[block_id] >= read + (read == 1 and fault is np.negative)
            else block
        )

    with pytest.raises(InputError, match=f"partition 3 {cause}"):
        certify.solve(chunked(POINTS).map_blocks(flaky, meta=POINTS[:0]), 3, objective="kmeans", gap=1e-3)


@pytest.mark.parametrize("rows", [1000, 4000])
@pytest.mark.parametrize("delayed", [1, 2, 3])
def test_a_pass_that_waited_long_does_not_end_the_solve(delayed, rows, monkeypatch):
    """The clock that times the passes jumps by a day in one of them, while the deadline is far off."""
    monkeypatch.setattr(shard_bound, "PARAMS", shard_bound.PARAMS._replace(rows=rows))
    reads, options = Counter(), {"objective": "kmeans", "gap": 1e-3, "time_limit": 3600}
    usual = certify.solve(chunked(POINTS), 3, **options)

    def counted(block, block_id=None):
        reads[block_id] += 1
        return block

    clock = SimpleNamespace(perf_counter=lambda: 86400.0 * (reads[2, 0] >= delayed))
    for module in (driver, state):
        monkeypatch.setattr(module, "time", clock)
    found = certify.solve(chunked(POINTS).map_blocks(counted, meta=POINTS[:0]), 3, **options)
    assert reads[2, 0] >= delayed
    assert (found.status, found.optimum) == ("within_gap", usual.optimum)


def test_a_worker_that_dies_in_each_pass_changes_nothing(tmp_path, monkeypatch):
    """The workers are threads of this process, so one dies by closing without a word while it holds a task."""
    distributed = pytest.importorskip("distributed")
    options = {
        "processes": False,
        "protocol": "tcp://",
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        dask.config.set(
            {"distributed.comm.timeouts.connect": "5s"}
        ),  # how long others wait for a dead worker
        distributed.LocalCluster(n_workers=4, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def deadly(block, block_id=None):
            log = tmp_path / "reads"
            if block_id == (2, 0):
                with log.open("a") as file:
                    file.write(".")
                if log.stat().st_size in (1, 3, 5):
                    worker = distributed.get_worker()
                    worker.loop.add_callback(worker.close, executor_wait=False)
                    while worker.status.name == "running":
                        os.sched_yield()
            return block

        data = chunked(POINTS).map_blocks(deadly, meta=POINTS[:0])
        there = certify.solve(data, 3, objective="kmeans", gap=1e-3, time_limit=None, executor=client)
        assert len(client.nthreads()) == 1
        here = certify.solve(chunked(POINTS), 3, objective="kmeans", gap=1e-3, time_limit=None)
        assert (there.optimum, there.centers.tolist()) == (here.optimum, here.centers.tolist())
        certify.save(there, tmp_path / "p.proof")
        assert certify.verify(tmp_path / "p.proof", data, client).valid
        frame = dd.from_array(POINTS, 1000, ["x", "y"])
        for kept in map(client.persist, (chunked(POINTS), frame)):
            assert certify.verify(tmp_path / "p.proof", kept, client).valid
        cluster.scale(0)
        while client.nthreads():
            os.sched_yield()
        monkeypatch.setattr(scheduling, "PATIENCE_SECONDS", 0)
        with pytest.raises(InputError, match="no worker"):
            certify.solve(data, 3, **KMEANS, executor=client)
