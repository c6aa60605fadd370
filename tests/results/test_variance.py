"""The explained share of the variance, and the line that shows progress in a notebook."""

import io

import numpy as np
import pytest
from sklearn.datasets import load_iris

import certify
from certify.text import progress

IRIS = load_iris().data


@pytest.mark.parametrize("shift", [0, 1e7])
def test_iris_has_its_published_share(shift):
    result = certify.solve(IRIS + shift, 3, objective="kmeans")
    assert result.explained_variance.low == pytest.approx(1 - 78.85144 / 681.3706)
    assert 0 < result.explained_variance.high - result.explained_variance.low < 1e-4
    assert "explains 88.4% of it" in str(result)


def test_weights_count_as_copies_and_other_costs_have_no_share():
    weights = np.arange(150) % 3
    weighted = certify.solve(IRIS, 3, objective="kmeans", weights=weights)
    copied = certify.solve(np.repeat(IRIS, weights, axis=0), 3, objective="kmeans")
    assert weighted.explained_variance.low == pytest.approx(copied.explained_variance.low)
    assert certify.solve(IRIS, 3).explained_variance is None
    assert certify.solve(np.ones((4, 2)), 1, objective="kmeans").explained_variance is None


@pytest.mark.parametrize(
    ("module", "option", "is_shown"),
    [("ipykernel.iostream", None, True), ("ipykernel.iostream", False, False), ("io", None, False)],
)
def test_only_a_notebook_shows_progress(monkeypatch, module, option, is_shown):
    stream = type("OutStream", (io.StringIO,), {"__module__": module})()
    monkeypatch.setattr("sys.stdout", stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    certify.solve(IRIS, 3, progress=option)
    assert ("lower bound" in stream.getvalue(), stream.getvalue().endswith(" \r")) == (is_shown, is_shown)
