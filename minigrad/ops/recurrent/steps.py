"""One time step of each kind of layer, in ops. Each returns its output and its new state."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minigrad.ops.activation import relu, sigmoid
from minigrad.ops.elementwise import tanh
from minigrad.ops.linalg import matmul
from minigrad.ops.shape import split
from minigrad_kernels.layout import Weights

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _affine(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product = matmul(x, weight, transpose_y=True)  # a weight is [out, in] here
    return product if bias is None else product + bias


def simple_step(w: Weights, x: Tensor, h: Tensor, activation: str) -> tuple[Tensor, Tensor]:
    """Advance a SimpleRNN."""
    z = _affine(x, w.weight_ih, w.bias_ih) + _affine(h, w.weight_hh, w.bias_hh)
    h = ACTIVATIONS[activation](z)
    return h, h


def lstm_step(
    w: Weights, x: Tensor, state: tuple[Tensor, Tensor]
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Advance an LSTM."""
    h, c = state
    z = _affine(x, w.weight_ih, w.bias_ih) + _affine(h, w.weight_hh, w.bias_hh)
    zi, zf, zg, zo = split(z, 4, axis=1)
    c = sigmoid(zf) * c + sigmoid(zi) * tanh(zg)
    h = sigmoid(zo) * tanh(c)
    return h, (h, c)


def gru_step(w: Weights, x: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
    """Advance a GRU."""
    xr, xu, xn = split(_affine(x, w.weight_ih, w.bias_ih), 3, axis=1)
    hr, hu, hn = split(_affine(h, w.weight_hh, w.bias_hh), 3, axis=1)
    reset, update = sigmoid(xr + hr), sigmoid(xu + hu)
    h = update * h + (1 - update) * tanh(xn + reset * hn)
    return h, h


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": tanh, "relu": relu}
STEPS: dict[str, Callable[..., Any]] = {"lstm": lstm_step, "gru": gru_step}
STEPS |= {name: functools.partial(simple_step, activation=name) for name in ACTIVATIONS}
