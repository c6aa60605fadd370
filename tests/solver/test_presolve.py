from fractions import Fraction

import numpy as np
import pytest

from certify.readers import read_instance
from certify.solver.presolve import presolve


@pytest.mark.parametrize(("values", "d"), [(12, 2), (2, 9), (40, 1), (3, 5)])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_all_equal_rows_are_merged_and_no_others(values, d, metric):
    rows = np.random.default_rng(d).integers(0, values, (20_000, d)).astype(float)
    presolved = presolve(read_instance(rows, metric=metric))
    distinct = len(np.unique(rows, axis=0))
    assert presolved.costs.n_clients == distinct
    assert len(np.unique(np.column_stack([rows, presolved.client_groups]), axis=0)) == distinct


def test_merged_weights_stay_accurate_in_a_large_group():
    weights = np.full(100_000, 0.1)
    (total,) = presolve(read_instance(np.zeros((100_000, 1)), weights=weights)).weights
    assert abs(Fraction(total) / (Fraction(0.1) * 100_000) - 1) < 2.0**-52
