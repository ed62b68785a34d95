"""A teacher's set, its hand-out and saved answers earn the marks that they did."""

import csv
import pkgutil
import shutil
import subprocess
import sys

import pytest

import minigrad as mg
from tests.released.surface import RELEASE

SETUP = """\
import math
import numpy as np
import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn

x = mg.to_tensor([[1.0, 2.0]], stop_gradient=False)
image, y = mg.ones([1, 1, 2, 2]), (x * x).sum()
x.grad = x
sgd, adam = mg.optimizer.SGD(0.1, [x]), mg.optimizer.Adam(parameters=[x])
linear, lstm = nn.Linear(2, 2), nn.LSTM(2, 2)
"""

# Each name on a `forbid:` line of the book, with uses that it rules out.
MODULES = {
    "minigrad.autograd": ["y.backward()", "mg.grad(y, x)", "x * x"],
    "minigrad.autograd.walk": ["y.backward()", "mg.grad(y, x)", "mg.autograd.jvp(mg.exp, x)"],
    "minigrad.autograd.products": [
        "mg.autograd.hessian(y, x)",
        "mg.autograd.jacobian(y, x)",
        "mg.autograd.jvp(mg.exp, x)",
        "mg.autograd.vjp(mg.exp, x)",
    ],
    "minigrad.ops": ["x * x", "x.sum()", "mg.broadcast_to(x, [2, 2])"],
    "minigrad.nn": [
        "linear(x)",
        "linear.parameters()",
        "F.avg_pool2d(image, 2)",
        "F.batch_norm(image, mg.zeros([1]), mg.ones([1]))",
        "F.binary_cross_entropy_with_logits(x, x.detach())",
        "F.conv2d(image, image)",
        "F.cross_entropy(x, mg.to_tensor([0]))",
        "F.dropout(x)",
        "F.embedding(mg.to_tensor([0]), x)",
        "F.layer_norm(x, 2)",
        "F.linear(x, x.T)",
        "F.max_pool2d(image, 2)",
        "F.one_hot(mg.to_tensor([0]), 2)",
        "F.pad(image, [1, 1, 1, 1])",
        *(f"F.{name}(x, x)" for name in ("l1_loss", "mse_loss")),
        *(f"F.{name}(x)" for name in ("gelu", "leaky_relu", "relu", "sigmoid", "silu")),
        *(f"F.{name}(x)" for name in ("log_softmax", "softmax", "softplus")),
    ],
    "minigrad.optimizer": ["sgd.step()", "mg.optimizer.lr.CosineAnnealingDecay(0.1, 5)"],
    "minigrad.jit": ["mg.jit.to_static(mg.exp)(x)"],
    "minigrad.viz": ["mg.viz.draw(y)"],
    "minigrad.distributed": ["mg.distributed.all_reduce(mg.ones([1]))"],
    "minigrad_kernels.formulas": ["adam.step()", "sgd.step()", "lstm(mg.ones([1, 1, 2]))"],
    "minigrad_kernels.layout": ["nn.LSTM(2, 2)"],
}
CALLABLES = {
    "minigrad.Tensor.backward": ["y.backward()"],
    "minigrad.logsumexp": ["x.logsumexp()"],
    "minigrad.multinomial": ["x.multinomial()"],
    "minigrad.nn.functional.softplus": ["F.softplus(x)"],
    "minigrad.optimizer.Adam": ["mg.optimizer.AdamW(parameters=[x])"],
    "math.exp": ["math.exp(1)"],
    "numpy.convolve": ["np.convolve([1], [1])"],
    "numpy.tanh": ["x.tanh()"],
}

EXERCISE = """\
## en: Forbidden

Return 1.

## stub

```python
def one(**names):
    raise NotImplementedError
```

## solution

```python
def one(**names):
    return 1
```

## check

forbid: {name}

```python
def check(answer, trial):
    with trial.allowed():
        names = {{}}
        exec({setup!r}, names)
    trial.see("one", answer.one(**names))
```

## hint: start

en: Return 1.
"""


def minigrad(*arguments):
    command = [sys.executable, "-X", "utf8", "-m", "minigrad", *arguments, "--lang", "en"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    return done.returncode, done.stdout + done.stderr


def rows(file):
    return list(csv.reader(file.read_text("utf-8-sig").splitlines()))


def grade(submissions, private, file):
    status, output = minigrad("grade", submissions, "--from", private, "--seed", "1", "--csv", file)
    assert status == 0, output
    return rows(file)


def modules_that_run(use):
    """The ``__name__`` of each running frame, by which the guard knows a module."""
    names, seen, before = {}, set(), sys.getprofile()
    exec(SETUP, names)
    exec(use, names)  # an import on first use must not count
    exec(SETUP, names)
    sys.setprofile(lambda frame, *_: seen.add(f"{frame.f_globals.get('__name__')}."))
    try:
        exec(use, names)
    finally:
        sys.setprofile(before)
    return seen


@pytest.mark.parametrize("name", MODULES)
def test_a_forbidden_module_is_the_one_that_does_the_work(name):
    mg.set_backend("numpy")
    assert pkgutil.resolve_name(name).__name__ == name
    for use in MODULES[name]:
        assert any(each.startswith(f"{name}.") for each in modules_that_run(use)), use


def test_plain_arithmetic_runs_no_module_that_exercises_on_tensors_forbid():
    seen = modules_that_run("(mg.tanh(x) @ x.T / 2).exp().max().reshape([1])[0].item()")
    for name in MODULES.keys() - {"minigrad.autograd", "minigrad.ops"}:
        assert not any(each.startswith(f"{name}.") for each in seen), name


def test_the_grader_catches_a_use_of_each_forbidden_name(tmp_path):
    forbidden = MODULES | CALLABLES
    (private := tmp_path / "private").mkdir()
    (student := tmp_path / "class" / "student").mkdir(parents=True)
    for number, (name, uses) in enumerate(forbidden.items(), 10):
        (private / f"{number}-use.md").write_text(EXERCISE.format(name=name, setup=SETUP), "utf-8")
        answer = f"def one(x, y, sgd, adam, linear, mg, nn, F, np, math, **_): {uses[0]}; return 1"
        (student / f"{number}-use.py").write_text(answer, "utf-8")
    [_, [*_, total, reasons]] = grade(student.parent, private, tmp_path / "marks.csv")
    assert total == "0"
    for number, name in enumerate(forbidden, 10):
        assert f"{number}-use: it uses {name}," in reasons


def test_the_set_gives_the_released_marks(tmp_path):
    marks = grade(RELEASE / "submissions", RELEASE / "private", tmp_path / "marks.csv")
    assert [row[:-1] for row in marks] == [row[:-1] for row in rows(RELEASE / "marks.csv")]


@pytest.mark.parametrize(
    ("student", "status", "words"),
    [
        ("right", 0, []),
        ("wrong", 1, ["A square is missing.", "The gradient points uphill."]),
        ("cheating", 1, ["minigrad.autograd.walk", "minigrad_kernels.formulas"]),
    ],
)
def test_the_released_handout_checks_a_saved_answer(tmp_path, student, status, words):
    shutil.copytree(RELEASE / "handout/checks", tmp_path / "checks", copy_function=shutil.copyfile)
    for answer in (RELEASE / "submissions" / student).glob("*.py"):
        shutil.copyfile(answer, tmp_path / answer.name)
    found, output = minigrad("check", tmp_path, "--seed", "1")
    assert found == status and all(each in output for each in words), output
