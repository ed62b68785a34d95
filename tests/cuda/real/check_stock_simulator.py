"""Our kernels on numba's own simulator, as an independent check of ours."""

import pytest
from numba import config

from minigrad_kernels import formulas
from minigrad_kernels.cuda import lstm, optimizers
from minigrad_kernels.layout import Layout
from minigrad_kernels.sim import DeviceArray, simulator
from tests.cuda import test_kernels


def on_host(value):
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    return value._host if isinstance(value, DeviceArray) else value


def launch(kernel, grid, block, *args, shared_bytes=0):
    kernel[grid, block, 0, shared_bytes](*on_host(args))


@pytest.fixture(autouse=True)
def _numba_launches(monkeypatch):
    assert config.ENABLE_CUDASIM, "set NUMBA_ENABLE_CUDASIM=1"
    monkeypatch.delattr(simulator, "run")
    monkeypatch.setattr(lstm, "launch", launch)
    monkeypatch.setattr(optimizers, "launch", launch)


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lstm(dtype, keep):
    case = (Layout(2, 2, 2, 2), 3, 3, [2, 0, 3])
    test_kernels.test_lstm_agrees_with_numpy("sim", *case, keep, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rule", formulas.RULES, ids=lambda rule: rule.__name__)
def test_optimizer(rule, dtype, monkeypatch):
    test_kernels.test_optimizer_agrees_with_numpy("sim", rule, dtype, monkeypatch)
