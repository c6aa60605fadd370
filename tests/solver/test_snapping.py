import numpy as np
import pytest

import certify
from certify.solver import snapping
from tests.brute_force import assert_proof_holds


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("limit", ["bound", "search"])
def test_free_centres_give_true_and_checkable_answers_for_centres_among_the_points(
    objective, d, limit, monkeypatch, tmp_path
):
    rng = np.random.default_rng(d)
    points = rng.normal(size=(700, d)) + 9 * rng.integers(0, 3, (700, 1))
    problem = {"objective": objective, "centers": "data"}
    optimum = certify.solve(points, 3, gap=0, **problem)
    assert optimum.status == "optimal"
    limits = {"bound_pairs": 0, "hopeless_pairs": 0} if limit == "bound" else {"search_pairs": 0}
    monkeypatch.setattr(snapping, "PARAMS", snapping.PARAMS._replace(**limits))
    result = certify.solve(points, 3, gap=0.4, **problem)
    assert result.lower_bound <= optimum.lower_bound * (1 + 1e-9) <= result.upper_bound * (1 + 2e-9)
    assert (result.grounds.evidence.kind == "tree") == (limit == "search")
    np.testing.assert_array_equal(result.centers, points[result.center_indices])
    assert_proof_holds(result, points, tmp_path / "p")
