"""Certificates for the tests of stability."""

import math

import numpy as np

import certify
from certify.model.reduction import reduce_instance
from certify.readers import read_instance
from certify.workflows.conclusion import clustering_at, conclude
from certify_lp.bracket import Bracket
from certify_lp.deadline import Deadline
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
    return conclude(reduce_instance(instance), len(centres), Bracket(0, Deadline()), clustering)
