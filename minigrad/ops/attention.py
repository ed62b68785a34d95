"""Attention: in small ops, or for large inputs as one fused op that never stores the scores."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from minigrad.autograd.mode import mode
from minigrad.ops.compiled import compiled, takes
from minigrad.ops.creation import filled
from minigrad.ops.elementwise import where
from minigrad.ops.layers import softmax
from minigrad.ops.linalg import matmul, triu

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

WORTH_COMPILING = 50_000  # scores


def swap(x: Tensor) -> Tensor:
    """Exchange the heads and the positions."""
    return x.transpose([0, 2, 1, 3] if x.ndim == 4 else [1, 0, 2])


def weigh(q: Tensor, k: Tensor, bias: Tensor | None, causal: bool, scale: float) -> Tensor:
    """Give the weights [..., H, L, S] of k [..., H, S, D] for q [..., H, L, D]."""
    scores = matmul(q * scale, k, transpose_y=True)
    if causal:
        future = triu(filled(scores.shape[-2:], -math.inf, q.dtype, q.place), 1)
        bias = future if bias is None else bias + future
    if bias is None:
        return softmax(scores, axis=scores.ndim - 1)
    blind = (bias == -math.inf).all(-1, keepdim=True)  # softmax would give these rows NaN
    return where(blind, 0, softmax(scores + where(blind, 0, bias), axis=scores.ndim - 1))


def _attend(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool, scale: float
) -> Tensor:
    return swap(weigh(swap(q), swap(k), bias, causal, scale) @ swap(v))


def _fit(q: list[int], k: list[int], v: list[int]) -> bool:
    """The kernels neither broadcast nor check an index."""
    return k[:1] + k[2:] == q[:1] + q[2:] and k[:-1] == v[:-1]


def attend(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool, scale: float
) -> Tensor:
    """Mix v [..., S, H, E] into [..., L, H, E]. The bias broadcasts to [..., H, L, S]."""
    trained = bias is not None and mode.recording and not bias.stop_gradient  # that is L x S too
    if q.ndim == 4 and _fit(q.shape, k.shape, v.shape) and not trained:
        scores = math.prod(q.shape[:3]) * k.shape[1]
        if takes(scores >= WORTH_COMPILING, q, k, v, bias):
            return _fused(q, k, v, bias, causal=causal, scale=float(scale))[0]
    return _attend(q, k, v, bias, causal, scale)


_fused = compiled("attention", _attend, reads_output=True)
