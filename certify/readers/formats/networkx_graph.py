"""networkx graphs, and the files that networkx reads: GraphML and its own edge lists."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import LARGEST_VALUE
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.network import network_reading
from certify.readers.names import as_list, names_a_column
from certify.readers.reading import Reading
from certify.readers.tables.numbers import is_number, is_whole
from certify.readers.tables.source_file import SourceFile
from certify_lp.runtime.arrays import Floats

_LENGTHS = ("weight", "length", "distance", "travel_time")
_PLACES = (("lon", "lat"), ("lng", "lat"), ("long", "lat"), ("longitude", "latitude"), ("x", "y"), ("pos",))


def load_graph(file: SourceFile, kind: str, directed: bool) -> Any:
    import networkx as nx

    try:
        if kind == "graphml":
            graph = nx.parse_graphml(file.text, force_multigraph=True)
        else:
            graph = nx.parse_edgelist(
                file.text.split("\n"), create_using=nx.MultiDiGraph if directed else nx.MultiGraph
            )
            if graph.number_of_edges() < sum(
                bool(line.partition("#")[0].strip()) for line in file.text.split("\n")
            ):
                raise ValueError("a line has only one node")
    except (nx.NetworkXError, SyntaxError, TypeError, ValueError, KeyError) as error:
        raise InputError(f"{file.name} is a graph that networkx can't read: {error}") from None
    if all(is_whole(node) and str(int(node)) == node for node in graph):
        graph = nx.relabel_nodes(graph, int)
    return graph


def _number(value: Any) -> Any:
    """osmnx writes every attribute as text."""
    try:
        return float(value) if isinstance(value, str) and is_number(value) else value
    except ValueError:
        return value


def read_graph(graph: Any, name: str | None, keywords: ProblemKeywords) -> Reading:
    """`columns` names the attribute of edges that is their length, and `weights` may name one of nodes."""
    nodes, edges = list(graph), list(graph.edges(data=True))
    if not nodes:
        raise InputError("the graph has no nodes")
    attribute = _length_attribute(edges, keywords.get("columns"))
    lengths = [1.0 if attribute is None else _number(data.get(attribute)) for _, _, data in edges]
    for (tail, head, _), length in zip(edges, lengths, strict=True):
        if not isinstance(length, Real) or not (0 <= float(length) <= LARGEST_VALUE or length == np.inf):
            raise InputError(
                f"the edge from {shown(tail)} to {shown(head)} has the {attribute} {shown(length)}, "
                "but a length must be a number of 0 or more"
            )
    place = {node: at for at, node in enumerate(nodes)}
    tails, heads = (np.array([place[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    source = Source(name, recipe={} if attribute is None else {"columns": [attribute]})
    if (located := _coordinates(graph)) is not None:
        source = replace(
            source, layout=located[0], is_geographic=located[1], links=np.column_stack([tails, heads])
        )
    weighing, weights = keywords.get("weights"), None
    if names_a_column(weighing, lambda name: any(name in data for data in graph.nodes.values()) or None):
        weights = {node: _number(data[weighing]) for node, data in graph.nodes.items() if weighing in data}
        if not weights:
            raise InputError(
                f"weights: there is no such file, and no node has the attribute {shown(weighing)}"
            )
        source.recipe["weights"] = weighing
    reading = network_reading(nodes, (tails, heads, np.array(lengths)), graph.is_directed(), source, keywords)
    if weights is not None:
        reading.settled["weights"] = weights
    return reading


def _coordinates(graph: Any) -> tuple[Floats, bool] | None:
    """East and north for each node, if all have them, and whether they are degrees."""
    titles = {str(name).casefold(): name for name in next(iter(graph.nodes.values()))}
    for names in _PLACES:
        try:
            cells = [[data[titles[name]] for name in names] for data in graph.nodes.values()]
            places = np.array(cells, np.float64).reshape(len(cells), 2)
        except (KeyError, TypeError, ValueError):
            continue
        is_geographic = names[0].startswith("l") or "4326" in str(graph.graph.get("crs"))  # as osmnx says it
        if np.isfinite(places).all():
            return places, is_geographic and bool((np.abs(places) <= (360, 90)).all())
    return None


def _length_attribute(edges: list[Any], wanted: Any) -> str | None:
    """None if edges carry no numbers, and so count 1 each."""
    if wanted is not None:
        if len(as_list(wanted)) != 1 or not isinstance(as_list(wanted)[0], str):
            raise InputError("for a graph, columns names the one attribute of edges that is their length")
        return str(as_list(wanted)[0])
    if any("weight" in data for _, _, data in edges):
        return "weight"
    numeric = {
        str(name)
        for _, _, data in edges
        for name, value in data.items()
        if isinstance(value, Real) or name in _LENGTHS
    }
    if len(numeric) > 1 or numeric - {"length", "distance"}:
        raise InputError(
            f"the edges have no 'weight'; name their length with columns, among {shown(sorted(numeric))}"
        )
    return numeric.pop() if numeric else None
