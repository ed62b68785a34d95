"""Softmax and cross-entropy as one fused op, for one label in each row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.op import Gradients, Op
from minigrad.ops.activation import log_softmax
from minigrad.ops.elementwise import where
from minigrad.ops.embedding import is_class
from minigrad.ops.fused import fused
from minigrad_kernels import dense
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def reduce_rows(losses: Tensor, weights: Tensor, reduction: str) -> Tensor:
    """Combine the rows' losses. A row of weight 0 counts for nothing, even if its loss is inf."""
    losses = where(weights == 0, 0, losses) * weights
    if reduction != "mean":
        return losses.sum() if reduction == "sum" else losses
    total = weights.sum()
    return losses.sum() / where(total == 0, 1, total)


def _composed(logits: Tensor, labels: Tensor, kept: Tensor, reduction: str) -> Tensor:
    """What the fused op computes, in plain ops: logits [N, C], labels [N], and a mask [N]."""
    logits = where(kept.unsqueeze(1), logits, 0)
    chosen = where(is_class(labels, logits.shape[1]), log_softmax(logits, axis=1), 0).sum(1)
    return reduce_rows(-chosen, kept, reduction)


def _forward(logits: Array, labels: Array, kept: Array, reduction: str) -> tuple[Array, ...]:
    """Give the loss, and for backward the softmax and each row's share of the loss."""
    losses, softmax = dense.cross_entropy(logits, labels)
    shares = kept.astype(logits.dtype)
    if reduction == "mean":
        shares /= np.maximum(shares.sum(), 1)
    losses = np.where(kept, losses, 0) * shares
    return losses if reduction == "none" else losses.sum(), softmax, shares


def _backward(grads: Gradients, outputs: Any, inputs: Any, reduction: str) -> Gradients:
    _, softmax, shares = outputs
    return [_cross_entropy_backward(grads[0], shares, softmax, inputs[1]), None, None]


cross_entropy = fused("cross_entropy", _forward, _backward, _composed)
_cross_entropy_backward = Op(
    "cross_entropy_backward",
    lambda g, shares, softmax, labels: dense.cross_entropy_backward(
        np.where(shares == 0, 0, g) * shares, softmax, labels
    ),
)
