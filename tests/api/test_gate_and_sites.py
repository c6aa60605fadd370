"""`within` and `sites` in an audit."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import certify
from certify import InputError

pytestmark = pytest.mark.quick

POINTS = np.random.default_rng(0).random((14, 2)) * 100
TOWNS = pd.DataFrame({"town": [f"t{row}" for row in range(14)], "x": POINTS[:, 0], "y": POINTS[:, 1]})


def cost_at(places):
    return cdist(POINTS, places).min(axis=1).sum()


OPTIMUM = min(cost_at(POINTS[list(chosen)]) for chosen in combinations(range(14), 3))


@pytest.mark.parametrize("sites", [[0, 1, 2], [3, 7, 12], [5, 6, 9]])
def test_the_gate_decides_on_each_side_of_the_true_excess(sites, tmp_path):
    excess = cost_at(POINTS[sites]) / OPTIMUM - 1
    for within, passes in ((excess * 1.001, True), (excess * 0.999, False)):
        audit = certify.audit(POINTS, sites=sites, within=within)
        assert audit.passes is passes
        assert str(audit).startswith("Passes" if passes else "Fails")
        certify.save(audit, tmp_path / "a.proof")
        assert certify.load(tmp_path / "a.proof", POINTS).passes is passes


def test_an_exact_tie_passes_and_an_optimum_passes_at_zero():
    costs = [[100, 102]]
    assert certify.audit(costs, sites=[1], metric="precomputed", within=0.02).passes is True
    assert certify.audit(costs, sites=[1], metric="precomputed", within=0.0199).passes is False
    assert certify.audit(POINTS, certify.solve(POINTS, 3, gap=0), within=0).passes is True


def test_a_failure_needs_no_bound_and_undecided_is_no_pass():
    failed = certify.audit(POINTS, sites=[0, 1, 2], within=0.01)
    assert (failed.passes, failed.lower_bound) == (False, 0)
    best = certify.solve(POINTS, 3, gap=0)
    undecided = certify.audit(POINTS, best, within=0.01, time_limit=0)
    assert undecided.passes is None
    assert str(undecided).startswith("Undecided")
    assert best.passes is None


def test_sites_stand_where_they_are_given(tmp_path):
    places = POINTS[:3] + 0.25
    pd.DataFrame({"depot": ["A", "B", "C"], "y": places[:, 1], "x": places[:, 0]}).to_csv(
        tmp_path / "s.csv", index=False
    )
    audit = certify.audit(TOWNS, sites=tmp_path / "s.csv", fixed=["B"], gap=0)
    assert audit.center_names == ["A", "B", "C"]
    assert audit.upper_bound == pytest.approx(cost_at(places))
    everywhere = np.vstack([POINTS, places])
    best = min(cost_at(everywhere[[15, *others]]) for others in combinations(range(17), 2))
    assert audit.better.cost == pytest.approx(best)
    assert "Keep B." in str(audit)
    certify.save(audit, tmp_path / "a.proof")
    assert certify.verify(tmp_path / "a.proof", TOWNS).valid
    with pytest.raises(InputError, match="is an input"):
        certify.save(audit, tmp_path / "s.csv")
    free = certify.audit(POINTS, sites=places, centers="anywhere", gap=1)
    assert free.centers.tolist() == places.tolist()


@pytest.mark.parametrize("text", ["site\nOld t1\nt2\n", "site,rent,beds\nOld t1,7.5,8.5\nt2,9.5,1.5\n"])
def test_a_file_of_names_may_have_spaces_and_other_numbers(text, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    audit = certify.audit(TOWNS.replace("t1", "Old t1"), sites=tmp_path / "s.csv", gap=1)
    assert audit.center_indices.tolist() == [1, 2]


def test_a_misspelt_name_does_not_turn_other_numbers_into_places(tmp_path):
    (tmp_path / "s.csv").write_text("town,staff,bays\nt1,12,4\ntt5,30,6\n")
    with pytest.raises(InputError, match="'tt5' is unknown"):
        certify.audit(TOWNS, sites=tmp_path / "s.csv")


def test_labels_say_that_their_sites_were_moved():
    labels = np.array(["t0", "t1"])[cdist(POINTS, POINTS[:2]).argmin(axis=1)]
    by_labels, by_sites = certify.audit(TOWNS, labels), certify.audit(TOWNS, sites="t0,t1")
    assert by_labels.upper_bound < by_sites.upper_bound == pytest.approx(cost_at(POINTS[:2]))
    assert "chose each group's best centre. It puts t" in " ".join(str(by_labels).split())
    assert "chose each group" not in str(by_sites)


def test_sites_with_capacities_get_their_best_assignment():
    audit = certify.audit(TOWNS, sites="t0,t1,t2", capacities=5, gap=1)
    seats = np.repeat(cdist(POINTS, POINTS[:3]), 5, axis=1)
    assert audit.upper_bound == pytest.approx(seats[linear_sum_assignment(seats)].sum())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "either a clustering"),
        ({"sites": "t0,t99"}, "sites: the name 't99' is unknown"),
        ({"sites": "t0,t0"}, "twice"),
        ({"sites": "t0,t1", "fixed": "t2"}, "lacks the fixed"),
        ({"sites": "t0", "noise": "ignore"}, "doesn't apply to sites"),
        ({"sites": "t0", "within": 2}, "within must be"),
        ({"sites": "t0", "within": 0.1, "gap": 0}, "gap doesn't apply"),
    ],
)
def test_bad_requests(keywords, message):
    with pytest.raises(InputError, match=message):
        certify.audit(TOWNS, **keywords)
