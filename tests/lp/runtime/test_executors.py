import pickle
import threading
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.executors import TravellingDeadline, spread
from tests.waiting import PATIENCE

pytestmark = pytest.mark.quick


def test_results_keep_their_order_and_errors_arrive():
    with ThreadPoolExecutor(3) as threads:
        for executor in (None, threads):
            assert list(spread(abs, range(0, -9, -1), executor)) == list(range(9))
            with pytest.raises(TypeError):
                list(spread(abs, [1, "2"], executor))


def test_a_task_that_the_executor_lost_is_done_here():
    def submit(function, item):
        if item == -3:
            raise BrokenExecutor
        future = Future()
        future.set_exception(BrokenExecutor())
        return future

    assert list(spread(abs, [-1, -2, -3, -4], SimpleNamespace(submit=submit))) == [1, 2, 3, 4]


def test_the_deadline_ends_the_wait_and_cancels_what_has_not_started():
    release, started = threading.Event(), []
    with ThreadPoolExecutor(1) as executor:
        results = spread(
            lambda item: (started.append(item), release.wait(PATIENCE)), [1, 2], executor, Deadline(0.05)
        )
        assert list(results) == []
        release.set()
    assert 2 not in started


def test_a_deadline_travels_as_the_time_that_is_left():
    parent = Deadline(1000)
    deadline = TravellingDeadline(parent=parent)
    at_scheduler = pickle.loads(pickle.dumps(deadline))
    assert 900 < pickle.loads(pickle.dumps(at_scheduler)).remaining <= 1000
    deadline.end()
    assert deadline.expired
    assert not parent.expired


def test_ending_a_deadline_ends_its_shares_but_not_its_parent():
    parent = Deadline(100)
    shared = TravellingDeadline(parent=parent)
    share = shared.share(0.5)
    shared.end()
    assert (share.expired, parent.expired) == (True, False)
