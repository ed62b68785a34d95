"""The heavy layers, each in small ops and, for large inputs on the CPU, as one fused op.

Below each threshold, numpy is done long before numba has compiled.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from minigrad.autograd.op import Op
from minigrad.ops import activation
from minigrad.ops.compiled import compiled, takes
from minigrad.ops.elementwise import erf, rsqrt, tanh
from minigrad.ops.linalg import matmul
from minigrad.ops.reduction import center
from minigrad_kernels.dense import PRODUCT_WORTH_COMPILING, THINNEST

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

WORTH_COMPILING = 50_000  # numbers, over which the small ops would go ten times or more


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return matmul(x, weight) + bias


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Compute x @ weight + bias."""
    a, w = x._data, weight._data
    if w.ndim == 2 and bias.ndim == 1 and a.shape[-1:] + bias._data.shape == w.shape:
        outputs = a.size // max(len(w), 1) * w.shape[1]
        large = w.size >= WORTH_COMPILING or a.size * w.shape[1] >= PRODUCT_WORTH_COMPILING
        sequences = a.ndim > 2 and max(a.size, outputs) >= WORTH_COMPILING  # saves reshapes too
        if takes((large or sequences) and a.size >= THINNEST * len(w), x, weight, bias):
            return _fused_linear(x, weight, bias)[0]
    return _linear(x, weight, bias)


def _gelu(x: Tensor, approximate: bool) -> Tensor:
    if approximate:
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


def gelu(x: Tensor, approximate: bool) -> Tensor:
    """Multiply x by the chance that a normal number is below it."""
    if takes(x._data.size >= WORTH_COMPILING, x):
        return _fused_gelu(x, approximate=approximate)[0]
    return _gelu(x, approximate)


def softmax(x: Tensor, axis: int) -> Tensor:
    """Turn scores into probabilities."""
    if axis == x.ndim - 1 >= 0 and takes(x._data.size >= WORTH_COMPILING, x):
        return _fused_softmax(x)[0]
    return activation.softmax(x, axis=axis)


def _standardize(x: Tensor, axes: Iterable[int], epsilon: float) -> tuple[Tensor, Tensor]:
    """Give x with mean 0 and variance 1 over these axes, and the variance that it had."""
    axes = tuple(axes)
    centered = center(x, axis=axes)
    variance = centered.square().mean(axes, keepdim=True)
    return centered * rsqrt(variance + epsilon), variance


def _scale_and_shift(y: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def _layer_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, axes: int, epsilon: float
) -> Tensor:
    y, _ = _standardize(x, range(x.ndim - axes, x.ndim), epsilon)
    return _scale_and_shift(y, weight, bias)


def layer_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, axes: int, epsilon: float
) -> Tensor:
    """Normalize over so many last axes."""
    if isinstance(epsilon, float) and takes(x._data.size >= WORTH_COMPILING, x, weight, bias):
        return _fused_layer_norm(x, weight, bias, axes=axes, epsilon=epsilon)[0]
    return _layer_norm(x, weight, bias, axes, epsilon)


def scale_channels(y: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """Give each channel of y [N, C, ...] its weight and its bias."""
    along = [y.shape[1]] + [1] * (y.ndim - 2)
    return _scale_and_shift(y, *[p if p is None else p.reshape(along) for p in (weight, bias)])


def _batch_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    axes = [0, *range(2, x.ndim)]
    y, variance = _standardize(x, axes, epsilon)
    return scale_channels(y, weight, bias), x.detach().mean(axes), variance


def batch_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize each channel of x [N, C, ...]. Give the result, the means and the variances."""
    if isinstance(epsilon, float) and takes(x._data.size >= WORTH_COMPILING, x, weight, bias):
        y, reserve = _fused_batch_norm(x, weight, bias, epsilon=epsilon)
        mean, variance = _moments(reserve, dtype=x.dtype)
        return y, mean, variance
    return _batch_norm(x, weight, bias, epsilon)


_fused_linear = compiled("linear", _linear)
_fused_softmax = compiled(
    "row_softmax", lambda x: activation.softmax(x, axis=x.ndim - 1), reads_output=True
)
_fused_gelu = compiled("gelu", _gelu)
_fused_layer_norm = compiled("layer_norm", _layer_norm)
_fused_batch_norm = compiled("batch_norm", lambda *xs, **settings: _batch_norm(*xs, **settings)[0])
_moments = Op("moments", lambda reserve, dtype: tuple(m.astype(dtype) for m in reserve.arrays[0]))
