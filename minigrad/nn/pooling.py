"""Shrink images, by keeping one number of each window."""

from __future__ import annotations

import math

import numpy as np

from minigrad.nn.layer import Layer
from minigrad.ops.coercion import TensorLike, as_floats
from minigrad.ops.slides import Padding, Pair, Slides, plan
from minigrad.ops.windows import unfold, window_max
from minigrad.tensor import Tensor


def _plan(x: Tensor, kernel: Pair, stride: Pair | None, padding: Padding) -> Slides:
    slides = plan(x.shape, kernel, kernel if stride is None else stride, padding)
    if any(max(slide.before, slide.after) >= slide.kernel for slide in slides):
        raise ValueError(f"padding {padding} must be less than kernel_size {kernel}")
    return slides


class _Pool(Layer):
    _shown = ("kernel_size", "stride", "padding")

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding


def max_pool2d(
    x: TensorLike, kernel_size: Pair, stride: Pair | None = None, padding: Padding = 0
) -> Tensor:
    """Keep the largest pixel of each window. In a tie, the first gets all of the gradient.

    Args:
        x: Images ``[N, C, H, W]``.
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.

    Returns:
        ``[N, C, H', W']``. Rows and columns that fill no whole window are dropped.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.max_pool2d([[[[1.0, 2.0, 0.0, 0.0], [3.0, 4.0, 0.0, 8.0]]]], 2)
        Tensor([[[[4., 8.]]]])
    """
    x = as_floats(x)
    slides = _plan(x, kernel_size, stride, padding)
    return window_max(unfold(x, slides=slides, fill=-math.inf), slides=slides)


class MaxPool2D(_Pool):
    """Apply :api:`~minigrad.nn.functional.max_pool2d`. See :chapter:`9`.

    Args:
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.MaxPool2D(2)(mg.ones([5, 3, 8, 8])).shape
        [5, 3, 4, 4]
    """

    def forward(self, x: TensorLike) -> Tensor:
        return max_pool2d(x, self.kernel_size, self.stride, self.padding)


def avg_pool2d(
    x: TensorLike, kernel_size: Pair, stride: Pair | None = None, padding: Padding = 0
) -> Tensor:
    """Keep the mean of each window. A margin is left out of the mean.

    Args:
        x: Images ``[N, C, H, W]``.
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.

    Returns:
        ``[N, C, H', W']``. Rows and columns that fill no whole window are dropped.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.avg_pool2d([[[[1.0, 2.0, 0.0, 0.0], [3.0, 4.0, 0.0, 8.0]]]], 2)
        Tensor([[[[2.5, 2. ]]]])
    """
    x = as_floats(x)
    slides = _plan(x, kernel_size, stride, padding)
    ones = Tensor(np.ones([1, 1, *x.shape[2:]]), x.dtype, x.place)
    counts = unfold(ones, slides=slides).sum(1)
    return (unfold(x, slides=slides).sum(1) / counts).transpose([3, 0, 1, 2])


class AvgPool2D(_Pool):
    """Apply :api:`~minigrad.nn.functional.avg_pool2d`.

    Args:
        kernel_size: The size of a window: one number, or ``[height, width]``.
        stride: The step between windows. None is ``kernel_size``, so that they do not overlap.
        padding: A margin around each image, written as for :api:`~minigrad.nn.functional.conv2d`.
            It must be less than a window.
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

    def forward(self, x: TensorLike) -> Tensor:
        return avg_pool2d(x, self.kernel_size, self.stride, self.padding)
