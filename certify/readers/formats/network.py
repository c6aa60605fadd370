"""From nodes and edges, wherever they were read, to distances."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.paths import shortest_paths
from certify.readers.name_lists import listed
from certify.readers.names import positions
from certify.readers.reading import Reading, distances_only
from certify_lp.runtime.arrays import Floats, Ints


def network_reading(
    nodes: Sequence[Any],
    edges: tuple[Ints, Ints, Floats],
    directed: bool,
    source: Source,
    keywords: ProblemKeywords,
) -> Reading:
    """Every node is a client. `candidates` names the nodes that may be centres."""
    settled = distances_only(source.name or "a graph", keywords)
    if keywords.get("symmetric"):
        raise InputError("symmetric doesn't apply to a network; format='edges' makes links run both ways")
    settled["candidates"], settled["symmetric"] = None, False
    targets, sites, recipe = None, nodes, source.recipe
    if keywords.get("candidates") is not None:
        found = positions("candidates", listed(keywords["candidates"], nodes, keywords), nodes)
        if not found or len(set(found)) < len(found):
            raise InputError("candidates must name at least one node, and none twice")
        targets = np.array(found)
        sites = [nodes[at] for at in found]
        recipe = recipe | {"candidates": [str(site) for site in sites]}
    tails, heads, lengths = edges
    distances = shortest_paths(len(nodes), tails, heads, np.asarray(lengths, float), directed, targets)
    source = replace(source, client_names=nodes, candidate_names=sites, recipe=recipe, is_network=True)
    return Reading(distances, source, settled)
