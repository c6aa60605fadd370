"""networkx graphs."""

from numbers import Real
from typing import Any

import numpy as np

from certify.model.arrays import LARGEST_VALUE
from certify.model.errors import InputError, shown
from certify.model.instance import ProblemKeywords, Source
from certify.readers.names import as_list, names_a_column
from certify.readers.network import network_reading
from certify.readers.reading import Reading


def read_graph(graph: Any, keywords: ProblemKeywords) -> Reading:
    """`columns` names the attribute of edges that is their length, and `weights` may name one of nodes."""
    nodes, edges = list(graph), list(graph.edges(data=True))
    if not nodes:
        raise InputError("the graph has no nodes")
    attribute = _length_attribute(edges, keywords.get("columns"))
    lengths = [1.0 if attribute is None else data.get(attribute) for _, _, data in edges]
    for (tail, head, _), length in zip(edges, lengths, strict=True):
        if not isinstance(length, Real) or not (0 <= float(length) <= LARGEST_VALUE or length == np.inf):
            raise InputError(
                f"the edge from {shown(tail)} to {shown(head)} has the {attribute} {shown(length)}, "
                "but a length must be a number of 0 or more"
            )
    place = {node: at for at, node in enumerate(nodes)}
    tails, heads = (np.array([place[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    source = Source(recipe={} if attribute is None else {"columns": [attribute]})
    weighing, weights = keywords.get("weights"), None
    if names_a_column(weighing, lambda name: any(name in data for data in graph.nodes.values()) or None):
        if lacking := [node for node in nodes if weighing not in graph.nodes[node]]:
            raise InputError(f"weights: the node {shown(lacking[0])} has no attribute {shown(weighing)}")
        weights, source.recipe["weights"] = [graph.nodes[node][weighing] for node in nodes], weighing
    reading = network_reading(nodes, (tails, heads, np.array(lengths)), graph.is_directed(), source, keywords)
    if weights is not None:
        reading.settled["weights"] = weights
    return reading


def _length_attribute(edges: list[Any], wanted: Any) -> str | None:
    """None if edges carry no numbers, and so count 1 each."""
    if wanted is not None:
        if len(as_list(wanted)) != 1 or not isinstance(as_list(wanted)[0], str):
            raise InputError("for a graph, columns names the one attribute of edges that is their length")
        return str(as_list(wanted)[0])
    if any("weight" in data for _, _, data in edges):
        return "weight"
    numeric = {str(name) for _, _, data in edges for name, value in data.items() if isinstance(value, Real)}
    if len(numeric) > 1 or numeric - {"length", "distance"}:
        raise InputError(
            f"the edges have no 'weight'; name their length with columns, among {shown(sorted(numeric))}"
        )
    return numeric.pop() if numeric else None
