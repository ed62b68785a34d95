"""A function in formulas.py and a place in RULES are all that a new optimizer rule needs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import minigrad_kernels

RULE = """

def lion(p, g, average, settings):
    lr, beta1, beta2 = settings
    direction = sign(beta1 * average + (ONE - beta1) * g)
    return p - lr * direction, beta2 * average + (ONE - beta2) * g


RULES = (*RULES, lion)
"""
STEPS = """
import numpy as np
from minigrad_kernels import backends, formulas, optimizers
from minigrad_kernels.arrays import to_device, to_host
from minigrad_kernels.sim import profiler

for backend, device in [("numpy", "cpu"), ("numba", "cpu"), ("auto", "sim")]:
    backends.set_backend(backend)
    start = np.array([[1, 1, 1], [2, 0, -2], [-16, 0, 0]], np.float32)
    p, g, average = (to_device(row, device) for row in start)
    with profiler.listen(records := []):
        optimizers.update(formulas.lion, [(p, g, average)], (0.25, 0.5, 0.75))
    print(backends.choose(p, False).__name__, to_host(p).tolist(), to_host(average).tolist())
print([(record.kernel, *record.tallies) for record in records])
"""


@pytest.mark.numba
def test_a_new_rule_runs_on_every_backend(tmp_path):
    copy = tmp_path / "minigrad_kernels"
    shutil.copytree(
        Path(minigrad_kernels.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    for path in (copy, *copy.rglob("*")):  # the original may be read-only
        path.chmod(0o700)
    with (copy / "formulas.py").open("a", encoding="utf-8") as file:
        file.write(RULE)

    command = [sys.executable, "-c", STEPS]  # it imports the copy, which is in its folder
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    results = "[1.25, 1.0, 1.25] [-11.5, 0.0, -0.5]"
    assert done.stdout.splitlines() == [
        f"minigrad_kernels.reference {results}",
        f"minigrad_kernels.cpu.backend {results}",
        f"minigrad_kernels.cuda.backend {results}",
        "[('lion', 'p', 'g', 'average')]",
    ]
