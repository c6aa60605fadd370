"""What each cluster holds and costs."""

from dataclasses import replace

import numpy as np

from certify.proof.checker.conditions import left_out_costs
from certify.proof.checker.distances import Distances
from certify.proof.statement import checker_problem
from certify.results.clustering import Clustering, centre_name, cluster_name
from certify.results.problem_text import client_noun
from certify.text.numbers import about, percent
from certify.text.sections import Section
from certify_lp.runtime.arrays import Floats


def client_costs(clustering: Clustering) -> Floats:
    """Each client's weighted cost at its centre, or its penalty if it is left out and no outlier."""
    instance = clustering.instance
    problem, served = (
        checker_problem(instance),
        np.flatnonzero((instance.weights > 0) & (clustering.labels >= 0)),
    )
    chosen = clustering.labels[served]
    if clustering.center_indices is None:
        problem = replace(problem, sites=clustering.centers)
    else:
        chosen = clustering.center_indices[chosen]
    costs = np.zeros(instance.n_clients)
    costs[served] = Distances(problem).costs(served, chosen, side=+1)
    if len(left_out := clustering.left_out):
        costs[left_out] = left_out_costs(replace(problem, weights=instance.weights[left_out]), +1)
    return costs


def cluster_section(clustering: Clustering, most: int, title: str = "The clusters") -> Section:
    """A table of the clusters: all of them, or the `most` that cost most."""
    instance, k = clustering.instance, clustering.k
    sizes, weights, costs = (
        np.bincount(clustering.labels + 1, each, k + 1)[1:]
        for each in (None, instance.weights, client_costs(clustering))
    )
    shown = np.arange(k) if k <= most else np.argsort(-costs, kind="stable")[:most]
    columns = {
        "cluster": [cluster_name(clustering, at) for at in shown],
        f"{client_noun(instance)}s": [f"{size:,}" for size in sizes[shown]],
        "weight": [about(weight) for weight in weights[shown]],
        "cost": [about(cost) for cost in costs[shown]],
        "share": [percent(cost / (costs.sum() or 1), 2) for cost in costs[shown]],
        "centre": [centre_name(clustering, at) for at in shown],
    }
    if (instance.weights == 1).all():
        del columns["weight"]
    title += f": the {most} costliest of {k:,}" if k > most else ""
    return Section(title, table=[list(columns), *zip(*columns.values(), strict=True)])
