"""`stalled` means that a run without a limit ends no better."""

import numpy as np
import pytest

import certify
from certify_lp.runtime.deadline import Deadline

POINTS = np.random.default_rng(0).random((70, 5))


@pytest.fixture
def no_time_for_shares(monkeypatch):
    """Every stage that gets only a share of the time runs out of it, though the whole limit is ample."""
    share = Deadline.share
    monkeypatch.setattr(Deadline, "share", lambda self, *_, **__: share(self, 0))


def test_a_stage_that_ran_out_of_its_share_is_not_called_a_stall(request):
    unlimited = certify.solve(POINTS, 3, centers="anywhere", gap=0.02, time_limit=None)
    request.getfixturevalue("no_time_for_shares")
    hurried = certify.solve(POINTS, 3, centers="anywhere", gap=0.02, time_limit=600)
    assert (unlimited.status, hurried.status) == ("within_gap", "within_gap")


def test_a_true_stall_is_no_worse_than_a_run_without_a_limit(request):
    points = np.random.default_rng(0).random((60, 30))
    unlimited = certify.solve(points, 3, centers="anywhere", time_limit=None)
    request.getfixturevalue("no_time_for_shares")
    hurried = certify.solve(points, 3, centers="anywhere", time_limit=600)
    assert (unlimited.status, hurried.status) == ("stalled", "stalled")
    assert unlimited.lower_bound <= hurried.lower_bound <= hurried.upper_bound <= unlimited.upper_bound


def test_work_that_was_skipped_for_lack_of_time_counts_as_the_time_limit(monkeypatch):
    allows = Deadline.allows
    monkeypatch.setattr(Deadline, "allows", lambda self, seconds: allows(self, 1e9 if seconds > 0 else 0))
    points = np.random.default_rng(0).random((80, 30))
    assert certify.solve(points, 3, objective="kmeans", time_limit=600).status == "time_limit"
