"""Shrink images and sequences, by keeping one number of each window."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.layer import Layer
from minigrad.nn.taps import Table
from minigrad.ops.coercion import TensorLike, as_floats
from minigrad.ops.convolution import max_pool, sum_pool
from minigrad.ops.slides import Padding, Pair, Slide, Slides, plan
from minigrad.ops.windows import is_winner, unfold
from minigrad.tensor import Tensor


def _plan(
    x: Tensor, kernel: Pair, stride: Pair | None, padding: Padding, ceil_mode: bool, axes: int = 2
) -> Slides:
    stride = kernel if stride is None else stride
    return plan(x.shape, kernel, stride, padding, axes=axes, pooling=True, ceil_mode=ceil_mode)


def _batch_first(y: Tensor) -> Tensor:
    return y.transpose([y.ndim - 1, *range(y.ndim - 1)])


def _positions(x: Tensor, largest: Tensor, slides: Slides) -> Tensor:
    """Give the position of each maximum in its image, or -1 for a window that misses the image."""
    sizes = [slide.size for slide in slides]
    numbers = np.arange(1, math.prod(sizes) + 1).reshape(1, 1, *sizes)
    candidates = unfold(Tensor(numbers, "int32", largest.place), slides=slides)
    winners = is_winner(unfold(x.detach(), slides=slides, fill=-math.inf), largest.detach(), slides)
    return _batch_first(ops.where(winners, candidates, 0).max(1) - 1)


def _counts(slide: Slide, exclusive: bool) -> Table:
    """Count the elements of each window. Paddle takes the margin to be as wide after as before."""
    margin = 0 if exclusive else slide.before
    starts = np.arange(slide.steps) * slide.stride - slide.before
    stops = np.minimum(starts + slide.kernel, slide.size + margin)
    counts: Table = stops - np.maximum(starts, -margin)
    return counts.clip(1)  # with ceil_mode, the last window may miss the image


def _means(x: Tensor, slides: Slides, exclusive: bool) -> Tensor:
    counts = functools.reduce(np.multiply.outer, [_counts(slide, exclusive) for slide in slides])
    return sum_pool(x, slides) / Tensor(counts, x.dtype, x.place)


class _Pool(Layer):
    _shown = ("kernel_size", "stride", "padding")
    # For layers that were pickled without them.
    return_mask = ceil_mode = False
    exclusive = True
    divisor_override: float | None = None

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.return_mask, self.ceil_mode = return_mask, ceil_mode


def max_pool2d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """Keep the largest pixel of each window. In a tie, the first gets all of the gradient.

    Args:
        x: Images ``[N, C, H, W]``.
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
        return_mask: Also give where each maximum was, as row * W + column, in int32.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.

    Returns:
        ``[N, C, H', W']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.max_pool2d([[[[1.0, 2.0, 0.0, 0.0], [3.0, 4.0, 0.0, 8.0]]]], 2)
        Tensor([[[[4., 8.]]]])
    """
    x = as_floats(x)
    slides = _plan(x, kernel_size, stride, padding, ceil_mode)
    y = max_pool(x, slides)
    return (y, _positions(x, y, slides)) if return_mask else y


class MaxPool2D(_Pool):
    """Apply :api:`~minigrad.nn.functional.max_pool2d`. See :chapter:`9`.

    Args:
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
        return_mask: Also give where each maximum was, as row * W + column, in int32.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.MaxPool2D(2)(mg.ones([5, 3, 8, 8])).shape
        [5, 3, 4, 4]
    """

    def forward(self, x: TensorLike) -> Any:
        window = self.kernel_size, self.stride, self.padding
        return max_pool2d(x, *window, self.return_mask, self.ceil_mode)


def avg_pool2d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
) -> Tensor:
    """Keep the mean of each window.

    Args:
        x: Images ``[N, C, H, W]``.
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.
        exclusive: Leave the margin out of the mean. False counts it as zeros.
        divisor_override: Multiply each mean by the size of a window over this number, so that 1
            gives sums.

    Returns:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.avg_pool2d([[[[1.0, 2.0, 0.0, 0.0], [3.0, 4.0, 0.0, 8.0]]]], 2)
        Tensor([[[[2.5, 2. ]]]])
    """
    x = as_floats(x)
    down, across = slides = _plan(x, kernel_size, stride, padding, ceil_mode)
    y = _means(x, slides, exclusive)
    if divisor_override is None:
        return y
    if validation.number("divisor_override", divisor_override) == 0:
        raise ValueError("divisor_override must be above 0, or None for the mean, not 0")
    return y * (down.kernel * across.kernel / divisor_override)


class AvgPool2D(_Pool):
    """Apply :api:`~minigrad.nn.functional.avg_pool2d`.

    Args:
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.
        exclusive: Leave the margin out of the mean. False counts it as zeros.
        divisor_override: Multiply each mean by the size of a window over this number, so that 1
            gives sums.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AvgPool2D(2)(mg.ones([5, 3, 8, 8])).shape
        [5, 3, 4, 4]
    """

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode=ceil_mode, name=name)
        self.exclusive, self.divisor_override = exclusive, divisor_override

    def forward(self, x: TensorLike) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return avg_pool2d(x, *window, self.ceil_mode, self.exclusive, self.divisor_override)


def max_pool1d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """Keep the largest element of each window along sequences.

    Args:
        x: Sequences ``[N, C, L]``.
        kernel_size: The length of a window.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin at the ends, written as for :api:`~minigrad.nn.functional.conv1d`. It must
            be less than a window.
        return_mask: Also give where each maximum was, in int32.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.

    Returns:
        ``[N, C, L']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.max_pool1d([[[1.0, 4.0, 3.0, 2.0, 5.0]]], 2, ceil_mode=True)
        Tensor([[[4., 3., 5.]]])
    """
    x = as_floats(x)
    slides = _plan(x, kernel_size, stride, padding, ceil_mode, axes=1)
    y = max_pool(x, slides)
    return (y, _positions(x, y, slides)) if return_mask else y


class MaxPool1D(_Pool):
    """Apply :api:`~minigrad.nn.functional.max_pool1d`.

    Args:
        kernel_size: The length of a window.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin at the ends, written as for :api:`~minigrad.nn.functional.conv1d`. It must
            be less than a window.
        return_mask: Also give where each maximum was, in int32.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.
        name: A name for the layer.

    Inputs:
        input: Sequences ``[N, C, L]``.

    Outputs:
        ``[N, C, L']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.MaxPool1D(2)(mg.ones([5, 3, 8])).shape
        [5, 3, 4]
    """

    def forward(self, input: TensorLike) -> Any:
        window = self.kernel_size, self.stride, self.padding
        return max_pool1d(input, *window, self.return_mask, self.ceil_mode)


def avg_pool1d(
    x: TensorLike,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
) -> Tensor:
    """Keep the mean of each window along sequences.

    Args:
        x: Sequences ``[N, C, L]``.
        kernel_size: The length of a window.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin at the ends, written as for :api:`~minigrad.nn.functional.conv1d`. It must
            be less than a window.
        exclusive: Leave the margin out of the mean. False counts it as zeros.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.

    Returns:
        ``[N, C, L']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.avg_pool1d([[[1.0, 4.0, 3.0, 5.0]]], 2, stride=1)
        Tensor([[[2.5, 3.5, 4. ]]])
    """
    x = as_floats(x)
    return _means(x, _plan(x, kernel_size, stride, padding, ceil_mode, axes=1), exclusive)


class AvgPool1D(_Pool):
    """Apply :api:`~minigrad.nn.functional.avg_pool1d`.

    Args:
        kernel_size: The length of a window.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin at the ends, written as for :api:`~minigrad.nn.functional.conv1d`. It must
            be less than a window.
        exclusive: Leave the margin out of the mean. False counts it as zeros.
        ceil_mode: Keep a last window that reaches past the end, which is otherwise dropped.
        name: A name for the layer.

    Inputs:
        x: Sequences ``[N, C, L]``.

    Outputs:
        ``[N, C, L']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AvgPool1D(2)(mg.ones([5, 3, 8])).shape
        [5, 3, 4]
    """

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode=ceil_mode, name=name)
        self.exclusive = exclusive

    def forward(self, x: TensorLike) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return avg_pool1d(x, *window, self.exclusive, self.ceil_mode)
