"""Runs a graph of tasks on Dask's local scheduler, on the user's executor or on a cluster."""

import sys
import time
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

import dask.system
import dask.threaded
from dask.base import get_scheduler
from dask.core import get_dependencies

from certify.errors import InputError
from certify_lp.runtime.deadline import Deadline

Graph = dict[Any, Any]
_POLL_SECONDS = 0.1
PATIENCE_SECONDS = 60.0
"""A cluster may be without workers for so long, as while they start or restart."""


class ClusterError(InputError):
    """The cluster can't run tasks, whichever they are."""


def computed(graph: Graph, key: Any, executor: Any, deadline: Deadline | None = None) -> Any:
    """Raises OutOfTime on a cluster. Elsewhere the tasks themselves watch the deadline."""
    graph = _needed(graph, key)
    if client := _client(executor):
        return _on_cluster(client, graph, key, deadline or Deadline())
    with suppress(BrokenExecutor):
        return (get_scheduler(scheduler=executor) or dask.threaded.get)(graph, key)
    return dask.threaded.get(graph, key)  # what an executor has lost is done here


def worker_count(executor: Any) -> int:
    """The tasks that run at once."""
    if client := _client(executor):
        return max(1, sum(client.nthreads().values()))
    return int(
        getattr(executor, "_max_workers", None)
        or dask.config.get("num_workers", None)
        or dask.system.CPU_COUNT
    )


def _client(executor: Any) -> Any:
    """The Dask client that is meant. Without an executor, that is Dask's default client if there is one."""
    if "distributed" not in sys.modules:
        return None
    owner = (
        getattr(get_scheduler(), "__self__", None)
        if executor is None
        else getattr(executor, "_client", executor)
    )
    return owner if isinstance(owner, sys.modules["distributed"].Client) else None


def _needed(graph: Graph, key: Any) -> Graph:
    kept, waiting = {}, [key]
    while waiting:
        if (key := waiting.pop()) not in kept and key in graph:
            kept[key] = graph[key]
            waiting += get_dependencies(graph, key)
    return kept


def _on_cluster(client: Any, graph: Graph, key: Any, deadline: Deadline) -> Any:
    future, staffed_at = client.get(graph, [key], sync=False)[0], time.monotonic()
    try:
        while not future.done():
            deadline.check()
            with suppress(TimeoutError):
                future.exception(_POLL_SECONDS)
            if future.done() or client.nthreads():
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > PATIENCE_SECONDS:
                raise ClusterError(f"the Dask scheduler has had no worker for {PATIENCE_SECONDS:g} seconds")
        if future.cancelled():
            raise ClusterError("the Dask scheduler has cancelled the work, or has gone away")
        return future.result()
    finally:
        future.release()
