"""The activations that are one op. No exponent here is positive, so nothing overflows."""

from __future__ import annotations

import numpy as np

from minigrad.autograd.primitive import Function, elementwise, primitive
from minigrad.ops.creation import zeros_like
from minigrad_kernels import exact, sums
from minigrad_kernels.arrays import Array


def _probabilities(x: Array, axis: int) -> Array:
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    return e / sums.total(e, (axis,), keepdims=True)


def _log_probabilities(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis=axis, keepdims=True)
    return shifted - np.log(sums.total(np.exp(shifted), (axis,), keepdims=True))


relu = elementwise("relu", exact.relu, lambda g, y, x: _if_positive(y, g), reads="y")
# where(x > 0, value, 0) as one op, since most networks run it at every layer. Its x is relu's
# output, so it is never negative, and a NaN lets the gradient through.
_if_positive: Function = elementwise(
    "if_positive",
    exact.where_nonzero,
    lambda g, y, x, value: zeros_like(g),
    lambda g, y, x, value: _if_positive(x, g),
    reads=["", "x"],
)
sigmoid: Function = elementwise(
    "sigmoid",
    lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))),
    lambda g, y, x: g * y * sigmoid(-x),  # not 1 - y, which rounds to 0 early
    reads="y x",
    floating=True,
)
softplus = elementwise(
    "softplus",
    lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    lambda g, y, x: g * sigmoid(x),
    reads="x",
)
softmax = primitive(
    "softmax",
    _probabilities,
    lambda g, y, x, axis: y * (g - (g * y).sum(axis, keepdim=True)),
    kind="opaque",
    reads="y",
)
log_softmax = primitive(
    "log_softmax",
    _log_probabilities,
    lambda g, y, x, axis: g - y.exp() * g.sum(axis, keepdim=True),
    kind="opaque",
    reads="y",
)
