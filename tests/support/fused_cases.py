"""Run a function on the compiled kernels and on numpy, and compare results and gradients."""

from functools import partial

import numpy as np

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn


def batch_norm(x, *affine):
    running = mg.zeros(x.shape[1], x.dtype), mg.ones(x.shape[1], x.dtype)
    return F.batch_norm(x, *running, *affine, training=True), *running


def recurrent(kind, lengths=None, **settings):
    """Make a function of x and h0, which gives the weights' gradients too."""

    def run(x, h0):
        mg.seed(0)
        layer = kind(x.shape[2], h0.shape[2], **settings).to(dtype=x.dtype)
        y, h = layer(x, h0, lengths)
        total = (y * y).sum() + h.sin().sum()
        weights = mg.grad(total, layer.parameters(), retain_graph=True)
        return y, h, *weights

    return run


BOTH = {"num_layers": 2, "direction": "bidirect"}
LENGTHS = [9, 0, 4, 9, 1, 7, 3]
# A function and the shapes of its inputs, in sizes that fit no tile or block evenly.
CASES = {
    "linear": (F.linear, [(3, 41, 35), (35, 70), (70,)]),
    "conv2d": (partial(F.conv2d, stride=2, padding=1), [(5, 6, 13, 11), (37, 6, 3, 3), (37,)]),
    "max_pool2d": (partial(F.max_pool2d, kernel_size=3, stride=2, padding=1), [(4, 19, 9, 8)]),
    "avg_pool2d": (partial(F.avg_pool2d, kernel_size=3, stride=2, padding=1), [(4, 19, 9, 8)]),
    "batch_norm": (batch_norm, [(7, 6, 13, 11), (6,), (6,)]),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, [5, 9], w, b), [(11, 5, 9), (5, 9), (5, 9)]),
    "gelu": (lambda x: F.gelu(4 * x), [(31, 33)]),
    "tanh_gelu": (lambda x: F.gelu(4 * x, approximate=True), [(31, 33)]),
    "softmax": (lambda x: F.softmax(9 * x), [(3, 11, 67)]),
    "attention": (
        partial(F.scaled_dot_product_attention, is_causal=True),
        [(2, 131, 3, 11), (2, 131, 3, 11), (2, 131, 3, 21)],
    ),
    "gru": (recurrent(nn.GRU, LENGTHS, **BOTH), [(7, 9, 5), (4, 7, 21)]),
    "rnn": (recurrent(nn.SimpleRNN, LENGTHS, **BOTH), [(7, 9, 5), (4, 7, 21)]),
    "relu_rnn": (recurrent(nn.SimpleRNN, activation="relu"), [(7, 9, 5), (1, 7, 21)]),
}


def draw(shapes, dtype="float32"):
    random = np.random.default_rng(0)
    return [random.uniform(-1, 1, shape).astype(dtype) for shape in shapes]


def run(backend, function, arrays, trained=None):
    """Give the function's results, and the gradients of the first for the ``trained`` inputs."""
    before, trained = mg.get_backend(), range(len(arrays)) if trained is None else trained
    mg.set_backend(backend)
    try:
        xs = [mg.to_tensor(a, stop_gradient=i not in trained) for i, a in enumerate(arrays)]
        result = function(*xs)
        ys = result if isinstance(result, tuple) else [result]
        [seed] = draw([ys[0].shape], ys[0].dtype)
        grads = mg.grad(ys[0], [xs[i] for i in trained], mg.to_tensor(seed))
    finally:
        mg.set_backend(before)
    return [x.numpy() for x in (*ys, *grads)]


def assert_agrees(function, shapes, dtype="float32", trained=None, arrays=None):
    """Allow 40 roundings of each array's largest number (at least 1), as for the LSTM."""
    arrays = arrays or draw(shapes, dtype)
    ours, expected = (run(backend, function, arrays, trained) for backend in ("numba", "numpy"))
    for i, (got, value) in enumerate(zip(ours, expected, strict=True)):
        bound = 40 * np.finfo(value.dtype).eps * np.abs(value[np.isfinite(value)]).max(initial=1)
        np.testing.assert_allclose(
            got, value, rtol=0, atol=bound, err_msg=f"result {i}", strict=True
        )
