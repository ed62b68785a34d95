"""The compiled kernels in a real process: threads, forks, other processors and the disk cache."""

import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import minigrad_kernels
from minigrad_kernels.cpu import backend, threads
from minigrad_kernels.cpu.llvm import atomic_add, poll
from tests.support.copies import writable_copy

ROOT = Path(__file__).parents[2]
NOTICE = "minigrad: compiling CPU kernels"
SGD_STEP = """
import numpy as np
from minigrad_kernels import formulas, optimizers
p, g = np.ones((2, 1_000_000), np.float32)
optimizers.update(formulas.sgd, [(p, g)], (0.25,))
print(p.min(), p.max())
"""
ON_X86 = platform.machine().lower() in ("x86_64", "amd64")


def python(*arguments, **variables):
    env = {**os.environ, "MINIGRAD_BACKEND": "auto", "MINIGRAD_NUM_THREADS": "3", **variables}
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, env=env, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def package(tmp_path):
    """A copy of the kernels that a test may change."""
    return writable_copy(Path(minigrad_kernels.__file__).parent, tmp_path / "minigrad_kernels")


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_thread_count_is_refused(setting, monkeypatch):
    monkeypatch.setenv("MINIGRAD_NUM_THREADS", setting)
    with pytest.raises(ValueError, match=f"MINIGRAD_NUM_THREADS .* not '{setting}'"):
        threads.count.__wrapped__()


def test_the_thread_count_can_be_set(monkeypatch):
    monkeypatch.setenv("MINIGRAD_NUM_THREADS", "7")
    assert threads.count.__wrapped__() == 7


@threads.threaded
def meet(part, parts, arrived, patience):
    atomic_add(arrived, 0, 1)
    for _ in range(patience):
        if poll(arrived, 0) == parts:
            atomic_add(arrived, 1, 1)
            break


@pytest.mark.parametrize("parts", [1, 2])
def test_a_kernel_refuses_types_that_it_was_not_compiled_for(parts):
    meet(1, np.zeros(2, np.int64), 1)
    with pytest.raises(TypeError, match="No matching definition"):
        meet(parts, np.zeros(4, np.int64)[::2], 1)


@pytest.mark.skipif(threads.count() < 2, reason="needs two cores")
def test_parts_run_at_the_same_time():
    arrived = np.zeros(2, np.int64)
    meet(2, arrived, 10**9)
    assert arrived.tolist() == [2, 2]


@pytest.mark.skipif(threads.count() < 2, reason="needs two cores")
def test_a_helper_that_is_about_to_sleep_still_comes():
    interval = sys.getswitchinterval()
    meet(2, np.zeros(2, np.int64), 10**9)
    arrived = np.zeros(2, np.int64)
    sys.setswitchinterval(10)
    try:
        sum(range(2_000_000))  # it gives up meanwhile, but has no GIL to say so
        meet(2, arrived, 10**9)
    finally:
        sys.setswitchinterval(interval)
    assert arrived.tolist() == [2, 2]


def test_every_part_runs_once_whether_helpers_are_awake_or_not():
    for turn in range(3000):
        arrived, parts = np.zeros(2, np.int64), turn % 5 + 1
        meet(parts, arrived, 0)
        assert arrived[0] == parts
        if turn % 100 == 0:
            time.sleep(0.005)


def test_arguments_of_other_types_never_reach_the_machine_code():
    meet(1, np.zeros(2, np.int64), 0)
    with pytest.raises(TypeError, match="No matching definition"):
        meet(1, np.zeros(4, np.int64)[::2], 0)


def test_idle_helpers_go_to_sleep():
    meet(threads.count(), np.zeros(2, np.int64), 0)
    deadline = time.monotonic() + 30
    while len(threads._pool()._asleep) < threads._pool()._size:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_several_threads_may_call_in_at_once():
    matrices = np.random.default_rng(0).normal(size=(40, 200, 200)).astype(np.float32)
    with ThreadPoolExecutor(3) as callers:
        together = list(callers.map(backend.matmul, matrices, matrices))
    np.testing.assert_array_equal(together, [backend.matmul(a, a) for a in matrices])


def test_small_work_never_loads_numba():
    code = """
import sys
import numpy as np
from minigrad_kernels import dense, formulas, optimizers, recurrent
from minigrad_kernels.layout import Layout
a, ids, layout = np.ones((32, 64), np.float32), np.arange(32), Layout(8, 16)
dense.matmul(a, a.T), dense.add_rows(a, ids, 32), dense.cross_entropy(a, ids)
optimizers.update(formulas.sgd, [(a.ravel(), a.flatten())], (0.1,))
state = np.zeros((1, 8, 16))
recurrent.forward("lstm", layout, np.ones(layout.size), np.ones((20, 8, 8)), (state, state))
from tests.benchmarks.with_minigrad import course
course("mlp", batch=32, hidden=16)(), course("lenet", batch=2, width=2)()
course("resnet", batch=1, width=4)(), course("gru", batch=8, steps=10, hidden=32)()
course("gpt", batch=4, steps=16, width=32, layers=2)()
import minigrad as mg
mg.nn.functional.relu(mg.ones([1000, 1000]) + mg.ones([1000, 1000]))
print("numba" in sys.modules)
"""
    assert python("-c", code).stdout == "False\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_threads_of_its_own():
    code = """
import os, threading
if os.fork() == 0:
    optimizers.update(formulas.sgd, [(p, g)], (0.25,))
    print(p.min(), p.max(), threading.active_count())
else:
    os.wait()
"""
    assert python("-uc", SGD_STEP + code).stdout == "0.75 0.75\n0.5 0.5 3\n"


@pytest.mark.slow
def test_the_cache_is_used_until_a_formula_changes(package):
    def step():
        done = python("-Bc", SGD_STEP, PYTHONPATH=str(package.parent))
        return done.stdout, done.stderr.count(NOTICE)

    assert step() == ("0.75 0.75\n", 1)
    assert step() == ("0.75 0.75\n", 0)
    formulas = package / "formulas.py"
    formulas.write_bytes(formulas.read_bytes().replace(b"(p - lr * g,)", b"(p + lr * g,)"))
    assert step() == ("1.25 1.25\n", 1)


@pytest.mark.slow
def test_the_cache_is_found_whether_python_reads_source_or_bytecode(package):
    """numba's key holds a pickle of the closure, so a formula must be pickled by its name alone."""
    code = """
import pickle
import numpy as np
from minigrad_kernels.cpu import elementwise
a = np.ones(9, np.float32)
formula = elementwise.add.formula
print(elementwise.add(a, a).sum(), pickle.loads(pickle.dumps(formula)) is formula)
"""
    runs = [python("-c", code, PYTHONPATH=str(package.parent)) for _ in range(2)]
    assert [(run.stdout, NOTICE in run.stderr) for run in runs] == [
        ("18.0 True\n", True),
        ("18.0 True\n", False),
    ]


@pytest.mark.slow
def test_kernels_run_when_no_cache_can_be_written(package):
    blocked = package / "cpu" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even an administrator
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("-c", SGD_STEP, PYTHONPATH=str(package.parent), **homes).stdout == "0.75 0.75\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cpu", "features"), [("generic", ""), ("haswell", "+avx,+avx2,+fma")], ids=["generic", "avx2"]
)
def test_other_processors_get_the_same_answers(cpu, features, tmp_path):
    if features and not (ON_X86 and np._core._multiarray_umath.__cpu_features__["AVX2"]):
        pytest.skip("this processor cannot run AVX2")
    code = """
import numpy as np
from minigrad_kernels.layout import Layout
from tests.support.lstm_cases import assert_close, make_case, run_case
case = make_case(Layout(21, 70, 2, 2), 20, 23, np.float32, ragged=True)
assert_close(run_case(case, "numba"), run_case(case, "numpy"))
from tests.support.fused_cases import CASES, assert_agrees
for case in CASES.values():
    assert_agrees(*case)
"""
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    assert NOTICE in python("-c", code, NUMBA_CACHE_DIR=str(tmp_path), **target).stderr


@pytest.mark.slow
def test_the_avx512_tile_is_right_on_any_processor(tmp_path):
    """LLVM cuts the widest tile into whatever registers there are, so its shape can be checked."""
    code = """
import numpy as np
from minigrad_kernels.cpu import llvm
llvm.REGISTER_BYTES, llvm.PANEL_BYTES, llvm.GATHERED_ROWS = 64, 256, (10, 8)
from tests.support.fused_cases import CASES, assert_agrees
assert_agrees(*CASES["conv2d"])
from minigrad_kernels.cpu import backend
a = np.random.default_rng(0).integers(-9, 10, (283, 301)).astype(np.float32)
print(np.array_equal(backend.matmul(a, a.T), a @ a.T))
"""
    assert python("-c", code, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "True\n"
