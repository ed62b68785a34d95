"""An input that had no effect gets the gradient 0, even if the output's is infinite."""

import importlib.util
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
import minigrad.nn.functional as F
from tests.support.needs import require

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
INF, NAN = math.inf, math.nan


def leaf(data):
    return mg.to_tensor(np.array(data, "float32"), stop_gradient=False)


def assigned(x):
    y = x * 1
    y[0] = 0
    return y


def dropped(x):
    mg.seed(1)  # drops the first and keeps the second
    return F.dropout(x)


FIRST_HAS_NO_EFFECT = {
    "relu": F.relu,
    "leaky_relu": lambda x: F.leaky_relu(x, 0),
    "maximum": lambda x: mg.maximum(x, 0) + mg.maximum(mg.zeros([2]), x),
    "minimum": lambda x: mg.minimum(-x, 0) - mg.minimum(mg.zeros([2]), -x),
    "max": lambda x: x.max(),
    "min": lambda x: (-x).min(),
    "norm": lambda x: x.norm(INF),
    "abs": lambda x: (x + 1).abs(),
    "clip": lambda x: x.clip(0),
    "masked_fill": lambda x: x.masked_fill(x < 0, 0),
    "topk": lambda x: x.topk(1)[0],
    "triu": lambda x: x.reshape([1, 2]).triu(1),
    "power 0": lambda x: x[0] ** 0 + x ** mg.to_tensor([0.0, 1.0]),
    "base 0": lambda x: mg.to_tensor([0.0, 2.0]) ** (x + 2),
    "assignment": assigned,
    "dropout": dropped,
    "max_pool2d": lambda x: F.max_pool2d(x.reshape([1, 1, 1, 2]), [1, 2]),
    "embedding": lambda x: F.embedding([0, 1], x.reshape([2, 1]), padding_idx=0),
}


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("seed", [INF, NAN])
@pytest.mark.parametrize("name", FIRST_HAS_NO_EFFECT)
def test_no_effect_no_gradient(name, seed, create_graph, device):
    x = leaf([-1, 4])
    y = FIRST_HAS_NO_EFFECT[name](x)
    first, second = mg.grad(y, x, mg.full_like(y, seed), create_graph=create_graph)[0].tolist()
    assert first == 0 and not math.isfinite(second)


def test_a_term_of_weight_0_is_left_out_of_a_binary_loss(device):
    logits = leaf([INF, -INF, NAN, 0])
    loss = F.binary_cross_entropy_with_logits(logits, [1, 0, 1, 1], [1, 1, 0, 1], "sum")
    assert loss.item() == pytest.approx(math.log(2))
    assert mg.grad(loss, logits)[0].tolist() == [0, 0, 0, -0.5]


def test_dropout_drops_an_infinity():
    assert dropped(leaf([INF, 1])).tolist() == [0, 2]


def test_relu_hides_no_nan():
    x = leaf([NAN])
    F.relu(x).backward()
    assert x.grad.tolist() == [1]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("options", [{}, {"weight": [1.0, 2.0]}, {"label_smoothing": 0.1}])
@pytest.mark.parametrize("row", [[NAN, 0], [-INF, -INF], [INF, 0], [1, 2]])
def test_an_ignored_row_has_no_gradient(row, options, create_graph, device):
    logits = leaf([row, [0, 0]])
    losses = F.cross_entropy(logits, [-100, 0], reduction="none", **options)
    (g,) = mg.grad(losses, logits, mg.to_tensor([INF, 1.0]), create_graph=create_graph)
    assert losses[0].item() == 0 and g[0].tolist() == [0, 0] and g[1].isfinite().all()


@pytest.mark.parametrize("kind", [mg.nn.LSTM, mg.nn.GRU])
def test_the_padding_of_a_sequence_has_no_effect(kind, device):
    layer, x = kind(1, 1), leaf([[[1], [NAN]]])
    layer(x, sequence_length=[1])[0].backward(mg.to_tensor([[[1], [INF]]]))
    assert x.grad[0, 1].item() == 0
    assert all(t.grad.isfinite().all() for t in (x, *layer.parameters()))


@pytest.mark.parametrize(
    ("image", "padding", "expected"),
    [
        ([[1, NAN], [2, 3]], 0, [0, 1, 0, 0]),
        ([[NAN, 9], [NAN, 3]], 0, [0, 0, 1, 0]),
        ([[-INF, -INF], [-INF, -INF]], 1, [1, 1, 1, 1]),
    ],
)
def test_max_pooling_routes_nan_and_ties_with_its_padding(image, padding, expected, device):
    x = leaf([[image]])
    F.max_pool2d(x, 2, padding=padding).backward()
    assert x.grad.flatten().tolist() == expected


@pytest.mark.slow
@settings(max_examples=200)
@given(
    pixels=st.lists(st.sampled_from([NAN, -INF, -INF, INF, 0, 1]), min_size=12, max_size=12),
    window=st.tuples(st.integers(2, 3), st.integers(1, 2), st.integers(0, 1)),
)
def test_max_pooling_agrees_with_pytorch(pixels, window):
    require(importlib.util.find_spec("torch"), "PyTorch is not installed")
    import torch

    x = leaf(np.reshape(pixels, [1, 1, 3, 4]))
    theirs = torch.tensor(x.numpy(), requires_grad=True)
    F.max_pool2d(x, *window).backward()
    torch.nn.functional.max_pool2d(theirs, *window).sum().backward()
    assert x.grad.tolist() == theirs.grad.tolist()
