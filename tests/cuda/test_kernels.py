"""The CUDA kernels agree with the numpy ones, and need every barrier they have."""

import ast
import inspect

import numpy as np
import pytest

import minigrad as mg
from minigrad_kernels import formulas, optimizers, recurrent, sim
from minigrad_kernels.arrays import to_device, to_host
from minigrad_kernels.cuda import lstm as cuda_lstm
from minigrad_kernels.cuda import optimizers as cuda_optimizers
from minigrad_kernels.layout import Layout
from minigrad_kernels.sim import profiler, simulator
from minigrad_kernels.sim.memory import KernelError

TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
SETTINGS = {
    "sgd": (0, (0.1,)),
    "momentum": (1, (0.1, 0.9, 1.0)),
    "adagrad": (1, (0.1, 1e-6)),
    "rmsprop": (3, (0.1, 0.95, 1e-6, 0.5, 1.0)),
    "adadelta": (2, (0.1, 0.95, 1e-6)),
    "adam": (2, (0.1, 0.9, 0.999, 1e-8, 2.0, 3.0)),
    "amsgrad": (3, (0.1, 0.9, 0.999, 1e-8, 2.0, 3.0)),
    "adamax": (2, (0.1, 0.9, 0.999, 1e-8, 2.0)),
}


def run_lstm(device, layout, steps, batch, lengths=None, dtype="float64", keep=True):
    """Give every output and gradient, from the same random numbers on any device."""
    rng = np.random.default_rng(0)
    state = (layout.num_layers * layout.directions, batch, layout.hidden_size)
    x_shape = (steps, batch, layout.input_size)
    y_shape = (steps, batch, layout.directions * layout.hidden_size)
    shapes = [layout.size, x_shape, state, state, y_shape, state, state]
    given = [rng.uniform(-1, 1, shape).astype(dtype) for shape in shapes]
    if lengths is not None:
        lengths = np.array(lengths, np.int64)
        padding = np.arange(steps)[:, None] >= lengths
        given[1][padding] = given[4][padding] = np.nan
    flat, x, h0, c0, dy, dh, dc = (to_device(array, device) for array in given)
    *results, reserve = recurrent.forward("lstm", layout, flat, x, (h0, c0), lengths, keep=keep)
    if keep:
        recurrent.backward(
            layout, flat, reserve, dy, dh, dc
        )  # the reserve must survive a first use
        results += recurrent.backward(layout, flat, reserve, dy, dh, dc)
    return [to_host(array) for array in results]


def assert_same(got, expected, dtype):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.dtype == dtype
        tolerance = TOLERANCE[dtype]
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("layout", "steps", "batch", "lengths", "keep"),
    [
        (Layout(2, 3), 3, 2, None, True),
        (Layout(2, 2, 2, 2), 3, 3, [2, 0, 3], True),
        (Layout(1, 1, biases=()), 1, 1, None, True),
        (Layout(2, 2, 1, 2, biases=("bias_hh",)), 2, 2, [1, 2], False),
        (Layout(2, 2), 2, 0, None, True),
        (Layout(2, 2), 0, 2, None, True),
    ],
)
def test_lstm_agrees_with_numpy(accelerator, layout, steps, batch, lengths, keep, dtype):
    case = (layout, steps, batch, lengths, dtype, keep)
    assert_same(run_lstm(accelerator, *case), run_lstm("cpu", *case), dtype)


def test_lstm_with_fewer_threads_than_units(accelerator, monkeypatch):
    monkeypatch.setattr(cuda_lstm, "THREADS", 3)
    case = (Layout(2, 5, 1, 2), 3, 2, [3, 2])
    assert_same(run_lstm(accelerator, *case), run_lstm("cpu", *case), "float64")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rule", formulas.RULES, ids=lambda rule: rule.__name__)
def test_optimizer_agrees_with_numpy(accelerator, rule, dtype, monkeypatch):
    monkeypatch.setattr(cuda_optimizers, "THREADS", 4)
    monkeypatch.setattr(cuda_optimizers, "MAX_BLOCKS", 2)  # so that threads take several weights
    states, settings = SETTINGS[rule.__name__]

    def run(device):
        rng, buffers = np.random.default_rng(0), []
        for size in (11, 0, 1):
            p, g = rng.normal(size=(2, size)).astype(dtype)
            p[:1] = 0  # where sign() is 0
            arrays = (p, g, *np.zeros((states, size), dtype))
            buffers.append(tuple(to_device(array, device) for array in arrays))
        optimizers.update(rule, buffers, settings, (0.01, 0.02, 0.99))
        optimizers.update(rule, buffers, settings)
        return [to_host(array) for arrays in buffers for array in arrays]

    assert_same(run(accelerator), run("cpu"), dtype)


def test_a_profile_names_the_rule_and_its_arrays():
    buffers = [tuple(to_device(np.ones(size), "sim") for _ in "pgmv") for size in (3, 2)]
    with mg.cuda.profile() as launches:
        optimizers.update(formulas.adam, buffers, SETTINGS["adam"][1])
    assert [run.kernel for run in launches] == ["adam", "adam"]
    assert [launches[0].reads(name).sum() for name in "pgmv"] == [3, 3, 3, 3]
    assert [launches[0].writes(name).sum() for name in "pgmv"] == [3, 0, 3, 3]


def test_a_race_report_names_the_state():
    p, g, both = (to_device(np.ones(size), "sim") for size in (2, 2, 3))
    with pytest.raises(KernelError, match=r"data race on m\[1\]"):
        optimizers.update(formulas.adam, [(p, g, both[:2], both[1:])], SETTINGS["adam"][1])


def test_a_rule_with_too_much_state_is_refused(monkeypatch):
    def hoard(p, g, a, b, c, d, settings):
        return p, a, b, c, d

    monkeypatch.setattr(cuda_optimizers.formulas, "hoard", hoard, raising=False)
    with pytest.raises(ValueError, match="hoard has 4 state arrays, but a kernel takes at most 3"):
        cuda_optimizers.kernel_for(hoard)


def without_each_barrier():
    for name in ("forward_steps", "backward_steps"):
        source = inspect.getsource(getattr(cuda_lstm, name).py_func)
        lines = source.splitlines()
        barriers = [n for n, line in enumerate(lines) if "cuda.syncthreads()" in line]
        assert barriers
        for n in barriers:
            yield pytest.param(name, "\n".join(lines[:n] + lines[n + 1 :]), id=f"{name}-{n}")


@pytest.mark.parametrize(("name", "source"), list(without_each_barrier()))
def test_every_barrier_is_needed(name, source, monkeypatch):
    space = dict(vars(cuda_lstm))
    exec(compile(ast.parse(source), "<one barrier less>", "exec"), space)
    monkeypatch.setattr(cuda_lstm, name, space[name])
    with pytest.raises(KernelError, match=r"data race|unset shared memory"):
        run_lstm("sim", Layout(2, 3), 3, 1)


def test_launches_do_not_grow_with_the_sequence():
    for steps in (1, 5):
        with profiler.listen(records := []):
            run_lstm("sim", Layout(1, 1, 2, 2), steps, 1)
        assert [r.kernel for r in records] == ["forward_steps"] * 2 + ["backward_steps"] * 4


def test_nothing_is_read_back_but_the_results():
    before = sim.transfers["to_host"]
    results = run_lstm("sim", Layout(1, 2), 2, 2, [1, 2])
    assert sim.transfers["to_host"] - before == len(results)


@pytest.mark.parametrize(("dtype", "largest"), [("float32", 2457), ("float64", 1228)])
def test_the_largest_hidden_size_launches_and_the_next_is_refused(dtype, largest, monkeypatch):
    # Too large to simulate here: what matters is that the launcher's checks let it through.
    shapes = []
    monkeypatch.setattr(simulator, "run", lambda _, grid, block, *rest: shapes.append(block))

    def run(hidden):
        layout = Layout(1, hidden)
        flat, x, h = (
            sim.DeviceArray(np.zeros(shape, dtype))
            for shape in (layout.size, (1, 1, 1), (1, 1, hidden))
        )
        y, _, _, reserve = recurrent.forward("lstm", layout, flat, x, (h, h))
        recurrent.backward(layout, flat, reserve, y, h, h)

    run(largest)
    assert shapes == [(512,), (512,)]
    with pytest.raises(ValueError, match=f"hidden_size of at most {largest}, not {largest + 1}"):
        run(largest + 1)


@pytest.mark.slow
def test_lstm_with_full_blocks(accelerator):
    case = (Layout(1, 130), 2, 1)  # 520 sums for 512 threads
    assert_same(run_lstm(accelerator, *case), run_lstm("cpu", *case), "float64")
