"""Following a function's lines leaves other tools, and the interpreter, as they were."""

import bdb
import gc
import sys

import pytest

import minigrad as mg
from minigrad.jit import to_static
from tests.jit.test_function import counted

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _restore_hooks():
    trace, profile = sys.gettrace(), sys.getprofile()
    yield
    sys.settrace(trace)
    sys.setprofile(profile)


@pytest.mark.parametrize("reinstalls", [False, True])  # as coverage's tracer does
def test_another_tracer_and_a_profiler_get_every_event(reinstalls):
    def function(x):
        y = x * gain
        return y + 1

    def tool(frame, event, argument):
        if reinstalls and event == "call":
            sys.settrace(tool)
        if frame.f_code is function.__code__:
            events.append(event)
        return tool

    def profiler(frame, event, argument):
        if frame.f_code is function.__code__:
            events.append(f"profiled {event}")

    events, static = [], to_static(function, full_graph=True)
    sys.settrace(tool)
    sys.setprofile(profiler)
    for gain in (2, 3):
        assert static(mg.ones([])).item() == gain + 1
    assert (sys.gettrace(), sys.getprofile()) == (tool, profiler)
    assert events == ["call", "profiled call", "line", "line", "return", "profiled return"] * 2


def test_a_debugger_that_continues_leaves_no_stale_program():
    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            if frame.f_code is helper.__code__:
                self.set_continue()

    def helper(x):
        return x + 0

    def function(x):
        y = helper(x)
        return y * gain

    gain, static = 2, to_static(function)
    with pytest.warns(UserWarning, match="a debugger"):
        assert Debugger().runcall(lambda: static(mg.ones([]))).item() == 2
    gain = 3
    assert static(mg.ones([])).item() == 3


def test_an_error_restores_the_hook_and_the_collector():
    before = sys.gettrace()
    with pytest.raises(ZeroDivisionError):
        to_static(lambda: 1 / 0)()
    assert sys.gettrace() is before and gc.isenabled()


def test_arguments_keep_their_arrays_and_their_own_gradients():
    w = mg.to_tensor(2.0, stop_gradient=False)
    array, (static, runs) = w._data, counted(lambda a, b: a * 100 + b * 10 + w)
    for _ in range(2):
        assert mg.grad(static(w.detach(), w), w)[0].item() == 11
        assert mg.grad(static(w, w), w)[0].item() == 111
    assert w._data is array and len(runs) == 2


def test_a_new_object_is_not_shared_between_calls():
    static = to_static(lambda: set())
    with pytest.warns(UserWarning, match="returning a new set"):
        assert static() is not static()


def test_changing_a_setting_inside():
    static = to_static(lambda: mg.set_default_dtype("float64"))
    with pytest.warns(UserWarning, match="minigrad's settings"):
        for _ in range(2):
            mg.set_default_dtype("float32")
            static()
            assert mg.ones([]).dtype == mg.float64


@pytest.mark.numba
def test_an_op_may_call_compiled_code():
    import numba

    kernel = numba.njit(lambda x: x * 2)
    double = mg.autograd.define_op(lambda x: kernel(x), lambda g, y, x: g * 2)
    static, runs = counted(double)
    assert [static(mg.full([1], v)).item() for v in (1.0, 2.0)] == [2, 4] and len(runs) == 1
