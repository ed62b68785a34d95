"""What the tests of the recurrent layers share."""

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.autograd.observer import Observer


def unit_lstm(**options):
    """Sizes 1, every weight 0.5 and every bias 0.1."""
    half, tenth = nn.initializer.Constant(0.5), nn.initializer.Constant(0.1)
    attrs = {"weight_ih_attr": half, "weight_hh_attr": half}
    return nn.LSTM(1, 1, **attrs, bias_ih_attr=tenth, bias_hh_attr=tenth, **options)


def sequence(*numbers):
    return mg.to_tensor(np.reshape(numbers, (1, -1, 1)), "float32", stop_gradient=False)


def trainable(*shape):
    x = mg.randn(shape)
    x.stop_gradient = False
    return x


def leaves(result):
    """List the tensors of nested tuples."""
    return [x for part in result for x in leaves(part)] if isinstance(result, tuple) else [result]


def assert_close(actual, expected, rtol=1e-9, atol=1e-11):
    for a, b in zip(actual, expected, strict=True):
        assert a.shape == b.shape
        assert np.isfinite(a.numpy()).all()
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol, atol)


class Calls(Observer):
    """Collects (op name, inputs, outputs) for each op that runs."""

    def __init__(self):
        self.ops, self.escapes = [], []

    def _saw_op(self, op, inputs, settings, outputs):
        self.ops.append((op.name, inputs, outputs))

    def _saw_graph_break(self, what, x):
        self.escapes.append(what)

    def of(self, name):
        return [(inputs, outputs) for seen, inputs, outputs in self.ops if seen == name]
