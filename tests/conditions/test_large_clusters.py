"""Large clusters offer only some of their members for an exchange."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import certify
from certify.solver.discrete import assignment_kernels as kernels


def test_the_loosest_members_come_first_and_none_is_lost():
    costs, members = np.random.default_rng(0).random((500, 5)), np.arange(500)
    noted, losses = np.empty(kernels._PARTNERS + 1), costs[:, 1:4].min(axis=1) - costs[:, 0]
    kernels._loosest_first(costs, np.arange(5), np.tile(np.arange(5), (500, 1)), 0, members, noted)
    loosest = np.argsort(losses)[: kernels._PARTNERS]
    assert noted[:-1].tolist() == losses[loosest].tolist()
    assert members[: kernels._PARTNERS].tolist() == loosest.tolist()
    assert sorted(members) == list(range(500))


def test_full_clusters_get_nearly_the_cheapest_assignment():
    points = np.random.default_rng(0).lognormal(sigma=0.5, size=(600, 2))
    apart = cdist(points, points[:3])
    seats = apart.repeat(200, axis=1)
    found = certify.solve(points, 3, gap=1, candidates=points[:3], capacities=200)
    assert found.upper_bound <= 1.002 * seats[linear_sum_assignment(seats)].sum()
