"""Lay out the windows of images as columns, as a convolution does before its product."""

from __future__ import annotations

from minigrad.ops import windows
from minigrad.ops.coercion import TensorLike, as_tensor, to_ints
from minigrad.ops.shape import with_shape
from minigrad.ops.slides import Pair, plan
from minigrad.tensor import Tensor


def unfold(
    x: TensorLike, kernel_sizes: Pair, strides: Pair = 1, paddings: Pair = 0, dilations: Pair = 1
) -> Tensor:
    """Copy each window of each image into a column. It is also known as im2col.

    Args:
        x: Images ``[N, C, H, W]``.
        kernel_sizes: The size of a window: one number, or ``[KH, KW]``.
        strides: The step between windows: one number, or ``[down, across]``.
        paddings: Zeros around each image: one number, ``[height, width]`` or
            ``[top, left, bottom, right]``, which is not the order of a convolution's.
        dilations: The distance between a window's elements.

    Returns:
        ``[N, C * KH * KW, windows]``, with the windows in reading order.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.unfold([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]], 2)
        Tensor([[[1., 2.],
                 [2., 3.],
                 [4., 5.],
                 [5., 6.]]])
    """
    x, margins = as_tensor(x), to_ints(paddings, "paddings")
    margins = margins[::2] + margins[1::2]  # [top, bottom, left, right]
    down, across = slides = plan(x.shape, kernel_sizes, strides, margins, dilations)
    shape = [x.shape[1] * down.kernel * across.kernel, down.steps * across.steps, len(x)]
    return with_shape(windows.unfold(x, slides=slides), shape).transpose([2, 0, 1])
