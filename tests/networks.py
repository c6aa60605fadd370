"""Awkward networks, which are read as large ones whatever their size."""

from unittest.mock import patch

import networkx as nx
import numpy as np

from certify.readers.formats import paths


def as_large():
    return patch.object(paths, "_MANY_NODES", 0)


def awkward_network(seed, n):
    """(graph, keywords), mixing one-way links, separate parts, ties, zeros, extreme scales and few clients."""
    rng = np.random.default_rng(seed)
    graph = nx.empty_graph(n, nx.MultiDiGraph if rng.random() < 0.5 else nx.MultiGraph)
    tails = np.tile(np.arange(n), rng.integers(2, 5))
    heads = (tails + rng.integers(-4, 5, len(tails))) % n
    lengths = [
        rng.integers(0, 4, len(tails)),
        rng.integers(1, 30, len(tails)) / 10,
        rng.random(len(tails)) * 10.0 ** rng.choice([-170, -9, 0, 30]),
        rng.random(len(tails)) ** 40,
    ][seed % 4].astype(float)
    lengths[rng.random(len(tails)) < rng.choice([0, 0, 0.2])] = np.inf
    names = rng.permutation(n)
    graph.add_weighted_edges_from(zip(names[tails].tolist(), names[heads].tolist(), lengths, strict=True))
    keywords = {"objective": str(rng.choice(["kmedian", "kmeans"]))}
    if rng.random() < 0.6:
        weights = rng.integers(1, 9, n) * rng.choice([1, 0.37]) * (rng.random(n) < rng.choice([0.1, 0.8]))
        weights[rng.integers(n)] = 1
        keywords["weights"] = weights
    if rng.random() < 0.3:
        keywords["candidates"] = rng.permutation(n)[: 2 * n // 3].tolist()
    return graph, keywords


def typical_length(graph):
    return float(np.median([length for *_, length in graph.edges(data="weight") if length < np.inf]))


def roads(side, directed=False):
    """A grid whose lengths are the same on every machine, and have no exact sums."""
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    graph = graph.to_directed() if directed else graph
    lengths = {(a, b): 0.5 + (a * a * 7919 + b * b * b * 31) % 1009 / 700 for a, b in graph.edges}
    nx.set_edge_attributes(graph, lengths, "weight")
    return graph
