"""Limits on the threads of BLAS, with a mock in place of a Mac's Accelerate."""

from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl

from minigrad_kernels import blas


@pytest.fixture
def switch(monkeypatch):
    """Each state of Accelerate's switch so far: 0 for as many threads as it likes, 1 for one."""
    states = [0]
    library = SimpleNamespace(BLASGetThreading=lambda: states[-1], BLASSetThreading=states.append)
    monkeypatch.setattr(blas, "ctypes", SimpleNamespace(CDLL=lambda path: library))
    monkeypatch.setattr(blas, "os", SimpleNamespace(cpu_count=lambda: 8, environ={}))
    monkeypatch.setattr(blas, "_libraries", blas._libraries.__wrapped__)
    with threadpoolctl.threadpool_limits():  # which puts the real libraries back
        yield states


@pytest.mark.parametrize("before", [0, 1])
def test_a_product_holds_accelerate_to_one_thread_and_puts_the_switch_back(switch, before):
    switch[:] = [before]
    assert blas.matmul_on_one_thread(np.ones(3), np.ones(3)) == 3
    assert switch == [before, 1, before]


@pytest.mark.parametrize(("most", "single"), [(1, 1), (4, 1), (8, 0)])
def test_a_limit_reaches_accelerate_and_what_loads_later(switch, most, single):
    blas.limit_threads(most)
    assert switch[-1] == single and blas.os.environ["VECLIB_MAXIMUM_THREADS"] == str(most)


def test_a_limit_keeps_the_users_lower_one(switch):
    blas.os.environ["OPENBLAS_NUM_THREADS"], switch[:] = "1", [1]
    threadpoolctl.threadpool_limits(1)
    blas.limit_threads(8)
    assert {library.get_num_threads() for library in blas._libraries()} == {1}
    assert blas.os.environ["OPENBLAS_NUM_THREADS"] == "1"


def test_an_older_macos_has_no_switch_and_still_multiplies(switch):
    blas.ctypes.CDLL = lambda path: SimpleNamespace()
    assert blas.matmul_on_one_thread(np.ones(3), np.ones(3)) == 3 and switch == [0]
