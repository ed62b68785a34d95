"""A whole LSTM as one op: all steps, directions and layers are one node of the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minigrad.autograd.op import Gradients, Op
from minigrad.ops.creation import or_zeros
from minigrad.ops.fused import fused
from minigrad.ops.recurrent.steps import lstm_step
from minigrad.ops.recurrent.unroll import checked_lengths, run_layers
from minigrad_kernels import lstm as kernels
from minigrad_kernels.arrays import Array
from minigrad_kernels.layout import Layout

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _forward(*inputs: Array, layout: Layout, keep: bool) -> tuple[Any, ...]:
    flat, x, h0, c0, lengths, masks = inputs
    if lengths is not None:
        lengths = checked_lengths(lengths, len(x))
    return kernels.forward(layout, flat, x, h0, c0, lengths, masks, keep)  # y, h, c, reserve


def _backward(grads: Gradients, outputs: Any, inputs: Any, layout: Layout, keep: bool) -> Gradients:
    *results, reserve = outputs
    dy, dh, dc = or_zeros(grads[:3], results)
    dflat, dx, dh0, dc0 = _lstm_backward(inputs[0], reserve, dy, dh, dc, layout=layout)
    return [dflat, dx, dh0, dc0, None, None]


def composed(*inputs: Any, layout: Layout, keep: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """Compute what ``lstm`` does, from small ops."""
    flat, x, h0, c0, lengths, masks = inputs
    y, (h, c) = run_layers(lstm_step, layout.layers(flat), x, (h0, c0), lengths, masks)
    return y, h, c


lstm = fused("lstm", _forward, _backward, composed)
_lstm_backward = Op("lstm_backward", lambda *inputs, layout: kernels.backward(layout, *inputs))
