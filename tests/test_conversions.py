"""No conversion changes a value, or drops a gradient or a mask, without a word."""

import collections
import math
import warnings

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn


def assign(x, value):
    x[0] = value
    return x


def set_value(x, value):
    x.set_value(mg.stack([value] * 2) if isinstance(value, mg.Tensor) else [value] * 2)
    return x


FILLS = {
    "assignment": assign,
    "set_value": set_value,
    "full": lambda x, value: mg.full([2], value, x.dtype),
    "full_like": mg.full_like,
    "masked_fill": lambda x, value: x.masked_fill(x == 0, value),
    "pad": lambda x, value: F.pad(x, [1, 0], value=value),
}
FORMS = [lambda value: value, np.asarray, mg.to_tensor]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", FILLS)
def test_a_fill_value_fits_or_is_refused(name, form, device):
    unfit = [("int64", 0.5), ("int64", -math.inf), ("uint8", 300), ("uint8", -1), ("bool", 2)]
    for dtype, value in [*unfit, ("int32", 2**40), ("int64", math.nan)]:
        with pytest.raises(ValueError, match=f"does not fit in {dtype}"):
            FILLS[name](mg.zeros([2], dtype), form(value))
    for dtype, value in [("int64", 2**60 + 1), ("uint8", 255.0), ("bool", 1)]:
        y = FILLS[name](mg.zeros([2], dtype), form(value))
        assert (y.dtype, y[0].item()) == (dtype, value)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mg.to_tensor([300.0], "uint8"),
        lambda: mg.to_tensor(mg.to_tensor([300]), "uint8"),
        lambda: mg.to_tensor([math.nan], "int64"),
        lambda: mg.arange(0, 1, 0.25, "int64"),
        lambda: mg.randperm(300, "uint8"),
        lambda: mg.arange(300).argmax(dtype="uint8"),
        lambda: mg.ones([300], "uint8").sum(dtype="uint8"),
        lambda: mg.ones([300], "uint8").cumsum(dtype="uint8"),
        lambda: mg.ones([1], "int32").__iadd__(mg.to_tensor([2**40])),
        lambda: mg.ones([1], "uint8").clip(300),
    ],
)
def test_a_result_that_does_not_fit_is_refused(call, device):
    with pytest.raises(ValueError, match="does not fit in"):
        call()


def test_integers_keep_their_values_beside_a_number(device):
    pixels, big = mg.to_tensor([1, 2], "uint8"), mg.to_tensor([2**24 + 1, 0])
    assert mg.where(pixels > 1, 300, pixels).tolist() == [1, 300]
    assert (pixels.clip(-5, 300).tolist(), pixels.clip(-5, 300).dtype) == ([1, 2], mg.uint8)
    assert big.masked_fill(big == 0, 1.0).tolist() == [2**24 + 1, 1]
    assert mg.to_tensor([1_700_000_000 + n for n in (0, 10, 20)]).std().item() == 10
    assert mg.to_tensor([1.9, -1.9], "int64").tolist() == [1, -1]


@pytest.mark.parametrize(
    "call",
    [
        mg.to_tensor,
        lambda a: mg.to_tensor([[a]]),
        lambda a: mg.to_tensor(collections.deque([a])),
        lambda a: mg.to_tensor(type("Column", (), {"__array__": lambda *_, **__: a})()),
        lambda a: mg.ones([2]) * a,
        lambda a: assign(mg.ones([1, 2]), a),
        lambda a: F.mse_loss(mg.ones([2]), a),
        lambda a: mg.full([2], a[1]),
    ],
)
def test_a_mask_is_never_dropped(call):
    with pytest.raises(TypeError, match=r"filled\(value\)"):
        call(np.ma.array([1.0, 999.0], mask=[False, True]))
    call(np.ma.array([1.0, 999.0], mask=False))


@pytest.mark.parametrize(
    ("call", "slope"),
    [
        (lambda w: mg.full([3], w), 3),
        (lambda w: mg.full_like(mg.ones([3], "float64"), w), 3),
        (lambda w: mg.linspace(0, w, 3), 1.5),
        (lambda w: mg.linspace(w, 1, 3), 1.5),
        (lambda w: F.pad(mg.ones([1]), [1, 1], value=w), 2),
        (lambda w: mg.ones([2]).masked_fill([True, False], w), 1),
        (lambda w: mg.zeros([2]).clip(w), 2),
        (lambda w: mg.scale(mg.ones([2]), w, w), 4),
        (lambda w: F.leaky_relu(-mg.ones([2]), w), -2),
    ],
)
def test_a_trainable_number_gets_its_gradient(call, slope, device):
    w = mg.to_tensor(0.5, stop_gradient=False)
    call(w).sum().backward()
    assert w.grad.item() == slope


@pytest.mark.parametrize(
    "call",
    [
        lambda w: mg.arange(0, 2, w),
        lambda w: mg.full([2], [w]),
        lambda w: mg.mean(collections.deque([w, w])),
        lambda w: mg.uniform([2], max=w),
        lambda w: mg.ones([2]).norm(w),
        lambda w: F.dropout(mg.ones([2]), w),
        lambda w: mg.full([2], w * 2, "int64"),
        lambda w: mg.ones([2], "int64").masked_fill([True, False], w * 2),
        lambda w: F.batch_norm(mg.ones([2, 1]), mg.ones([1]), mg.ones([1]), None, None, True, w),
    ],
)
def test_a_setting_refuses_to_lose_a_gradient(call):
    w = mg.to_tensor(0.5, stop_gradient=False)
    with pytest.raises(TypeError, match="gradient"):
        call(w)
    with mg.no_grad():
        call(w)


@pytest.mark.parametrize("make", [mg.to_tensor, mg.Tensor])
def test_copying_a_list_of_trainable_tensors_warns_at_the_users_line(make):
    w = mg.to_tensor(2.0, stop_gradient=False)
    with pytest.warns(UserWarning, match="stack") as caught:
        assert make([[w * w, 1.0]]).tolist() == [[4, 1]]
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        make([w.detach()]), make(w)


@pytest.mark.parametrize("name", ["weight", "pos_weight"])
def test_weights_never_broadcast_the_losses(name):
    logits, weights = mg.zeros([3, 1]), mg.ones([3])
    with pytest.raises(ValueError, match=rf"{name} has shape \[3\].* \[3, 1\]"):
        F.binary_cross_entropy_with_logits(logits, logits, **{name: weights})
    with pytest.raises(ValueError, match="does not fit losses"):
        nn.BCEWithLogitsLoss(**{name: [[1.0]] * 3})(weights, weights)
    for fitting in (2.0, [2.0], weights.unsqueeze(1)):
        losses = F.binary_cross_entropy_with_logits(
            logits, logits, reduction="none", **{name: fitting}
        )
        assert losses.shape == [3, 1]
