"""Pool to a given size, whatever the size of the input. The windows are chosen to fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad import ops
from minigrad.nn.layer import Layer
from minigrad.nn.taps import Table, blend, pick
from minigrad.ops.coercion import TensorLike, as_floats
from minigrad.ops.shape import with_shape
from minigrad.ops.slides import check_layout, per_axis
from minigrad.tensor import Tensor

OutputSize: TypeAlias = int | Sequence[int | None]


def _counts(x: Tensor, output_size: OutputSize, axes: int) -> list[int]:
    """Give the number of windows along each axis after the channels."""
    check_layout(x.shape, axes)
    if 0 in (sizes := x.shape[2:]):
        raise ValueError(f"there is nothing to pool in shape {x.shape}")
    given: Any = output_size
    if isinstance(given, (list, tuple)) and len(given) == axes:
        given = [size if n is None else n for n, size in zip(given, sizes, strict=True)]
    return list(per_axis(given, "output_size", axes))


def _windows(size: int, count: int) -> tuple[Table, Table]:
    """Give each window's positions, a short one repeating its last, and a mask of the real ones."""
    i = np.arange(count)[:, None]
    starts, stops = i * size // count, -(-(i + 1) * size // count)
    taps = starts + np.arange((stops - starts).max())
    return np.minimum(taps, stops - 1), taps < stops


def _tiles(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Cut [N, C, H, W] into equal windows [N, C, count down, height, count across, width]."""
    pairs = [(count, size // count) for count, size in zip(counts, x.shape[2:], strict=True)]
    return with_shape(x, [*x.shape[:2], *[n for pair in pairs for n in pair]])


def window_means(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Cut each axis after the channels into so many windows, and give the mean of each."""
    for axis, count in enumerate(counts, 2):
        if x.shape[axis] % count:
            taps, real = _windows(x.shape[axis], count)
            x = blend(x, axis, taps, real / real.sum(1, keepdims=True))
    tiles = _tiles(x, counts)
    return tiles.mean(list(range(3, tiles.ndim, 2)))


def adaptive_avg_pool2d(x: TensorLike, output_size: OutputSize) -> Tensor:
    """Cut images into a given number of windows, and keep the mean of each.

    Window i of n reaches from floor(i H / n) to ceil((i + 1) H / n), so neighbours overlap where n
    does not divide H.

    Args:
        x: Images ``[N, C, H, W]``.
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the mean of
            each channel.

    Returns:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.adaptive_avg_pool2d([[[[1.0, 2.0, 6.0]]]], [None, 2])
        Tensor([[[[1.5, 4. ]]]])
    """
    x = as_floats(x)
    return window_means(x, _counts(x, output_size, 2))


class _AdaptivePool(Layer):
    _shown = ("output_size",)

    def __init__(self, output_size: OutputSize, *, name: str | None = None) -> None:
        super().__init__(name)
        self.output_size = output_size


class AdaptiveAvgPool2D(_AdaptivePool):
    """Apply :api:`~minigrad.nn.functional.adaptive_avg_pool2d`, so that any size of image will do.

    Args:
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the mean of
            each channel.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AdaptiveAvgPool2D(1)(mg.ones([5, 3, 7, 9])).shape
        [5, 3, 1, 1]
    """

    def forward(self, x: TensorLike) -> Tensor:
        return adaptive_avg_pool2d(x, self.output_size)


def adaptive_avg_pool1d(x: TensorLike, output_size: OutputSize) -> Tensor:
    """Do what :api:`~minigrad.nn.functional.adaptive_avg_pool2d` does, for sequences.

    Args:
        x: Sequences ``[N, C, L]``.
        output_size: The number of windows, L'.

    Returns:
        ``[N, C, L']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.adaptive_avg_pool1d([[[1.0, 2.0, 6.0]]], 1)
        Tensor([[[3.]]])
    """
    x = as_floats(x)
    return window_means(x, _counts(x, output_size, 1))


class AdaptiveAvgPool1D(_AdaptivePool):
    """Apply :api:`~minigrad.nn.functional.adaptive_avg_pool1d`, so that any length will do.

    Args:
        output_size: The number of windows, L'.
        name: A name for the layer.

    Inputs:
        input: Sequences ``[N, C, L]``.

    Outputs:
        ``[N, C, L']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AdaptiveAvgPool1D(4)(mg.ones([5, 3, 9])).shape
        [5, 3, 4]
    """

    def forward(self, input: TensorLike) -> Tensor:
        return adaptive_avg_pool1d(input, self.output_size)


def _window_rows(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Lay out images as [N, C, count down, count across, the pixels of a window]."""
    for axis, count in enumerate(counts, 2):
        if x.shape[axis] % count:
            x = pick(x, axis, _windows(x.shape[axis], count)[0].ravel())
    return _tiles(x, counts).transpose([0, 1, 2, 4, 3, 5]).flatten(4)


def adaptive_max_pool2d(x: TensorLike, output_size: OutputSize, return_mask: bool = False) -> Any:
    """Keep the largest pixel in each window of :api:`~minigrad.nn.functional.adaptive_avg_pool2d`.

    Args:
        x: Images ``[N, C, H, W]``.
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the largest
            pixel of each channel.
        return_mask: Also give where each maximum was, as row * W + column, in int32.

    Returns:
        ``[N, C, H', W']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.adaptive_max_pool2d([[[[1.0, 2.0, 6.0]]]], [1, 2])
        Tensor([[[[2., 6.]]]])
    """
    x = as_floats(x)
    counts = _counts(x, output_size, 2)
    rows = _window_rows(x, counts)
    winners = rows.argmax(4, keepdim=True)  # max would share the gradient in a tie
    y = ops.take_along_axis(rows, winners, 4).squeeze(4)
    if not return_mask:
        return y
    height, width = x.shape[2:]
    positions = Tensor(np.arange(height * width).reshape(1, 1, height, width), "int32", x.place)
    candidates = ops.broadcast_to(_window_rows(positions, counts), rows.shape)
    return y, ops.take_along_axis(candidates, winners, 4).squeeze(4)


class AdaptiveMaxPool2D(_AdaptivePool):
    """Apply :api:`~minigrad.nn.functional.adaptive_max_pool2d`.

    Args:
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the largest
            pixel of each channel.
        return_mask: Also give where each maximum was, as row * W + column, in int32.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``, or with ``return_mask`` two such tensors.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AdaptiveMaxPool2D([2, None])(mg.ones([5, 3, 7, 9])).shape
        [5, 3, 2, 9]
    """

    def __init__(
        self, output_size: OutputSize, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(output_size, name=name)
        self.return_mask = return_mask

    def forward(self, x: TensorLike) -> Any:
        return adaptive_max_pool2d(x, self.output_size, self.return_mask)
