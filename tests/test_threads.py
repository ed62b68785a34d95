"""Waiting for other threads."""

import threading
from concurrent.futures import CancelledError, Future

import pytest

from minigrad._threads import map_in_threads, result_of
from minigrad.book.live.kernels import Kernel


def test_no_wait_for_a_result_is_without_a_limit(monkeypatch):
    future, limits = Future(), []

    def wait(_condition, timeout=None):
        limits.append(timeout)
        if len(limits) == 3:
            future.set_result(7)

    with monkeypatch.context() as patch:
        patch.setattr(threading.Event, "wait", wait)
        assert result_of(future) == 7
    assert len(limits) == 3 and None not in limits


def test_a_timeout_of_the_work_itself_and_a_cancellation_end_the_wait():
    late, cancelled = Future(), Future()
    late.set_exception(TimeoutError("its own"))
    cancelled.cancel()
    with pytest.raises(TimeoutError, match="its own"):
        result_of(late)
    with pytest.raises(CancelledError):
        result_of(cancelled)


def test_results_keep_their_order_and_errors_reach_the_caller():
    assert map_in_threads(str, range(20), 4) == [str(n) for n in range(20)]
    with pytest.raises(ValueError, match="'x'"):
        map_in_threads(int, "1x3")


def test_closing_a_kernel_that_is_busy_waits_in_spells(monkeypatch):
    kernel, free, limits = Kernel(), threading.Lock(), []
    free.acquire()
    kernel._thread.submit(free.acquire, timeout=5)  # as while it starts
    usual = threading.Condition.wait

    def wait(condition, timeout=None):
        if not limits:
            free.release()
        limits.append(timeout)
        return usual(condition, timeout)

    with monkeypatch.context() as patch:
        patch.setattr(threading.Condition, "wait", wait)
        kernel.close()
    assert limits and None not in limits
