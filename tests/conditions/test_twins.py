"""Equal candidates under sizes and capacities, which the tree must not try one by one."""

import numpy as np
import pytest

import certify
from certify.proof.archive import read_archive, write_archive

# Three clusters of at most eight can't keep 9 rows and 13 rows apart, so one row crosses over.
POINTS = np.repeat([[0.0], [7.0]], [9, 13], axis=0)


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        (POINTS, {"size_max": 8}),
        (POINTS, {"capacities": 8}),
        (np.abs(POINTS - POINTS.T), {"size_max": 8, "metric": "precomputed"}),
    ],
)
def test_repeated_points_are_proved_in_a_few_nodes(data, keywords, tmp_path):
    result = certify.solve(data, 3, **keywords)
    assert (result.lower_bound, round(result.upper_bound)) == (pytest.approx(7, rel=1e-4), 7)
    assert len(result.grounds.evidence.steps) < 100
    certify.save(result, tmp_path / "proof")
    assert certify.verify(tmp_path / "proof", data).valid


def test_a_twin_that_differs_is_refused(tmp_path):
    result = certify.solve(POINTS, 3, size_max=8)
    certify.save(result, tmp_path / "proof")
    header, arrays = read_archive(tmp_path / "proof")
    _, n_closed, n_opened, minus_twins, site, _ = arrays["evidence/steps"][0]
    assert minus_twins < -1
    places = POINTS[np.argsort(arrays["groups/candidates"]), 0]
    arrays["evidence/sites"][n_closed + n_opened] = np.argmax(places != places[site])
    write_archive(tmp_path / "forged", header, arrays)
    assert "twin" in certify.verify(tmp_path / "forged", POINTS).reason
