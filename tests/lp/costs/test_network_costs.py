"""The searches list what the matrix of all shortest paths holds."""

import pickle

import numpy as np
import pytest

from certify.readers import read_instance
from certify.solver.network import paths_of
from certify.solver.presolve import presolve
from certify_lp.costs.network import NetworkCosts
from certify_lp.costs.paths import Paths
from certify_lp.geometry.graph import neighbourly_order
from tests.networks import as_large, awkward_network, roads, typical_length


def costs_and_table(seed, n=150):
    graph, keywords = awkward_network(seed, n)
    limit = 6 * typical_length(graph) if seed % 3 == 0 else np.inf
    with as_large():
        instance = read_instance(graph, **keywords, penalty=1, max_distance=limit if limit < np.inf else None)
    presolved, distances = presolve(instance), np.asarray(instance.network)
    rows = np.argsort(presolved.client_groups)[-len(presolved.weights) :]
    table = np.where(distances <= limit, distances**instance.power, np.inf)[rows][:, presolved.candidate_rows]
    return presolved.costs.unpriced, table * presolved.weights[:, None]


@pytest.mark.parametrize("seed", range(36))
def test_the_pairs_below_any_radii_and_the_nearest_centres_are_those_of_the_matrix(seed):
    (costs, table), rng = costs_and_table(seed), np.random.default_rng(seed)
    n, m = table.shape
    # Radii lie just above a cost, where rounding would lose the pair.
    radii = np.nextafter(np.sort(table)[np.arange(n), rng.integers(0, m // 3, n)], np.inf)
    radii = np.where(rng.random(n) < 0.3, 0, radii * (1 + costs.relative_error))
    for candidates in (np.arange(m), np.arange(m)[::-7], np.array([3, 3, 1])):
        start, end, client, cost = costs.gather(radii, candidates)
        for j, a, b in zip(candidates, start, end, strict=True):
            assert (np.diff(client[a:b].astype(int)) > 0).all()
            assert set(np.flatnonzero(table[:, j] * (1 + costs.relative_error) < radii)) <= set(client[a:b])
            assert np.allclose(cost[a:b], table[client[a:b], j], costs.relative_error, costs.absolute_error)
    centres = rng.integers(0, m, 9)
    found, at_centres = costs.nearest(centres), np.minimum(table[:, centres], costs.big_m)
    assert np.array_equal(found[1:], np.sort(at_centres).T[:3])
    assert np.array_equal(found.position < 0, np.isinf(table[:, centres]).all(axis=1))
    served = found.position >= 0
    assert np.array_equal(at_centres[served, found.position[served]], found.first[served])
    if costs.integral:
        assert np.array_equal(found.position[served], at_centres.argmin(axis=1)[served])
    assert np.array_equal(table[np.arange(n), costs.closest_candidates(np.arange(n))], table.min(axis=1))


def test_the_searches_start_from_the_clients_where_those_are_few(monkeypatch):
    with as_large():
        costs = presolve(read_instance(roads(20))).costs.of_clients(np.arange(0, 400, 40))
    counts, listed = [], Paths.listed
    monkeypatch.setattr(Paths, "listed", lambda *all_: counts.append(len(all_[3])) or listed(*all_))
    assert costs.dense(np.arange(400)).shape == (400, 10)
    assert counts == [10]


def test_runs_of_the_order_are_compact_whatever_the_numbers_of_the_nodes():
    shuffled = np.random.default_rng(0).permutation(1600)
    order = shuffled[neighbourly_order(read_instance(roads(40)).network.backward[shuffled][:, shuffled])]
    assert sorted(order) == list(range(1600))
    extents = sum(np.ptp(axis.reshape(-1, 64), axis=1) for axis in divmod(order, 40))
    assert np.median(extents) < 28  # a square has 14, and a random run 76


def test_sources_that_share_few_paths_still_get_their_own_distances():
    with as_large():
        instance = read_instance(roads(36, directed=True))
    shuffled = np.random.default_rng(0).permutation(1296)  # so that neighbouring numbers lie far apart
    paths, everyone = paths_of(instance, instance.network, shuffled), np.arange(1296)
    costs = NetworkCosts(paths, everyone, everyone, np.ones(1296), 1, True)
    assert np.array_equal(costs.dense(everyone[:40]).T, instance.network[:, shuffled[:40]][shuffled])


def test_scratch_space_stays_behind_when_costs_are_sent_to_a_worker():
    costs = presolve(read_instance(roads(39))).costs
    before, row = len(pickle.dumps(costs)), costs.dense(np.array([5]))
    assert len(sent := pickle.dumps(costs)) == before
    assert np.array_equal(pickle.loads(sent).dense(np.array([5])), row)
