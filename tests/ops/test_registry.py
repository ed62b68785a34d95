"""Every op against finite differences: reverse mode, forward mode and second order."""

import importlib
import pkgutil
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad.autograd import saved
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Op
from minigrad_kernels.arrays import to_host
from tests.support import op_cases

for module in pkgutil.iter_modules(op_cases.__path__):
    importlib.import_module(f"{op_cases.__name__}.{module.name}")


class Seen(Observer):
    def __init__(self):
        self.names = set()

    def _saw_op(self, op, inputs, settings, outputs):
        if any(isinstance(y, mg.Tensor) and not y.stop_gradient for y in outputs):
            self.names.add(op.name)
        check_kind(op, inputs, settings, outputs)


def check_kind(op, inputs, settings, outputs):
    """Hold one call to what the op's kind promises."""
    xs, outputs = (  # numpy() would count as a rule that reads values
        [to_host(x._data) if isinstance(x, mg.Tensor) else x for x in each]
        for each in (inputs, outputs)
    )
    if op.kind == "elementwise":
        assert outputs[0].shape == np.broadcast_shapes(*map(np.shape, xs))
    elif op.kind == "reduce":
        assert outputs[0].shape == np.sum(xs[0], **settings).shape
    elif op.kind == "matmul":
        np.testing.assert_allclose(outputs[0], np.matmul(*xs), atol=1e-12)
    elif op.kind == "view":
        margins = [settings.get("value", 0), settings.get("fill", 0)]
        assert all(np.isin(y, np.concatenate([*xs, margins], axis=None)).all() for y in outputs)


def held_ops(module):
    held = [getattr(value, "op", value) for value in vars(module).values()]
    return {op for op in held if isinstance(op, Op)}


def built_in_ops():
    modules = [m for name, m in sys.modules.items() if name.startswith("minigrad.")]
    return set().union(*map(held_ops, modules))


def flat(result):
    outputs = result if isinstance(result, (tuple, list)) else [result]
    return np.concatenate([y.numpy().ravel() for y in outputs])


def check_forward_mode(function, xs):
    rng = np.random.default_rng(0)
    floats = [i for i, x in enumerate(xs) if x.dtype.kind == "f"]
    directions = [mg.to_tensor(rng.standard_normal(xs[i].shape)) for i in floats]

    def of_floats(*values):
        replaced = dict(zip(floats, values, strict=True))
        return function(*[replaced.get(i, x) for i, x in enumerate(xs)])

    def at(step):
        return flat(of_floats(*[xs[i] + step * v for i, v in zip(floats, directions, strict=True)]))

    _, product = mg.autograd.jvp(of_floats, [xs[i] for i in floats], directions)
    np.testing.assert_allclose(flat(product), (at(1e-6) - at(-1e-6)) / 2e-6, rtol=1e-5, atol=1e-6)


def check(name, examples):
    make, op_names = op_cases.CASES[name]
    seen = Seen()

    @settings(max_examples=examples)
    @given(st.data())
    def run(data):
        function, arrays = make(data.draw)
        xs = [mg.to_tensor(array) for array in arrays]
        assert mg.autograd.gradcheck(function, xs, order=2)
        with seen:
            check_forward_mode(function, xs)

    run()
    return set(op_names) - seen.names


@pytest.mark.parametrize("name", op_cases.CASES)
def test_derivatives(name, monkeypatch):
    monkeypatch.setattr(saved, "SMALL", 0)  # so that a rule which reads more than it says fails
    assert not check(name, examples=12), "the case never differentiates an op that it names"


@pytest.mark.slow
@pytest.mark.parametrize("name", op_cases.CASES)
def test_derivatives_on_the_accelerator(name, accelerator):
    mg.set_device(accelerator)
    check(name, examples=4)


def test_every_op_with_a_rule_has_a_case():
    checked = {name for _, names in op_cases.CASES.values() for name in names}
    assert {op.name for op in built_in_ops() if op.backward} == checked


def test_only_ops_with_a_reason_lack_a_rule():
    assert {op.name for op in built_in_ops() if not op.backward} == set(op_cases.WITHOUT_RULE)


def test_names_are_unique():
    names = [op.name for op in built_in_ops()]
    assert len(names) == len(set(names))


def test_every_op_is_made_in_ops():
    outside = set()
    for module in pkgutil.walk_packages(mg.__path__, "minigrad."):
        if module.name.split(".")[1] in ("autograd", "distributed", "jit", "nn", "optimizer"):
            outside |= held_ops(importlib.import_module(module.name))
    inside = [module for name, module in sys.modules.items() if name.startswith("minigrad.ops.")]
    assert outside <= set().union(*map(held_ops, inside))


def test_a_users_op_is_opaque():
    assert mg.autograd.define_op(np.negative, lambda g, y, x: -g).op.kind == "opaque"
