import contextlib
import math
from dataclasses import asdict
from fractions import Fraction

import numpy as np
import pytest

import certify
from certify.proof.checker import derived_lower_bound
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify.readers import read_instance
from tests.brute_force import awkward_problem, exact_costs, optimum

NO_CUTS = {
    "moduli": np.empty(0, int),
    "members": np.empty((0, 4), int),
    "member_sites": np.empty(0, int),
    "complemented": np.empty((0, 3), int),
}


def derive(instance, k, fields):
    """With no rows merged."""
    groups = np.cumsum(instance.weights > 0) - 1, np.arange(instance.n_candidates)
    return derived_lower_bound(checker_problem(instance), k, *groups, "tree", fields)


def test_the_root_bound_is_just_below_its_exact_value():
    for seed in range(400):
        data, k, keywords = awkward_problem(seed)
        keywords.pop("fixed", None)
        instance, rng = read_instance(data, **keywords), np.random.default_rng(seed)
        costs = [row for row, w in zip(exact_costs(data, **keywords), instance.weights, strict=True) if w]
        wanted = np.array(
            [float(rng.choice([c for c in row if c < math.inf])) for row in costs]
        ) * rng.uniform(0.5, 1)
        exponent = min(58 - math.frexp(wanted.sum())[1], 900)
        digits = np.floor(np.ldexp(wanted, exponent).astype(np.float32))
        multipliers = [Fraction(float(digit)) / Fraction(2) ** exponent for digit in digits]
        savings = [
            sum(max(lam - c, 0) for lam, c in zip(multipliers, column, strict=True))
            for column in zip(*costs, strict=True)
        ]
        exact = max(sum(multipliers) - sum(sorted(savings)[-k:]), 0)
        steps = np.array([[1, exponent, 0, 0, 0, 0]])
        bound = derive(instance, k, {"steps": steps, "digits": digits, "sites": np.empty(0, int), **NO_CUTS})
        is_whole = all(c == math.inf or c.denominator == 1 for row in costs for c in row)
        assert exact - 1e-12 * wanted.sum() <= bound <= (math.ceil(exact) if is_whole else exact), seed


@pytest.fixture(scope="module")
def trees():
    """Proofs with cuts or branches, each with the true optimum."""
    found = []
    for seed in range(12):
        data = np.random.default_rng(seed).random((50, 22))
        result = certify.solve(data, 4, gap=0, metric="precomputed")
        if len(result.grounds.evidence.steps) > 1:
            found.append(
                (
                    result.instance,
                    asdict(result.grounds.evidence),
                    optimum(exact_costs(data, metric="precomputed"), 4),
                )
            )
    assert any(len(fields["moduli"]) and len(fields["steps"]) > 3 for _, fields, _ in found)
    return found


@pytest.mark.thorough
def test_no_edit_of_a_tree_gives_a_false_bound(trees):
    """The proofs are tight, so anything that the checker granted too easily would pass the optimum."""
    rng, accepted = np.random.default_rng(0), 0
    for instance, fields, best in trees:
        for _ in range(200):
            name = rng.choice([name for name, array in fields.items() if array.size])
            edited = fields[name].copy()
            at = rng.integers(0, edited.size, rng.integers(1, 4))
            edited.flat[at] = (
                edited.flat[at] * rng.uniform(0, 3)
                if name == "digits"
                else edited.flat[at] + rng.integers(-2, 3)
            )
            with contextlib.suppress(Rejected):
                assert derive(instance, 4, {**fields, name: edited}) <= best
                accepted += 1
    assert accepted > 100


def test_a_missing_branch_is_refused(trees):
    for instance, fields, _ in trees:
        with pytest.raises(Rejected, match="missing"):
            derive(instance, 4, {**fields, "steps": fields["steps"][:-1]})


def test_closing_the_best_centres_lowers_the_bound_to_their_case(trees):
    for instance, fields, best in trees:
        exponent, n = fields["steps"][0, 1], instance.n_clients
        steps = np.array([[2, exponent, 18, 0, 0, 1], [1, 30, 0, 0, 0, 0]])
        dearer = np.floor(instance.matrix[:, 18:].min(axis=1) * 2.0**30).astype(np.float32)
        digits = np.append(fields["digits"][: 2 * n], dearer)
        assert instance.matrix[:, 18:].min(axis=1).sum() > best
        assert (
            derive(instance, 4, {"steps": steps, "digits": digits, "sites": np.arange(18), **NO_CUTS}) <= best
        )


def test_sums_that_would_wrap_around_give_no_bound():
    instance = read_instance(np.ones((2, 64)), metric="precomputed")
    fields = {"steps": np.array([[1, 0, 0, 0, 0, 0]]), "sites": np.empty(0, int), **NO_CUTS}
    assert derive(instance, 32, {**fields, "digits": np.full(2, 2.0**58, np.float32)}) == 0
    with pytest.raises(Rejected, match="out of range"):
        derive(instance, 32, {**fields, "digits": np.full(2, 2.0**62, np.float32)})


def test_multipliers_that_overflow_as_floats_are_refused():
    """Less an infinite cost they are no number, which would hide the one candidate of the second client."""
    matrix = np.full((2, 40), np.inf)
    matrix[0, :39] = matrix[1, 39] = 1
    fields = {"digits": np.array([2.0**25, 2.0**25 + 4]), "sites": np.empty(0, int), **NO_CUTS}
    instance = read_instance(matrix, metric="precomputed")
    assert derive(instance, 2, {**fields, "steps": np.array([[1, -900, 0, 0, 0, 0]])}) == 0
    with pytest.raises(Rejected, match="malformed"):
        derive(instance, 2, {**fields, "steps": np.array([[1, -1000, 0, 0, 0, 0]])})


def test_a_great_many_empty_steps_are_refused_before_they_are_read():
    fields = {"steps": np.zeros((10**6, 6), np.int8), "digits": np.ones(3), "sites": np.empty(0, int)}
    with pytest.raises(Rejected, match="too many steps"):
        derive(read_instance(np.eye(3)), 2, fields | NO_CUTS)
