"""Convolution and pooling of images: on unfolded windows, or for large ones as one fused op."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad.ops.compiled import compiled, takes
from minigrad.ops.shape import with_shape
from minigrad.ops.slides import Slides
from minigrad.ops.windows import unfold, window_max
from minigrad_kernels.dense import PRODUCT_WORTH_COMPILING

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

# Below these sizes, numpy is done long before numba has compiled.
WINDOWS, POOLED_WINDOWS = 350_000, 1_000_000  # numbers in all the windows together
CHANNELS_LAST = 20_000  # numbers in images that lie as a fused op leaves them, and unfold slowly


def _is_fused_already(x: Tensor) -> bool:
    array = x._data
    large = type(array) is np.ndarray and array.size >= CHANNELS_LAST
    return bool(large and array.strides[1] == array.itemsize < array.strides[-1])


def _unfolded(x: Tensor, slides: Slides) -> int:
    return math.prod([*x._data.shape[:2], *[slide.kernel * slide.steps for slide in slides]])


def _conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, slides: Slides) -> Tensor:
    (down, across), groups = slides, x.shape[1] // max(weight.shape[1], 1) or 1
    count, depth = len(weight), math.prod(weight.shape[1:])
    stops = [down.steps, across.steps, len(x)]
    stack = [groups] if groups > 1 else []  # one product for each group
    kernels = with_shape(weight, [*stack, count // groups, depth])
    windows = with_shape(unfold(x, slides=slides), [*stack, depth, math.prod(stops)])
    y = with_shape(kernels @ windows, [count, *stops]).transpose([3, 0, 1, 2])
    return y if bias is None else y + with_shape(bias, [count, 1, 1])


def conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, slides: Slides) -> Tensor:
    """Convolve x [N, C, H, W] with weight [O, C / groups, KH, KW]."""
    size = _unfolded(x, slides)
    large = size >= WINDOWS or size * len(weight) >= PRODUCT_WORTH_COMPILING
    # The kernels share out whole images, and lay the weights out anew, which must be the less work.
    suits = len(x) > 1 and size >= 8 * weight._data.size
    if x.shape[1] == weight.shape[1] and takes(
        suits and (large or _is_fused_already(x)), x, weight, bias
    ):
        return _fused_conv2d(x, weight, bias, slides=slides)[0]
    return _conv2d(x, weight, bias, slides)


def _max_pool(x: Tensor, slides: Slides) -> Tensor:
    windows = unfold(x, slides=slides, fill=-math.inf)
    return window_max(windows, slides=slides)


def _sum_pool(x: Tensor, slides: Slides) -> Tensor:
    return unfold(x, slides=slides).sum(1).transpose([x.ndim - 1, *range(x.ndim - 1)])


def _pools_compiled(x: Tensor, slides: Slides) -> bool:
    large = _unfolded(x, slides) >= POOLED_WINDOWS or _is_fused_already(x)
    return len(slides) == 2 and takes(large, x)


def max_pool(x: Tensor, slides: Slides) -> Tensor:
    """Take the largest number of each window."""
    if _pools_compiled(x, slides):
        return _fused_max_pool(x, slides=slides)[0]
    return _max_pool(x, slides)


def sum_pool(x: Tensor, slides: Slides) -> Tensor:
    """Add up each window."""
    if _pools_compiled(x, slides):
        return _fused_sum_pool(x, slides=slides)[0]
    return _sum_pool(x, slides)


_fused_conv2d = compiled("conv2d", _conv2d)
_fused_max_pool = compiled("max_pool2d", _max_pool)
_fused_sum_pool = compiled("sum_pool2d", _sum_pool)
