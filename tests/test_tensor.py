"""Tensor: conversion, dtypes, Python's protocols, writes, devices and errors that teach."""

import copy
import operator
import pickle
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.0, "float32"),
        ([[1, 2.5]], "float32"),
        ([], "float32"),
        (range(3), "int64"),
        ([True], "bool"),
        (np.zeros(2), "float64"),
        ([np.zeros(2)], "float64"),
        (np.zeros(2, "uint8"), "uint8"),
        (np.zeros(2, ">f4"), "float32"),
        (np.int32(1), "int32"),
    ],
)
def test_dtype_follows_the_data(data, dtype):
    assert mg.to_tensor(data).dtype == dtype == mg.Tensor(data).dtype


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mg.to_tensor([[1, 2], [3]]), ValueError, "ragged"),
        (lambda: mg.to_tensor(["1"]), TypeError, "strings"),
        (lambda: mg.to_tensor(None), TypeError, "NoneType"),
        (lambda: mg.to_tensor([1], stop_gradient=False), TypeError, "only floats"),
        (lambda: mg.to_tensor(np.zeros(1, "float16")), TypeError, "float16 is not supported"),
        (lambda: mg.set_default_dtype("int64"), TypeError, "float32 or float64"),
        (lambda: mg.set_device("cuda"), ValueError, "'gpu' here"),
        (lambda: mg.set_backend("fast"), ValueError, "'numba'"),
        (lambda: mg.ones([2, 3]) + mg.ones([4]), ValueError, r"\[2, 3\] and \[4\]"),
        (lambda: mg.ones([2, 3]) @ mg.ones([4, 5]), ValueError, r"\[2, 3\] and \[4, 5\]"),
        (lambda: bool(mg.ones([2])), ValueError, r"any\(\) or all\(\)"),
        (lambda: len(mg.ones([])), TypeError, r"item\(\)"),
        (lambda: mg.ones([2]).sum(dim=0), TypeError, "use axis="),
        (lambda: mg.ones([2]).permute(0), AttributeError, "transpose"),
        (lambda: mg.ones([2]).size(0), TypeError, r"x.shape\[0\]"),
        (lambda: mg.ones([2]).tile(1, 2), TypeError, "one list"),
        (lambda: mg.uniform(2, 3), TypeError, "one list"),
        (lambda: mg.ones([2]).sum(0, True), TypeError, "keepdim=True"),
        (lambda: np.mean(mg.ones([2]), out=np.zeros(())), TypeError, r"x.numpy\(\)"),
        (lambda: mg.sum([mg.to_tensor(1.0, stop_gradient=False)]), TypeError, "stack"),
        (lambda: mg.ones([1]) + [[mg.Tensor(1.0, stop_gradient=False)]], TypeError, "stack"),  # noqa: RUF005
        (lambda: mg.optim, AttributeError, "minigrad.optimizer"),
        (lambda: mg.fluid, AttributeError, "top-level"),
        (lambda: mg.reduce_sum, AttributeError, "minigrad.sum"),
        (lambda: mg.incubate, AttributeError, "no attribute"),
        (lambda: setattr(mg.ones([1]), "stop_gradiant", False), AttributeError, "stop_gradiant"),
        (lambda: mg.ones([1]).data, AttributeError, "set_value"),
    ],
)
def test_errors_teach(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("op", [operator.add, operator.mul, operator.truediv, operator.pow])
@pytest.mark.parametrize(
    "other", [2, 2.0, True, np.float64(2), np.int64(2), np.array([2.0]), [2.0]]
)
def test_float32_stays_float32(op, other, device):
    x = mg.to_tensor([3.0])
    for operand in (other, mg.to_tensor([2])):
        assert op(x, operand).dtype == op(operand, x).dtype == mg.float32
    assert op(x, mg.to_tensor(2.0, "float64")).dtype == mg.float64


def test_integers_become_floats_of_the_default_dtype(device):
    n = mg.to_tensor([1, 2])
    results = [n / 2, n * 0.5, n.exp(), n.mean(), (n > 1).mean(), n + np.ones(2)]
    assert {y.dtype for y in results} == {mg.float32}
    assert {y.dtype for y in (n + 1, n // 2, (n > 1).sum(), n.astype("uint8").sum())} == {mg.int64}
    mg.set_default_dtype("float64")
    assert (n / 2).dtype == mg.zeros([1]).dtype == mg.get_default_dtype() == "float64"


def test_a_float64_operand_keeps_its_digits():
    assert (mg.ones([1], "float64") * [0.1]).item() == 0.1


def test_python_protocols(device):
    x = mg.to_tensor([[1.0, 2.5], [3.0, 4.0]])
    assert x.shape == [2, 2] and x.shape == (2, 2) and not (x.shape != (2, 2))  # noqa: SIM202
    assert (str(x.shape), x.ndim, x.size, x.numel().item(), len(x)) == ("[2, 2]", 2, 4, 4, 2)
    assert (f"{x[0, 1]:.3f}", float(x[0, 1]), int(x[0, 1]), bool(x[0, 0])) == (
        "2.500",
        2.5,
        2,
        True,
    )
    assert [row.tolist() for row in x] == x.tolist() and "abc"[mg.to_tensor(1)] == "b"
    assert round(x[0, 1] / 3, 2) == 0.83 and x.to("double").dtype == mg.float64
    assert len({x, x.clone(), x}) == 2 and x not in [None]
    assert (x.T.strides, x.T.is_contiguous(), x.is_contiguous()) == ([1, 2], False, True)


def test_repr_names_only_what_is_unusual():
    assert repr(mg.to_tensor([1.0, 2.5], stop_gradient=False)) == (
        "Tensor([1. , 2.5], stop_gradient=False)"
    )
    assert repr(mg.to_tensor(1, "int32", "sim")) == "Tensor(1, dtype=int32, place='sim')"


def test_data_is_copied_in_and_out():
    array = np.ones(2, "float32")
    x = mg.to_tensor(array)
    array[0] = x.numpy()[0] = np.array(x)[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 9
    x[1] = 2
    assert x.tolist() == [1, 2] and not mg.shares_memory(x, mg.to_tensor(x))


def test_matplotlib_plots_a_tensor():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    axes, x = figure.subplots(), mg.to_tensor([1.0, 2.0], stop_gradient=False)
    assert axes.plot(x, x * x)[0].get_xydata().tolist() == [[1, 1], [2, 4]]
    assert axes.plot([x[0], x[1]])[0].get_xydata().tolist() == [[0, 1], [1, 2]]
    assert axes.scatter(x, x).get_offsets().tolist() == [[1, 1], [2, 2]]
    assert axes.imshow(mg.eye(2)).get_array().tolist() == [[1, 0], [0, 1]]
    assert axes.hist(x)[0].sum() == 2 == len(axes.bar(x, x))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_a_leaf_of_its_own(duplicate, device):
    x = mg.to_tensor([1.0], stop_gradient=False)
    x.name = "x"
    twin = duplicate(x)
    (twin * 2).backward()
    assert (twin.name, twin.place, twin.grad.item(), x.grad) == ("x", device, 2, None)


def test_in_place_operators(device):
    w = mg.to_tensor([1.0], stop_gradient=False)
    original = w
    with pytest.raises(RuntimeError, match="no_grad"):
        w -= 1
    with pytest.raises(RuntimeError, match="no_grad"):
        w[0] = 1
    with mg.no_grad():
        w -= 0.5
        with pytest.raises(ValueError, match="shape"):
            w -= mg.ones([2])
    assert w is original and w.item() == 0.5 and not w.stop_gradient
    total = constant = mg.zeros([1])
    total += 1
    assert total is constant
    total += w
    assert (constant.item(), total.item(), total.stop_gradient) == (1, 1.5, False)


def test_assigning_a_trainable_value_into_a_constant(device):
    table, v = mg.zeros([3]), mg.to_tensor(2.0, stop_gradient=False)
    table[1:] = v
    table[0] += v * v
    table.sum().backward()
    assert table.tolist() == [4, 2, 2] and v.grad.item() == 6


def test_devices_never_mix_silently(accelerator):
    here = mg.to_tensor([1.0], stop_gradient=False)
    there = here.to(accelerator, "float64")
    for mix in (operator.add, operator.matmul, mg.maximum, lambda a, b: mg.concat([a, b])):
        for pair in ((here, there), (there.astype("float32"), here), (here[0:1], there)):
            with pytest.raises(RuntimeError, match=f"'cpu'.*'{accelerator}'"):
                mix(*pair)
    there.cpu().backward()
    assert (there.place, here.grad.place, here.grad.dtype) == (accelerator, "cpu", mg.float32)


def test_import_loads_nothing_heavy():
    heavy = "numba matplotlib cupy sphinx safetensors greenlet tqdm mpi4py"
    code = f"import sys, minigrad; print([m for m in {heavy!r}.split() if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_augmented_operator_writes_in_place():
    w = alias = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    with mg.no_grad():
        w @= w
    assert w is alias and w.tolist() == [[7, 10], [15, 22]]
    mask = alias = mg.to_tensor([True, True, False])
    mask &= [True, False, False]
    mask |= [False, False, True]
    mask ^= True
    assert alias.tolist() == [False, True, False]


def test_assigning_a_list_never_drops_gradients():
    x, y = mg.to_tensor(1.0, stop_gradient=False), mg.zeros([2])
    with pytest.raises(TypeError, match="stack"):
        y[:] = [x, x]
    with mg.no_grad():
        y[:] = [x, x]
    assert y.tolist() == [1, 1]


def test_a_python_float_in_a_list_does_not_widen_it():
    assert mg.to_tensor([mg.to_tensor(1.0), 0.0]).dtype == mg.float32
    assert mg.to_tensor([np.float64(1.0), 0.0]).dtype == mg.float64


@pytest.mark.parametrize(
    "make",
    [
        lambda: mg.to_tensor([1, 300], "uint8"),
        lambda: mg.to_tensor(np.array(-1), "uint8"),
        lambda: mg.to_tensor([2**63]),
        lambda: mg.randint(0, 257, [1], "uint8"),
    ],
)
def test_integers_never_wrap_round_on_their_way_in(make):
    with pytest.raises(ValueError, match="does not fit in"):
        make()


def test_corners_of_single_ops():
    one = mg.to_tensor(2.0)
    assert (one.argmax(-1).item(), one.flip(0).item()) == (0, 2)
    for method in (one.argmax, one.flip):
        with pytest.raises(ValueError, match="out of range"):
            method(3)
    with pytest.raises(TypeError, match="integer"):
        mg.randint(0.5, 2.5)
    assert mg.randint(255, 256, [1], "uint8").item() == 255
    assert mg.to_tensor([True]).square().dtype == mg.bool
    assert 0 <= mg.uniform([100]).min() < 0.1
