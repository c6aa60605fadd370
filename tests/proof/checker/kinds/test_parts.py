import contextlib
import itertools
from dataclasses import asdict
from fractions import Fraction

import numpy as np
import pytest

import certify
from certify.proof.checker import derived_lower_bound
from certify.proof.checker.kinds.elimination import least_by_elimination
from certify.proof.checker.kinds.parts import CLAIM_FIELDS, least_sum
from certify.proof.checker.kinds.tree_savings import Table
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from certify.solver.discrete import driver
from certify_lp.branch_and_cut.cuts import rounds
from certify_lp.branch_and_cut.record import tree_evidence
from tests.brute_force import exact_costs, optimum
from tests.islands import islands, optimum_by_highs


def derive(instance, k, fields):
    groups = np.arange(instance.n_clients), np.arange(instance.n_candidates)
    return derived_lower_bound(checker_problem(instance), k, *groups, "parts", fields)


def eliminated(matrix, labels, caps, prices):
    """Evidence with a claim for each part and price, and nothing from the root."""
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    clients = [np.union1d(np.flatnonzero(matrix[:, sites].min(axis=1) <= caps), [0]) for sites in members]
    claims = [(label, len(sites), price) for label, sites in enumerate(members) for price in prices]
    return {
        **asdict(tree_evidence(None)),
        "order": np.concatenate([np.arange(size) for _, size, _ in claims]),
        "root": np.zeros((2, len(matrix))),
        "exponent": np.zeros(1, int),
        "labels": labels,
        "caps": caps,
        "n_clients": np.array([len(each) for each in clients]),
        "clients": np.concatenate(clients),
        "claims": np.array(
            [[label, size, *[0] * (len(CLAIM_FIELDS) - 1), size] for label, size, _ in claims]
        ),
        "prices": np.array([price for *_, price in claims], float),
    }


def test_elimination_finds_what_enumeration_does():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        n, m = rng.integers(1, 9, 2)
        scale = 10.0 ** rng.integers(-100, 100)
        costs = np.where(rng.random((n, m)) < 0.5, rng.random((n, m)) * scale, np.inf)
        caps, opening, fixed = (
            rng.random(n) * 2 * scale,
            rng.random(m) * scale,
            np.flatnonzero(rng.random(m) < 0.1),
        )
        site, client = np.nonzero(np.inf > costs.T)
        pairs = Table(client, site, costs[client, site])
        least = least_by_elimination(pairs, caps, opening, fixed, rng.permutation(m))[0]
        exact = min(
            sum(
                map(
                    Fraction,
                    [*opening[chosen], *np.minimum(caps, costs[:, chosen].min(axis=1, initial=np.inf))],
                )
            )
            for chosen in map(np.array, itertools.product([False, True], repeat=m))
            if chosen[fixed].all()
        )
        assert exact * (1 - 1e-13) <= least <= exact, seed


def test_the_centres_are_shared_as_enumeration_does():
    rng = np.random.default_rng(0)
    for _ in range(200):
        tables = [rng.integers(0, 30, rng.integers(2, 6)).astype(float) for _ in range(rng.integers(1, 5))]
        tables[0][0], k = np.inf, rng.integers(1, 9)
        ways = [way for way in itertools.product(*(range(len(table)) for table in tables)) if sum(way) <= k]
        costs = {way: sum(table[count] for table, count in zip(tables, way, strict=True)) for way in ways}
        least, shares = least_sum(tables, k)
        assert least == costs[tuple(shares)] == min(costs.values())


def test_no_parts_caps_or_prices_give_a_false_bound():
    n_tight = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        matrix, k = rng.integers(0, 20, (7, 6)) * rng.choice([1, 0.3]), int(rng.integers(1, 5))
        labels = np.unique(rng.integers(0, rng.integers(1, 4), 6), return_inverse=True)[1]
        caps = np.sort(matrix)[np.arange(7), rng.integers(1, 5, 7)] + rng.choice([0, 0.5])
        fields = eliminated(matrix, labels, caps, rng.integers(0, 15, 3))
        bound = derive(read_instance(matrix, metric="precomputed"), k, fields)
        best = optimum(exact_costs(matrix, metric="precomputed"), k)
        assert bound <= best, seed
        n_tight += bound >= best - 1e-9
    assert n_tight > 10


@pytest.mark.parametrize(
    ("keywords", "edit", "reason"),
    [
        ({}, {"clients": np.array([0, 0]), "n_clients": np.array([1, 1])}, "lacks a client"),
        ({}, {"order": np.array([0, 0, 0])}, "each candidate once"),
        ({}, {"prices": np.array([-1.0, 0])}, "negative"),
        ({"penalty": 4}, {}, "a cap is out of range"),
        ({"outliers": 1}, {}, "doesn't hold for outliers"),
    ],
)
def test_what_would_overstate_the_bound_is_refused(keywords, edit, reason):
    matrix = np.array([[1.0, 2, 9], [9, 9, 3]])
    fields = eliminated(matrix, np.array([0, 0, 1]), np.array([8.0, 8]), [0])
    assert derive(read_instance(matrix, metric="precomputed"), 2, fields) == 4
    with pytest.raises(Rejected, match=reason):
        derive(read_instance(matrix, metric="precomputed", **keywords), 2, {**fields, **edit})


def test_an_order_whose_tables_would_fill_the_memory_is_refused():
    """The first candidate shares a client with each of the others."""
    pairs = Table(np.tile(np.arange(40), 2), np.append(np.zeros(40, int), np.arange(1, 41)), np.zeros(80))
    given = pairs, np.full(40, 5.0), np.ones(41), np.empty(0, int)
    assert least_by_elimination(*given, np.arange(41)[::-1])[0] == pytest.approx(1)
    with pytest.raises(Rejected, match="too large"):
        least_by_elimination(*given, np.arange(41))


@pytest.mark.thorough
def test_no_edit_of_a_tight_proof_gives_a_false_bound(monkeypatch):
    monkeypatch.setattr(rounds, "violated_cuts", lambda *_: [])
    monkeypatch.setattr(driver, "PARAMS", driver.PARAMS._replace(open_before_parts=1))
    rng, accepted = np.random.default_rng(0), 0
    for seed in range(12):
        matrix, k, keywords = islands(seed)
        result = certify.solve(matrix, k, gap=0, **keywords)
        fields, best = asdict(result.grounds.evidence), optimum_by_highs(matrix, k, **keywords)
        for _ in range(60 * ("claims" in fields)):
            name = rng.choice([name for name, array in fields.items() if array.size])
            edited = fields[name].copy()
            at = rng.integers(0, edited.size, rng.integers(1, 4))
            edited.flat[at] += (
                edited.flat[at] * rng.uniform(-1, 2) if edited.dtype.kind == "f" else rng.integers(-2, 3)
            )
            with contextlib.suppress(Rejected):
                assert derive(result.instance, k, {**fields, name: edited}) <= best * (1 + 1e-12)
                accepted += 1
    assert accepted > 50
