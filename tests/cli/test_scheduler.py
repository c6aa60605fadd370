"""Runs on a Dask cluster of two processes that listens on loopback only."""

import json
import multiprocessing
import os
import socket
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest

from certify import InputError, sweep
from certify.cli import main
from certify.cli.scheduler import connected
from certify_lp.semidefinite.bound import offer_semidefinite
from tests.brute_force import assert_proof_holds
from tests.eigenvalue_cases import blobs, bracket_at, rechecked

distributed = pytest.importorskip("distributed")
POINTS = blobs(150, 2, 4, 2.0)[0]


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def summary(rows):
    return [(row.k, row.orss, row.certificate.optimum, row.certificate.labels.tolist()) for row in rows]


class Deadly:
    """An executor whose second task ends the worker's process, the first time that it runs."""

    def __init__(self, executor, mark):
        self.executor, self.mark, self.count = executor, str(mark), 0

    def submit(self, function, item):
        def dying(mark, item):
            if not os.path.exists(mark):
                open(mark, "w").close()
                os._exit(1)
            return function(item)

        self.count += 1
        return self.executor.submit(partial(dying, self.mark) if self.count == 2 else function, item)


def test_a_sweep_survives_a_worker_that_dies(client, tmp_path):
    here = sweep(POINTS, range(2, 7))
    there = sweep(POINTS, range(2, 7), executor=Deadly(client.get_executor(pure=False), tmp_path / "died"))
    assert (tmp_path / "died").exists()
    assert summary(there) == summary(here)
    assert_proof_holds(there[1].certificate, POINTS, tmp_path / "row.proof")


def test_semidefinite_groups_give_the_same_bound_on_a_cluster(client, tmp_path):
    points, labels, cost = blobs(1100, 12, 4, 1.2)
    bounds = []
    for executor in (None, client, Deadly(client.get_executor(pure=False), tmp_path / "died")):
        bracket = bracket_at(cost, gap=0.02)
        offer_semidefinite(points, np.ones(1100), 4, labels, bracket, executor)
        bounds.append(bracket.lower)
    assert (tmp_path / "died").exists()
    assert 0.98 * cost <= min(bounds) == max(bounds) <= rechecked(points, np.ones(1100), 4, bracket)


@pytest.mark.quick
def test_the_command_takes_a_schedulers_address(client, tmp_path, capsys):
    np.savetxt(tmp_path / "points.csv", POINTS, delimiter=",", header="x,y", comments="")
    arguments = ["sweep", str(tmp_path / "points.csv"), "-k", "2..3", "--json"]
    with distributed.get_task_stream(client) as stream:
        assert main([*arguments, "--scheduler", client.scheduler.address]) == 0
    assert len(stream.data) == 2
    assert json.loads(capsys.readouterr().out)


def test_a_pool_of_processes_serves_too():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert summary(sweep(POINTS, [2, 4], executor=executor)) == summary(sweep(POINTS, [2, 4]))


def test_an_address_where_nothing_answers_gets_a_clear_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"), connected(address, timeout=0.3):
            pass
