"""Starts for the free search that the bound suggests: its fractional openings, rounded and swapped over the master."""

import numpy as np

from certify.solver.continuous import moves
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.lloyd import descend
from certify.solver.discrete.swaps import swap_search
from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.geometry.point_set import PointSet
from certify_lp.problem import LocationProblem, solution_at

_SWAPPED_FROM_K = 12
"""With fewer centres, rounding alone finds what swaps would."""


def follow(search: IteratedSearch, master: RestrictedMaster, draws: int) -> bool:
    """Try some roundings of the master's openings, and say whether one beat the best. Raises OutOfTime."""
    k, cloud, random, deadline = search.k, search.cloud, search.random, search.deadline
    used, before = master.openings > 0, search.best.cost
    if np.count_nonzero(used) < k:
        return False
    support = PointSet(master.sites[used], master.openings[used], 2)
    for _ in range(draws):
        deadline.check()
        centres = descend(support, moves.kmeans_plusplus(support, k, random, deadline), deadline).centres
        if k >= _SWAPPED_FROM_K and not search.best.assignment:
            start = np.unique(PointSet(centres, np.ones(k), 2).fit(master.sites).labels)
            if len(start) == k:
                problem = LocationProblem(master.costs(), k)
                centres = master.sites[
                    swap_search(problem, solution_at(problem.costs, start), random, deadline).centres
                ]
        donor = descend(cloud, centres, deadline, 1e-5 / k)
        if search.try_fit(donor):
            continue
        # With many centres a rounding is better in some regions and worse in others.
        for _ in range(min(k // 8, 16)):
            deadline.check()
            if graft := moves.grafted(cloud, search.best, donor.centres, random):
                search.try_fit(graft)
    return search.best.cost < before
