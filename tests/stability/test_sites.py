import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import certify
from tests.brute_force import exact_costs, optimum
from tests.stability.cases import solved_awkward_problems


def test_each_loss_is_enclosed_and_its_replacement_achieves_it():
    widths = []
    for data, keywords, certificate in solved_awkward_problems(range(150)):
        costs, fixed, k = exact_costs(data, **keywords), keywords.get("fixed", []), certificate.k
        best, table = Fraction(optimum(costs, k, fixed)), certify.site_alternatives(certificate)
        assert table["site"].to_list() == certificate.center_indices.tolist()
        for site, low, high, replacement in table.iter_rows():
            others = [[cost for j, cost in enumerate(row) if j != site] for row in costs]
            without = math.inf
            if site not in fixed and len(others[0]):
                without = optimum(others, min(k, len(others[0])), [j - (j > site) for j in fixed])
            if without == math.inf:
                assert (low, high, replacement) == (math.inf, math.inf, None)
                continue
            assert low <= Fraction(without) - best <= high
            assert replacement != site
            widths.append((high - low) / (float(without) or 1))
    assert np.quantile(widths, 0.99) < 2e-3


def test_a_site_with_a_near_equal_neighbour_is_told_from_one_that_every_plan_needs():
    towns = pd.DataFrame(
        {"x": [0.0, 1, 2.1, 50, 80], "people": [5, 5, 5, 9, 1]}, index=["A", "B", "C", "D", "E"]
    )
    table = certify.site_alternatives(certify.solve(towns, 2, weights="people", gap=0)).set_index("site")
    assert table["replacement"].to_dict() == {"B": "A", "D": "E"}
    assert table["loss_high"].tolist() == pytest.approx([5, 240], rel=2e-3)


def test_free_centres_have_no_sites_and_no_time_gives_open_intervals():
    points = np.random.default_rng(0).random((30, 2))
    with pytest.raises(certify.InputError, match="candidates"):
        certify.site_alternatives(certify.solve(points, 2, objective="kmeans"))
    table = certify.site_alternatives(certify.solve(points, 2), time_limit=0)
    assert table.select("loss_low", "loss_high").rows() == [(0, math.inf)] * 2
