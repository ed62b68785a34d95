"""Greenlets and generators give the same results and reports, and the source is the right one."""

import linecache
import sys
import traceback

import numpy as np
import pytest
from numba import cuda, float32

import minigrad as mg
from minigrad._executor import Executor
from minigrad.cuda import KernelError, launch, profile
from minigrad_kernels.sim import asarray, standin, threads
from tests.cuda import user_kernels as user
from tests.cuda.test_simulator import FAULTS


def both_ways(monkeypatch, run):
    results = []
    for way in (threads.Greenlets, threads.Generators):
        monkeypatch.setattr(threads, "choose", way)
        results.append(run())
    assert results[0] == results[1]
    return results[0]


def counts(run):
    arrays = {name: (run.reads(name).tolist(), run.writes(name).tolist()) for name in run._tallies}
    return repr(run), run.sectors, arrays


def outcome(kernel, grid=1, block=4):
    x = asarray(np.arange(4, dtype="float32"))
    try:
        with profile() as launches:
            launch(kernel, grid, block, x)
    except KernelError as error:
        frames = [(f.filename, f.lineno, f.name) for f in traceback.extract_tb(error.__traceback__)]
        return str(error), frames
    return x.tolist(), counts(launches[0])


@pytest.mark.parametrize(("name", "grid", "block"), sorted({row[:3] for row in FAULTS}, key=str))
def test_reports_agree_and_show_no_frame_of_the_simulator(monkeypatch, name, grid, block):
    report, frames = both_ways(monkeypatch, lambda: outcome(getattr(user, name), grid, block))
    frames = [frame for frame in frames if frame[2] != "run_and_record"]  # --record-launches
    in_kernel = [] if report.startswith("divergent") else [name]
    assert [function for _, _, function in frames] == ["outcome", "call", *in_kernel]
    assert all(f"{file}:{line}\n" in report for file, line, _ in frames[2:])


def test_a_training_step_agrees_to_the_last_bit(monkeypatch):
    def step():
        mg.seed(0)
        mg.set_device("sim")
        lstm = mg.nn.LSTM(2, 3, direction="bidirect")
        optimizer = mg.optimizer.Adam(parameters=lstm.parameters())
        with profile() as launches:
            optimizer.minimize(lstm(mg.randn([2, 3, 2]))[0].sum())
        return [each.tolist() for each in lstm.parameters()], list(map(counts, launches))

    assert len(both_ways(monkeypatch, step)[1]) == 3


@cuda.jit(device=True)
def exchange(tile, value, *, turns=1):
    tile[cuda.threadIdx.x] = value
    user.wait()
    value = tile[(cuda.threadIdx.x + 1) % 4]
    user.wait()
    return value if turns == 1 else exchange(tile, value, turns=turns - 1)


@cuda.jit
def in_expressions(x):
    i, tile = cuda.grid(1), cuda.shared.array(4, float32)
    x[i] = max(-1, exchange(tile, value=exchange(tile, x[i]))) if len(x) else 0


@cuda.jit
def in_a_loops_test(x):
    tile = cuda.shared.array(4, float32)
    i, left = cuda.grid(1), 2
    while exchange(tile, left):
        x[i], left = exchange(tile, x[i]), left - 1


@cuda.jit
def under_other_names(x):
    make, barrier, i = cuda.shared.array, cuda.syncthreads, cuda.grid(1)
    tile = make(4, float32)

    def inner(value):
        tile[i] = value
        barrier()

    other = lambda: (inner(x[i]), tile[i ^ 2])[1]  # noqa: E731
    x[i] = other()


@cuda.jit(device=True)
def twice(value):
    return float32(2) * value


@cuda.jit
def beside_comprehensions(x):
    tile = cuda.shared.array(4, float32)
    mine = sum([twice(v) for v in map(twice, x)]) * 0 + x[cuda.grid(1)]
    x[cuda.grid(1)] = exchange(tile, mine, turns=2)


def closure(turns, move):
    @cuda.jit
    def kernel(x):
        tile = cuda.shared.array(4, float32)
        for _ in range(turns):
            x[cuda.grid(1)] = move(tile, x[cuda.grid(1)])

    return kernel


@pytest.mark.parametrize(
    "kernel",
    [
        in_expressions,
        in_a_loops_test,
        under_other_names,
        beside_comprehensions,
        closure(2, exchange),
    ],
)
def test_a_barrier_may_stand_anywhere(monkeypatch, kernel):
    values, (_, _, arrays) = both_ways(monkeypatch, lambda: outcome(kernel))
    assert (values, list(arrays)) == ([2, 3, 0, 1], ["x", "tile"])


def test_the_first_launch_counts_as_the_later_ones_do(either_way):
    kernel = define("@cuda.jit\ndef kernel(x):\n    x[0]", cuda)
    assert [outcome(kernel, 1, 32)[1][1] for _ in range(3)] == [1, 1, 1]


SWAP = """@cuda.jit
def kernel(x):
    mine = x[cuda.grid(1) ^ 1]
    cuda.syncthreads()
    x[cuda.grid(1)] = mine + 10
"""


def define(source, module):
    executor = Executor()
    executor.namespace["cuda"] = module
    for unit in executor.compile(source, "<example 1>", "cell"):
        executor.run(unit)
    return executor.namespace["kernel"]


def test_a_later_edit_of_the_example_changes_no_kernel(either_way):
    kernel = define(SWAP, standin.cuda)
    racing = define(SWAP.replace("cuda.syncthreads()", "pass"), standin.cuda)
    define(SWAP.replace("+", "-"), standin.cuda)
    assert outcome(kernel)[0] == [11, 10, 13, 12]
    assert "<example 1>:5\n      x[cuda.grid(1)] = mine + 10\n" in outcome(racing)[0]


def test_text_that_is_not_the_kernels_is_neither_run_nor_quoted(monkeypatch):
    kernel = define(SWAP, cuda)
    racing = define(SWAP.replace("cuda.syncthreads()", "pass"), cuda)
    define(SWAP.replace("+", "-"), cuda)
    assert outcome(kernel)[0] == [11, 10, 13, 12]
    assert "mine" not in both_ways(monkeypatch, lambda: outcome(racing))[0]
    with pytest.raises(RuntimeError, match="needs the source"):
        outcome(kernel)


def test_with_no_source_only_a_barrier_needs_greenlet(monkeypatch):
    space = {"cuda": cuda}
    exec(compile(SWAP, "<no source>", "exec"), space)
    assert not linecache.getlines("<no source>")
    waits = space["kernel"]
    exec("@cuda.jit\ndef kernel(x):\n    x[cuda.grid(1)] += 1", space)
    assert outcome(waits)[0] == [11, 10, 13, 12]
    monkeypatch.setitem(sys.modules, "greenlet", None)
    assert outcome(space["kernel"])[0] == [1, 2, 3, 4]
    with pytest.raises(RuntimeError, match="or install greenlet"):
        outcome(waits)
