"""Certificates for the tests of stability."""

import math
from dataclasses import replace

import numpy as np

import certify
from certify.readers import read_instance
from certify.solver.postsolve import clustering_at, postsolve
from certify.solver.presolve import presolve
from certify_lp.bracket import Bracket
from certify_lp.runtime.deadline import Deadline
from tests.brute_force import awkward_problem, exact_costs, optimum


def solved_awkward_problems(seeds):
    for seed in seeds:
        data, k, keywords = awkward_problem(seed)
        if optimum(exact_costs(data, **keywords), k, keywords.get("fixed", ())) < math.inf:
            yield data, keywords, certify.solve(data, k, gap=0, **keywords)


def certificate_at(data, centres, **keywords):
    """These centres, with nothing proved about them."""
    instance = read_instance(data, **{"centers": "data"} | keywords)
    clustering = clustering_at(instance, np.sort(centres))
    empty = postsolve(presolve(instance), len(centres), Bracket(0, Deadline()), certify.Status.STALLED)
    return replace(empty, clustering=clustering)


def proposition_5_8(k, eps):
    """Distances from the k² clients to the optimal centres 0..k−1 and the local ones k..2k−1."""
    from scipy.sparse.csgraph import shortest_path

    edges, clients = np.zeros((k * k + 2 * k,) * 2), np.arange(k * k)
    edges[clients, k * k + clients // k] = 1 + eps / 3
    edges[clients, k * k + k + clients % k] = 3
    return shortest_path(edges, directed=False)[: k * k, k * k :]
