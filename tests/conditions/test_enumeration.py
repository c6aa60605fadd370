"""Random combinations of side conditions, against enumeration."""

import math

import numpy as np
import pulp
import pytest

import certify
from certify.proof.archive import read_archive, write_archive
from certify.proof.saving import fingerprint
from certify.readers import read_instance
from tests.conditions.cases import random_case, seeds

BOTH = pytest.mark.parametrize("loads", [False, True], ids=["nearest", "loads"])


def solved(case, **options):
    """None if there is no solution, which has to be true."""
    try:
        return certify.solve(case.data, case.k, **options, **case.keywords)
    except certify.InputError:
        assert case.optimum() == math.inf
        return None


@BOTH
@pytest.mark.parametrize(
    "part",
    [
        pytest.param(slice(30), marks=pytest.mark.quick, id="first"),
        pytest.param(slice(30, None), marks=pytest.mark.thorough, id="rest"),
    ],
)
def test_the_optimum_is_found_and_proved(loads, part, tmp_path):
    for seed in seeds(100)[part]:
        case = random_case(seed, loads)
        if result := solved(case, gap=0, time_limit=None):
            assert result.status == "optimal", seed
            assert (
                result.lower_bound <= case.optimum() <= case.cost_of(result.clustering) <= result.upper_bound
            ), seed
            certify.save(result, tmp_path / "proof")
            verdict = certify.verify(tmp_path / "proof", case.data)
            assert verdict.valid, (seed, verdict.reason)
            assert verdict.lower_bound <= case.optimum(), seed
            assert str(result)


@BOTH
@pytest.mark.thorough
def test_terms_of_very_different_sizes(loads, tmp_path):
    for seed in seeds(60):
        case, rng = random_case(seed, loads), np.random.default_rng(seed)
        stated, (n, m) = case.keywords, np.shape(case.distances)
        if "capacities" not in stated or "demands" in stated:
            stated["weights"] = 10.0 ** (rng.uniform(-4, 4, n) + rng.choice([0, -60, 40]))
        for name, size in (("penalty", None), ("opening_costs", m)):
            if name in stated:
                stated[name] = stated[name] * 10.0 ** rng.choice([-9.1, 0.1, 9.1, 30], size)
        if result := solved(case, gap=0, time_limit=None):
            assert result.status == "optimal", seed
            assert (
                result.lower_bound <= case.optimum() <= case.cost_of(result.clustering) <= result.upper_bound
            ), seed
            certify.save(result, tmp_path / "proof")
            assert certify.verify(tmp_path / "proof", case.data).valid, seed


@BOTH
@pytest.mark.thorough
def test_bounds_hold_without_any_time(loads, tmp_path):
    for seed in seeds(40):
        case = random_case(seed, loads)
        if result := solved(case, time_limit=0):
            assert result.lower_bound <= case.optimum(), seed
            assert not result.clustering or case.cost_of(result.clustering) <= result.upper_bound, seed
            certify.save(result, tmp_path / "proof")
            assert certify.verify(tmp_path / "proof", case.data).valid, seed


EDITS = {
    "outliers": 1,
    "penalty": 0.5,
    "max_distance": 3.0,
    "opening_costs": 2.0,
    "size_max": 2,
    "size_min": 2,
}


@BOTH
@pytest.mark.thorough
def test_no_proof_verifies_with_a_condition_edited_in_or_out(loads, tmp_path):
    for seed in seeds(25):
        case = random_case(seed, loads)
        if not (result := solved(case, gap=0)):
            continue
        certify.save(result, tmp_path / "proof")
        for name in {*EDITS, *result.instance.conditions}:
            header, arrays = read_archive(tmp_path / "proof")
            arrays, edited = dict(arrays), dict(case.keywords)
            if edited.pop(name, None) is None:
                header["keywords"][name] = edited[name] = EDITS[name]
            else:
                header["keywords"].pop(name, None)
                arrays.pop(f"keywords/{name}", None)
            write_archive(tmp_path / "edited", header, arrays)
            assert not certify.verify(tmp_path / "edited", case.data).valid, (seed, name)
            # With a digest to match, only what is true of the edited problem may pass.
            try:
                header["fingerprint"] = fingerprint(read_instance(case.data, **edited))
            except certify.InputError:
                continue
            write_archive(tmp_path / "edited", header, arrays)
            if (verdict := certify.verify(tmp_path / "edited", case.data)).valid:
                other = restated(case, edited, result.k)
                assert other is None or verdict.lower_bound <= other.optimum() <= verdict.upper_bound, (
                    seed,
                    name,
                )


def restated(case, keywords, k):
    """None if the distances of the case no longer hold."""
    is_alike = keywords.get("max_distance") == case.keywords.get("max_distance")
    return type(case)(case.data, k, keywords, case.distances) if is_alike else None


@BOTH
@pytest.mark.thorough
@pytest.mark.quick
def test_the_exported_programme_has_the_same_optimum(loads):
    for seed in seeds(40):
        case = random_case(seed, loads)
        if 1e-3 < (optimum := case.optimum()) < 1e6:
            model = certify.export(case.data, case.k, integer=True, **case.keywords)
            model.solve(pulp.HiGHS(msg=False, gapRel=0))
            assert model.objective.value() == pytest.approx(float(optimum)), seed


@pytest.mark.parametrize(("method", "loads"), [("auto", False), ("full", False), ("auto", True)])
@pytest.mark.thorough
def test_the_relaxation_has_the_value_of_the_exported_lp(method, loads):
    for seed in seeds(50):
        case = random_case(seed, loads)
        if 1e-3 < case.optimum() < 1e6:
            model = certify.export(case.data, case.k, **case.keywords)
            model.solve(pulp.HiGHS(msg=False))
            value = certify.relaxation(case.data, case.k, method, **case.keywords).lower_bound
            assert value == pytest.approx(model.objective.value() or 0, rel=2e-5, abs=1e-9), seed


@BOTH
@pytest.mark.thorough
def test_site_alternatives_enclose_the_loss(loads):
    for seed in seeds(30):
        case = random_case(seed, loads)
        if result := solved(case, gap=0):
            for site, low, high, _ in certify.site_alternatives(result).rows():
                assert low <= case.optimum(without=site) - case.optimum() <= high, seed
                assert low >= 0.99 * high - 1e-6 * result.upper_bound, seed


@BOTH
@pytest.mark.thorough
def test_an_audit_confirms_the_optimum_from_the_result_and_from_its_labels(loads):
    for seed in seeds(40):
        case = random_case(seed, loads)
        result = solved(case, gap=0)
        if not result or len(np.unique(result.labels[result.labels >= 0])) < max(result.clustering.k, 1):
            continue
        for given, form in ((result, None), (result.labels, "labels")):
            audit = certify.audit(case.data, given, given=form, k=case.k, gap=0, **case.keywords)
            assert audit.status == "optimal", seed
            assert audit.lower_bound <= case.optimum() <= audit.upper_bound, seed
