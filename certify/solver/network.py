"""A large network as the solver takes it: its costs, and what its parts show about k."""

from typing import NamedTuple

import numpy as np

from certify.errors import NoSolution
from certify.problem.instance import Instance
from certify.problem.network import Network, components
from certify.proof.statement import checker_problem
from certify.solver.conditions import limit_of
from certify.text.numbers import counted
from certify_lp.costs.network import NetworkCosts
from certify_lp.costs.paths import Paths
from certify_lp.geometry.graph import graph_of, neighbourly_order
from certify_lp.runtime.arrays import Ints


class OrderedNetwork(NamedTuple):
    """Neighbouring clients and candidates have neighbouring numbers in `costs`. None are merged."""

    costs: NetworkCosts
    client_groups: Ints
    candidate_rows: Ints


def ordered_network(instance: Instance, network: Network, whole_weights: bool) -> OrderedNetwork:
    order = neighbourly_order(network.backward)
    rank, clients = np.argsort(order), np.flatnonzero(instance.weights[order] > 0)
    candidate_rows, client_groups = np.argsort(rank[network.targets]), np.full(len(order), -1)
    client_groups[order[clients]] = np.arange(len(clients))
    paths, sites = paths_of(instance, network, order), rank[network.targets[candidate_rows]]
    costs = NetworkCosts(
        paths, clients, sites, instance.weights[order[clients]], instance.power, whole_weights
    )
    return OrderedNetwork(costs, client_groups, candidate_rows)


def unit_network_costs(instance: Instance, network: Network, centres: Ints) -> NetworkCosts:
    """Unweighted, from all nodes in the user's order to these candidates."""
    everyone, sites = np.arange(instance.n_clients), network.targets[centres]
    return NetworkCosts(
        paths_of(instance, network), everyone, sites, np.ones(len(everyone)), instance.power, True
    )


def paths_of(instance: Instance, network: Network, order: Ints | None = None) -> Paths:
    """With the nodes numbered in this order, or else as the user has them."""
    stated = checker_problem(instance).matrix
    graph = graph_of(network.backward if order is None else network.backward[order][:, order])
    return Paths(graph, stated.longest, stated.error, not network.parts.any(), limit_of(instance))


def check_parts(instance: Instance, k: int) -> None:
    """Raises NoSolution if more than k parts of a network each need a centre of their own.

    Such a part has clients, and either no arc leaves it, or it is all that is left of a piece of the network.
    """
    if (network := instance.network) is None:
        return
    parts, pieces, arcs = network.parts, components(network.backward, "weak"), network.backward.tocoo()
    clients = np.flatnonzero(instance.weights > 0)
    is_shut_in = ~np.isin(parts[clients], parts[arcs.col[parts[arcs.col] != parts[arcs.row]]])
    is_elsewhere = ~np.isin(pieces[clients], pieces[clients[is_shut_in]])
    groups = np.append(parts[clients[is_shut_in]], len(parts) + pieces[clients[is_elsewhere]])
    sizes = np.sort(np.unique(groups, return_counts=True)[1])
    outliers = instance.conditions.get("outliers", 0)
    if sizes[: max(len(sizes) - k, 0)].sum() > outliers:
        everyone = f"all but {counted(outliers, 'outlier')}" if outliers else "every client"
        raise NoSolution(
            f"no choice of centres can serve {everyone} with k = {k}: the network has {len(sizes):,} parts "
            "whose clients can't reach a common node"
        )
