"""What given groups of a large network's nodes cost at the candidates that may be their centres."""

from collections.abc import Iterator

import numpy as np

from certify.problem.conditions import opening_costs
from certify.problem.instance import Instance, Objective
from certify.solver.network import unit_network_costs
from certify_lp.costs.medoid_kernels import least_totals, new_scratch
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.threads import parallel_map


def network_totals(instance: Instance, groups: list[Ints], weights: Floats) -> Iterator[Floats]:
    """For each group, its cost at the fixed candidates and at all that it may need; inf at the others.

    It needs its best one or, where opening costs give each group a candidate of its own, one for each group.
    """
    assert instance.network is not None
    m, targets, opening = instance.n_candidates, instance.network.targets, opening_costs(instance)
    costs = unit_network_costs(instance, instance.network, np.arange(m))
    paths, extras, count = (
        costs.paths,
        np.full(instance.n_clients, np.inf),
        len(groups) if len(opening) else 1,
    )
    extras[targets] = opening if len(opening) else 0
    forward, backward = paths.graph
    weights = weights * (instance.objective is not Objective.COVERAGE)

    def search(members: Ints) -> tuple[Ints, Floats]:
        members = np.random.default_rng(0).permutation(
            members
        )  # In a random order, few beat all before them.
        group = members.astype(np.uint32), weights[members], instance.power, paths.limit
        outer, inner = new_scratch(len(extras)), new_scratch(len(extras))
        totals = least_totals(forward, backward, *group, extras, count, outer, inner)[targets]
        return (found := np.flatnonzero(totals < np.inf)), totals[found]

    def at_fixed(candidate: int) -> list[float]:
        found = costs.nearest_at_once(np.array([candidate])).first
        return [
            float(weights[members] @ found[members]) if np.isfinite(found[members]).all() else np.inf
            for members in groups
        ]

    hosted = np.reshape(parallel_map(at_fixed, instance.fixed.tolist()), (-1, len(groups))).T
    for members, (found, totals), fixed in zip(groups, parallel_map(search, groups), hosted, strict=True):
        row = np.full(m, np.inf if len(members) else 0.0)
        row[found], row[instance.fixed] = totals, fixed
        yield row
