import os
from collections import deque
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor

from trialwise import fan_out
from trialwise.fan_out import on_cores, on_executor


def test_no_more_than_a_window_is_in_flight():
    queue, found = deque(range(50)), {}
    with ThreadPoolExecutor(2) as pool:
        for item, outcome in on_executor(pool, lambda k: 1 / k, queue, window=4):
            assert 50 - len(queue) - len(found) <= 4
            found[item] = outcome
    assert isinstance(found.pop(0), ZeroDivisionError)
    assert found == {k: 1 / k for k in range(1, 50)}


def test_an_executor_that_closes_without_answering_gives_its_items_back(monkeypatch):
    class Lost(Executor):
        def submit(self, work, *arguments):
            if not queue:
                raise OSError("closed")
            return Future()

    monkeypatch.setattr(fan_out, "_QUIET_SECONDS", 0)
    queue = deque(range(3))
    assert list(on_executor(Lost(), abs, queue, window=4)) == [] and sorted(queue) == [0, 1, 2]


def test_an_item_that_kills_every_worker_is_the_only_one_lost():
    found = list(on_cores(2, lambda k: os._exit(1) if k == 2 else k * k, deque(range(9))))
    assert sorted(item for item, _ in found) == list(range(9))
    assert all(isinstance(outcome, BrokenExecutor) if k == 2 else outcome == k * k for k, outcome in found)
