"""The graph Γ of Theorem 5.3, and the pairs and test swaps that it gives. Nothing here looks at weights."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from certify.problem.instance import Instance, Objective
from certify.solver.presolve import unit_costs
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

Exchange = tuple[tuple[int, ...], tuple[int, ...]]
"""Local centres, and as many of the reference."""


def gamma_graph(instance: Instance, local: Ints, reference: Ints, deadline: Deadline) -> Any:
    """Joins each reference centre to its nearest local one. The two lists share no centre."""
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(local.tolist(), side="local", bipartite=0)
    graph.add_nodes_from(reference.tolist(), side="reference", bipartite=1)
    if len(local):
        nearest, distances = _nearest(
            replace(instance, objective=Objective.KMEDIAN), local, reference, deadline
        )
        edges = zip(reference.tolist(), local[nearest].tolist(), distances.tolist(), strict=True)
        graph.add_weighted_edges_from(edges, weight="distance")
    return graph


def degree_classes(graph: Any, swap_size: int) -> dict[str, tuple[int, ...]]:
    degrees = {node: graph.degree[node] for node, side in graph.nodes(data="side") if side == "local"}
    return {
        "zero": tuple(node for node, degree in degrees.items() if degree == 0),
        "low": tuple(node for node, degree in degrees.items() if 0 < degree <= swap_size),
        "high": tuple(node for node, degree in degrees.items() if degree > swap_size),
    }


def paired(graph: Any, classes: Mapping[str, tuple[int, ...]]) -> Iterator[Exchange]:
    """A centre of degree r takes r − 1 of degree 0, and is paired with its r neighbours."""
    unused = iter(classes["zero"])
    for centre in sorted(classes["low"] + classes["high"]):
        neighbours = tuple(sorted(graph[centre]))
        yield (centre, *(next(unused) for _ in neighbours[1:])), neighbours


def swaps_of(pair: Exchange, swap_size: int, tolls: Mapping[int, float]) -> list[Exchange]:
    """`tolls` bounds what it costs to reassign each local centre's clients."""
    local, reference = pair
    if len(local) <= swap_size:
        return [pair]
    leaving = (*local[1:], min(local[1:], key=tolls.__getitem__))
    return [((out,), (entering,)) for out, entering in zip(leaving, reference, strict=True)]


def _nearest(instance: Instance, local: Ints, reference: Ints, deadline: Deadline) -> tuple[Ints, Floats]:
    if instance.sites is not None:
        centres = replace(
            instance,
            rows=instance.sites[reference],
            candidates=instance.sites[local],
            weights=np.ones(len(reference)),
        )
        found = unit_costs(centres, np.arange(len(local))).nearest(np.arange(len(local)))
        return found.position, found.first
    # The shortest way through a client stands in for the distance: min_i (d_if + min_l d_il).
    to_local = unit_costs(instance, local).nearest(np.arange(len(local)))
    onward = np.where(to_local.position < 0, np.inf, to_local.first)
    costs = unit_costs(instance, reference)
    nearest, distances = np.zeros(len(reference), np.int64), np.empty(len(reference))
    for at in range(len(reference)):
        deadline.check()
        column = costs.dense(np.array([at]))[0]
        ways = np.where(column < costs.big_m, column, np.inf) + onward
        client = ways.argmin()
        nearest[at], distances[at] = max(to_local.position[client], 0), ways[client]
    return nearest, distances
